"""Converting a model, which is reliable on Keras' TensorFlow backend alone.

Where another backend or a GPU is in use, this file runs as a process of its own.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

from keras_radar.errors import ExportError, KerasRadarError
from keras_radar.exporting import checking, formats
from keras_radar.exporting.description import describe
from keras_radar.exporting.from_torch import write_torch
from keras_radar.files import write_json
from keras_radar.keras_internals import all_layers
from keras_radar.models import OwnModel
from keras_radar.models.state import torch_modules
from keras_radar.models.storage import read_model, save_model
from keras_radar.models.torch_graph import TorchGraph
from keras_radar.training import devices

log = logging.getLogger(__name__)


def write_checked(model: keras.Model, format: str, path: Path, **options: Any) -> dict[str, Any]:
    """Writes the model to a new path, loads it in the format's runtime and compares it with Keras.

    `options` go to `describe`.

    Returns:
        The `description` that the export holds, and its `largest_difference` from Keras.

    Raises:
        ExportError: If the format can't hold the model, or the results differ. The caller
            removes what is at `path`.
    """
    description = describe(model, **options)
    if isinstance(model, OwnModel) and isinstance((model := model.storable()).network, TorchGraph):
        difference = write_torch(model, description, format, path)
        return {"description": description, "largest_difference": difference}
    if any(isinstance(layer, TorchGraph) for layer in all_layers(model)) or torch_modules(model):
        raise ExportError(
            "An ensemble of torch modules can't be exported. Give one repeat, such as "
            "RUN/model.keras."
        )
    with tempfile.TemporaryDirectory() as scratch:
        job = Path(scratch)
        save_model(model, job / "model.keras")
        write_json(job / "description.json", description)
        # A GPU's matrix products are too coarse to check against.
        if keras.backend.backend() == "tensorflow" and not devices.accelerator():
            difference = _convert(job, format, path)
        else:
            difference = _convert_apart(job, format, path)
    return {"description": description, "largest_difference": difference}


def converter(model: keras.Model, description: dict[str, Any]) -> Callable[[str, Path], float]:
    """Traces a model on TensorFlow. That changes its layers, so give it a copy.

    Returns:
        What writes it in a format to a path, checks that, and gives the largest difference.
    """
    import tensorflow as tf

    from keras_radar.exporting import tracing

    for layer in all_layers(model):
        if layer.compute_dtype in ("bfloat16", "float16"):
            layer.dtype_policy = "float32"
    with tracing.eagerly():
        x, expected = checking.keras_results(model, description)
    graph = tracing.trace(model, description)

    def convert(format: str, path: Path) -> float:
        try:
            formats.format_module(format).write(graph, path)
            formats.attach_description(path, format, description)
            run = formats.open_export(path, format)
            return checking.largest_difference(run, x, expected, description["reject_rate"])
        except (KerasRadarError, OSError):
            raise
        except Exception as error:  # The converters and runtimes share no narrower class.
            cause = " ".join(str(error).split())[:300]
            if isinstance(error, tf.errors.OpError) and str(path) in error.message:
                raise OSError(error.message.rpartition("; ")[2]) from error  # Such as a full disk.
            raise ExportError(
                f"{formats.FORMATS[format].title} can't hold this model: {type(error).__name__}: "
                f"{cause}. Try another --format."
            ) from error

    return convert


def _convert(job: Path, format: str, path: Path) -> float:
    description = json.loads((job / "description.json").read_bytes())
    return converter(read_model(job / "model.keras"), description)(format, path)


def _convert_apart(job: Path, format: str, path: Path) -> float:
    log.info("Converting in a TensorFlow process.")
    # -P keeps the user's scripts in the working folder from shadowing any package.
    command = [sys.executable, "-P", "-m", __name__, str(job), format, str(path)]
    environment = os.environ | {
        "KERAS_BACKEND": "tensorflow",
        "CUDA_VISIBLE_DEVICES": "-1",
    }
    process = subprocess.run(command, env=environment, capture_output=True, errors="replace")
    if not (job / "result.json").exists():
        last = process.stderr.strip().rpartition("\n")[2]
        raise ExportError(f"The converter stopped with exit code {process.returncode}: {last}")
    result = json.loads((job / "result.json").read_bytes())
    if "error" in result:
        raise ExportError(result["error"])
    return result["difference"]


def _main(job: str, format: str, path: str) -> None:
    result: dict[str, Any]
    try:
        result = {"difference": _convert(Path(job), format, Path(path))}
    except ExportError as error:
        result = {"error": str(error)}
    except KerasRadarError:
        result = {
            "error": "The model has layers of your own, which the converting process can't load. "
            "Register them, and call keras_radar.export with KERAS_BACKEND=tensorflow on a CPU."
        }
    write_json(Path(job, "result.json"), result)


if __name__ == "__main__":
    _main(*sys.argv[1:])
