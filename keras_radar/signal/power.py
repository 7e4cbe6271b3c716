"""The amplitude and the power of a batch of samples, of whatever kind."""

from collections.abc import Sequence

import numpy as np

from keras_radar.errors import DataError, check_choice

VALUES = ("amplitude", "power", "db")
"""What stored numbers may be."""

SPAN_WEIGHTS = np.array([1, 2, 1])
"""What the powers of HH, HV and VV count for in the span. HV stands for VH too."""


def holds_pairs(shape: Sequence[int | None]) -> bool:
    """Tells whether a sample of this shape is polarimetric, with real and imaginary parts last."""
    return len(shape) > 2 and tuple(shape[-2:]) in ((3, 2), (2, 2))


def is_chip(shape: Sequence[int | None]) -> bool:
    """Tells whether a sample of this shape has rows and columns."""
    return len(shape) - holds_pairs(shape) == 3


def amplitudes(x: np.ndarray) -> np.ndarray:
    """Returns the modulus of each polarisation of a polarimetric batch, and any other as it is."""
    return np.hypot(x[..., 0], x[..., 1]) if holds_pairs(x.shape[1:]) else x


def span(x: np.ndarray) -> np.ndarray:
    """Returns the power in each cell or pixel of a batch: `(n, cells)` or `(n, rows, columns)`.

    That is |HH|² + 2|HV|² + |VV|² in three polarisations, and else the sum over the channels.
    It is float64, in which no float32 sample overflows.
    """
    power = np.square(x, dtype=float).sum(axis=-1)
    if not holds_pairs(x.shape[1:]):
        return power
    return power @ SPAN_WEIGHTS if x.shape[-2] == 3 else power.sum(axis=-1)


def unit_vectors(x: np.ndarray, *, centred: bool = True) -> np.ndarray:
    """Flattens samples to length 1. If `centred`, their dot product is their correlation."""
    flat = x.reshape(len(x), -1).astype(np.float32)
    if centred:
        flat /= np.maximum(np.abs(flat).max(axis=1, keepdims=True), 1e-36)
        flat -= flat.mean(axis=1, keepdims=True)
    flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-36)
    return flat


def to_amplitudes(x: np.ndarray, values: str | None) -> np.ndarray:
    """Converts powers or decibels to linear amplitudes.

    Args:
        x: Numbers of any shape.
        values: `"power"`, `"db"` (10 log10 of power), or `"amplitude"` or `None`, which leave `x`
            as it is.
    """
    check_choice("values", values or "amplitude", VALUES)
    if values in (None, "amplitude"):
        return x
    x = np.asarray(x)
    if np.iscomplexobj(x) or holds_pairs(x.shape[1:]):
        raise DataError(f"Complex samples are not in {values}. Give --values amplitude.")
    x = x.astype(np.float32, copy=False)
    if values == "db":
        with np.errstate(over="ignore"):  # The check of the samples reports it.
            return 10 ** (x / 20)
    if (x < 0).any():
        raise DataError(
            f"Powers are never negative, but the samples go down to {np.nanmin(x):.3g}. If they "
            "are decibels, give --values db."
        )
    return np.sqrt(x)
