"""Checking that an exported model gives Keras' results."""

import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_radar.errors import ExportError
from keras_radar.evaluation.rejection import answer
from keras_radar.exporting.formats import Runner
from keras_radar.exporting.sweeps import described_sweep, to_profiles
from keras_radar.models.batching import predict_batches

TOLERANCE = 1e-4
"""The most by which a probability or an attention may differ from Keras'."""
TYPICALITY_RATIO = 1.05
"""The same for typicality, as a factor: that of random samples is far under any tolerance."""

BATCH_SIZE = 8
"""The number of samples in the check. Keras would be given any more in a padded batch of 128."""

_ANY_SIDE = 64
_FLOOR = 1e-25


def check_batch(described: Mapping[str, Any]) -> np.ndarray:
    """Returns seeded samples that fit a described input: a few bright scatterers in noise.

    Each has its own scale and its own contrast. One has empty cells, as a padded sample does, one
    has no imaginary parts, and the last is all zeros.
    """
    rng = np.random.default_rng(0)
    # Chips are larger than the crop, and not square.
    side = described["crop_size"] or _ANY_SIDE
    chosen = {"rows": side + 9, "columns": side + 4, "channels": 4, "batch": BATCH_SIZE}
    shape = [
        n or chosen[axis] for n, axis in zip(described["shape"], described["axes"], strict=True)
    ]
    each = (BATCH_SIZE,) + (1,) * (len(shape) - 1)
    x = rng.normal(size=shape) * rng.lognormal(0, rng.uniform(0, 2, each), (*shape[:-1], 1))
    x *= 10 ** rng.uniform(-3, 3, each)
    x[1].reshape(-1)[: x[1].size // 3] = x[-1] = 0
    if described["axes"][-1] == "parts":
        x[2, ..., 1] = 0
    elif described["name"] != "sweeps":
        x = np.abs(x)
    return x.astype(np.float32)


def keras_results(
    model: keras.Model, description: Mapping[str, Any]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Returns a `check_batch`, and the outputs that `predict`'s own code gives for them."""
    x = check_batch(description["input"])
    sweep = described_sweep(description)
    samples = to_profiles(x, sweep, model.input_shape[1:]) if sweep else x
    if not np.isfinite(scores := predict_batches(model, samples)).all():
        if not np.isfinite(scores[:-1]).all():
            raise ExportError(
                f"The model {model.name} gives NaN on finite samples. Train it again."
            )
        x, samples = x[:-1], samples[:-1]  # A network of the user's may divide by the peak.
    found = vars(answer(model, samples, description["reject_rate"]))
    if "attention" in description["outputs"]:
        found["attention"] = model.attention(samples)
    return x, {name: found[name] for name in description["outputs"]}


def largest_difference(
    run: Runner, x: np.ndarray, expected: Mapping[str, np.ndarray], reject_rate: float | None = None
) -> float:
    """Runs one sample, then all, and raises `ExportError` unless both give what is expected.

    Returns:
        The largest difference in a probability or an attention.
    """
    largest = 0.0
    for count in (1, len(x)):
        outputs, wanted = run(x[:count]), {name: each[:count] for name, each in expected.items()}
        found, shapes = ({name: a.shape for name, a in one.items()} for one in (outputs, wanted))
        if found != shapes:
            raise ExportError(f"The exported model gives {found}, where Keras gives {shapes}.")
        for name in sorted(outputs.keys() & {"probabilities", "attention"}, reverse=True):
            difference = float(np.abs(outputs[name] - wanted[name]).max())
            if not difference <= TOLERANCE:
                raise ExportError(
                    f"The exported model's {name} differ from Keras' by {difference:.2g} at batch "
                    f"size {count}, and {TOLERANCE:g} is allowed. Try another --format."
                )
            largest = max(largest, difference)
        # A confident model can give every sample 1 for one class, and a wrong export would too.
        if not _within(outputs["probabilities"], wanted["probabilities"], math.e):
            raise ExportError(
                "The export's smallest probabilities differ from Keras'. Try another --format."
            )
        if reject_rate is not None and not (
            _within(outputs["typicality"], wanted["typicality"], TYPICALITY_RATIO, 1e-36)
            and np.array_equal(outputs["unknown"], outputs["typicality"] <= reject_rate)
        ):
            raise ExportError(
                "The export's test for \"unknown\" differs from Keras'. Try another --format, or "
                "give --no-unknown."
            )
    return largest


def _within(found: np.ndarray, wanted: np.ndarray, factor: float, floor: float = _FLOOR) -> bool:
    ratios = (found.astype(float) + floor) / (wanted.astype(float) + floor)
    return bool(((ratios >= 1 / factor) & (ratios <= factor)).all())
