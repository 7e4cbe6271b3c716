"""What the files' paths say of their samples: by a pattern, a list, or one of a few layouts."""

import collections
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from keras_radar.datasets import store
from keras_radar.datasets.custom import lists, patterns
from keras_radar.datasets.custom.axes import matrices
from keras_radar.datasets.custom.files import File, Unused, data_files, previews, read_file, stem
from keras_radar.datasets.custom.labels import same_classes
from keras_radar.datasets.custom.options import (
    FILE_NAMES,
    FOLDER_NAMES,
    AbsentError,
    Options,
    listed,
)
from keras_radar.datasets.custom.variables import FILE_KINDS, Variables
from keras_radar.datasets.names import plain, role_of, split_of, without_split
from keras_radar.errors import DataError
from keras_radar.io.tree import Entry

BY_FOLDER = "the folders' names"

Trail = tuple[str, ...]
Placed = list[tuple[File, Trail]]

_NUMBERED = ("{label}_*", "{label}-*", "{label} *", "{label}_#.*", "{label}-#.*", "{label}#.*")


def find(
    sources: list[Path], options: Options, unused: Unused, classes: Collection[str] = ()
) -> tuple[list[File], dict[str, str]]:
    """Returns the files with their `label`, `split` and `folder`, and where those came from.

    Args:
        sources: Files, folders and archives.
        options: What the user said.
        unused: Gets all that is left aside.
        classes: The training split's class folders, if these are the test split's files.
    """
    files, others, shelf = [], [], store.Shelf()
    for entry in data_files(sources, unused):
        if (facts := patterns.match(options.pattern or "*", entry)) is None:
            others.append(entry.path)
        else:
            facts = _with_label(facts, options.labels)
            files.append(read_file(entry, options)._replace(facts=facts))
            arrays = getattr(files[-1].content, "arrays", {})
            arrays.update({name: shelf.keep(array) for name, array in arrays.items()})
    if not files:
        advice = f". Give {FILE_KINDS}."
        if others:
            advice = (
                f" that fit --pattern {options.pattern!r}. It must fit the end of paths such as "
                f"{others[0]}, from the source down."
            )
        raise AbsentError(f"There are no samples in {listed(sources)}{advice}", "pattern")
    unused.add("Files that don't fit --pattern", others)
    files.sort(
        key=lambda file: [name.casefold() for name in (*file.entry.folders, file.entry.name)]
    )
    said = dict.fromkeys(files[0].facts, "--pattern")
    files = lists.with_listed(files, options, said, unused)
    if options.pattern != "*":
        pictures = previews([file.entry for file in files], unused)
        files = [file for file in files if file.entry.path not in pictures]
    levels = _splits(files, said, options)
    is_needed = options.labels == FOLDER_NAMES or bool(classes)
    _name_classes(files, _below_classes(files, levels, classes, is_needed=is_needed), options, said)
    used = {str(fact) for file in files for key, fact in file.facts.items() if key != "folder"}
    shared = _shared(levels)
    unused.add("Folder names", sorted({n for trail in set(levels) for n in trail[shared:]} - used))
    if "label" not in said:
        return files, said
    is_split = any(split_of(str(file.facts.get("split"))) == "train" for file in files)
    is_placed = [("label" in f.facts, not is_split or "split" in f.facts) for f in files]
    loose = [f.entry.path for f, placed in zip(files, is_placed, strict=True) if not all(placed)]
    for file in files if options.labels is None and said["label"] == BY_FOLDER else ():
        names = getattr(file.content, "arrays", ()) if "label" not in file.facts else ()
        if "label" in map(role_of, names) and matrices(file.variables):
            raise DataError(
                f"{file.entry.path} has samples and labels, and the folders beside it may be "
                f"classes. Give that file as --source, or give --labels {FOLDER_NAMES}."
            )
    unused.add("Files outside the class folders or lists", loose, warn=True)
    return [file for file, placed in zip(files, is_placed, strict=True) if all(placed)], said


def _with_label(parts: dict[str, str], labels: str | None) -> dict[str, str]:
    """A part of the pattern that `--labels` names, or else `{class}`, stands for `{label}`."""
    called = [n for n in parts if (n == labels if labels else n.lower() in ("label", "class"))]
    if "label" in parts or len(called) != 1:
        return parts
    return {"label" if name in called else name: text for name, text in parts.items()}


