"""What every reader does before it trusts a file. docs/data.md lists these limits."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import IO

from keras_radar.errors import DataError, KerasRadarError

MAX_ARRAY_BYTES = 2**34
"""The most that the arrays of one file may take, unless they lie in it uncompressed as NumPy's."""

MAX_EXPANSION = 500
"""How many times its own size a file may unpack to. Measured data packs by less than ten."""

ANY_EXPANSION_BYTES = 2**28
"""Up to this size it may unpack by any factor, as masks and one-hot labels do."""

MAX_MEMBERS = 1_000_000
"""The most files and folders in one archive."""

MAX_CHIP_SIDE = 4096
"""The most rows or columns of one image or native chip."""

MAX_COLUMNS = 2**18
"""The most columns of a table."""

MAX_TEXT_CELL = 4096
"""The most characters in one of its cells."""


def size_of(file: IO[bytes]) -> int:
    """Returns the real size of an open file, and goes back to its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def check_declared_bytes(name: object, size: int) -> None:
    """Raises `DataError` if a file declares arrays of more than `MAX_ARRAY_BYTES`."""
    if size > MAX_ARRAY_BYTES:
        raise DataError(
            f"{name} declares {size / 2**30:,.1f} GiB of data, but the limit for one file is "
            f"{MAX_ARRAY_BYTES / 2**30:g} GiB. If it is not damaged, split it into several."
        )


def check_expansion(name: object, unpacked: int, packed: int) -> None:
    """Raises `DataError` if a file of `packed` bytes unpacks to far more than data does."""
    if unpacked > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise DataError(
            f"{name} has {packed:,} bytes but unpacks to {unpacked:,} or more, and the limit is "
            f"{MAX_EXPANSION} times its size. If it is not damaged, unpack it, or save it "
            "without compression."
        )


def check_chip_size(name: object, shape: Sequence[int]) -> None:
    """Raises `DataError` unless a chip of this shape is within `MAX_CHIP_SIDE`."""
    if min(shape) < 1 or max(shape) > MAX_CHIP_SIDE:
        raise DataError(
            f"{name} declares {shape[0]} x {shape[1]} pixels, but a chip has 1 to {MAX_CHIP_SIDE} "
            "on a side. Cut the target out of it."
        )


@contextlib.contextmanager
def within_memory(name: object) -> Iterator[None]:
    """Turns a failure to get memory into a `DataError` that names the data."""
    try:
        yield
    except MemoryError as error:
        raise DataError(
            f"{name} needs more memory than is free. If it is not damaged, load fewer samples, or "
            "use a larger machine."
        ) from error


@contextlib.contextmanager
def reading(name: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Turns whatever a library raises on a damaged file into a `DataError` that names it."""
    try:
        with within_memory(name):
            yield
    except KerasRadarError:
        raise
    except Exception as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".") or type(error).__name__
        raise DataError(
            f"Can't read {os.fspath(name)} as {kind}: {reason}. Copy or save the file again."
        ) from error
