"""Tables that list files, with their labels, splits or recordings."""

import collections
import os
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from keras_radar.datasets.custom.files import DATA_SUFFIXES, File, Unused, read_file, stem
from keras_radar.datasets.custom.options import Options
from keras_radar.datasets.names import role_of, split_of, words
from keras_radar.errors import DataError
from keras_radar.io.phoenix import NATIVE_SUFFIX
from keras_radar.io.tables import TABLE_SUFFIXES
from keras_radar.io.tree import Entry


def with_listed(
    files: list[File], options: Options, said: dict[str, str], unused: Unused
) -> list[File]:
    """Replaces tables that list files by those files, and drops text that lists nothing."""
    stems = {name for file in files for name in _stems(file.entry)}
    lists = [(file, column) for file in files if (column := path_column(file, stems))]
    rest = [file for file in files if all(file is not table for table, _ in lists)]
    found: dict[tuple[str, object], File] = {}
    for table, column in lists:
        for file in listed_files(table, column, rest, options, unused):
            found[file.entry.path, file.facts.get("split")] = file
            said |= dict.fromkeys(file.facts, f"the list {table.entry.name}")
    for (path, split), file in list(found.items()):  # One list may have the labels of all.
        if split and (path, None) in found:
            file.facts.update(found.pop((path, None)).facts | file.facts)
    paths = {path for path, _ in found}
    rest = [file for file in rest if file.entry.path not in paths]
    if any(file.entry.suffix not in (".txt", ".dat") for file in files):
        paths = {file.entry.path for file in rest if _is_note(file)}
        unused.add("Files of other kinds", sorted(paths))
    if not (kept := [*found.values(), *(file for file in rest if file.entry.path not in paths)]):
        raise DataError(f"{files[0].entry.path} lists no file that is there. Check its paths.")
    return kept


def _is_note(file: File) -> bool:
    if file.entry.suffix not in (".txt", ".dat") or not file.entry.folders:
        return False
    return isinstance(file.content, DataError) or not role_of(stem(file.entry))


def _stems(entry: Entry) -> set[str]:
    """Returns how a list may name a file without its suffix: `007` as the number 7 too."""
    return {stem(entry), stem(entry).lstrip("0") or "0"}


def path_column(file: File, stems: Collection[str] = ()) -> str | None:
    """Returns the column that makes a table a list of files, which may lack their suffixes."""
    if isinstance(file.content, DataError) or file.content.form != "table":
        return None
    arrays = file.content.arrays
    if any(array.ndim > 1 and array.shape[1] > 4 for array in arrays.values()):
        return None  # Its rows are samples.
    for name, array in arrays.items():
        if array.dtype.kind == "f" and {"id", "image", "file"} & set(words(name)):
            if f"{array[-1]:.0f}" in stems:
                return name
        elif array.dtype.kind == "U":
            last = Entry.of(str(array[-1]))
            is_native = NATIVE_SUFFIX.fullmatch(last.suffix) and not stem(last).isdecimal()
            is_stem = last.name in stems and len(set(array)) == len(array)
            if is_native or is_stem or last.suffix in DATA_SUFFIXES | TABLE_SUFFIXES:
                return name
    return None


def listed_files(
    table: File, column: str, found: list[File], options: Options, unused: Unused
) -> Iterator[File]:
    """Yields each file that a table lists, with the other columns as its facts."""
    by_path, by_ending = {Path(f.entry.path): f for f in found}, collections.defaultdict(list)
    for file in found:
        for name in {file.entry.name, *_stems(file.entry)}:
            for depth in range(len(file.entry.folders) + 1):
                by_ending[*file.entry.folders[depth:], name].append(file)
    columns: dict[str, np.ndarray] = {}
    for name, array in table.variables.arrays.items():
        lines = array.T if array.ndim == 2 else [array]
        columns |= {name if len(lines) == 1 else f"{name} {at}": c for at, c in enumerate(lines)}
    paths = [
        p.replace("\\", "/") if isinstance(p, str) else f"{p:.0f}"
        for p in columns.pop(column).tolist()
    ]
    called = [name for name in columns if role_of(name) == "label"] or list(columns)
    is_sole = len(called) == 1 and role_of(called[0]) in ("label", None)
    label = called[0] if is_sole and options.labels in (None, "label") else options.labels or ""
    if label in columns:
        columns["label"] = columns.pop(label)
    elif "label" in columns:
        columns["listed label"] = columns.pop("label")
    split = {"split": split_of(stem(table.entry))} if split_of(stem(table.entry)) else {}
    missing = []
    for path, row in {path: row for row, path in enumerate(paths)}.items():
        *folders, name = [part for part in path.split("/") if part not in (".", "")] or [""]
        beside = Path(table.entry.path).parent / path
        same = [by_path[beside]] if beside in by_path else by_ending[*folders, name]
        if len(same) != 1 and (on_disk := next(filter(os.path.isfile, (beside, Path(path))), None)):
            same = [read_file(Entry.of(on_disk, ("", *folders)), options)]
        if len(same) == 1:
            yield same[0]._replace(
                facts=split | {key: cells[row] for key, cells in columns.items()}
            )
        else:
            missing.append(path)
    if missing and not table.entry.folders:
        raise DataError(
            f"{table.entry.path} lists {len(missing)} paths that lead to no one file, such as "
            f"{missing[0]!r}. Give paths from the list's folder, or add the files' folder as a "
            "second --source."
        )
    unused.add(f"Rows of {table.entry.name} that lead to no one file", missing, warn=True)
