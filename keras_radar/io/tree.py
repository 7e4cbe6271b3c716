"""The files in folders, zip files and tar archives, without extracting any."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from keras_radar.errors import DataError, DataWarning
from keras_radar.io.archives import ARCHIVE_SUFFIX, Opener, members
from keras_radar.io.limits import reading

_MANIFEST = ".keras-radar.json"  # Every output folder has one.


class Entry(NamedTuple):
    """A file on disk or in an archive.

    Attributes:
        path: How messages name it. For a file in an archive, the path goes on past the archive's.
        folders: The folders above it, from the source's own name down. Empty for a file that
            was itself given as a source.
        name: The file's own name.
        open: Opens it. In an archive, that works only until the walk moves on.
    """

    path: str
    folders: tuple[str, ...]
    name: str
    open: Opener

    @classmethod
    def of(cls, path: "File", folders: tuple[str, ...] = ()) -> "Entry":
        """Returns the entry of a file on disk. An entry is returned as it is."""
        if isinstance(path, Entry):
            return path
        # Plain strings, as pathlib would take as long as decoding the chips does.
        text = os.path.expanduser(path)  # noqa: PTH111
        shown = _printable(text)
        return cls(shown, folders, os.path.basename(shown), lambda: open(text, "rb"))  # noqa: PTH119, PTH123

    @property
    def suffix(self) -> str:
        """The name's last suffix in lower case, with its dot."""
        return self.name[self.name.rfind(".") :].lower() if "." in self.name else ""

    def read(self, limit: int = -1) -> bytes:
        """Returns the content, or its first `limit` bytes."""
        with reading(self.path, "a file"), self.open() as file:
            return file.read(limit)


File = str | os.PathLike[str] | Entry
"""What every reader takes."""


def walk(sources: Iterable[Path], outputs: list[str] | None = None) -> Iterator[Entry]:
    """Yields every file of the sources, but hidden ones and those that macOS adds to archives.

    Folders come in order of name, and archives in the order that they are stored in, so that a
    compressed one is read once. Archives in a folder are entered, those in an archive are not.
    What keras-radar wrote in its output folders is passed over, and put in `outputs`.
    """
    seen: set[object] = set()
    outputs = [] if outputs is None else outputs
    for source in sources:
        if not source.is_dir():
            entry = Entry.of(source)
            yield from _unpacked(entry, outputs)
            continue
        for entry in files_in(source, seen, outputs):
            try:
                yield from _unpacked(entry, outputs)
            except DataError as error:  # It may be a stray file that holds no data.
                warnings.warn(str(error), DataWarning, stacklevel=2)


def revisit(sources: Iterable[Path], paths: Sequence[str]) -> Iterator[tuple[int, Entry]]:
    """Walks again, and yields the position and entry of each of the files that a walk has found.

    So a reader can count its files before it takes memory for them, in archives too.
    """
    waiting = {path: at for at, path in enumerate(paths)}
    entries = walk(sources)
    while waiting:
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # Given before.
            entry = next((entry for entry in entries if entry.path in waiting), None)
        if entry is None:
            raise DataError(f"{next(iter(waiting))} went missing while it was read. Try again.")
        yield waiting.pop(entry.path), entry


def files_in(
    root: Path, seen: set[object] | None = None, outputs: list[str] | None = None
) -> Iterator[Entry]:
    """Yields the files below a folder that are not hidden. An archive is one file.

    Each folder is entered once, by its own name if it lies below `root`, and else through a link.
    A link to a folder above itself is not followed.

    Args:
        root: The folder.
        seen: The identities of the folders that were entered before. It grows.
        outputs: Gets the paths of keras-radar's own outputs, which are passed over.
    """
    seen = set() if seen is None else seen
    outputs = [] if outputs is None else outputs
    written = _listed_outputs(root)
    waiting: list[tuple[str, tuple[str, ...]]] = [(str(root), (_printable(root.resolve().name),))]
    links: list[tuple[str, tuple[str, ...]]] = []
    while waiting or links:
        path, folders = waiting.pop() if waiting else links.pop(0)
        with reading(_printable(path), "a folder"):
            status = Path(path).stat()
            # Some network and cloud drives give every folder the inode 0.
            identity = (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()
            if identity in seen:
                continue
            seen.add(identity)
            items = sorted(os.scandir(path), key=lambda item: (item.name.lower(), item.name))
        if len(folders) > 1 and any(item.name == _MANIFEST for item in items):
            outputs.append(_printable(path))
            continue
        below = []
        for item in items:
            if _is_hidden(item.name):
                continue
            if written and Path(item) in written:
                outputs.append(_printable(item.path))
            elif item.is_dir(follow_symlinks=False):
                below.append((item.path, (*folders, _printable(item.name))))
            elif item.is_symlink() and os.path.isdir(item):  # noqa: PTH112 (Path's can raise)
                if not Path(path).resolve().is_relative_to(Path(item).resolve()):
                    links.append((item.path, (*folders, _printable(item.name))))
            elif (item.is_symlink() and not os.path.exists(item)) or item.is_file():  # noqa: PTH110
                yield Entry.of(item.path, folders)  # A broken link is named when it is read.
        waiting += reversed(below)


def _listed_outputs(root: Path) -> set[Path]:
    """Returns what keras-radar wrote in a folder that is both a source and an output."""
    try:
        return {root / name for name in json.loads((root / _MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.upper() == "__MACOSX"


def _printable(name: str) -> str:
    """A name that is not UTF-8 could not be printed, or saved as a class's name."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _unpacked(archive: Entry, outputs: list[str]) -> Iterator[Entry]:
    """Yields the files of an archive, or any other file itself."""
    if not ARCHIVE_SUFFIX.search(archive.name):
        yield archive
        return
    ours: list[list[str]] = []
    root = (*archive.folders, ARCHIVE_SUFFIX.sub("", archive.name))
    with reading(archive.path, "an archive"), archive.open() as file:
        for parts, opener in members(archive.path, file):
            if parts[-1] == _MANIFEST and len(parts) > 1:
                ours.append(parts[:-1])
                outputs.append(_printable("/".join([archive.path, *parts[:-1]])))
            if not any(map(_is_hidden, parts)) and all(parts[: len(p)] != p for p in ours):
                *folders, name = map(_printable, parts)
                path = "/".join([archive.path, *folders, name])
                yield Entry(path, (*root, *folders), name, opener)
