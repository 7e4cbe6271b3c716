"""What travels with an exported model, as one JSON value."""

import json
from typing import Any

import keras

import keras_radar
from keras_radar.datasets import sample_kind
from keras_radar.errors import OptionError
from keras_radar.evaluation.rejection import REJECT_RATE
from keras_radar.evaluation.scoring import class_names_of
from keras_radar.exporting.sweeps import recorded_sweep
from keras_radar.models.batching import takes_views, view_shape
from keras_radar.signal import Geometry, Sweep, is_chip

_PAIRS = "each as a real and an imaginary part"
_INPUTS = {
    "polarimetric": ("cells polarisations parts", f"HH, HV and VV of each range cell, {_PAIRS}."),
    "dual_polarimetric": (
        "cells polarisations parts",
        f"Two polarisations of each range cell, {_PAIRS}.",
    ),
    "amplitude": ("cells channels", "The linear amplitude of each range cell."),
    "chip": ("rows columns channels", "Linear magnitudes."),
    "polarimetric_chip": (
        "rows columns polarisations parts",
        f"HH, HV and VV of each pixel, {_PAIRS}.",
    ),
}


def describe(
    model: keras.Model, reject_rate: float | None = REJECT_RATE, *, sweeps: bool = False
) -> dict[str, Any]:
    """Returns the model's classes, and what its exported form takes and gives.

    Args:
        model: Any Keras classifier.
        reject_rate: The typicality up to which a sample is `unknown`, or `None` to give neither.
        sweeps: Whether the export takes raw sweeps, in place of range profiles.
    """
    if not isinstance(shape := getattr(model, "input_shape", None), tuple):
        raise OptionError(
            f"{model.name} must take one array, but its input has the shape {shape}. "
            "Build it from one keras.Input."
        )
    names = class_names_of(model)
    record = getattr(model, "training_record", None)
    geometry, sweep = (record.geometry, record.sweep) if record else (Geometry(), None)
    given = _input(model, geometry)
    given |= _sweeps_input(recorded_sweep(model), shape[1:]) if sweeps else {}
    if record and record.polarisations and shape[-2:] != (3, 2):  # Those name their three.
        given["values"] += f" The channels are {', '.join(record.polarisations)}, in that order."
    outputs = [
        "probabilities",
        *["attention"] * ("attention" in getattr(model, "intermediates", ())),
    ]
    return {
        "keras_radar_version": keras_radar.__version__,
        "model": model.name,
        "trained_on": getattr(model, "trained_on", None),
        "class_names": names,
        "reject_rate": reject_rate,
        "unknown_threshold": getattr(model, "threshold", 0.0),
        "input": given,
        "geometry": json.loads(json.dumps(vars(geometry))) if given["name"] == "chips" else None,
        "cell_m": record and record.cell_m,
        "sweep": sweep and vars(sweep),
        "outputs": outputs + ["typicality", "unknown"] * (reject_rate is not None),
        "quantization": None,
    }


def _input(model: keras.Model, geometry: Geometry) -> dict[str, Any]:
    views = ["views"] if takes_views(model) else []
    axes, values = _INPUTS[sample_kind(shape := view_shape(model))]
    if is_chip(shape):
        values += f" The radar is at the {geometry.radar_side or 'bottom'}, and row 0 is the top."
    return {
        "name": "chips" if is_chip(shape) else "profiles",
        "dtype": "float32",
        "shape": [None, *model.input_shape[1:]],
        "axes": ["batch", *views, *axes.split()],
        "values": values,
        "crop_size": getattr(model, "crop_size", None),
        "finds_target": getattr(model, "centring", None) is not None,
    }


def _sweeps_input(sweep: Sweep, shape: tuple[int, ...]) -> dict[str, Any]:
    is_full, parts = shape[1:] == (3, 2), not sweep.is_real
    channels = "HH, HV and VV, or HH, HV, VH and VV" if is_full else "Each channel"
    return {
        "name": "sweeps",
        "shape": [None, sweep.count, None if is_full else shape[1], *[2] * parts],
        "axes": ["batch", "frequencies", "channels", *["parts"] * parts],
        "values": f"{channels} at {sweep}{f', {_PAIRS}' * parts}. Any window is applied inside.",
    }
