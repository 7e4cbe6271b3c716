"""What runs in the shared processes. It imports neither Keras nor keras-radar."""

import contextlib
import os
import re
import sys
from pathlib import Path

import numpy as np

PAGE = (Path(__file__).parents[2] / "docs/guides/deploy.md").read_text(encoding="utf-8")
FILES = {"saved_model": "saved_model", "onnx": "model.onnx", "litert": "model.tflite"}


def choose_tensorflow():
    # With such small models, further threads would only spin.
    os.environ.update(KERAS_BACKEND="tensorflow", CUDA_VISIBLE_DEVICES="-1", OMP_NUM_THREADS="1")


def forbid_keras():
    sys.modules.update(keras=None, keras_radar=None)


def run_as_documented(folder, format, x):
    """Runs the deployment page's lines. Returns the outputs, the labels and the description."""
    blocks = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (lines,) = [block for block in blocks if f'"{FILES[format]}"' in block]
    names = {"x": x}
    with contextlib.chdir(folder):
        exec(lines, names)
    outputs = {name: np.asarray(values) for name, values in names["outputs"].items()}
    return outputs, names["labels"], names["about"]


def failure_of(function, *args):
    """Returns what a call raises, as text: the runtimes' exceptions don't all pickle."""
    try:
        function(*args)
    except Exception as error:
        return repr(error)


def meta_graph(path):
    """Returns a SavedModel's tags, signatures and operations, as a server reads them."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    (meta,) = SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs

    def shapes(tensors):
        return {name: [d.size for d in t.tensor_shape.dim] for name, t in tensors.items()}

    signatures = {
        name: (signature.method_name, shapes(signature.inputs), shapes(signature.outputs))
        for name, signature in meta.signature_def.items()
        if not name.startswith("__")
    }
    operations = {op.name for op in meta.meta_info_def.stripped_op_list.op}
    return list(meta.meta_info_def.tags), signatures, operations


def serve(path, x):
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    return loaded.serve(x).numpy()
