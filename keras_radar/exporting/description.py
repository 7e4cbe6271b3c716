"""What travels with an exported model, as one JSON value."""

from typing import Any

import keras

import keras_radar
from keras_radar.datasets import sample_kind
from keras_radar.errors import OptionError
from keras_radar.evaluation.scoring import class_count
from keras_radar.models.batching import takes_views

_AXES = {
    "polarimetric": ["cells", "polarisations", "parts"],
    "amplitude": ["cells", "channels"],
    "chip": ["rows", "columns", "channels"],
}
_VALUES = {
    "polarimetric": "HH, HV and VV of each range cell, each as a real and an imaginary part.",
    "amplitude": "The linear amplitude of each range cell.",
    "chip": "Linear magnitudes. Rows are range, and the radar is at the last row.",
}


def describe(model: keras.Model) -> dict[str, Any]:
    """Returns the model's classes, and what its exported form takes and gives."""
    if not isinstance(shape := getattr(model, "input_shape", None), tuple):
        raise OptionError(
            f"{model.name} must take one array, but its input has the shape {shape}. "
            "Build it from one keras.Input."
        )
    views = ["views"] if takes_views(model) else []
    kind = sample_kind(model.input_shape[1 + len(views) :])
    names = getattr(model, "class_names", None) or map(str, range(class_count(model)))
    has_attention = "attention" in getattr(model, "intermediates", ())
    return {
        "keras_radar_version": keras_radar.__version__,
        "model": model.name,
        "trained_on": getattr(model, "trained_on", None),
        "class_names": list(names),
        "unknown_threshold": getattr(model, "threshold", 0.0),
        "input": {
            "name": "chips" if kind == "chip" else "profiles",
            "dtype": "float32",
            "shape": [None, *model.input_shape[1:]],
            "axes": ["batch", *views, *_AXES[kind]],
            "values": _VALUES[kind],
            "crop_size": getattr(model, "crop_size", None),
        },
        "outputs": ["probabilities", "attention"] if has_attention else ["probabilities"],
        "quantization": None,
    }
