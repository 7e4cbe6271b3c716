"""Joining files that belong together, and parting those that hold several splits or classes."""

import collections
import re
from collections.abc import Iterator

import numpy as np

from keras_radar.datasets.custom import axes
from keras_radar.datasets.custom.files import (
    File,
    Unused,
    check_one_file_per_chip,
    check_one_form,
    stem,
)
from keras_radar.datasets.custom.labels import is_name_list, label_variables, name_list
from keras_radar.datasets.custom.options import (
    FILE_NAMES,
    VARIABLE_NAMES,
    AbsentError,
    Options,
    listed,
)
from keras_radar.datasets.custom.variables import Variables, without_channel
from keras_radar.datasets.names import plain, role_of, split_of, without_split
from keras_radar.io.tables import LABEL_WORDS


def gather(
    files: list[File], options: Options, unused: Unused, test_variable: list[str]
) -> list[File]:
    """Returns one `File` for each set of samples, with the variables that belong to it."""
    by_folder = collections.defaultdict(list)
    for file in files:
        by_folder[file.entry.folders].append(file)
    gathered, unlabelled = [], []
    for some in by_folder.values():
        if any(plain(stem(file.entry)) in LABEL_WORDS for file in some):
            some = _pooled(some) or some
        gathered += [file for file in some if "label" in file.facts]
        unlabelled += [file for file in some if "label" not in file.facts]
    chips = [file for file in unlabelled if file.variables.form == "chip" and not file.facts]
    unused.add("Pictures in no class folder", (file.entry.path for file in chips))
    unlabelled = [file for file in unlabelled if file.variables.form != "chip" or file.facts]
    gathered += _pooled(unlabelled) or _with_side_files(unlabelled, unused)
    if not gathered:
        raise AbsentError(
            f"Nothing gives the class of {files[0].entry.path}. Put the files in one folder per "
            "class, with two classes or more, and give the folder above those as --source. If each "
            f"file is named for its class, give --labels {FILE_NAMES}, or --pattern '{{label}}_*' "
            "if its name starts with it.",
            "labels",
        )
    if options.pattern != "*":
        alone = [file.entry for file in gathered if file.variables.origin == file.entry.path]
        check_one_form(alone, options.pattern or "*")
    if options.pattern is None:
        check_one_file_per_chip([file.entry for file in gathered if file.variables.form == "chip"])
    order = {file.entry.path: at for at, file in enumerate(files)}
    gathered.sort(key=lambda file: order[file.entry.path])
    return [part for file in gathered for part in _divided(file, options, test_variable)]


def _is_whole(variables: Variables) -> bool:
    """Tells whether a file has both samples and labels: many of each, or one."""
    lengths = [len(labels) for labels in label_variables(variables.arrays).values()]
    return 1 in lengths or bool(lengths and axes.matrices(variables))


def _pooled(files: list[File]) -> list[File]:
    """Joins files that hold samples and labels apart, such as `x.npy` and `y.npy`, if any are."""
    pieces = [file for file in files if not _is_whole(file.variables)]
    holders = [file for file in pieces if axes.matrices(file.variables)]
    if len(holders) in (0, len(pieces)):
        return []
    arrays: dict[str, np.ndarray] = {}
    splits = [split_of(str(file.facts.get("split"))) for file in pieces]
    for file, split in zip(pieces, splits, strict=True):
        name, own = stem(file.entry), file.variables.arrays
        name = f"{split}/{name}" if split and len(set(splits)) > 1 and not split_of(name) else name
        name += f" ({len(arrays)})" * (name in arrays)
        arrays |= {name if len(own) == 1 else f"{name}.{n}": array for n, array in own.items()}
    origin = listed((file.entry.path for file in pieces), " + ", 4)
    pool = Variables(origin, arrays, min(file.variables.form for file in holders))
    return [*(f for f in files if _is_whole(f.variables)), holders[0]._replace(content=pool)]


def _with_side_files(files: list[File], unused: Unused) -> list[File]:
    """Keeps the files of samples, and gives them the class names or recordings in other files."""
    kept, lists = [], {}
    for file in files:
        arrays = file.variables.arrays
        if len(files) == 1 or _is_whole(file.variables) or axes.matrices(file.variables):
            kept.append(file)
        elif len(arrays) == 1 and (role_of(stem(file.entry)) or split_of(stem(file.entry))):
            lists[stem(file.entry)] = next(iter(arrays.values()))
        else:
            lists |= {name: array for name, array in arrays.items() if is_name_list(name, array)}
            unused.add("Files without samples", [file.entry.path])
    for file in kept:
        file.variables.arrays.update(lists | file.variables.arrays)
    return kept or [file for file in files if label_variables(file.variables.arrays)]


def _divided(file: File, options: Options, test_variable: list[str]) -> Iterator[File]:
    """Parts a file that holds several splits, or a variable for each class."""
    variables = file.variables
    if options.labels == VARIABLE_NAMES:
        yield from _by_variable_name(file, variables.joined(options))
        return
    splits = variables.by_split()
    name = variables.find(test_variable[0]) if test_variable and "split" not in file.facts else None
    if name and (split_of(name) != "test" or len(splits) < 2):
        rest = variables.only(set(variables.arrays) - set(test_variable))
        splits = {"train": rest, "test": variables}
    for split, some in splits.items():
        yield file._replace(content=some, facts=file.facts | ({"split": split} if split else {}))


def _by_variable_name(file: File, variables: Variables) -> Iterator[File]:
    """Makes a class of each matrix: `an26`, `an26.hrrp`, or `data{1}` with a list of names."""
    matrices = axes.matrices(variables)
    if not matrices or (
        len(matrices) == 1 and any(role_of(n) == "label" for n in variables.arrays)
    ):
        raise AbsentError(
            f"--labels {VARIABLE_NAMES} needs a matrix of samples for each class, but "
            f"{variables.origin} has not. {variables.describe()}",
            "labels",
        )
    trails = [re.split(r"[.{}]", without_channel(n[0]) if n[1:] else n[0]) for n in matrices]
    trails = [[without_split(part) for part in trail if part] for trail in trails]
    shared = set.intersection(*map(set, trails))
    own = [
        " ".join(part for part in trail if part not in shared and not split_of(part))
        or " ".join(trail)
        for trail in trails
    ]
    if all(name.isdecimal() for name in own):
        numbers = np.array(own).astype(float)
        # A struct array's `name` is a list of the classes, though elsewhere it may be anything.
        lists = {re.sub(r"\bname$", "names", n): array for n, array in variables.arrays.items()}
        if (known := name_list(lists, numbers)) and set(numbers) == set(range(1, len(known) + 1)):
            own = [known[int(number) - 1] for number in numbers]
    vectors = set(variables.arrays) - {name for names in matrices for name in names}
    for names, label in zip(matrices, own, strict=True):
        split = {"split": split_of(names[0])} if split_of(names[0]) else {}
        struct = names[0].rpartition(".")[0]
        beside = [name for name in vectors if name.rpartition(".")[0] in ("", struct)]
        yield File(
            file.entry, variables.only([*names, *beside]), file.facts | split | {"label": label}
        )
