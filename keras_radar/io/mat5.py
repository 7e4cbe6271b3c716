"""Checking the variables of a MAT v5 file (MATLAB's `-v6` and `-v7`) before SciPy reads them.

SciPy takes memory for whatever size a file declares, and a damaged tag can crash the process.
"""

import io
import math
import mmap
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from keras_radar.io import limits
from keras_radar.io.limits import check_declared_bytes, check_expansion, size_of

_HEADER_BYTES, _TAG_BYTES, _CHUNK_BYTES = 128, 8, 1 << 16
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_CHAR, _SPARSE, _FUNCTION, _OPAQUE = 4, 5, 16, 17
_COMPLEX_FLAG = 0x800


def checked_variables(name: str, file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yields each variable as an uncompressed MAT file of its own, or else the file itself.

    Raises:
        DataError: The variables are past the limits.
        ValueError: The file is damaged.
    """
    size, total = size_of(file), 0
    header = file.read(_HEADER_BYTES)
    order = "<" if header[-2:] == b"IM" else ">"
    if size < limits.MAX_ARRAY_BYTES and _is_sound_in_place(file, order):
        file.seek(0)
        yield file
        return
    while tag := file.read(_TAG_BYTES):
        kind, left = struct.unpack(f"{order}II", tag.ljust(_TAG_BYTES, b"\xff"))
        if kind not in (_MATRIX, _COMPRESSED) or file.tell() + left > size:
            raise ValueError("it is cut short or damaged")
        inflater = zlib.decompressobj() if kind == _COMPRESSED else None
        plain = io.BytesIO()
        plain.write(header if inflater else header + tag)
        for start in range(0, left, _CHUNK_BYTES):
            chunk = file.read(min(_CHUNK_BYTES, left - start))
            total += plain.write(inflater.decompress(chunk) if inflater else chunk)
            check_declared_bytes(name, total)
            check_expansion(name, total, size)
        with plain.getbuffer() as content:
            for _, matrix in _elements(content[_HEADER_BYTES:], order):
                _check_matrix(matrix, order)
        plain.seek(0)
        yield plain


def _is_sound_in_place(file: IO[bytes], order: str) -> bool:
    """Checks a file on disk without a copy, if it has no compressed variable and no object."""
    try:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        for kind, matrix in _elements(content[_HEADER_BYTES:], order):
            flags = struct.unpack_from(f"{order}I", matrix, _TAG_BYTES)[0]
            if kind != _MATRIX or len(matrix) % 8 or flags & 0xFF == _OPAQUE:
                return False
            _check_matrix(matrix, order)
    except (OSError, ValueError, struct.error):  # The slower way names the fault, if it is one.
        return False
    return True


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Yields the type and the bytes of each element in a row of them."""
    at = 0
    while at < len(content):
        kind, count = struct.unpack_from(f"{order}II", content, at)
        start, at = at + _TAG_BYTES, at + _TAG_BYTES + count + -count % 8
        if kind >> 16:  # Up to four bytes lie in the tag itself.
            kind, count, start, at = kind & 0xFFFF, kind >> 16, start - 4, start
        if start + count > min(at, len(content)) or not (kind == _MATRIX or kind in _DATA_TYPES):
            raise ValueError("a variable is damaged")
        yield kind, content[start : start + count]


def _check_matrix(content: memoryview, order: str) -> None:
    if not content:
        return
    elements = list(_elements(content, order))
    data = [part for kind, part in elements if kind != _MATRIX]
    flags, _ = struct.unpack(f"{order}II", data[0])
    kind = flags & 0xFF
    if kind not in (_SPARSE, _OPAQUE):  # Every other kind stores each of its values.
        shape = struct.unpack(f"{order}{len(data[1]) // 4}I", data[1])
        if len(shape) < 2 or math.prod(shape) > len(content):
            raise ValueError(f"a variable of {len(content):,} bytes declares the shape {shape}")
    if _CHAR <= kind < _FUNCTION:  # After the flags, the shape and the name come only values.
        parts = 1 + 2 * (kind == _SPARSE) + bool(flags & _COMPLEX_FLAG)
        if not len(data) == len(elements) == 3 + parts:
            raise ValueError("a variable is damaged")
    for element_kind, part in elements:
        if element_kind == _MATRIX:
            _check_matrix(part, order)
