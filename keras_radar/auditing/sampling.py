"""Choosing the samples that a check looks at, and going through them in bounded memory."""

from collections.abc import Callable

import numpy as np

_BLOCK_VALUES = 2**20


def evenly(positions: np.ndarray, most: int) -> np.ndarray:
    """Returns all the positions, or evenly spaced ones if there are more than `most`."""
    count = len(positions)
    return positions if count <= most else positions[np.arange(most) * count // most]


def by_class(y: np.ndarray, most: int, *, unknown: bool = False) -> np.ndarray:
    """Returns the positions of up to `most` samples, in which each class keeps its share.

    Even steps through a split whose classes take turns would meet only some of them.
    """
    order = np.argsort(y, kind="stable")
    return np.sort(evenly(order if unknown else order[y[order] >= 0], most))


def at_random(y: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Returns the positions of up to `most` samples of known class, in random order."""
    return np.random.default_rng(seed).permutation(np.flatnonzero(y >= 0))[:most]


def in_blocks(
    function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Returns `function(x[rows])`, for one that treats each sample alone, with no such copy."""
    step = max(1, _BLOCK_VALUES // x[0].size)
    first = function(x[rows[:step]])
    result = np.empty((len(rows), *first.shape[1:]), first.dtype)
    result[:step] = first
    for start in range(step, len(rows), step):
        result[start : start + step] = function(x[rows[start : start + step]])
    return result
