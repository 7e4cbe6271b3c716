"""Giving each variable of a file its use: samples, labels, split, or a fact about the samples."""

import re
import shlex
from typing import NamedTuple

import numpy as np

from keras_radar.datasets.custom import axes
from keras_radar.datasets.custom.files import File, Unused
from keras_radar.datasets.custom.labels import as_labels, is_name_list, label_variables, name_list
from keras_radar.datasets.custom.options import (
    FILE_NAMES,
    VARIABLE_NAMES,
    AbsentError,
    Options,
    as_list,
    listed,
)
from keras_radar.datasets.custom.variables import Variables
from keras_radar.datasets.names import plain, role_of, split_of, words
from keras_radar.errors import DataError
from keras_radar.io.edges import one_hot_width

NO_SPLIT = "(none)"
"""The split of a sample that the user's indices leave out."""

_INDEX_WORDS = re.compile(r"(is|in|i|ix|idxs?|inds?|index(es)?|indices|ids?|rows|set|mask|flag)*")


class Part(NamedTuple):
    """Samples that were stored together.

    Attributes:
        origin: The file.
        samples: The samples, and what they were read from.
        labels: One for each sample, or one for all.
        class_names: The names of numbered classes, if the file has them.
        facts: All else that is known of each sample or of all, by name.
    """

    origin: str
    samples: axes.Samples
    labels: np.ndarray
    class_names: list[str] | None
    facts: dict[str, np.ndarray]


def read_part(file: File, options: Options, unused: Unused) -> Part:
    """Reads a file in the one way that the options and its variables allow."""
    variables = file.variables.prepared(options)
    facts = {name: np.atleast_1d(value) for name, value in file.facts.items()}
    apart = [found for name in options.apart if (found := variables.find(name))]
    used: list[str] = []
    if "label" in facts:
        reading = axes.by_convention(axes.readings(variables, options, apart), variables)
        whole = as_labels(given := facts.pop("label"))
        labels = given.astype(str) if whole is None else whole
    else:
        reading, used, labels = _labelled(variables, options, apart, list(facts))
    samples = axes.read_samples(variables, reading, options, facts)
    if used:
        samples.said["label"] = ",".join(used)
    if options.labels and len(used) == 1 and role_of(used[0]) != "label":
        _check_one_hot(variables, used[0], samples.x)
    used += [*reading.names, *samples.used]
    facts = {name: fact for name, fact in facts.items() if name not in samples.used}
    names = None if labels.dtype.kind == "U" else name_list(variables.arrays, labels)
    rest = {name: array.squeeze() for name, array in variables.arrays.items() if name not in used}
    if "split" not in facts and options.split != "none":
        lists = _split_lists(variables.origin, rest, reading, options.split or "")
        if lists:
            facts["split"] = _listed_split(variables.origin, lists, reading.length, options.split)
            samples.said["split"] = listed(lists, " and ")
        rest = {name: array for name, array in rest.items() if name not in lists}
    for name, array in rest.items():
        key = name.rpartition(".")[2]
        is_one = array.ndim < 2 and array.size and (array == array.flat[0]).all()
        if names and array.dtype.kind == "U" and np.char.strip(array).tolist() == names:
            continue
        is_fact = array.dtype.kind != "c" and (is_one or array.shape == (reading.length,))
        if is_fact and not is_name_list(name, array) and plain(key) not in map(plain, facts):
            facts[key] = array.ravel()[: 1 if is_one else None]
        else:
            unused.add("Variables and columns", [name])
    if samples.depression_deg is not None and np.isfinite(samples.depression_deg).any():
        facts = {name: fact for name, fact in facts.items() if plain(name) != "depressiondeg"}
        facts["depression_deg"] = samples.depression_deg
    for name, reason in variables.left_out.items():
        option = {"group": "groups", "split": "split"}.get(role_of(name) or "")
        if option and getattr(options, option) is None:
            raise DataError(f"{variables.origin}: {reason} To do without it, give --{option} none.")
        unused.add("Variables that can't be read", [name])
    return Part(variables.origin, samples, labels, names, facts)


