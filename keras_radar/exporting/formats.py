"""The formats by name. Each is a module, which imports its runtime only when it is used.

A module has `write(graph, path)`, `attach(path, text)`, `attached(path)` and `load(path)`.
"""

import dataclasses
import importlib
import importlib.util
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from keras_radar.errors import ExportError, MissingExtraError, check_choice

Runner = Callable[[np.ndarray], dict[str, np.ndarray]]
"""An exported model, loaded by its own runtime: from a batch to the named outputs."""

DESCRIPTION_NAME = "keras_radar.json"
"""The name under which every format holds the description."""

OUTPUTS = ("probabilities", "attention", "typicality", "unknown")
"""What an export can give, in the order of the formats that have one."""

KEEP_FLOAT = "keep_float"
"""The name scope of the preprocessing and the classifier, which are never quantised."""


@dataclasses.dataclass(frozen=True)
class Format:
    """A format's title, file suffix, module and the packages of the `export` extra it needs."""

    title: str
    suffix: str | None
    module: str
    needs: tuple[str, ...] = ()


FORMATS = {
    "saved_model": Format("SavedModel", None, "saved_model"),
    "onnx": Format("ONNX", ".onnx", "onnx_file", ("onnx", "onnxruntime", "tf2onnx")),
    "litert": Format("LiteRT", ".tflite", "litert", ("ai_edge_litert",)),
}
"""The export formats, by the name that `--format` takes."""


def format_module(format: str) -> ModuleType:
    """Returns the module of a format in `FORMATS`."""
    check_choice("format", format, FORMATS)
    entry = FORMATS[format]
    if not importlib.util.find_spec("tensorflow"):
        raise MissingExtraError("Export", "tensorflow")
    if not all(map(importlib.util.find_spec, entry.needs)):
        raise MissingExtraError(entry.title, "export")
    return importlib.import_module(f"keras_radar.exporting.{entry.module}")


def open_export(path: Path, format: str) -> Runner:
    """Loads an exported model in its format's own runtime."""
    return format_module(format).load(path)


def attach_description(path: Path, format: str, description: dict[str, Any]) -> None:
    """Stores the description in an exported model."""
    format_module(format).attach(path, json.dumps(description, indent=2))


def read_description(path: Path, format: str) -> dict[str, Any] | None:
    """Returns an export's description, or `None` if keras-radar did not write all of `path`."""
    text = format_module(format).attached(path)
    return None if text is None else json.loads(text)


def lacking(title: str, operators: Iterable[str]) -> ExportError:
    """Returns the refusal of a model whose TensorFlow operators a format lacks."""
    return ExportError(
        f"{title} can't hold this model: it has no operator for {', '.join(sorted({*operators}))}. "
        "Use --format saved_model, or replace the layers that need them."
    )
