"""Telling copies of a chip by their speckle, whatever their grey scale and however they were cut.

Two looks at a target share an outline, but only copies share whether each pixel is brighter than
the one before it. No grey scale changes that.
"""

import numpy as np
import scipy  # Its parts are slow to import, and load on first use.

from keras_radar import signal
from keras_radar.datasets import store

ANCHORS = ("middle", "peak")
"""Where chips are laid on each other. A copy that was cut elsewhere mostly keeps its peak."""

LEAST_CORRELATION = 0.35
"""No two different chips of MSTAR or SAMPLE reach this. Most of SAR-ACD's copies do."""

_SIDE = 64
_BLOCK = 4096
_CACHED_VALUES = 2**17  # Blocks that stay in the processor's cache are quicker.
# Of all pairs of SAR-ACD's images, at their best shift, the fewest correlate by about this much.
_LEAST_SHIFTED_CORRELATION = 0.27


def has_speckle(x: np.ndarray) -> bool:
    """Tells whether a batch holds chips with enough pixels to be told by their speckle."""
    return signal.is_chip(x.shape[1:]) and min(x.shape[1], 32) * min(x.shape[2], 32) > 500


def patterns(x: np.ndarray, anchor: str) -> np.ndarray:
    """Returns the signs of the steps along range about an anchor, as rows of unit length."""
    step = max(1, _CACHED_VALUES // x[0].size)
    return np.concatenate([_patterns(x[at : at + step], anchor) for at in range(0, len(x), step)])


def _patterns(x: np.ndarray, anchor: str) -> np.ndarray:
    rows, columns = min(x.shape[1] - 1, _SIDE), min(x.shape[2], _SIDE)
    if anchor == "middle":
        signs = _signs(_planes(signal.centre(x, _SIDE + 1)))[:, :, :columns]
    else:
        planes = _planes(x)
        smooth = planes[:, :-2] + planes[:, 1:-1] + planes[:, 2:]
        smooth = smooth[:, :, :-2] + smooth[:, :, 1:-1] + smooth[:, :, 2:]
        row, column = np.divmod(smooth.reshape(len(x), -1).argmax(axis=1), smooth.shape[2])
        padded = np.zeros((len(x), x.shape[1] + rows, x.shape[2] + columns), np.int8)
        padded[:, rows // 2 :, columns // 2 :][:, : x.shape[1] - 1, : x.shape[2]] = _signs(planes)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (rows, columns), axis=(1, 2))
        signs = windows[np.arange(len(x)), row + 1, column + 1]
    # Neighbouring columns tell much the same, so a wide window does with half of them.
    return _unit(signs[:, :, :: 1 + (columns > _SIDE // 2)]).reshape(len(x), -1)


def threshold(x: np.ndarray, y: np.ndarray, anchor: str) -> float:
    """Returns the correlation of `patterns` above which two of these chips are copies.

    It rises for chips that are usually alike within a class, or vary much by chance.
    """
    rng = np.random.default_rng(0)
    by_class, at = np.lexsort((rng.random(len(x)), y)), rng.integers(len(x), size=128)
    first, second = (_patterns_at(x, by_class[places], anchor) for places in (at, at - 1))
    distances = 1 - np.einsum("ij,ij->i", first, second)
    usual = np.median(distances)
    spread = 1.48 * np.median(np.abs(distances - usual))  # A standard deviation, but for copies.
    return float(1 - max(usual - max(LEAST_CORRELATION * usual, 8 * spread), usual / 3) + 1e-4)


def speckle_pairs(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns the positions `(2, count)` of copies. Each chip meets thousands of its class."""
    found = [np.empty((2, 0), int)]
    for anchor in ANCHORS:
        least = threshold(x, y, anchor)
        for label in np.unique(y):
            members = np.flatnonzero(y == label)
            for block in np.array_split(members, 1 + len(members) // _BLOCK):
                rows = _patterns_at(x, block, anchor)
                found.append(block[np.argwhere(np.triu(rows @ rows.T > least, 1)).T])
    return np.hstack(found)


def shifted_pairs(x: np.ndarray) -> np.ndarray:
    """Returns the positions `(2, count)` of chips that share their speckle at any shift.

    It tries every pair at every shift, so it suits some hundreds of chips.
    """
    spectra = scipy.fft.rfft2(_unit(_signs(_planes(signal.centre(x, _SIDE + 1)))[:, :, :_SIDE]))
    best = np.zeros((len(x), len(x)), np.float32)
    for at in range(1, len(x)):
        best[at, :at] = scipy.fft.irfft2(spectra[:at] * spectra[at].conj()).max(axis=(1, 2))
    return np.argwhere(best > _LEAST_SHIFTED_CORRELATION).T


def _patterns_at(x: np.ndarray, rows: np.ndarray, anchor: str) -> np.ndarray:
    return np.concatenate([patterns(x[rows[some]], anchor) for some in store.blocks(x, len(rows))])


def _planes(x: np.ndarray) -> np.ndarray:
    """Returns one brightness for each pixel."""
    if signal.holds_pairs(x.shape[1:]):
        return np.einsum("nrcpq,nrcpq->nrc", x, x, dtype=np.float32, casting="same_kind")
    return x[..., 0].astype(np.float32, copy=False) if x.shape[3] == 1 else x.sum(3, np.float32)


def _signs(planes: np.ndarray) -> np.ndarray:
    before, after = planes[:, :-1], planes[:, 1:]
    return (after > before).view(np.int8) - (after < before).view(np.int8)


def _unit(signs: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.count_nonzero(signs, axis=(1, 2)).clip(1), dtype=np.float32)
    return signs / lengths[:, None, None]