def _label_choices(
    variables: Variables, options: Options, apart: list[str]
) -> dict[str, np.ndarray]:
    """Returns the variables that are named or called labels, or else those that look like them."""
    arrays = variables.arrays
    if options.labels:
        texts = [options.labels] if variables.find(options.labels) else as_list(options.labels)
        names = [variables.require(text, "labels") for text in texts]
        return {name: y for name in names if (y := as_labels(arrays[name])) is not None}
    choices = {name: y for name, y in label_variables(arrays).items() if name not in apart}
    called = [
        n for n, a in arrays.items() if role_of(n) in ("label", "names") and not is_name_list(n, a)
    ]
    # Where a vector is called the labels, a fault in it must not hand its place to another.
    is_faulty = "label" in map(role_of, variables.left_out)
    if is_faulty or any(
        arrays[n].squeeze().ndim == 1 or len(choices.get(n, ())) > 1 for n in called
    ):
        return {name: y for name, y in choices.items() if name in called}

    def could(name: str, y: np.ndarray) -> bool:
        values = np.unique(y)
        is_split = y.dtype.kind == "U" and len(values) > 1 and all(map(split_of, values))
        counts_samples = y.dtype.kind != "U" and len(values) == len(y)
        return not (role_of(name) or is_split or counts_samples or _is_split_list(name))

    return {name: y for name, y in choices.items() if name in called or could(name, y)}


def _labelled(
    variables: Variables, options: Options, apart: list[str], facts: list[str]
) -> tuple[axes.Reading, list[str], np.ndarray]:
    """Finds the labels and the samples whose axis they fit. Returns the labels' names too."""
    choices = _label_choices(variables, options, apart)
    found = axes.readings(variables, options, apart)
    if [len(y) for y in choices.values()] == [1]:  # One label for the whole file.
        return axes.by_convention(found, variables), list(choices), next(iter(choices.values()))
    lengths = {len(y) for y in choices.values()} - {1}
    fitting = [one for one in found if one.length in lengths and one.names[0] not in choices]
    if not fitting:
        is_long = variables.form == "table" and lengths and not axes.matrices(variables)
        if is_long and axes.sample_variables(variables, choices):
            raise axes.long_table(variables)
        others = [name for name in facts if name not in ("split", "folder")]
        others += [n for n, a in variables.arrays.items() if a.size == 1 and a.dtype.kind == "U"]
        raise AbsentError(
            f"{variables.origin} has no labels{f' in {options.labels}' * bool(options.labels)} "
            "whose length fits an axis of its samples. Labels are names, whole numbers or one-hot, "
            f"with none missing. {variables.describe()} Name them with --labels "
            f"({listed(others, ' or ') or '0 or -1 for a first or last column'}), or give their "
            "file as another --source. Where each class has its own variable or file, give "
            f"--labels {VARIABLE_NAMES} or --labels {FILE_NAMES}.",
            *("sample_axis", "labels", "variable"),
        )
    repeating = {name: y for name, y in choices.items() if len(np.unique(y)) < len(y)}
    fitting = axes.prefer(fitting, lambda one: one.length in map(len, repeating.values()))
    fitting = axes.prefer(fitting, lambda one: variables.form == "table" and one.axis == 0)
    reading = axes.the_one(fitting, variables)
    names = [name for name, y in choices.items() if len(y) == reading.length]
    names = [name for name in names if name in repeating] or names
    if len(names) == 1:
        return reading, names, choices[names[0]]
    binary = [name for name in names if np.isin(choices[name], (0, 1)).all()]
    lines = np.array([choices[name] for name in binary]).T
    if len(binary) > 1 and (lines.sum(axis=1) == 1).all():
        places = [re.fullmatch(r"(?:column|row) (\d+)", name) for name in binary]
        numbers = np.array([int(place[1]) for place in places if place])
        classes = numbers - numbers.min() if all(places) else np.array(binary)
        return reading, binary, classes[lines.argmax(axis=1)]
    raise DataError(
        f"{variables.origin} can be read in several ways. {variables.describe()} Choose with "
        f"--labels: {listed(map(shlex.quote, names), ' or ')}."
    )


