"""Native MSTAR chips: a Phoenix text header, then planes of magnitude and phase."""

import dataclasses
import hashlib
import math
import re

import numpy as np

from keras_radar.errors import DataError
from keras_radar.io.limits import check_chip_size
from keras_radar.io.tree import Entry, File

PIXEL_M = (0.202148, 0.203125)
"""The spacing of the rows and columns of every chip."""

NATIVE_SUFFIX = re.compile(r"\.\d{3,4}")
HEADER_BYTES = 1 << 14
"""A header ends within this many bytes."""

_START, _END = b"[PhoenixHeaderVer", b"[EndofPhoenixHeader]"
_REMEDY = "Copy it again from the download, as a binary file."


@dataclasses.dataclass(frozen=True, eq=False)
class MstarChip:
    """A native chip.

    Attributes:
        image: complex64 `(rows, columns)`. Rows are range, and the radar is at the last row.
        header: The header's values as text, by key: `TargetType`, `TargetAz` and so on.
        magnitude: float32 `(rows, columns)`: the modulus of `image`, exactly as stored.
    """

    image: np.ndarray
    header: dict[str, str]
    magnitude: np.ndarray


def read_mstar(path: File) -> MstarChip:
    """Reads a native MSTAR chip, and checks its size and checksum."""
    entry = Entry.of(path)
    header = parse_header(entry.path, entry.read(HEADER_BYTES))
    magnitude, phase = read_planes(entry, header)
    return MstarChip(to_image(magnitude, phase), header, magnitude)


def has_header(start: bytes) -> bool:
    """Tells whether a file that starts with these bytes is in the Phoenix format."""
    return start.lstrip().startswith(_START)


def is_chip(header: dict[str, str]) -> bool:
    """Tells a target chip from a clutter or full scene, which has a second header."""
    return not header.get("native_header_length", "").strip("0")


def parse_header(name: str, start: bytes) -> dict[str, str]:
    """Returns the header in a file's first `HEADER_BYTES`."""
    if not has_header(start):
        raise DataError(
            f"{name} is not a native MSTAR chip: it should start with {_START.decode()}, but "
            f"starts with {start[:20]!r}. {_REMEDY}"
        )
    text, end, _ = start.partition(_END)
    if not end:
        raise DataError(f"{name} is truncated: its header has no {_END.decode()}. {_REMEDY}")
    lines = (line.partition("=") for line in text.decode("latin-1").splitlines())
    return {key.strip(): value.strip() for key, equals, value in lines if equals}


def header_number(name: str, header: dict[str, str], key: str) -> float:
    """Returns a number that a header must hold."""
    try:
        if math.isfinite(number := float(header.get(key, ""))):
            return number
    except ValueError:
        pass
    raise DataError(
        f"The header of {name} is damaged: {key} should be a number, but is "
        f"{header.get(key, 'missing')!r}. {_REMEDY}"
    )


def read_planes(entry: Entry, header: dict[str, str]) -> np.ndarray:
    """Returns float32 `(2, rows, columns)`: the magnitudes, and the phases in radians."""
    name = entry.path
    if not is_chip(header):
        raise DataError(
            f"{name} is a clutter or full scene, not a target chip: its native_header_length is "
            f"{header['native_header_length']}, not 0. Give a file of the target discs."
        )
    offset, rows, columns = (
        int(header_number(name, header, key))
        for key in ("PhoenixHeaderLength", "NumberOfRows", "NumberOfColumns")
    )
    check_chip_size(name, (rows, columns))
    if not 0 < offset <= HEADER_BYTES:
        raise DataError(f"The header of {name} declares a length of {offset} bytes. {_REMEDY}")
    size = offset + 8 * rows * columns
    content = entry.read(size + 1)
    if len(content) != size:
        found = f"is truncated at {len(content):,}" if len(content) < size else "is longer"
        raise DataError(
            f"{name} should have {size:,} bytes for {rows} x {columns} pixels, but {found}. "
            f"{_REMEDY}"
        )
    data = memoryview(content)[offset:]
    stated = header.get("Chip_MD5_CheckSum", "").lower()
    if stated and stated != (found := hashlib.md5(data, usedforsecurity=False).hexdigest()):
        raise DataError(
            f"{name} is damaged: its header gives the checksum {stated}, but its pixels have "
            f"{found}. {_REMEDY}"
        )
    planes = np.frombuffer(data, ">f4").astype(np.float32).reshape(2, rows, columns)
    if not np.isfinite(planes).all():
        raise DataError(f"{name} holds NaN or infinite pixels. {_REMEDY}")
    return planes


def to_image(magnitude: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Joins the two planes into complex64 pixels."""
    return magnitude * (np.cos(phase) + 1j * np.sin(phase))
