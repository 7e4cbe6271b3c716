"""Output folders: one job at a time, resumed when it is the same, and never another's files."""

import contextlib
import hashlib
import json
import os
import re
import reprlib
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from keras_radar.datasets import Dataset
from keras_radar.errors import OutputError
from keras_radar.files import PARTIAL_PREFIX, cannot_write, write_json

FORMAT_VERSION = 1
"""The version of the records in output folders. A change that older code would misread adds 1."""

_MANIFEST = ".keras-radar.json"
_LOCK = ".keras-radar.lock"
_SCRATCH = ".keras-radar-scratch"
_DELETE_IT = "Delete it, and give the command that wrote it again."
_MANIFEST_SHAPE = {"job": str, "settings": dict, "files": [str]}


def settings_hash(settings: Mapping[str, Any]) -> str:
    """Returns a short name for JSON settings."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]


def default_folder(name: str, data: Dataset, settings: Mapping[str, Any]) -> Path:
    """Returns a folder under `runs/` that other settings never share."""
    title = re.sub(r"\W+", "-", f"{name.lower()}-{data.name}-{data.protocol}")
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

    def clear_scratch(self) -> None:
        """Removes the checkpoints."""
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _remove_partial_files(self) -> None:
        # Other subfolders are not ours: another job may be writing in one.
        own = {(self.path / name).parent for name in (_MANIFEST, *self._manifest["files"])}
        for parent in own:
            for partial in parent.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(partial, ignore_errors=True)

    def _clear(self) -> None:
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
    defaults: Mapping[str, Any] | None = None,
) -> Iterator[OutputFolder]:
    """Holds an output folder for a job.

    A folder left by the same job with the same settings is taken up as it is. One that holds
    anything else is refused, unless `overwrite` is set: that removes what keras-radar wrote there.

    Args:
        path: The folder, which is made if need be.
        job: What writes there, such as `"train"`.
        settings: The JSON values that the results depend on.
        overwrite: Whether to start afresh.
        defaults: The value of each setting, at any depth, that an earlier release's folder lacks.
    """
    path = Path(path).expanduser()
    wanted = json.loads(json.dumps({"job": job, "settings": settings}))
    defaults = json.loads(json.dumps(defaults or {}, default=repr))
    with contextlib.ExitStack() as stack:
        try:
            # This comes before the lock too, so that a refused folder is left untouched.
            _stored_manifest(path, wanted, overwrite, defaults)
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(path / _LOCK, blocking=False))
            manifest = _stored_manifest(path, wanted, overwrite, defaults)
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
        folder._remove_partial_files()
        yield folder


def read_record(
    path: Path, shape: Mapping[str, Any] | None = None, advice: str = _DELETE_IT
) -> dict[str, Any]:
    """Reads a JSON file that keras-radar wrote, and checks its `format_version` and its shape.

    Args:
        path: The file.
        shape: The entries that the caller needs. Each is a type, a dict like this one, or a list
            with the shape of every item. A list of two shapes takes two items. An entry whose name
            ends in `?` may be missing, and `*` stands for every entry.
        advice: What the user can do about a damaged file.
    """
    try:
        record = json.loads(path.read_bytes())
        _check_shape(record, {"format_version": int}, "the record")
        version = record["format_version"]
        if 1 <= version <= FORMAT_VERSION:
            _check_shape(record, shape or {}, "the record")
            return record
    except OSError as error:
        raise OutputError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise OutputError(
            f"{path} is damaged, or is not keras-radar's: {error}. {advice}"
        ) from error
    raise OutputError(
        f"{path} has format version {version}, but this keras-radar reads up to version "
        f"{FORMAT_VERSION}. Upgrade keras-radar."
    )


def _check_shape(value: Any, shape: Any, name: str) -> None:
    fits = isinstance(value, type(shape) if isinstance(shape, dict | list) else shape)
    if not fits or (isinstance(shape, list) and len(shape) not in (1, len(value))):
        raise ValueError(f"{name} is {reprlib.repr(value)}")
    if isinstance(shape, list):
        for item in value:
            _check_shape(item, shape[0], f"an entry of {name}")
    elif isinstance(shape, dict):
        for key, part in (dict.fromkeys(value, shape["*"]) if "*" in shape else shape).items():
            if (entry := key.removesuffix("?")) in value:
                _check_shape(value[entry], part, entry)
            elif entry == key:
                raise ValueError(f"{entry} is missing")


def _stored_manifest(
    path: Path, wanted: dict[str, Any], overwrite: bool, defaults: Mapping[str, Any]
) -> dict[str, Any] | None:
    advice = "Choose another --out, or give --overwrite to replace what keras-radar wrote there."
    names = [entry.name for entry in path.iterdir()] if path.exists() else []
    if _MANIFEST not in names:
        others = [name for name in names if name != _LOCK and not name.startswith(PARTIAL_PREFIX)]
        if others and not overwrite:
            raise OutputError(f"{path} holds other files, such as {min(others)}. {advice}")
        return None
    stored = read_record(
        path / _MANIFEST, _MANIFEST_SHAPE, "Choose another --out, or remove that folder."
    )
    if not overwrite and stored["job"] != wanted["job"]:
        raise OutputError(
            f"{path} holds the results of `{stored['job']}`, which --overwrite would delete. "
            "Choose another --out."
        )
    changed = list(_differences(stored["settings"], wanted["settings"], defaults))
    if changed and not overwrite:
        raise OutputError(f"{path} holds work with other settings ({', '.join(changed)}). {advice}")
    return stored


def _differences(
    old: dict[str, Any], new: dict[str, Any], defaults: Mapping[str, Any]
) -> Iterator[str]:
    for name in dict.fromkeys([*old, *new]):
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from _differences(old[name], new[name], defaults)
        elif old.get(name, defaults.get(name)) != new.get(name, defaults.get(name)):
            yield name
