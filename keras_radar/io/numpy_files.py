"""NumPy's `.npy` and `.npz` files. Nothing in them is unpickled.

An array that is large for this machine's memory is mapped, in place if it can be.
"""

import io
import math
import struct
import zipfile
from typing import IO

import numpy as np

from keras_radar.errors import DataError
from keras_radar.io.limits import check_declared_bytes, check_expansion, reading, size_of
from keras_radar.io.memory import allocate, is_large
from keras_radar.io.tree import Entry, File

_HEADER_BYTES = 1 << 14
_CHUNK_BYTES = 1 << 22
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
        return _read_array(entry.path, file, size_of(file), file, 0)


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
        check_declared_bytes(entry.path, sum(m.file_size for m in members if m.compress_type))
        check_expansion(entry.path, sum(info.file_size for info in members), size_of(file))
        for info in members:
            name = info.filename.removesuffix(".npy")
            with zipped.open(info) as member:
                what, start = f"{name} in {entry.path}", _start_of(info, file)
                try:
                    arrays[name] = _read_array(what, member, info.file_size, file, start)
                except _PickledError:
                    if left_out is None:
                        raise
                    left_out[name] = f"The variable {name} {_PICKLED}"
    return arrays


def _start_of(info: zipfile.ZipInfo, file: IO[bytes]) -> int | None:
    """Returns where a member's bytes lie in its zip file, if they lie there uncompressed."""
    if info.compress_type != zipfile.ZIP_STORED:
        return None
    file.seek(info.header_offset + 26)  # The lengths of the name and of the extra field.
    return info.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))


def _read_array(
    name: str, file: IO[bytes], size: int, outer: IO[bytes], start: int | None
) -> np.ndarray:
    """Reads the array in `file`, whose `size` bytes may lie as they are at `start` in `outer`."""
    npy = np.lib.format
    head = io.BytesIO(file.read(_HEADER_BYTES))  # The header declares its own length too.
    old = npy.read_magic(head) == (1, 0)
    shape, is_fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
        head
    )
    if dtype.hasobject:
        raise _PickledError(f"{name} {_PICKLED}")
    declared = math.prod(shape) * max(dtype.itemsize, 1)
    if declared > size - head.tell():
        raise DataError(
            f"{name} is truncated: shape {shape} needs {declared:,} bytes, but it has "
            f"{size - head.tell():,}. Copy or save the file again."
        )
    if is_large(declared) and dtype.kind in "fiuc":
        offset = None if start is None else start + head.tell()
        if isinstance(outer, io.BufferedReader) and offset and offset % dtype.alignment == 0:
            while file is not outer and file.read(_CHUNK_BYTES):  # Tests the member's checksum.
                pass
            flat = np.asarray(np.memmap(outer, dtype, "r", offset, math.prod(shape)))
        else:
            flat = allocate([math.prod(shape)], dtype)
            file.seek(head.tell())
            for at in range(0, declared, _CHUNK_BYTES):
                chunk = flat.view(np.uint8)[at : at + _CHUNK_BYTES]
                chunk[:] = np.frombuffer(file.read(len(chunk)), np.uint8)
        return flat.reshape(shape, order="F" if is_fortran else "C")
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return np.char.decode(array, "utf-8") if dtype.kind == "S" else array
