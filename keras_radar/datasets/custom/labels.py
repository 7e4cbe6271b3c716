"""The user's labels: names, numbers from 0 or 1, or one-hot."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from keras_radar.datasets.names import role_of
from keras_radar.errors import DataError, DataWarning


def is_name_list(name: str, array: np.ndarray) -> bool:
    """Tells whether a variable gives the names of numbered classes."""
    return (
        role_of(name) == "names" and array.dtype.kind == "U" and len(np.unique(array)) == array.size
    )


def label_variables(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the variables that could hold labels. A scalar must be called so."""
    return {
        name: labels
        for name, array in arrays.items()
        if not is_name_list(name, array)
        and (array.size > 1 or role_of(name) == "label")
        and (labels := as_labels(array)) is not None
    }


def same_classes(first: ArrayLike, second: ArrayLike) -> bool:
    """Tells whether two sets of labels divide the samples alike."""
    a, b = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    return len(np.unique(a * len(b) + b)) == a.max() + 1 == b.max() + 1


def name_list(arrays: Mapping[str, np.ndarray], numbers: np.ndarray) -> list[str] | None:
    """Returns the names that a file's variables give to its numbered classes, if any do."""
    classes, highest = len(np.unique(numbers)), numbers.max()
    surely, likely = [], []
    for name, array in arrays.items():
        if array.dtype.kind != "U" or array.size == len(numbers) > max(classes, highest + 1):
            continue  # One name for each sample, such as that of its file, names no class.
        if is_name_list(name, array):
            surely.append(array)
        elif role_of(name) == "label" and 1 < classes == array.size == len(np.unique(array)):
            likely.append(array)
    lists = surely or likely
    return np.char.strip(lists[0]).ravel().tolist() if lists else None


def as_labels(array: np.ndarray) -> np.ndarray | None:
    """Returns one name or whole number per sample, or `None` if the array holds no labels."""
    array = np.atleast_1d(array.squeeze())
    if array.dtype.kind not in "Ubiuf" or array.ndim > 2 or array.size == 0:
        return None
    if array.dtype.kind == "U":
        return np.char.strip(array) if array.ndim == 1 else None
    if array.ndim == 1:
        numbers = array.astype(float)
        whole = (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
        return array.astype(np.int64) if whole else None
    if np.count_nonzero(array) in array.shape and np.isin(array, (0, 1)).all():
        for axis in (1, 0):
            if (array.sum(axis=axis) == 1).all():
                return array.argmax(axis=axis)
    return None


def encode(
    parts: Sequence[np.ndarray], lists: Sequence[list[str] | None], origin: str
) -> tuple[np.ndarray, list[str]]:
    """Returns the labels of all the parts as int32 indices, and the class names.

    Args:
        parts: Results of `as_labels`.
        lists: Each part's `name_list`. A part without one takes that of the others, and where
            there is none a class is named by its number.
        origin: Names the data in messages.
    """
    given = list(dict.fromkeys(tuple(map(_composed, names)) for names in lists if names))
    if len(given) == 1 and all(part.dtype.kind != "U" for part in parts):
        return _numbered(np.concatenate(parts), given[0], origin), list(given[0])
    parts = [  # Files that number the classes differently are matched by name.
        np.take(names, _numbered(part, names, origin)) if names else part
        for part, names in zip(parts, lists, strict=True)
    ]
    distinct, index, counts = np.unique(
        np.concatenate(parts), return_inverse=True, return_counts=True
    )
    spellings = distinct.astype(str)
    if spellings[0] == "":
        raise DataError(
            f"{counts[0]} of the labels in {origin} are empty, first that of sample "
            f"{np.argmin(index)} (counted from 0). Label or remove those samples."
        )
    usual: dict[str, str] = {}
    for spelling in map(_composed, spellings[np.argsort(-counts, kind="stable")].tolist()):
        if usual.setdefault(_plain(spelling), spelling) != spelling:
            warnings.warn(
                f"Label {spelling!r} in {origin} is taken as {usual[_plain(spelling)]!r}.",
                DataWarning,
                stacklevel=2,
            )
    order = {key: label for label, key in enumerate(sorted(usual, key=_numbers_in_order))}
    labels = np.array([order[_plain(spelling)] for spelling in spellings], np.int32)
    return labels[index], [usual[key] for key in order]


def _composed(label: str) -> str:
    """An accent is a character of its own in the names of files from macOS."""
    return unicodedata.normalize("NFC", label)


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _numbered(numbers: np.ndarray, names: Sequence[str], origin: str) -> np.ndarray:
    low, high = numbers.min(), numbers.max()
    firsts = [first for first in (0, 1) if first <= low and high < first + len(names)]
    if len(firsts) != 1:
        raise DataError(
            f"{origin} has {len(names)} class names and labels from {low} to {high}, which doesn't "
            "tell which name each has. Save the labels as names."
        )
    return (numbers - firsts[0]).astype(np.int32)


def _numbers_in_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
