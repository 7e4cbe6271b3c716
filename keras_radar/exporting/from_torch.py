"""ONNX files of models that hold a torch module, which TensorFlow can't convert."""

import contextlib
import importlib.util
import io
import logging
import warnings
from pathlib import Path
from typing import Any

from keras_radar.errors import ExportError, MissingExtraError, first_line
from keras_radar.exporting import checking, formats
from keras_radar.exporting.sweeps import described_sweep, traced_profiles
from keras_radar.layers.rejection import Contrast, varies
from keras_radar.models import OwnModel
from keras_radar.models.torch_graph import run_steps


def write_torch(model: OwnModel, description: dict[str, Any], format: str, path: Path) -> float:
    """Writes a model whose network is a `TorchGraph`. Returns its largest difference from Keras."""
    import torch

    if format != "onnx":
        raise ExportError(
            f"{formats.FORMATS[format].title} can't hold a torch module. Use --format onnx."
        )
    if not importlib.util.find_spec("onnxscript"):
        raise MissingExtraError("ONNX from a torch module", "export")
    graph, temperature = model.network, float(model.calibration.get_weights()[0])
    weights = [array.value.detach().cpu() for array in graph.arrays]
    described, reject_rate = description["input"], description["reject_rate"]
    sweep, contrast = described_sweep(description), Contrast()

    class Whole(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            x = traced_profiles(x, sweep, model.input_shape[1:]) if sweep else x
            scores = run_steps(graph.steps, weights, x)
            logits = torch.log(scores + 1e-30) if model.gives_probabilities else scores
            probabilities = torch.softmax(logits / temperature, dim=-1)
            if reject_rate is None:
                return probabilities
            rejection = model.rejection
            typicality = (
                varies(x) if rejection is None else rejection.typicality(contrast.call(x), logits)
            )
            return probabilities, typicality, typicality <= reject_rate

    x, expected = checking.keras_results(model, description)
    open_axes = zip(described["shape"], described["axes"], strict=True)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            program = torch.onnx.export(
                Whole().eval(),
                (torch.from_numpy(x),),
                input_names=[described["name"]],
                output_names=description["outputs"],
                dynamic_shapes=({i: name for i, (size, name) in enumerate(open_axes) if not size},),
            )
    except Exception as error:  # The exporter's steps share no narrower class.
        raise ExportError(f"ONNX can't hold this torch module: {first_line(error)}") from error
    path.write_bytes(program.model_proto.SerializeToString())
    formats.attach_description(path, format, description)
    return checking.largest_difference(formats.open_export(path, format), x, expected, reject_rate)
