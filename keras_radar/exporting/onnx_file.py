"""ONNX: one file of standard operators, tuned for ONNX Runtime."""

import contextlib
import copy
import os
from pathlib import Path
from typing import Any
from unittest import mock

import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from keras_radar.exporting.formats import DESCRIPTION_NAME, OUTPUTS, Runner, lacking

# The newest that tf2onnx writes. LayerNormalization needs 17.
OPSET = 18

_FORMS = {
    "Erfc": "one = Constant<value_float = 1.0>() erf = Erf(x) y = Sub(one, erf)",
    # A tiny x would be lost in the sum, and is its own logarithm.
    "Log1p": """one = Constant<value_float = 1.0>() tiny = Constant<value_float = 0.0003>()
        sum = Add(x, one) log = Log(sum) size = Abs(x) is_tiny = Less(size, tiny)
        y = Where(is_tiny, x, log)""",
}


def write(graph: Any, path: Path) -> None:
    """Writes a `tf.function` that has an input signature."""
    model = _converted(graph)
    _expand_missing(model.graph)
    # tf2onnx leaves what it can't convert in the file, and reports success.
    if missing := [n.op_type for n in model.graph.node if not onnx.defs.has(n.op_type, OPSET)]:
        raise lacking("ONNX", missing)
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    open_axes = [
        dim for dim in model.graph.input[0].type.tensor_type.shape.dim[1:] if dim.dim_param
    ]
    names = ("channels",) if model.graph.input[0].name == "sweeps" else ("rows", "columns")
    for dim, name in zip(open_axes, names, strict=False):
        dim.dim_param = name
    # This level folds constants and fuses into standard operators, for any runtime and CPU.
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry("session.save_model_format", "ONNX")
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    model = read(path)
    del model.opset_import[:]
    model.opset_import.add(version=OPSET)
    outputs = sorted(model.graph.output, key=lambda output: OUTPUTS.index(output.name))
    model.graph.ClearField("output")
    model.graph.output.extend(outputs)
    path.write_bytes(model.SerializeToString())


def _converted(graph: Any) -> Any:
    import tf2onnx

    # By default tf2onnx copies the graph before each of its many passes, in case one fails.
    # That takes most of the time, so it is left to a second try.
    with contextlib.suppress(Exception), mock.patch.dict(os.environ, TF2ONNX_CATCH_ERRORS="FALSE"):
        return tf2onnx.convert.from_function(graph, graph.input_signature, opset=OPSET)[0]
    return tf2onnx.convert.from_function(graph, graph.input_signature, opset=OPSET)[0]


def _expand_missing(graph: Any) -> None:
    """Replaces two operators that tf2onnx lacks by their `_FORMS`. GELU needs `Erfc`."""
    nodes = []
    for index, node in enumerate(graph.node):
        if node.op_type not in _FORMS:
            nodes.append(copy.deepcopy(node))
            continue
        form = onnx.parser.parse_graph(f"form (float x) => (float y) {{{_FORMS[node.op_type]}}}")
        outer = {"x": node.input[0], "y": node.output[0]}
        for step in form.node:
            for names in (step.input, step.output):
                names[:] = [outer.get(name, f"form_{index}/{name}") for name in names]
        nodes += form.node
    graph.ClearField("node")
    graph.node.extend(nodes)


def read(path: Path) -> Any:
    """Returns the `ModelProto`, whatever the file's suffix."""
    return onnx.load_model_from_string(path.read_bytes())


def attach(path: Path, text: str) -> None:
    """Puts the description among the model's metadata."""
    model = read(path)
    onnx.helper.set_model_props(model, {DESCRIPTION_NAME: text})
    path.write_bytes(model.SerializeToString())


def attached(path: Path) -> str | None:
    """Returns the description, if there is one."""
    try:
        return {entry.key: entry.value for entry in read(path).metadata_props}.get(DESCRIPTION_NAME)
    except (OSError, DecodeError):
        return None


def load(path: Path, threads: int = 0) -> Runner:
    """Opens a session on the CPU, by default with a thread for each core."""
    options = _options()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    name, outputs = session.get_inputs()[0].name, [value.name for value in session.get_outputs()]
    return lambda x: dict(zip(outputs, session.run(outputs, {name: x}), strict=True))


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return options
