"""Images that may be larger than memory, read a window at a time: `.npy` and MAT files."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.errors import DataError
from keras_radar.io.limits import reading
from keras_radar.io.matlab import read_hdf5, read_mat
from keras_radar.io.numpy_files import read_npy, read_npz

CACHE_BYTES = 2**27
"""How much of a compressed image is kept unpacked, for the windows that follow."""

_MOST_BANDS, _FACT_VALUES = 8, 16


@dataclasses.dataclass(frozen=True)
class Raster:
    """An open image.

    Attributes:
        shape: Its rows, columns and bands.
        read: Takes slices of the rows and the columns, and returns `(rows, columns, bands)`.
        by_columns: Whether a column's pixels lie together in the file, and not a row's.
        no_data: The value that the file says stands for no data.
        locate: If it is georeferenced, takes rows and columns `(n, 2)`, and returns longitudes and
            latitudes `(n, 2)` in degrees on WGS 84.
        facts: What else the file states, by name, such as `pixel_m`.
    """

    shape: tuple[int, ...]
    read: Callable[[slice, slice], np.ndarray]
    by_columns: bool = False
    no_data: float | None = None
    locate: Callable[[np.ndarray], np.ndarray] | None = None
    facts: Mapping[str, Any] = dataclasses.field(default_factory=dict)


def is_image(shape: tuple[int, ...]) -> bool:
    """Tells whether an array of this shape has rows, columns and at most a few bands."""
    sides = sorted(side for side in shape if side != 1)
    return len(sides) > 1 and sides[-2] > _MOST_BANDS and math.prod(sides[:-2]) <= _MOST_BANDS


def of_array(name: object, get: Callable[[], Any], *, transposed: bool = False) -> Raster:
    """Returns the raster of an array, with bands along any short axes.

    Args:
        name: Names it in messages.
        get: Returns the array. A new memory map for each window leaves no pages in memory.
        transposed: Whether its axes are stored in reverse, as MATLAB's are in HDF5.
    """
    stored = get()
    if not is_image(stored.shape) or (stored.dtype.kind not in "fiuc" and not stored.dtype.names):
        raise DataError(
            f"{name} is {stored.dtype} of shape {stored.shape}, but a scene is numbers in rows and "
            f"columns, with up to {_MOST_BANDS} bands. `predict` takes chips and profiles."
        )
    shape = stored.shape
    axes = [axis for axis, side in enumerate(shape) if side > _MOST_BANDS][:: 1 - 2 * transposed]

    def read(*spans: slice) -> np.ndarray:
        chosen = dict(zip(axes, spans, strict=True))
        window = np.array(get()[tuple(chosen.get(axis, slice(None)) for axis in range(len(shape)))])
        if window.dtype.names:
            window = window["real"] + np.complex64(1j) * window["imag"]
        window = np.moveaxis(window, axes, (0, 1))
        return window.reshape(*window.shape[:2], -1)

    rows, columns = (shape[axis] for axis in axes)
    by_columns = transposed or (isinstance(stored, np.ndarray) and np.isfortran(stored))
    return Raster((rows, columns, int(np.prod(shape)) // rows // columns), read, by_columns)


@contextlib.contextmanager
def open_npy(path: Path) -> Iterator[Raster]:
    """Opens a `.npy` file. Nothing is unpickled."""
    get = functools.partial(np.lib.format.open_memmap, path, mode="r")
    with reading(path, "a .npy file"):
        try:
            get()
        except ValueError:
            read_npy(path)  # It names the fault better.
            raise
    yield of_array(path, get)


@contextlib.contextmanager
def open_variable(path: Path, variable: str | None) -> Iterator[Raster]:
    """Opens the one image of a MAT, HDF5 or `.npz` file. Only HDF5 and `-v7.3` stay on disk."""
    import h5py

    with contextlib.ExitStack() as stack:
        transposed, arrays = False, dict[str, Any]()
        if h5py.is_hdf5(path):
            with reading(path, "an HDF5 file"):
                file = stack.enter_context(h5py.File(path, "r", rdcc_nbytes=CACHE_BYTES))
                file.visititems(lambda name, node: arrays.update({name.replace("/", "."): node}))
                transposed = bool(file.userblock_size)
                arrays = {
                    name: node
                    for name, node in arrays.items()
                    if isinstance(node, h5py.Dataset) and not (node.external or node.is_virtual)
                }
            facts = read_hdf5(path, max_values=_FACT_VALUES)
        else:
            is_npz = path.suffix.lower() == ".npz"
            arrays = read_npz(path, left_out={}) if is_npz else read_mat(path)
            facts = {name: a for name, a in arrays.items() if 0 < a.size <= _FACT_VALUES}
        images = [name for name, array in arrays.items() if is_image(array.shape or ())]
        if variable not in images and (variable or len(images) != 1):
            held = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:12])
            remedy = "Name one with --variable." if images else "Save it as rows by columns."
            raise DataError(f"Which variable of {path} is the scene? It holds {held}. {remedy}")
        raster = of_array(path, lambda: arrays[variable or images[0]], transposed=transposed)
        yield dataclasses.replace(raster, facts=facts)
