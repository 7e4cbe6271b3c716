"""Nearest neighbour: the score that a network must beat to have learned anything."""

from collections.abc import Callable

import numpy as np

from keras_radar.auditing.sampling import by_class, in_blocks
from keras_radar.datasets import Dataset, store
from keras_radar.signal import amplitudes, centre
from keras_radar.signal.power import unit_vectors

CHIP_CROP = 48
"""The side of the middle of a chip, which holds the target and little ground."""
MAX_QUERIES = 5000
"""Larger test splits are sampled, which keeps the cost linear in the data's size."""
MAX_WIDE_QUERIES = 2500
"""The same where a whole chip, or all its ground, is compared."""

_BLOCK_VALUES = 2**23


def nearest(
    data: Dataset, rows: np.ndarray, features: Callable[[np.ndarray], np.ndarray], count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Finds the training samples that correlate best with some test samples.

    Args:
        data: The dataset. Its training split is read a block at a time, and never copied.
        rows: Positions in the test split.
        features: Gives what is compared, for a batch of samples.
        count: How many of the highest correlations to return.

    Returns:
        The best training sample's position `(rows,)`, and the correlations `(rows, count)`,
        highest first.
    """

    def vectors(x: np.ndarray) -> np.ndarray:
        return unit_vectors(features(x))

    queries = in_blocks(vectors, data.test.x, rows)
    index, best = np.zeros(len(rows), int), np.full((len(rows), count), -np.inf, np.float32)
    step = max(1, _BLOCK_VALUES // max(queries.shape))
    for start in range(0, len(data.train), step):
        block = queries @ store.apply(vectors, data.train.x[start : start + step]).T
        found = block.argmax(axis=1)
        top = np.take_along_axis(block, found[:, None], axis=1)
        index = np.where(top[:, 0] > best[:, 0], start + found, index)
        best = np.sort(np.hstack([best, top if count == 1 else block]))[:, : -count - 1 : -1]
    return index, best


def nearest_neighbour_accuracy(data: Dataset, *, whole: bool = False) -> float:
    """Returns the test accuracy of nearest neighbour on amplitudes.

    Chips are cut to their central `CHIP_CROP` pixels, unless `whole` is set.
    """
    rows = by_class(data.test.y, MAX_WIDE_QUERIES if whole and data.has_chips else MAX_QUERIES)
    index, _ = nearest(data, rows, lambda x: amplitudes(x if whole else centre(x, CHIP_CROP)))
    return float(np.mean(data.train.y[index] == data.test.y[rows]))
