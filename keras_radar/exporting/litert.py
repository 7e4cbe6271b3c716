"""LiteRT: a `.tflite` file of built-in operators alone."""

import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model

from keras_radar.exporting.formats import DESCRIPTION_NAME, OUTPUTS, Runner, lacking


def write(graph: Any, path: Path) -> None:
    """Writes a `tf.function` that has an input signature."""
    import tensorflow as tf

    from keras_radar.exporting import saved_model

    # Only a SavedModel carries the names of the input and the outputs into the converter.
    with tempfile.TemporaryDirectory() as folder:
        saved_model.write(graph, Path(folder))
        try:
            content = bytearray(tf.lite.TFLiteConverter.from_saved_model(folder).convert())
        except Exception as error:
            if missing := re.findall(r"'tf\.(\w+)' op ", str(error)):
                raise lacking("LiteRT", missing) from error
            raise
    _order_outputs(content)
    path.write_bytes(content)


def _order_outputs(content: bytearray) -> None:
    """Puts the outputs in order for callers that take them by position. The converter has none."""
    model = Model.GetRootAs(content)
    signature = model.SignatureDefs(0)
    named = map(signature.Outputs, range(signature.OutputsLength()))
    ordered = sorted(named, key=lambda output: OUTPUTS.index(output.Name().decode()))
    outputs = model.Subgraphs(signature.SubgraphIndex()).OutputsAsNumpy()
    outputs[:] = [output.TensorIndex() for output in ordered]


def attach(path: Path, text: str) -> None:
    """Appends the description as a ZIP archive, as LiteRT's own tools append label files."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION_NAME), text)


def attached(path: Path) -> str | None:
    """Returns the description, if there is one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(DESCRIPTION_NAME).decode()
    except (OSError, KeyError, zipfile.BadZipFile):
        return None


def load(path: Path, threads: int | None = None) -> Runner:
    """Loads the signature, which resizes itself to each batch."""
    signature = Interpreter(
        model_content=path.read_bytes(), num_threads=threads
    ).get_signature_runner()
    (name,) = signature.get_input_details()
    return lambda x: signature(**{name: x})
