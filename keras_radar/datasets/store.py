"""Making and going through arrays of samples that may be larger than memory.

Such an array is a plain NumPy array that is mapped to a file. Slices and batches of it are cheap.
These functions stand in for the operations that would copy it whole.
"""

import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from keras_radar.io.memory import allocate, is_large, mapping_of

BLOCK_VALUES = 2**21


def is_mapped(x: np.ndarray) -> bool:
    """Tells whether an array's values lie in a file."""
    return mapping_of(x) is not None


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


def prefetch(x: np.ndarray, rows: np.ndarray) -> None:
    """Has the system start to read some samples of a mapped array, and returns at once."""
    mapping = mapping_of(x)
    if mapping is None or not hasattr(mmap, "MADV_WILLNEED"):
        return
    origin = np.frombuffer(mapping, np.uint8).ctypes.data
    low, high = (address - origin for address in np.lib.array_utils.byte_bounds(x[:1]))
    if high - low <= abs(x.strides[0]):  # Else each sample is spread through the whole file.
        for start in (low + np.ravel(rows).astype(int) * x.strides[0]).tolist():
            margin = start % mmap.PAGESIZE
            mapping.madvise(mmap.MADV_WILLNEED, start - margin, high - low + margin)


class Shelf:
    """Holds many small arrays: in memory until they add up to a large one, and then in files."""

    def __init__(self) -> None:
        self._held = 0
        self._free = np.empty(0, np.uint8)

    def keep(self, x: np.ndarray) -> np.ndarray:
        """Returns the array, or an equal one that takes no memory."""
        if x.dtype.kind not in "fiuc" or is_mapped(x):
            return x
        if not is_large(self._held + x.nbytes):
            self._held += x.nbytes
            return x
        if x.nbytes > len(self._free):
            self._free = allocate([self._held + x.nbytes], np.uint8)
        order: Any = "F" if np.isfortran(x) else "C"
        kept = self._free[: x.nbytes].view(x.dtype).reshape(x.shape, order=order)
        self._free = self._free[x.nbytes + -x.nbytes % 64 :]
        kept[...] = x
        return kept
