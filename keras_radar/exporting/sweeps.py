"""Range compression inside an export, so that it takes a radar's raw sweeps."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_radar.errors import OptionError
from keras_radar.polarimetry.pairs import Tensor
from keras_radar.signal import Sweep, holds_pairs, to_complex, to_pairs

MAX_FREQUENCIES = 4096
"""The longest sweep. Not every format has an FFT, so it is a matrix: at this length, of 134 MB."""


def recorded_sweep(model: keras.Model) -> Sweep:
    """Returns the sweep that the model was trained from, if an export can take it."""
    sweep = getattr(getattr(model, "training_record", None), "sweep", None)
    if sweep is None:
        raise OptionError(
            "--sweeps needs a model that was trained from sweeps, with --frequencies, but "
            f"{model.name} has no record of any. Leave --sweeps out, and give the export profiles."
        )
    if sweep.count > MAX_FREQUENCIES:
        raise OptionError(
            f"An export takes sweeps of up to {MAX_FREQUENCIES:,} frequencies, but this model's "
            f"have {sweep.count:,}. Leave --sweeps out, and give the export profiles."
        )
    return sweep


def described_sweep(description: Mapping[str, Any]) -> Sweep | None:
    """Returns the sweep that an export takes, or `None` if it takes other samples."""
    return Sweep(**description["sweep"]) if description["input"]["name"] == "sweeps" else None


def to_profiles(x: np.ndarray, sweep: Sweep, shape: tuple[int, ...]) -> np.ndarray:
    """Returns an export's input as the model's, of sample shape `shape`, as the readers make it."""
    profiles = sweep.compress(x if sweep.is_real else to_complex(x))
    if profiles.shape[2] == 4:
        hh, hv, vh, vv = np.moveaxis(profiles, 2, 0)
        profiles = np.stack([hh, (hv + vh) / 2, vv], axis=2)
    return to_pairs(profiles) if holds_pairs(shape) else np.abs(profiles, dtype=np.float32)


def traced_profiles(x: Tensor, sweep: Sweep, shape: tuple[int, ...]) -> Tensor:
    """As `to_profiles`, in operators that every format has."""
    matrix = sweep.compress(np.eye(sweep.count, dtype=np.complex64)[..., None])[..., 0]
    weights = ops.convert_to_tensor(to_pairs(matrix).reshape(sweep.count, -1))
    channels, parts = shape[1], 1 if sweep.is_real else 2
    if shape[1:] == (3, 2):
        # HV alone, or HV and VH, broadcast against two halves. Any other number fails.
        halves = ops.full((2, *[1] * (parts - 1)), 0.5, "float32")
        x = ops.stack([x[:, :, 0], ops.sum(x[:, :, 1:-1] * halves, axis=2), x[:, :, -1]], axis=2)
    lines = ops.transpose(ops.reshape(x, (-1, sweep.count, channels * parts)), (0, 2, 1))
    products = ops.matmul(ops.reshape(lines, (-1, sweep.count)), weights)
    products = ops.reshape(products, (-1, channels, parts, sweep.cells, 2))
    real, imaginary = products[:, :, 0, :, 0], products[:, :, 0, :, 1]
    if not sweep.is_real:
        real, imaginary = real - products[:, :, 1, :, 1], imaginary + products[:, :, 1, :, 0]
    pairs = ops.transpose(ops.stack([real, imaginary], axis=-1), (0, 2, 1, 3))
    if holds_pairs(shape):
        return pairs
    # Squares of raw values could overflow.
    larger = ops.maximum(ops.max(ops.abs(pairs), axis=-1), 1e-30)
    return larger * ops.sqrt(ops.sum(ops.square(pairs / larger[..., None]), axis=-1))
