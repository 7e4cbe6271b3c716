"""A profile or a chip, drawn in decibels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from keras_radar.explanation.ground import is_signed
from keras_radar.signal import span

RANGE_DB = 40
"""How far under the peak a picture reaches."""
AS_GIVEN = "Value (as given)"
"""The scale of samples that are no magnitudes, such as decibels. Squaring would overturn them."""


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
    if is_signed(profile):
        levels, floor = profile[:, 0], profile.min()
        axes.set(ylabel=AS_GIVEN, ymargin=0)
    else:
        levels, floor = decibels(span(profile[None])[0], peak), -RANGE_DB
        axes.set(ylabel="Span (dB)", ylim=(-RANGE_DB, 2))
    axes.fill_between(ranges, levels, floor, color="0.75", linewidth=0)
    axes.set(xlabel=xlabel, xlim=(ranges.min(), ranges.max()))
    return ranges


def draw_chip(axes: Axes, chip: np.ndarray, peak: float | None = None) -> AxesImage:
    """Draws magnitudes `(rows, columns)` in decibels, against their own `peak` power or another.

    The image's label names its scale.
    """
    axes.set(xlabel="Cross-range (pixels)", ylabel="Range (pixels)")
    if is_signed(chip[..., None]):
        return axes.imshow(chip, cmap="gray", label=AS_GIVEN)
    levels = decibels(np.square(chip, dtype=float), peak)
    return axes.imshow(levels, cmap="gray", vmin=-RANGE_DB, vmax=0, label="Magnitude (dB)")
