"""NumPy's `.npy` and `.npz` files. Nothing in them is unpickled."""

import io
import math
import zipfile
from typing import IO

import numpy as np

from keras_radar.errors import DataError
from keras_radar.io.limits import check_declared_bytes, check_expansion, reading, size_of
from keras_radar.io.tree import Entry, File

_HEADER_BYTES = 1 << 14
_PICKLED = (
    "holds pickled Python objects, which are never loaded, as they can run code. Save numbers in "
    "arrays of one shape, and names with .astype(str)."
)


class _PickledError(DataError):
    pass


def read_npy(path: File) -> np.ndarray:
    """Reads the array of a `.npy` file."""
    entry = Entry.of(path)
    with reading(entry.path, "a .npy file"), entry.open() as file:
        return _read_array(entry.path, file, size_of(file))


def read_npz(path: File, *, left_out: dict[str, str] | None = None) -> dict[str, np.ndarray]:
    """Reads the arrays of a `.npz` file, by name.

    Args:
        path: The file.
        left_out: If given, an array of Python objects is no error, and its name and the reason
            for leaving it out are put here.
    """
    entry = Entry.of(path)
    arrays = {}
    with reading(entry.path, "a .npz file"), entry.open() as file, zipfile.ZipFile(file) as zipped:
        members = [info for info in zipped.infolist() if info.filename.endswith(".npy")]
        declared = sum(info.file_size for info in members)
        check_declared_bytes(entry.path, declared)
        check_expansion(entry.path, declared, size_of(file))
        for info in members:
            name = info.filename.removesuffix(".npy")
            with zipped.open(info) as member:
                try:
                    arrays[name] = _read_array(f"{name} in {entry.path}", member, info.file_size)
                except _PickledError:
                    if left_out is None:
                        raise
                    left_out[name] = f"The variable {name} {_PICKLED}"
    return arrays


def _read_array(name: str, file: IO[bytes], size: int) -> np.ndarray:
    npy = np.lib.format
    head = io.BytesIO(file.read(_HEADER_BYTES))  # The header declares its own length too.
    old = npy.read_magic(head) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(head)
    if dtype.hasobject:
        raise _PickledError(f"{name} {_PICKLED}")
    declared = math.prod(shape) * max(dtype.itemsize, 1)
    if declared > size - head.tell():
        raise DataError(
            f"{name} is truncated: shape {shape} needs {declared:,} bytes, but it has "
            f"{size - head.tell():,}. Copy or save the file again."
        )
    check_declared_bytes(name, declared)
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return np.char.decode(array, "utf-8") if dtype.kind == "S" else array
