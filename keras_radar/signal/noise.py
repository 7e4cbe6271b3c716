"""Seeded noise and clutter at a given ratio to the signal (ITAViT, equation 28)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from keras_radar.errors import DataError, check_choice, check_range
from keras_radar.signal.pairs import to_complex, to_pairs
from keras_radar.signal.power import SPAN_WEIGHTS, holds_pairs

CLUTTER_LAWS = ("rayleigh", "lognormal", "weibull", "k")
"""The amplitude laws. Rayleigh amplitudes with uniform phase are Gaussian noise."""

LOGNORMAL_SIGMA = 0.8
"""The standard deviation of the amplitude's natural logarithm."""
WEIBULL_SHAPE = 1.2
"""The shape of the amplitude's law; 2 would be Rayleigh's."""
K_SHAPE = 1.0
"""The shape of the gamma-distributed local power; infinity would give Rayleigh's law."""

_BLOCK_VALUES = 1 << 18


def check_noise(snr_db: float | None, clutter: str | None) -> None:
    """Raises `OptionError` unless these are a ratio (or `None`) and a law (or `None`)."""
    if clutter is not None:
        check_choice("clutter law", clutter, CLUTTER_LAWS)
    if snr_db is not None or clutter is not None:
        check_range("snr_db", snr_db, -100, 200)


def draw_noise(
    shape: Sequence[int], rng: np.random.Generator, clutter: str | None = None
) -> np.ndarray:
    """Returns independent complex64 values of uniform phase and an expected power of 1.

    Args:
        shape: The result's shape.
        rng: The source of randomness.
        clutter: The amplitudes' law, one of `CLUTTER_LAWS`, or `None` for Gaussian noise.
    """
    check_noise(0, clutter)
    if clutter == "lognormal":
        normal = rng.standard_normal(shape, np.float32)
        amplitude = np.exp(LOGNORMAL_SIGMA * normal - LOGNORMAL_SIGMA**2)
    elif clutter == "weibull":
        scale = math.gamma(1 + 2 / WEIBULL_SHAPE) ** -0.5
        amplitude = scale * rng.standard_exponential(shape, np.float32) ** (1 / WEIBULL_SHAPE)
    else:
        power = rng.standard_exponential(shape, np.float32)
        if clutter == "k":
            power *= rng.standard_gamma(K_SHAPE, shape, np.float32) / K_SHAPE
        amplitude = np.sqrt(power)
    phase = 2 * math.pi * rng.random(shape, np.float32)
    noise = np.empty(shape, np.complex64)
    noise.real, noise.imag = amplitude * np.cos(phase), amplitude * np.sin(phase)
    return noise


def add_noise(
    x: ArrayLike,
    snr_db: float,
    *,
    clutter: str | None = None,
    seed: int | Sequence[int] = 0,
) -> np.ndarray:
    """Adds complex noise or clutter, independent per cell and channel, to each sample.

    The ratio is that of the sample's mean power per cell, over its whole window, to the noise's
    expected power per cell. In three polarisations both are spans: |HH|² + 2|HV|² + |VV|².
    Magnitudes become the modulus of the complex sum, as a receiver would give them.

    Args:
        x: A batch of polarimetric profiles or chips, as pairs `(n, ..., 3 or 2, 2)` or complex
            `(n, ..., 3 or 2)`; or of linear magnitudes or complex values, such as profiles
            `(n, cells, channels)` and chips `(n, rows, columns, 1)`.
        snr_db: The signal-to-noise, or signal-to-clutter, ratio.
        clutter: The amplitudes' law, one of `CLUTTER_LAWS`, or `None` for Gaussian noise.
        seed: The same seed and shape give the same draw at every ratio.

    Returns:
        A new array of the same shape: complex64 if `x` is complex, else float32.
    """
    check_range("snr_db", snr_db, -math.inf)
    check_noise(snr_db, clutter)
    for part in np.ravel(seed).tolist():
        check_range("seed", part, 0, whole=True)
    x = np.asarray(x)
    if x.ndim < 2 or x.dtype.kind not in "fiuc":
        raise DataError(
            f"Noise is added to a batch of samples, but got {x.dtype} of shape {x.shape}. "
            "Give one sample as x[None]."
        )
    rng = np.random.default_rng(seed)
    noisy = np.empty(x.shape, np.complex64 if np.iscomplexobj(x) else np.float32)
    # Blocks keep the temporaries in the cache, and memory near the result's size.
    step = max(1, _BLOCK_VALUES // max(1, math.prod(x.shape[1:])))
    for start in range(0, len(x), step):
        block = x[start : start + step]
        if np.iscomplexobj(x):
            block = _add(block, snr_db, clutter, rng)
        elif holds_pairs(x.shape[1:]):
            block = to_pairs(_add(to_complex(block), snr_db, clutter, rng))
        elif (block < 0).any():
            raise DataError(
                f"Noise is added to linear magnitudes, but the samples go down to {x.min():g}. "
                "Convert decibels with 10 ** (x / 20), and undo any standardisation."
            )
        else:
            block = np.abs(_add(block, snr_db, clutter, rng))
        noisy[start : start + step] = block
    return noisy


def _add(
    field: np.ndarray, snr_db: float, clutter: str | None, rng: np.random.Generator
) -> np.ndarray:
    power = np.square(np.abs(field), dtype=float)  # float32 would overflow on large scales.
    if np.iscomplexobj(field) and field.ndim > 2 and field.shape[-1] == 3:
        power = power @ (SPAN_WEIGHTS / SPAN_WEIGHTS.sum())
    mean_power = power.reshape(len(field), -1).mean(axis=1)
    if not np.isfinite(mean_power).all():
        raise DataError("The samples hold NaN or infinite values. Remove or repair them.")
    scale = np.sqrt(mean_power / 10 ** (snr_db / 10)).astype(np.float32)
    noise = draw_noise(field.shape, rng, clutter)
    return field + noise * scale.reshape(-1, *[1] * (field.ndim - 1))