def _shared(trails: list[Trail]) -> int:
    """Returns how many folders all the trails start with."""
    return len(os.path.commonprefix(trails))  # noqa: RUF071 (tuples compare by folder)


def _splits(files: list[File], said: dict[str, str], options: Options) -> list[Trail]:
    """Takes the split from a folder's or file's name, and returns each file's other folders."""
    trails = [file.entry.folders for file in files]
    shared = _shared(trails)
    named = {folder for trail in set(trails) for folder in trail[shared:] if split_of(folder)}
    if len(set(map(split_of, named))) < 2:  # Without a test folder, a train is a vehicle.
        splits = [split_of(stem(file.entry)) for file in files]
        # Among files that have no labels of their own, one named for a split shows nothing.
        has_class = len(set(trails)) > 1 or "label" in said or options.labels == FILE_NAMES
        if "split" not in said and len(set(splits) - ({None} if has_class else set())) > 1:
            said["split"] = "the files' names"
            for file, split in zip(files, splits, strict=True):
                # Beside one training file, several test files are several test splits.
                is_own = split == "test" and not has_class and splits.count("train") < 2
                file.facts.update({"split": stem(file.entry) if is_own else split} if split else {})
                if said.get("label") == "--pattern":
                    file.facts["label"] = without_split(file.facts["label"])
        return trails
    said.setdefault("split", f"the folders {listed(sorted(named))}")
    # Folders such as car_train and van_train name the class too.
    rests = collections.Counter(map(without_split, named - {*map(without_split, named)}))
    is_both = sum(count > 1 for count in rests.values()) > 1
    levels = []
    for file, trail in zip(files, trails, strict=True):
        at = next((at for at in range(shared, len(trail)) if trail[at] in named), None)
        if at is not None:
            file.facts.setdefault("split", split_of(trail[at]) if is_both else trail[at])
            if is_both and file.facts.get("label") == trail[at]:
                file.facts["label"] = without_split(trail[at])
            trail = (*trail[:at], *[without_split(trail[at])] * is_both, *trail[at + 1 :])
        levels.append(trail)
    return levels


def _below_classes(
    files: list[File], levels: list[Trail], classes: Collection[str], *, is_needed: bool
) -> Placed:
    """Returns the files that lie in what may be class folders, each with its folders from there."""
    splits = collections.defaultdict(list)
    for file, trail in zip(files, levels, strict=True):
        splits[split_of(str(file.facts.get("split")))].append((file, trail))
    placed: Placed = []
    shared = _shared(levels)
    for split in sorted(splits, key=["train", None, "val", "test"].index):
        depth = _class_depth(splits[split], classes, is_needed)
        if depth is not None and (depth >= shared or is_needed or len(splits) == 1):
            placed += [(file, trail[depth:]) for file, trail in splits[split] if trail[depth:]]
            classes = classes or {trail[0] for _, trail in placed}
    return placed


def _name_classes(
    files: list[File], placed: Placed, options: Options, said: dict[str, str]
) -> None:
    """Takes the class from a folder's or file's name, and the `folder` that may be a recording."""
    for file, trail in placed:
        file.facts.setdefault("folder", "/".join(trail[:2]))
    if "labels" in options.inherited and options.labels in (FILE_NAMES, FOLDER_NAMES):
        _check_inherited(files, placed, options.labels)
    if "label" in said:
        by_folder = said["label"] != "--pattern" and _list_agrees(placed, options, said["label"])
    else:
        by_folder = options.labels in (None, FOLDER_NAMES) and bool(placed)
        if by_folder and options.labels is None and options.groups != "folder":
            _check_levels(placed)
    if by_folder:
        said["label"] = BY_FOLDER
        for file, trail in placed:
            file.facts["label"] = trail[0]
    elif options.labels == FILE_NAMES and "label" not in said:
        said["label"] = "the files' names"
        _check_file_names([file.entry for file in files])
        for file in files:
            file.facts["label"] = without_split(stem(file.entry))


def _check_inherited(files: list[File], placed: Placed, labels: str | None) -> None:
    """A model's `file-names` or `folder-names` gives way where new files have other labels."""
    names = (name for file in files for name in getattr(file.content, "arrays", ()))
    is_labelled = "label" in map(role_of, names)
    in_folders = len({trail[0] for _, trail in placed}) > 1
    is_numbered = in_folders and stem(files[0].entry).isdecimal()
    if (is_labelled or is_numbered) if labels == FILE_NAMES else (is_labelled and not in_folders):
        raise AbsentError("These files have other labels.", "labels")


