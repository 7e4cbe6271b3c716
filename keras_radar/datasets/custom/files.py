"""Finding the files that hold data, and accounting for the others."""

import collections
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from keras_radar.datasets import portable
from keras_radar.datasets.custom.options import Options, listed
from keras_radar.datasets.custom.variables import Variables, read_variables
from keras_radar.datasets.names import role_of, split_of
from keras_radar.errors import DataError, DataWarning
from keras_radar.io.images import IMAGE_SUFFIXES, SHEET_MARK
from keras_radar.io.phoenix import NATIVE_SUFFIX
from keras_radar.io.tables import TABLE_SUFFIXES
from keras_radar.io.tree import Entry, walk

DATA_SUFFIXES = IMAGE_SUFFIXES | {".npz", ".npy", ".mat", ".csv", ".tsv", ".h5", ".hdf5"}
_NO_DATA = re.compile(r"(read.?me|licen[cs]e|notes).*\.(txt|dat)|.*(weights|model).*\.h5", re.I)
_OURS = "written by keras-radar"


class Unused:
    """What a reading leaves aside: files, folder levels, variables and columns, by reason."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = collections.defaultdict(dict)

    def add(self, reason: str, names: Iterable[str], *, warn: bool = False) -> None:
        """Notes names. `warn` is for what the user may well have meant to be read."""
        if names := list(names):
            self._names[reason] |= dict.fromkeys(names)
            if warn:
                message = f"{reason} are left out: {len(names)}, such as {names[0]}."
                warnings.warn(message, DataWarning, stacklevel=2)

    def lines(self) -> list[str]:
        """Returns a line for each reason."""
        return [
            f"{why} ({len(names)}): {listed(names, most=20)}" for why, names in self._names.items()
        ]


class File(NamedTuple):
    """A file, what it holds, and what its path or a list says of all its samples."""

    entry: Entry
    content: Variables | DataError
    facts: dict[str, Any]

    @property
    def variables(self) -> Variables:
        """A fault is raised only here, so that a stray file which is not used does no harm."""
        if isinstance(self.content, DataError):
            raise self.content
        return self.content


def stem(entry: Entry) -> str:
    """Returns a file's name without its suffix."""
    return entry.name[: len(entry.name) - len(entry.suffix)]


def data_files(sources: Sequence[Path], unused: Unused, *, lists: bool = True) -> Iterator[Entry]:
    """Yields the files given by name, and those in folders by their suffix.

    Text files in folders are mostly notes, and converted files repeat the data. Either counts only
    where there is nothing else, though with `lists` a text file named for a split or labels does.
    """
    outputs: list[str] = []
    aside: dict[str, list[str]] = {"text": [], "converted": [], "other": []}
    found = False
    for entry in walk(sources, outputs):
        kind = _kind(entry) if entry.folders else "data"
        kind = "text" if kind == "list" and not lists else kind
        found |= kind == "data"
        if kind in ("data", "list"):
            yield entry
        else:
            aside.get(kind, outputs).append(entry.path)
    if not found and (kind := next((kind for kind in ("text", "converted") if aside[kind]), "")):
        paths = set(aside.pop(kind))
        yield from (entry for entry in walk(sources) if entry.path in paths)
    unused.add(f"Files {_OURS}", outputs + aside.pop("converted", []))
    unused.add("Files of other kinds", (path for paths in aside.values() for path in paths))


def _kind(entry: Entry) -> str:
    suffix = entry.suffix
    if _NO_DATA.fullmatch(entry.name):
        return "other"
    if suffix in TABLE_SUFFIXES - DATA_SUFFIXES:
        is_list = split_of(stem(entry)) or role_of(stem(entry)) in ("label", "names")
        return "list" if is_list else "text"
    if suffix == ".npz" and portable.is_converted(entry):
        return "converted"
    mark = {".png": SHEET_MARK.encode(), ".csv": b"source,label,probability"}.get(suffix)
    try:
        if mark and mark in entry.read(256):
            return _OURS
    except DataError:  # It is named if the file turns out to be needed.
        return "data"
    return "data" if suffix in DATA_SUFFIXES or NATIVE_SUFFIX.fullmatch(suffix) else "other"


def read_file(entry: Entry, options: Options) -> File:
    """Reads a file, and keeps a fault for later."""
    try:
        return File(entry, read_variables(entry, options), {})
    except DataError as error:
        return File(entry, error, {})


def previews(entries: Sequence[Entry], unused: Unused) -> set[str]:
    """Returns the paths of the pictures that lie beside an array or native chip of their name."""
    arrays = [entry for entry in entries if entry.suffix not in IMAGE_SUFFIXES | {".txt"}]
    names = {(entry.folders, name) for entry in arrays for name in (stem(entry), entry.name)}
    pictures = (entry for entry in entries if entry.suffix in IMAGE_SUFFIXES)
    paths = {entry.path for entry in pictures if (entry.folders, stem(entry)) in names}
    unused.add("Pictures beside arrays of the same name", sorted(paths), warn=True)
    return paths


def check_one_form(entries: Sequence[Entry], pattern: str) -> None:
    """Refuses two files of one stem, and pictures among arrays: they may be the same samples."""
    seen: dict[object, Entry] = {}
    for entry in entries:
        if not entry.folders or NATIVE_SUFFIX.fullmatch(entry.suffix):
            continue
        twin = seen.setdefault((entry.folders, stem(entry)), entry)
        if (entry.suffix in IMAGE_SUFFIXES) != (entries[0].suffix in IMAGE_SUFFIXES):
            twin = entries[0]
        if twin.suffix != entry.suffix:
            each = (f"--pattern '{pattern.removesuffix('.*')}{e.suffix}'" for e in (twin, entry))
            raise DataError(
                f"{twin.path} and {entry.path} may be the same data in two forms. Choose one with "
                f"{' or '.join(each)}." + " To read all, give --pattern '*'." * (pattern == "*")
            )


def check_one_file_per_chip(entries: Sequence[Entry]) -> None:
    """Refuses sets such as `7_HH.tif` and `7_VV.tif`, or `7.png` and `7_mask.png`."""
    endings = collections.defaultdict(set)
    for entry in entries:
        if match := re.fullmatch(r"(.*\d)([-_. ][a-zA-Z_]+)?", stem(entry)):
            endings[entry.folders, match[1], entry.suffix].add(match[2] or "#")
    sets = [(key, some) for key, some in endings.items() if len(some) > 1]
    if 2 * sum(len(some) for _, some in sets) > len(entries):
        (folders, name, suffix), some = sets[0]
        each = listed((f"--pattern '*{ending}{suffix}'" for ending in sorted(some)), " or ", 4)
        raise DataError(
            f"Files such as {'/'.join(folders)}/{name}*{suffix} differ only in a word, so they may "
            f"show the same chip. Choose one kind with {each}, or read each as a sample "
            "with --pattern '*'."
        )
