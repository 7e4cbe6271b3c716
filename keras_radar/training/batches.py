"""Which samples each step sees. It is drawn in NumPy, so that every backend sees the same."""

import math
from typing import NamedTuple

import numpy as np


class Samples(NamedTuple):
    """The training data, as NumPy or device arrays.

    Attributes:
        x: The samples.
        y: Their labels.
        views: For a model that takes several views, the positions in `x` of each sample's.
    """

    x: np.ndarray
    y: np.ndarray
    views: np.ndarray | None = None

    def gather(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the batch at `index`."""
        return self.x[index if self.views is None else self.views[index]], self.y[index]


def epoch_shape(count: int, batch_size: int) -> tuple[int, int]:
    """Returns the steps in an epoch over `count` samples, and the samples in a step."""
    return math.ceil(count / batch_size), min(batch_size, count)


def epoch_batches(
    count: int, batch_size: int, seed: int, epoch: int, among: np.ndarray | None = None
) -> np.ndarray:
    """Returns one epoch's shuffled positions, `(steps, batch size)`: all, or those `among`.

    What is short of that shape is filled up from the start of the epoch. No sample is dropped, and
    a single shape needs compiling.
    """
    order = np.random.default_rng([seed, 0, epoch]).permutation(count if among is None else among)
    return np.resize(order.astype(np.int32), epoch_shape(count, batch_size))
