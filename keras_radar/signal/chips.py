"""The middle of SAR chips, and their range profiles. Rows are range: a cell for each."""

import functools

import numpy as np
import scipy
from numpy.typing import ArrayLike

from keras_radar.errors import DataError, check_range
from keras_radar.signal.power import amplitudes, holds_pairs, is_chip, span

CHIP_SIDE = 128
"""Datasets keep this many central rows and columns at most."""

MSTAR_BAND_SHARE = 0.79
"""The share of an MSTAR chip's spectrum that holds signal, along either axis: 101 of 128 bins."""


def central(chips: np.ndarray, rows: int = CHIP_SIDE, columns: int = CHIP_SIDE) -> np.ndarray:
    """Returns a view of the middle of `(..., rows, columns)`. Smaller sides stay whole."""
    top, left = max(0, chips.shape[-2] - rows) // 2, max(0, chips.shape[-1] - columns) // 2
    return chips[..., top : top + rows, left : left + columns]


def centre(x: np.ndarray, side: int) -> np.ndarray:
    """Returns the middle `side` x `side` pixels of a batch of chips, and profiles as they are."""
    if not is_chip(x.shape[1:]):
        return x
    top, left = (max(0, size - side) // 2 for size in x.shape[1:3])
    return x[:, top : top + side, left : left + side]


def fit_chips(chips: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Crops `(n, rows, columns, ...)` about the middle, and pads each with its ground level.

    That level is the median of the chip's outermost pixels. Polarimetric chips get the pixel of
    median power among those, as the median of their real and imaginary parts is 0.
    """
    top, left = max(0, chips.shape[1] - rows) // 2, max(0, chips.shape[2] - columns) // 2
    chips = chips[:, top : top + rows, left : left + columns]
    if chips.shape[1:3] == (rows, columns):
        return chips
    border = np.concatenate([chips[:, 0], chips[:, -1], chips[:, :, 0], chips[:, :, -1]], axis=1)
    padded = np.empty((len(chips), rows, columns, *chips.shape[3:]), np.float32)
    if holds_pairs(chips.shape[1:]):
        middle = np.argsort(span(border), axis=1)[:, border.shape[1] // 2]
        padded[:] = border[np.arange(len(chips)), middle][:, None, None]
    else:
        padded[:] = np.median(border, axis=1)[:, None, None]
    top, left = (rows - chips.shape[1]) // 2, (columns - chips.shape[2]) // 2
    padded[:, top : top + chips.shape[1], left : left + chips.shape[2]] = chips
    return padded


def side_for_target(chip: np.ndarray, side: int = CHIP_SIDE) -> int:
    """Returns `side`, or the larger side of the central square that the chip's target needs.

    The target is the bright patch nearest the middle: blocks of 8 x 8 pixels that touch, and stand
    10 dB above the ground. Patches far fainter than the brightest are passed over.

    Args:
        chip: Magnitudes `(rows, columns, channels)`, or pairs `(rows, columns, 3, 2)`.
        side: The least side.
    """
    rows, columns = chip.shape[0] // 8, chip.shape[1] // 8
    if max(chip.shape[:2]) <= side or not rows * columns:
        return side
    pixels = fit_chips(amplitudes(chip[None]), 8 * rows, 8 * columns)
    blocks = pixels.reshape(rows, 8, -1).sum(1, np.float32).reshape(rows, columns, -1).sum(2)
    ground = np.partition(blocks.ravel(), blocks.size // 2)[blocks.size // 2]
    bright = blocks > max(3 * ground, ground + (blocks.max() - ground) / 10)
    along, across = (np.abs(2 * np.arange(count) + 1 - count) + 1 for count in blocks.shape)
    sides = 8 * np.maximum.outer(along, across)  # Of the square that holds each block.
    if sides[bright].max(initial=0) <= side:
        return side
    patches = scipy.ndimage.label(bright, np.ones((3, 3)))[0]
    sums = np.bincount(patches[bright], blocks[bright])
    target = min(np.flatnonzero(10 * sums >= sums.max()), key=lambda p: sides[patches == p].min())
    return max(side, int(sides[patches == target].max()))


def chip_to_profile(chips: ArrayLike, *, columns: int | None = 64) -> np.ndarray:
    """Returns the amplitude profile averaged, in power, over the aperture's looks.

    By Parseval's theorem that is each row's root sum of squares, so it needs no phase.

    Args:
        chips: Linear magnitudes or complex pixels, `(..., rows, columns)` with or without a
            last axis of 1.
        columns: How many central columns to sum, which keeps most ground out; `None` for all.

    Returns:
        float32 `(..., rows, 1)`.
    """
    magnitudes = np.abs(_central_columns(chips, columns))
    power = np.einsum("...c,...c->...", magnitudes, magnitudes, dtype=float)
    return np.sqrt(power).astype(np.float32)[..., None]


def chip_to_looks(
    chips: ArrayLike,
    *,
    columns: int | None = 64,
    band_share: float = MSTAR_BAND_SHARE,
    windows: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Returns the single-look profiles that a complex chip was formed from.

    It keeps the occupied band of the 2-D spectrum, undoes the Taylor weighting and transforms
    back along range only. Cells stay on the chip's rows, as those of `chip_to_profile` do.

    Args:
        chips: Complex pixels, `(..., rows, columns)` with or without a last axis of 1.
        columns: How many central columns to use; `None` for all. Each gives `band_share` looks.
        band_share: The share of the spectrum that holds signal, along either axis.
        windows: The weighting of the centred spectrum along the rows and the columns that are
            used, 0 outside the band. It replaces MSTAR's.

    Returns:
        complex64 `(..., looks, rows)`, in order across the aperture.
    """
    chips = _central_columns(chips, columns)
    if not np.iscomplexobj(chips):
        raise DataError(
            f"Single looks need complex pixels, but the chips are {chips.dtype}. Read native "
            "chips, or use chip_to_profile, which needs no phase."
        )
    along, across = windows or (chip_window(size, band_share) for size in chips.shape[-2:])
    if (len(along), len(across)) != chips.shape[-2:]:
        raise DataError(
            f"The windows have {len(along)} and {len(across)} weights, but the chips "
            f"{chips.shape[-2]} rows and {chips.shape[-1]} columns. Give one weight for each."
        )
    to_looks, unweighted = _look_matrices(tuple(along.tolist()), tuple(across.tolist()))
    return to_looks @ chips.astype(np.complex64, copy=False).swapaxes(-1, -2) @ unweighted


@functools.lru_cache(4)
def _look_matrices(*windows: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Along either axis the steps are one small matrix, which is far faster than the transforms."""
    along, across = map(np.array, windows)
    fourier = np.fft.fftshift(np.fft.fft(np.fft.ifftshift(np.eye(len(across)), 0), axis=0), 0)
    # A squint moves the band, which may then wrap around the spectrum's ends.
    bins = np.roll(np.arange(len(across)), -np.argmin(across))
    bins = bins[across[bins] > 0]
    gains = np.divide(1, along, out=np.zeros_like(along), where=along > 0)
    unweighted = np.fft.ifft(np.fft.fft(np.eye(len(along))) * np.fft.ifftshift(gains))
    return (fourier[bins] / across[bins, None]).astype(np.complex64), unweighted.astype(
        np.complex64
    )


def spread_looks(count: int, available: int) -> np.ndarray:
    """Returns the places of `count` looks that are spread evenly over an aperture's."""
    check_range("looks", count, 1, available, whole=True)
    return ((np.arange(count) + 0.5) * available / count).astype(np.int32)


def measured_windows(chips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the `windows` of `chip_to_looks`, for complex chips `(..., rows, columns)`.

    The ground's spectrum is flat, so what the chips' spectra have in common is the weighting.
    The band ends where it falls 20 dB below its peak.
    """
    windows = []
    for axis, other in ((-2, -1), (-1, -2)):
        power = np.square(np.abs(np.fft.fftshift(np.fft.fft(chips, axis=axis), axis)), dtype=float)
        # The median over the lines passes over the few that cross the target.
        usual = np.median(power, axis=other).reshape(-1, chips.shape[axis])
        usual /= np.maximum(usual.mean(axis=1, keepdims=True), 1e-300)
        window = np.sqrt(usual.mean(axis=0) / max(usual.mean(axis=0).max(), 1e-300))
        windows.append(np.where(window > 0.1, window, 0).astype(np.float32))
    return windows[0], windows[1]


def chip_window(size: int, band_share: float = MSTAR_BAND_SHARE) -> np.ndarray:
    """Returns MSTAR's weighting of a centred spectrum: Taylor at -35 dB, 0 outside the band."""
    check_range("band_share", band_share, 0.01, 1)
    half = min(int(size * band_share / 2), (size - 1) // 2)
    window = np.zeros(size, np.float32)
    window[size // 2 - half : size // 2 + half + 1] = scipy.signal.windows.taylor(
        2 * half + 1, nbar=4, sll=35
    )
    return window


def _central_columns(chips: ArrayLike, columns: int | None) -> np.ndarray:
    chips = np.asarray(chips)
    if chips.ndim > 2 and chips.shape[-1] == 1:
        chips = chips[..., 0]
    if chips.ndim < 2 or chips.dtype.kind not in "fiuc":
        raise DataError(
            f"Chips must be numbers of shape (..., rows, columns), but are {chips.dtype} of "
            f"shape {chips.shape}."
        )
    if columns is None:
        return chips
    check_range("columns", columns, 1, whole=True)
    return central(chips, chips.shape[-2], columns)