def _list_agrees(placed: Placed, options: Options, name: str) -> bool:
    """Tells whether a list's labels are the folders', which then have the better names."""
    pairs = [(trail[0], file.facts["label"]) for file, trail in placed if "label" in file.facts]
    if not pairs or same_classes(*zip(*pairs, strict=True)):
        return bool(pairs)
    # A list that only lies among class folders may hold anything, such as a model's answers.
    if options.labels is None and placed[0][0].entry.folders[0]:
        raise DataError(
            f"The classes of files such as {placed[0][0].entry.path} may be their folders, or the "
            f"labels in {name}. Give --labels {FOLDER_NAMES} or --labels label."
        )
    return False


def _class_depth(files: Placed, classes: Collection[str], must: bool) -> int | None:
    """Finds the level that holds the known classes, or else the first of several folders."""
    trails, known = {trail for _, trail in files}, set(map(plain, classes))
    levels = [{t[at] for t in trails if t[at:]} for at in range(max(map(len, trails)))]
    for depth in [*range(1, len(levels)), *range(len(levels[:1]))]:
        if set(map(plain, levels[depth])) <= known:
            return depth
    for depth, names in enumerate(levels):
        if len(names) > 1:
            return depth
        above = (file.content for file, trail in files if len(trail) <= depth)
        if any(isinstance(v, Variables) and v.form != "chip" and matrices(v) for v in above):
            return None
    return len(levels) - 1 if levels and (must or classes) else None


def _check_levels(placed: Placed) -> None:
    """Folders that hold the same folders may be angles or days, with the classes below them."""
    pairs = {(*trail[:2], str(file.facts.get("split"))) for file, trail in placed if trail[1:]}
    counts = collections.Counter(pair[1:] for pair in pairs)
    same = sorted({lower for (lower, _), count in counts.items() if count > 1})
    has_several = len(pairs) > len({(upper, split) for upper, _, split in pairs})
    if has_several and not all(map(role_of, same)):
        uppers = listed(sorted(upper for upper, lower, _ in pairs if lower in same), " and ", 4)
        entry, lower = next((f.entry, t[1]) for f, t in placed if t[1:] and t[1] in same)
        is_lower = [lower in (folder, without_split(folder)) for folder in entry.folders[1:]]
        pattern = "*/" * is_lower.index(True) + "{label}/**"
        raise DataError(
            f"{uppers} hold the same folders, {listed(same)}, as in {entry.path}. If those are the "
            "classes, give one as --source and one as --test-source, or read all with --pattern "
            f"'{pattern}'. If the upper folders are the classes, give --labels {FOLDER_NAMES}. If "
            f"the files' names start with them, give such as --pattern '{lower}/{{label}}_*'."
        )
    names = {trail[0] for _, trail in placed}
    halves = [re.fullmatch(r"(.+)([-_ ])(\d+)", name) for name in names]
    starts, joints, numbers = ({half[at] for half in halves if half} for at in (1, 2, 3))
    if all(halves) and 1 < len(starts) < len(names) == len(starts) * len(numbers):
        raise DataError(
            f"The folders {listed(sorted(names))} differ in a closing number. For the classes "
            f"{listed(sorted(starts))}, give --pattern '{{label}}{min(joints)}#/**'. To keep them "
            f"all, give --labels {FOLDER_NAMES}."
        )


def _check_file_names(entries: Sequence[Entry]) -> None:
    """Files such as car_1 and car_2 are of one class, and class1 and class2 of two."""
    names = {without_split(stem(entry)) for entry in entries}
    choices: dict[str, str] = {}
    for pattern in _NUMBERED:
        labels = {(patterns.match(pattern, entry) or {}).get("label", "") for entry in entries}
        if "" not in labels and 2 <= len(labels) <= len(names) / 2:
            choices.setdefault(listed(sorted(label.strip(" _-") for label in labels)), pattern)
    if choices:
        each = " or ".join(f"--pattern '{pattern}' ({found})" for found, pattern in choices.items())
        raise AbsentError(
            f"The files' names give {len(names)} classes that differ only in how they end: "
            f"{listed(sorted(names))}. Say which part is the class with {each}, or keep them all "
            f"with --pattern '{{label}}{entries[0].suffix}'.",
            "labels",
        )
