"""What the readers of public datasets with a file for each chip share."""

import collections
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.datasets.containers import Split
from keras_radar.errors import DataError, DataWarning, OptionError, check_range
from keras_radar.io.limits import MAX_CHIP_SIDE
from keras_radar.io.tree import Entry, revisit
from keras_radar.signal.chips import CHIP_SIDE

TEST_FRACTION = 0.2
"""The share that is drawn for the test where a dataset has no official split."""

LEAST_GROUPS = 5
"""The fewest vessels or images of a class that is kept: one to test on, and four to train on."""


def common_classes(
    labels: Sequence[str], groups: Sequence[object], origin: str, unit: str
) -> tuple[list[str], list[str]]:
    """Returns the classes with enough groups for both splits, and a line on the others if any."""
    counts = collections.Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    names = sorted(name for name, count in counts.items() if count >= LEAST_GROUPS)
    rare = ", ".join(f"{name} ({counts[name]})" for name in sorted(counts) if name not in names)
    if len(names) < 2:
        found = ", ".join(f"{name} ({counts[name]})" for name in sorted(counts)) or "none"
        raise DataError(
            f"Two classes of {LEAST_GROUPS} or more {unit} are needed, but {origin} has {found}. "
            "Give more of the dataset's files."
        )
    if not rare:
        return names, []
    line = f"Classes with under {LEAST_GROUPS} {unit}: {rare}"
    warnings.warn(f"{line}. They are left out.", DataWarning, stacklevel=2)
    return names, [line]


def checked_size(chip_size: int | Sequence[int]) -> tuple[int, int]:
    """Returns the rows and columns that a side, or both, stand for."""
    sides = np.ravel(np.array(chip_size, object)).tolist()
    if len(sides) not in (1, 2):
        raise OptionError(f"chip_size must be one side or two, but is {chip_size!r}.")
    for side in sides:
        check_range("chip_size", side, 5, MAX_CHIP_SIDE, whole=True)
    return int(sides[0]), int(sides[-1])


def read_chips(
    source: list[Path],
    files: Sequence[str],
    read: Callable[[Entry], np.ndarray],
    shape: Sequence[int],
) -> np.ndarray:
    """Reads the files that a walk has found, each padded or cropped to `(rows, columns, ...)`."""
    x = store.allocate((len(files), *shape))
    for at, chip in each_chip(source, files, read):
        if chip.shape[2:] != tuple(shape[2:]):
            raise DataError(
                f"{files[at]} gives a chip of shape {chip.shape}, but this dataset's end in "
                f"{tuple(shape[2:])}. Download it again."
            )
        x[at] = signal.fit_chips(chip[None], *shape[:2])[0]
    return x


def each_chip(
    source: list[Path], files: Sequence[str], read: Callable[[Entry], np.ndarray]
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each file's position and its finite chip, in the order that is quickest to read."""
    for at, entry in revisit(source, files):
        yield at, _finite(read(entry), entry.path)


def stack_chips(chips: Sequence[np.ndarray], files: Sequence[str]) -> np.ndarray:
    """Returns magnitudes `(rows, columns)` as float32 `(n, rows, columns, 1)`.

    They are cut to the largest size that all have, and to `CHIP_SIDE` at most.
    """
    sizes = np.minimum([chip.shape for chip in chips], CHIP_SIDE)
    rows, columns = sizes.min(axis=0).tolist()
    if (sizes != (rows, columns)).any():
        warnings.warn(
            f"The chips differ in size, so all are cut to the central {rows} x {columns}. The "
            f"smallest is {files[sizes.min(axis=1).argmin()]}.",
            DataWarning,
            stacklevel=2,
        )
    x = store.allocate((len(chips), rows, columns, 1))
    for at, chip in enumerate(chips):
        x[at, ..., 0] = signal.central(_finite(chip, files[at]), rows, columns)
    return x


def _finite(chip: np.ndarray, file: str) -> np.ndarray:
    if chip.dtype.kind in "fc" and not np.isfinite(chip).all():
        raise DataError(f"{file} holds NaN or infinite pixels. Repair or remove it.")
    return chip


def warn_of_differences(dataset: str, differences: Sequence[str]) -> None:
    """Warns of any ways in which the user's copy is not the published one."""
    if differences:
        message = f"This copy of {dataset} differs from the published one: {'; '.join(differences)}"
        warnings.warn(f"{message}.", DataWarning, stacklevel=3)


def labelled(
    x: np.ndarray, labels: Sequence[str], class_names: list[str], meta: Mapping[str, Any]
) -> Split:
    """Returns samples with the names of their classes as a split."""
    numbers = {name: number for number, name in enumerate(class_names)}
    y = np.array([numbers[label] for label in labels], np.int32)
    return Split(x, y, {name: np.asarray(values) for name, values in meta.items()})


def passed_over(what: str, paths: Sequence[str]) -> list[str]:
    """Returns a line for `Dataset.unused`, or none."""
    return [f"{what}: {len(paths):,}, such as {paths[0]}"] if paths else []


def number(text: str) -> float:
    """Returns the number in a field of a list of ships, or NaN."""
    try:
        return float(text)
    except ValueError:
        return np.nan


def is_vessel_number(mmsi: str) -> bool:
    """Tells an MMSI from the blanks and zeros that stand for none."""
    return number(mmsi) > 0