def _check_one_hot(variables: Variables, name: str, x: np.ndarray) -> None:
    """One of several one-hot columns is no label, and the rest would give the class away."""
    vectors = {n: array.ravel() for n, array in variables.arrays.items() if array.size == len(x)}
    binary = [n for n, vector in vectors.items() if np.isin(vector, (0, 1)).all()]
    for cells in (x[:, :64, 0], x[:, :-65:-1, 0]) if name in binary and x.ndim == 3 else ():
        if width := one_hot_width(np.column_stack([*(vectors[n] for n in binary), cells])):
            every = f"-{width}:" if name[0] == "-" else f"0:{width}"
            raise DataError(
                f"--labels {name} is one of {width} one-hot columns of {variables.origin}. Give "
                f"them all: --labels {every if name[-1].isdigit() else ','.join(binary)}."
            )


def _is_split_list(name: str) -> bool:
    """Tells whether a variable is called `is_train`, `test_idx` or the like."""
    others = "".join(word for word in words(name.rpartition(".")[2]) if not split_of(word))
    return bool(split_of(name) and _INDEX_WORDS.fullmatch(others))


def _split_lists(
    origin: str, rest: dict[str, np.ndarray], reading: axes.Reading, option: str
) -> dict[str, np.ndarray]:
    """Returns the boolean masks and the vectors of indices that give the split."""
    count, lists, unnamed = reading.length, {}, []
    for name, array in rest.items():
        if array.ndim != 1 or (at := as_labels(array)) is None or at.dtype.kind == "U":
            continue
        is_indices = at.min() >= 0 and at.max() <= count > len(at) == len(np.unique(at))
        if len(at) == count and _is_split_list(name) and np.isin(at, (0, 1)).all():
            lists[name] = at == 1
        elif is_indices and (_is_split_list(name) or option.startswith(f"{name}=")):
            lists[name] = at
        elif is_indices and not role_of(name) and len(at) > max(4, count / 20):
            unnamed += [name] * (
                len(at) not in reading.shape and set(np.diff(at)) != {at[1] - at[0]} - {1}
            )
    if unnamed and not (lists or option):
        raise DataError(
            f"{unnamed[0]} in {origin} may list the test samples. If so, give --split "
            f"{unnamed[0]}=from-0 or --split {unnamed[0]}=from-1. If not, give --split none."
        )
    return lists if not option or "from-" in option else {}


def _listed_split(
    origin: str, lists: dict[str, np.ndarray], count: int, option: str | None
) -> np.ndarray:
    """Returns each sample's split. One mask or list alone leaves the rest to the other split."""
    indices = [at for at in lists.values() if at.dtype != bool]
    firsts = [n for n in (0, 1) if all(n <= at.min() and at.max() < count + n for at in indices)]
    firsts = [first for first in firsts if not option or option.endswith(str(first))]
    if indices and len(firsts) != 1:
        raise DataError(
            f"The indices in {listed(lists, ' and ')} of {origin} give the split, but may count "
            "from 0 or from 1. Give --split from-0 or --split from-1, or --split none."
        )
    named = [split_of(name) or "test" for name in lists]
    others = "train" if "train" not in named else "test" if len(named) == 1 else NO_SPLIT
    splits, times = np.full(count, others, "U6"), np.zeros(count)
    for split, at in zip(named, lists.values(), strict=True):
        rows = at if at.dtype == bool else at - firsts[0]
        splits[rows], times[rows] = split, times[rows] + 1
    if times.max() > 1:
        raise DataError(
            f"{listed(lists, ' and ')} in {origin} share {(times > 1).sum()} samples. Put each "
            "sample in one split, or give --split none."
        )
    return splits
