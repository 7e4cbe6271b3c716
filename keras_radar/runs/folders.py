"""Output folders: one job at a time, resumed when it is the same, and never another's files."""

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from keras_radar.datasets import Dataset
from keras_radar.errors import OutputError
from keras_radar.files import PARTIAL_PREFIX, cannot_write, write_bytes, write_json

FORMAT_VERSION = 2
"""The version of the records in output folders. A change that older code would misread adds 1."""

_MANIFEST = ".keras-radar.json"
_LOCK = ".keras-radar.lock"
_SCRATCH = ".keras-radar-scratch"
_DELETE_IT = "Delete it, and give the command that wrote it again."


def settings_hash(settings: Mapping[str, Any]) -> str:
    """Returns a short name for JSON settings."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def default_folder(name: str, data: Dataset, settings: Mapping[str, Any]) -> Path:
    """Returns a folder under `runs/` that other settings never share."""
    title = re.sub(r"\W+", "-", f"{name.lower()}-{data.title.removesuffix(' (simulated)')}")
    return Path("runs", f"{title}-{settings_hash(settings)}")


class OutputFolder:
    """A folder that this process holds. It lists what it writes, so as to remove only that.

    Attributes:
        path: The folder.
        scratch: A subfolder for checkpoints, which is wholly ours.
    """

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path, self.scratch, self._manifest = path, path / _SCRATCH, manifest

    def files(self, names: Iterable[str]) -> list[Path]:
        """Lists files, by their relative paths, as ours, and returns where to write them."""
        names, listed = list(names), set(self._manifest["files"])
        self._check_inside(names)
        new = [name for name in dict.fromkeys(names) if name not in listed]
        for name in new:
            if os.path.lexists(self.path / name):
                raise OutputError(
                    f"{self.path / name} was not written by keras-radar, which needs that name. "
                    "Move it, or choose another --out."
                )
        if new:
            self._manifest["files"] += new
            write_json(self.path / _MANIFEST, self._manifest)
        return [self.path / name for name in names]

    def file(self, name: str) -> Path:
        """Does what `files` does, for one file."""
        return self.files([name])[0]

    def write(self, contents: Mapping[str, str | bytes]) -> None:
        """Writes files in order, by their relative paths. None replaces one that was edited."""
        self.check_unchanged(contents)
        paths, hashes = self.files(contents), self._manifest.setdefault("hashes", {})
        encoded = [
            text.encode(errors="backslashreplace") if isinstance(text, str) else text
            for text in contents.values()
        ]
        for name, path, content in zip(contents, paths, encoded, strict=True):
            # After a kill, the file may be either the old or the new one.
            old = [_hash(path.read_bytes())] if path.exists() else []
            hashes[name] = [*old, _hash(content)]
        write_json(self.path / _MANIFEST, self._manifest)
        for path, content in zip(paths, encoded, strict=True):
            write_bytes(path, content)

    def check_unchanged(self, names: Iterable[str]) -> None:
        """Raises `OutputError` if any of these files differs from what `write` wrote."""
        for name in names:
            path, known = self.path / name, self._manifest.get("hashes", {}).get(name)
            if known and path.is_file() and _hash(path.read_bytes()) not in known:
                raise OutputError(
                    f"{path} has changed since keras-radar wrote it, and would be lost. Move or "
                    "delete it, or choose another --out."
                )

    def _check_inside(self, names: Iterable[str | Path]) -> None:
        root = self.path.resolve()
        for path in (name if isinstance(name, Path) else self.path / name for name in names):
            if not path.resolve().is_relative_to(root):
                raise OutputError(
                    f"{path} leads out of {self.path} through a link, and keras-radar writes only "
                    "inside that folder. Remove the link, or choose another --out."
                )

    def clear_scratch(self) -> None:
        """Removes the checkpoints."""
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _remove_partial_files(self) -> None:
        # Other subfolders are not ours: another job may be writing in one.
        own = {(self.path / name).parent for name in (_MANIFEST, *self._manifest["files"])}
        for parent in (one for one in own if one.resolve().is_relative_to(self.path.resolve())):
            for partial in parent.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(partial, ignore_errors=True)

    def _clear(self) -> None:
        self.check_unchanged(self._manifest["files"])
        self._check_inside([_SCRATCH])
        self.clear_scratch()
        self._remove_partial_files()
        root = self.path.resolve()
        for name in self._manifest["files"]:
            path = (root / name).parent.resolve() / Path(name).name
            if path.parent.is_relative_to(root) and not path.is_dir():
                path.unlink(missing_ok=True)
                for parent in path.relative_to(root).parents[:-1]:
                    with contextlib.suppress(OSError):
                        (root / parent).rmdir()


@contextlib.contextmanager
def claim_folder(
    path: str | os.PathLike[str],
    job: str,
    settings: Mapping[str, Any],
    *,
    overwrite: bool = False,
) -> Iterator[OutputFolder]:
    """Holds an output folder for a job.

    A folder left by the same job with the same settings is taken up as it is. One that holds
    anything else is refused, unless `overwrite` is set: that removes what keras-radar wrote there.

    Args:
        path: The folder, which is made if need be.
        job: What writes there, such as `"train"`.
        settings: The JSON values that the results depend on.
        overwrite: Whether to start afresh.
    """
    path = Path(path).expanduser()
    wanted = json.loads(json.dumps({"job": job, "settings": settings}))
    with contextlib.ExitStack() as stack:
        try:
            # This comes before the lock too, so that a refused folder is left untouched.
            _stored_manifest(path, wanted, overwrite)
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(path / _LOCK, blocking=False))
            manifest = _stored_manifest(path, wanted, overwrite)
            if overwrite:
                OutputFolder(path, manifest or {"files": []})._clear()
        except filelock.Timeout:
            raise OutputError(
                f"Another keras-radar is writing to {path}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise cannot_write(f"to the folder {path}", error) from error
        if overwrite or not manifest:
            manifest = {"format_version": FORMAT_VERSION, **wanted, "files": []}
            write_json(path / _MANIFEST, manifest)
        folder = OutputFolder(path, manifest)
        folder._check_inside([_SCRATCH, *folder.scratch.rglob("*")])
        folder._remove_partial_files()
        yield folder


def read_record(
    path: Path, check: Callable[[dict[str, Any]], Any] = dict, advice: str = _DELETE_IT
) -> dict[str, Any]:
    """Reads a JSON file that keras-radar wrote, and checks its `format_version`.

    Args:
        path: The file.
        check: Uses the entries that the caller needs. If it fails, the file is damaged.
        advice: What the user can do about a damaged file.
    """
    try:
        record = json.loads(path.read_bytes())
        if 1 <= (version := record["format_version"]) <= FORMAT_VERSION:
            check(record)
            return record
    except OSError as error:
        raise OutputError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise OutputError(
            f"{path} is damaged, or is not keras-radar's: {cause}. {advice}"
        ) from error
    raise OutputError(
        f"{path} has format version {version}, but this keras-radar reads up to version "
        f"{FORMAT_VERSION}. Upgrade keras-radar."
    )


def _stored_manifest(path: Path, wanted: dict[str, Any], overwrite: bool) -> dict[str, Any] | None:
    advice = "Choose another --out, or give --overwrite to replace what keras-radar wrote there."
    names = [entry.name for entry in path.iterdir()] if path.exists() else []
    if _MANIFEST not in names:
        others = [name for name in names if name != _LOCK and not name.startswith(PARTIAL_PREFIX)]
        if others and not overwrite:
            raise OutputError(f"{path} holds other files, such as {min(others)}. {advice}")
        return None
    stored = read_record(
        path / _MANIFEST,
        lambda one: (one["job"], {**one["settings"]}, "".join(one["files"])),
        "Choose another --out, or remove that folder.",
    )
    if not overwrite and stored["job"] != wanted["job"]:
        raise OutputError(
            f"{path} holds the results of `{stored['job']}`, which --overwrite would delete. "
            "Choose another --out."
        )
    changed = list(_differences(stored["settings"], wanted["settings"]))
    if changed and not overwrite:
        raise OutputError(f"{path} holds work with other settings ({', '.join(changed)}). {advice}")
    return stored


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in dict.fromkeys([*old, *new]):
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from _differences(old[name], new[name])
        elif old.get(name) != new.get(name):
            yield name
