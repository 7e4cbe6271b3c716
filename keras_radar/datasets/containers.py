"""What every dataset loads as."""

import dataclasses
import functools
import hashlib
import html
import os
import weakref
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from keras_radar.datasets import store
from keras_radar.errors import DataError
from keras_radar.signal.geometry import Geometry
from keras_radar.signal.power import holds_pairs, is_chip

Kind = Literal["polarimetric", "dual_polarimetric", "amplitude", "chip", "polarimetric_chip"]

UNKNOWN = -1
"""The label of a test sample that belongs to no training class."""

UNKNOWN_NAME = "unknown"
"""What such samples are counted under."""


def sample_kind(shape: Sequence[int | None]) -> Kind:
    """Tells what a sample of this shape (without the batch axis) is."""
    if len(shape) == 4 and tuple(shape[2:]) == (3, 2):
        return "polarimetric_chip"
    if len(shape) == 3 and holds_pairs(shape):
        return "polarimetric" if shape[1] == 3 else "dual_polarimetric"
    if len(shape) == 3 and (shape[2] == 1 or (shape[2] in (2, 3, 4) and (shape[1] or 5) > 4)):
        return "chip"
    if len(shape) == 2:
        return "amplitude"
    raise DataError(
        "A sample must be a polarimetric profile (cells, 3 or 2, 2), an amplitude profile "
        "(cells, channels), a chip (rows, columns, 1 to 4 channels) or a polarimetric chip "
        f"(rows, columns, 3, 2), but has shape {tuple(shape)}."
    )


