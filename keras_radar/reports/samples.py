"""A profile or a chip, drawn in decibels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from keras_radar.explanation.ground import is_signed
from keras_radar.signal import span, to_complex

RANGE_DB = 40
"""How far under the peak a picture reaches."""
AS_GIVEN = "Value (as given)"
"""The scale of samples that are no magnitudes, such as decibels. Squaring would overturn them."""
PAULI_KEY = "Red is HH-VV, green HV and blue HH+VV"
"""The colours of a polarimetric chip: double bounce, cross-polar return and surface."""


def decibels(power: np.ndarray, peak: float | None = None) -> np.ndarray:
    """Returns power against its own peak or another, down to `RANGE_DB` below it."""
    return 10 * np.log10(np.maximum(power / (peak or power.max() or 1), 10 ** (-RANGE_DB / 10)))


def range_axis(cells: int, range_m: ArrayLike | None) -> tuple[np.ndarray, str]:
    """Returns each cell's place along range, and the axis' label."""
    if range_m is None:
        return np.arange(cells), "Range cell"
    return np.asarray(range_m), "Range (m)"


def draw_span(
    axes: Axes, profile: np.ndarray, range_m: ArrayLike | None, peak: float | None = None
) -> np.ndarray:
    """Draws a profile's span in grey, against its own `peak` power or another.

    Returns:
        Its cells' places along range.
    """
    ranges, xlabel = range_axis(len(profile), range_m)
    if is_signed(profile[None]):
        levels, floor = profile.mean(axis=-1), profile.min()
        axes.set(ylabel=AS_GIVEN, ymargin=0)
    else:
        levels, floor = decibels(span(profile[None])[0], peak), -RANGE_DB
        axes.set(ylabel="Span (dB)", ylim=(-RANGE_DB, 2))
    axes.fill_between(ranges, levels, floor, color="0.75", linewidth=0)
    axes.set(xlabel=xlabel, xlim=(ranges.min(), ranges.max()))
    return ranges


def draw_chip(axes: Axes, chip: np.ndarray, peak: float | None = None) -> AxesImage:
    """Draws a chip's span in decibels, against its own `peak` power or another.

    The chip is a sample of any kind, or magnitudes `(rows, columns)`. The image's label names its
    scale.
    """
    axes.set(xlabel="Cross-range (pixels)", ylabel="Range (pixels)")
    batch = np.atleast_3d(chip)[None]
    if is_signed(batch):
        return axes.imshow(batch[0].mean(axis=-1), cmap="gray", label=AS_GIVEN)
    name = "Magnitude (dB)" if batch.shape[3:] == (1,) else "Span (dB)"
    levels = decibels(span(batch)[0], peak)
    return axes.imshow(levels, cmap="gray", vmin=-RANGE_DB, vmax=0, label=name)


def draw_pauli_chip(axes: Axes, chip: np.ndarray) -> AxesImage:
    """Draws a polarimetric chip in the colours of `PAULI_KEY`, each in decibels under one peak."""
    axes.set(xlabel="Cross-range (pixels)", ylabel="Range (pixels)")
    hh, hv, vv = np.moveaxis(to_complex(chip).astype(complex), -1, 0)
    power = np.abs(np.stack([hh - vv, 2 * hv, hh + vv], axis=-1)) ** 2
    return axes.imshow(1 + decibels(power) / RANGE_DB)
