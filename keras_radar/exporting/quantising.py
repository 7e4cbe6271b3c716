"""8-bit ONNX files, by ONNX Runtime's static quantiser."""

import tempfile
import types
import warnings
from pathlib import Path
from typing import Any

import keras
import numpy as np
from onnxruntime import quantization

from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.views import view_indices
from keras_radar.errors import DataWarning, ExportError
from keras_radar.evaluation import score
from keras_radar.evaluation.scoring import labels_for
from keras_radar.exporting import onnx_file
from keras_radar.exporting.formats import KEEP_FLOAT, Runner
from keras_radar.models.batching import check_inputs, takes_views

CALIBRATION_SAMPLES = 512
MAX_SHIFT = 0.1
"""The most probability that quantising may move between classes, on average over training data."""
MAX_TYPICALITY_FACTOR = 1.4
"""The most by which it may change a typicality, as a geometric mean. The reject rate follows."""

_BATCH_SIZE = 64
# A product of fewer terms gains no speed, and is nearly always the one that reads the features.
_MIN_TERMS = 32
_NOTABLE_LOSS = 0.005


def quantise(path: Path, model: keras.Model, data: Dataset) -> dict[str, Any]:
    """Replaces the model's float ONNX file by an int8 one, calibrated on the training split.

    Returns:
        `type`, `dataset`, `simulated`, `calibration_count`, `float_size_bytes`; and on the test
        split `count`, `float_accuracy`, `accuracy`, its `interval` and `changed_labels`. If the
        file gives `unknown`, also the shares that it says so of: `float_rejected` and `rejected`.
    """
    drawn = np.random.default_rng(0).permutation(_input_index(model, data.train))[
        :CALIBRATION_SAMPLES
    ]
    x = check_inputs(model, data.train.x[drawn])
    names, y = labels_for(model, data)
    exact, float_size = onnx_file.load(path), path.stat().st_size
    write_int8(path, x)
    rounded = onnx_file.load(path)
    _check(exact, rounded, x)

    index = _input_index(model, data.test)
    outputs = [_outputs(run, data.test.x, index) for run in (exact, rounded)]
    before, after = (given["probabilities"] for given in outputs)
    scores = score(after, y, names)
    report = {
        "type": "int8",
        "dataset": data.title,
        "simulated": data.simulated,
        "calibration_count": len(x),
        "float_size_bytes": float_size,
        "float_accuracy": score(before, y, names)["accuracy"],
        **{name: scores[name] for name in ("accuracy", "interval", "count")},
        "changed_labels": int((before.argmax(axis=1) != after.argmax(axis=1))[y >= 0].sum()),
    }
    if "unknown" in outputs[0]:
        shares = (float(given["unknown"][y >= 0].mean()) for given in outputs)
        report |= dict(zip(("float_rejected", "rejected"), shares, strict=True))
    if (loss := report["float_accuracy"] - report["accuracy"]) > _NOTABLE_LOSS:
        message = f"int8 costs this model {100 * loss:.1f} points. The float export costs none."
        warnings.warn(message, DataWarning, stacklevel=3)
    return report


def write_int8(path: Path, x: np.ndarray) -> None:
    """Quantises a float ONNX file in place, with the ranges that samples `x` give."""
    model = onnx_file.read(path)
    nodes = _worth_quantising(model.graph)
    if not nodes:
        raise ExportError(
            "The model has no convolution or dense layer between its preprocessing and its "
            "classifier that int8 would speed up. Leave --quantize out."
        )
    name = model.graph.input[0].name
    batches = ({name: x[start : start + _BATCH_SIZE]} for start in range(0, len(x), _BATCH_SIZE))
    with tempfile.TemporaryDirectory() as scratch:
        prepared, out = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        quantization.quant_pre_process(
            model, prepared, skip_optimization=True, skip_symbolic_shape=True
        )
        quantization.quantize_static(
            prepared,
            out,
            types.SimpleNamespace(get_next=lambda: next(batches, None)),
            nodes_to_quantize=nodes,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # With 7-bit weights, the sums can't saturate on CPUs that lack VNNI.
            reduce_range=True,
            # A dense layer then gives floats, and so is rounded once and not twice.
            extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"]},
        )
        path.write_bytes(out.read_bytes())


def _worth_quantising(graph: Any) -> list[str]:
    shapes = {weight.name: weight.dims for weight in graph.initializer}
    chosen = []
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul") and KEEP_FLOAT not in node.name:
            shape = shapes.get(node.input[1], [0])
            if (np.prod(shape[1:]) if node.op_type == "Conv" else shape[0]) >= _MIN_TERMS:
                chosen.append(node.name)
    return chosen


def _check(exact: Runner, rounded: Runner, x: np.ndarray) -> None:
    """Compares the int8 file with the float one, which has been compared with Keras."""
    index = np.arange(len(x))
    expected = _outputs(exact, x, index)
    for size in (1, _BATCH_SIZE):
        found = _outputs(rounded, x, index, size)
        shift = np.abs(found["probabilities"] - expected["probabilities"]).sum(axis=1).mean() / 2
        if not shift <= MAX_SHIFT:
            raise ExportError(
                f"int8 moves {shift:.0%} of this model's probability to other classes on training "
                f"data, and {MAX_SHIFT:.0%} is allowed. Leave --quantize out."
            )
        if "typicality" not in found:
            continue
        # Under the floor, a sample is unknown at any useful rate.
        before, after = (np.log(np.maximum(one["typicality"], 1e-3)) for one in (expected, found))
        if not (factor := np.exp(np.abs(after - before).mean())) <= MAX_TYPICALITY_FACTOR:
            raise ExportError(
                f"int8 changes this model's typicality by a factor of {factor:.2f} on training "
                f'data, and {MAX_TYPICALITY_FACTOR} is allowed, so "unknown" would not keep its '
                "rate. Leave --quantize out, or give --no-unknown."
            )


def _input_index(model: keras.Model, split: Split) -> np.ndarray:
    return view_indices(split, model.num_views) if takes_views(model) else np.arange(len(split))


def _outputs(
    run: Runner, x: np.ndarray, index: np.ndarray, size: int = _BATCH_SIZE
) -> dict[str, np.ndarray]:
    batches = [run(x[index[start : start + size]]) for start in range(0, len(index), size)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