def check_samples(x: np.ndarray, what: str) -> None:
    """Raises `DataError` unless `x` is a batch of real, finite samples of a known kind."""
    if np.iscomplexobj(x):
        raise DataError(
            f"{what} is complex. Convert polarimetric profiles with keras_radar.signal.to_pairs, "
            "or take np.abs of chips and single-channel profiles."
        )
    if x.dtype.kind not in "fiu" or x.size == 0:
        raise DataError(f"{what} must hold numbers, but is {x.dtype} of shape {x.shape}.")
    sample_kind(x.shape[1:])
    with np.errstate(all="ignore"):  # One quick pass, which only an overflow can fail wrongly.
        is_finite = x.dtype.kind != "f" or (x.flags.c_contiguous and np.isfinite(np.vdot(x, x)))
    if not (is_finite or (np.isfinite(x.min()) and np.isfinite(x.max()))):
        axes = tuple(range(1, x.ndim))
        bad = np.flatnonzero(~store.apply(lambda some: np.isfinite(some).all(axis=axes), x))
        raise DataError(
            f"{what} has NaN or infinite values in {len(bad)} of {len(x)} samples, first in "
            f"sample {bad[0]} (counted from 0). Remove or repair those samples."
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Samples with their labels.

    Attributes:
        x: float32 samples: `(n, cells, 3 or 2, 2)`, `(n, cells, channels)`,
            `(n, rows, columns, channels)` or `(n, rows, columns, 3, 2)`.
        y: int32 indices into the dataset's `class_names`, or `UNKNOWN`.
        meta: One array of length `n` per fact, such as `file`, `serial`, `azimuth_deg` (NaN
            where unknown), `depression_deg`, `elevation_deg`, and `group` for samples that must
            stay in one split.
        clean: `x` before the dataset's noise was added, or `None` if none was.
    """

    x: np.ndarray
    y: np.ndarray
    meta: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    clean: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"<Split: x {self.x.shape}, y {self.y.shape}, meta {list(self.meta)}>"

    def take(self, index: np.ndarray | slice) -> "Split":
        """Returns the samples at `index`: positions, a mask or a slice."""
        meta = {name: store.take(values, index) for name, values in self.meta.items()}
        clean = None if self.clean is None else store.take(self.clean, index)
        return Split(store.take(self.x, index), self.y[index], meta, clean)


# Each changed copy of a dataset would otherwise read its mapped samples from the disk again.
_CHECKED: weakref.WeakSet[Split] = weakref.WeakSet()


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """A training and a test split, checked when it is made.

    Attributes:
        train: The training split. It is empty only under the protocol `test_only`.
        test: The test split.
        class_names: The name of each label.
        name: The name it was loaded by.
        protocol: The rule that made the splits.
        simulated: Whether the test samples come from our simulator.
        snr_db: The ratio at which noise was added to `clean`, if any was.
        clutter: The law of that noise, or `None` for Gaussian noise.
        range_m: The range of each cell or row, where known.
        published: The published count per split and class name, where there is one.
        options: The other settings that made it, as JSON values.
        pool: The whole training split, if `train` is a few-shot subset of it.
        reading: How the user's own files were read: a line each for the samples, values, channels,
            labels, split and groups.
        unused: The files, folder names and variables that the reading left aside.
        geometry: What all its chips share. A depression that differs between them is in `meta`.
    """

    train: Split
    test: Split
    class_names: list[str]
    name: str = "custom"
    protocol: str = "given"
    simulated: bool = False
    snr_db: float | None = None
    clutter: str | None = None
    range_m: np.ndarray | None = None
    published: dict[str, dict[str, int]] | None = None
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    pool: Split | None = None
    reading: dict[str, str] = dataclasses.field(default_factory=dict)
    unused: list[str] = dataclasses.field(default_factory=list)
    geometry: Geometry = dataclasses.field(default_factory=Geometry)

    def __post_init__(self) -> None:
        for name, split, lowest in (("training", self.train, 0), ("test", self.test, UNKNOWN)):
            if split is self.train and self.protocol == "test_only" and not len(split):
                continue
            what = f"The {name} split of {self.name}"
            if split not in _CHECKED:
                check_samples(split.x, what)
            if store.is_mapped(split.x):
                _CHECKED.add(split)
            if split.y.shape != (len(split.x),) or split.y.dtype.kind not in "iu":
                raise DataError(
                    f"{what} needs one whole-number label for each of its {len(split.x)} samples, "
                    f"but its labels are {split.y.dtype} of shape {split.y.shape}."
                )
            if split.y.min() < lowest or split.y.max() >= len(self.class_names):
                raise DataError(
                    f"{what} needs labels from 0 to {len(self.class_names) - 1}, one per class "
                    f"name, but has labels from {split.y.min()} to {split.y.max()}."
                )
            for fact, values in split.meta.items():
                is_angle, values = fact.endswith("_deg"), np.asarray(values)
                is_odd = is_angle and (values.dtype.kind not in "fiu" or values.ndim > 1)
                if values.shape[:1] != split.y.shape or is_odd:
                    raise DataError(
                        f"{what} needs one {'number' if is_angle else 'value'} of {fact} for each "
                        f"of {len(split)} samples, but has {values.dtype} of shape {values.shape}."
                    )
        if self.train.x.shape[1:] != self.test.x.shape[1:]:
            raise DataError(
                f"Training samples of {self.name} have shape {self.train.x.shape[1:]}, but test "
                f"samples have shape {self.test.x.shape[1:]}. Give both the same shape."
            )

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.title}: {len(self.train)} training and {len(self.test)} test samples "
            f"of shape {self.test.x.shape[1:]}, classes {self.class_names}>"
        )

    def _repr_html_(self) -> str:
        names = [*self.class_names, *[UNKNOWN_NAME] * bool((self.test.y == UNKNOWN).any())]
        splits = (self.train, self.test)
        counts = [np.bincount(one.y % len(names), minlength=len(names)) for one in splits]
        rows = "".join(
            f"<tr><th>{html.escape(str(name))}</th><td>{train:,}</td><td>{test:,}</td></tr>"
            for name, train, test in zip(names, *counts, strict=True)
        )
        reading = "".join(
            f"<li>{html.escape(': '.join(line))}</li>" for line in self.reading.items()
        )
        return (
            f"<p><b>{html.escape(self.title)}</b>: {self.kind} samples of shape "
            f"{self.test.x.shape[1:]}</p><ul>{reading}</ul><table><tr><th>Class</th>"
            f"<th>Training</th><th>Test</th></tr>{rows}</table>"
        )

    @property
    def kind(self) -> Kind:
        """What the samples are."""
        return sample_kind(self.train.x.shape[1:])

    @property
    def polarisations(self) -> list[str] | None:
        """The polarisation of each channel, such as `["VH", "VV"]`, where that is known."""
        if self.kind in ("polarimetric", "polarimetric_chip"):
            return ["HH", "HV", "VV"]
        names = self.reading.get("channels", "").split(", ")
        return names if set(names) <= {"HH", "HV", "VH", "VV"} else None

    @property
    def has_chips(self) -> bool:
        """Whether the samples are chips, of either kind."""
        return is_chip(self.train.x.shape[1:])

    @property
    def title(self) -> str:
        """How the dataset is named wherever a score on it is shown. It never holds a path."""
        sources = self.options.get("source", []) if self.name == "custom" else []
        names = [*dict.fromkeys(os.path.basename(os.path.normpath(path)) for path in sources)]  # noqa: PTH119
        own = ", ".join(names[:2]) + f" and {len(names) - 2} more" * (len(names) > 2)
        return (own or f"{self.name}/{self.protocol}") + " (simulated)" * self.simulated

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the samples, labels and class names."""
        digest = hashlib.sha256(repr((list(self.class_names), self.train.x.shape)).encode())
        for split in (self.train, self.test):
            for block in store.blocks(split.x):
                digest.update(np.ascontiguousarray(split.x[block], np.float32).ravel().data)
            digest.update(np.ascontiguousarray(split.y, np.int32).data)
        return digest.hexdigest()
