"""Making and going through arrays of samples that may be larger than memory.

Such an array is a plain NumPy array that is mapped to a file. Slices and batches of it are cheap.
These functions stand in for the operations that would copy it whole.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from keras_radar.io.memory import allocate, is_large, is_mapped

__all__ = ["allocate", "apply", "as_float32", "blocks", "concatenate", "is_mapped", "take"]

BLOCK_VALUES = 2**21


def blocks(x: np.ndarray, count: int | None = None) -> Iterator[slice]:
    """Yields slices of a few megabytes of samples like `x`'s, up to `count` or its length."""
    count = len(x) if count is None else count
    step = max(1, BLOCK_VALUES // max(1, math.prod(x.shape[1:])))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def take(x: np.ndarray, index: np.ndarray | slice) -> np.ndarray:
    """Returns `x[index]`, for positions, a mask or a slice."""
    if isinstance(index, slice) or x.dtype.hasobject or not is_large(x.nbytes):
        return x[index]
    rows = np.arange(len(x))[index]
    taken = allocate((*rows.shape, *x.shape[1:]), x.dtype)
    for block in blocks(x, len(rows)):
        taken[block] = x[rows[block]]
    return taken


def concatenate(arrays: Sequence[np.ndarray], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Returns the samples of several arrays in one."""
    joined = allocate((sum(map(len, arrays)), *arrays[0].shape[1:]), dtype)
    return np.concatenate(arrays, out=joined)


def as_float32(x: np.ndarray) -> np.ndarray:
    """Returns `x` itself if it is float32, and else a copy that is."""
    return x if x.dtype == np.float32 else concatenate([x])


def apply(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """Returns `function(x)`, for a function that treats each sample alone."""
    result = None
    for block in blocks(x):
        part = function(x[block])
        if result is None:
            result = allocate((len(x), *part.shape[1:]), part.dtype)
        result[block] = part
    return function(x) if result is None else result
