"""Writing files whole or not at all."""

import contextlib
import csv
import functools
import io
import json
import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from keras_radar.errors import OutputError

PARTIAL_PREFIX = ".keras-radar-partial-"
"""How the name of a scratch folder begins. Only a kill or a power cut leaves one behind."""

_OWNER = f"{PARTIAL_PREFIX}{zlib.crc32(platform.node().encode()):x}-"
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


@contextlib.contextmanager
def write_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a scratch path of the same name, which becomes `path` if the block ends well."""
    path = Path(path)
    try:
        with contextlib.suppress(FileExistsError):  # The next step names the fault better.
            path.parent.mkdir(parents=True)
        _remove_abandoned(path.parent.absolute())
        with tempfile.TemporaryDirectory(
            prefix=f"{_OWNER}{os.getpid()}-", dir=path.parent
        ) as scratch:
            partial = Path(scratch, path.name)
            yield partial
            # Without this, a power cut could leave an empty file in place of the old one.
            for file in filter(Path.is_file, (partial, *partial.rglob("*"))):
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            partial.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error


@functools.lru_cache(1)  # Once is enough for the thousands of files that go into one folder.
def _remove_abandoned(folder: Path) -> None:
    """Removes the scratch folders of this machine's dead processes, and any older than a day."""
    for scratch in folder.glob(f"{PARTIAL_PREFIX}*"):
        import psutil

        process = scratch.name.removeprefix(_OWNER).partition("-")[0]
        with contextlib.suppress(OSError):
            dead = process.isdecimal() and not psutil.pid_exists(int(process))
            if dead or time.time() - scratch.stat().st_mtime > 86_400:
                shutil.rmtree(scratch)


def cannot_write(path: object, error: OSError) -> OutputError:
    """Returns the error for a place that is full, read-only or not a folder."""
    # Some libraries put a paragraph of their own in `strerror`.
    reason = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
    return OutputError(
        f"Can't write {path}: {reason}. Put that right and give the same command again, or "
        "choose another place."
    )


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes bytes."""
    with write_whole(path) as partial:
        partial.write_bytes(content)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Writes UTF-8 text. The bytes of a file name in another encoding are written as escapes."""
    write_bytes(path, text.encode(errors="backslashreplace"))


def json_text(value: Any) -> str:
    """Returns indented JSON."""
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def write_json(path: str | os.PathLike[str], value: Any) -> None:
    """Writes `json_text(value)`."""
    write_text(path, json_text(value))


def csv_text(rows: Sequence[Mapping[str, Any]], *, header: bool = True) -> str:
    """Returns rows as CSV. Text that a spreadsheet would run as a formula gets a leading `'`."""

    def cell(value: Any) -> Any:
        formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if formula and not _NUMBER.fullmatch(value) else value

    def line(values: Iterable[Any]) -> str:
        # The writer quotes only the line breaks that are in its own terminator.
        csv.writer(text := io.StringIO(), lineterminator="\r\n").writerow(map(cell, values))
        return text.getvalue()[:-2] + "\n"

    columns = list(dict.fromkeys(name for row in rows for name in row))
    return line(columns) * header + "".join(line(map(row.get, columns)) for row in rows)


def write_csv(path: str | os.PathLike[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """Writes `csv_text(rows)`."""
    write_text(path, csv_text(rows))
