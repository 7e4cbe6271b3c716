"""The data of each condition: loaded by any process, and named alike on any machine."""

import dataclasses
import functools
import json
from typing import Any

import numpy as np

from keras_radar import datasets
from keras_radar.datasets import Dataset, Split, store
from keras_radar.datasets.dome_protocols import with_noise
from keras_radar.errors import DataError
from keras_radar.runs.folders import settings_hash
from keras_radar.runs.plans import PATH_OPTIONS
from keras_radar.runs.sources import load_data

CONDITIONS = {"eoc": ("eoc", "depression"), "soc_variants": ("soc_variants",)}
"""The protocols that can stand for a condition. `soc` is whichever the user chose."""


@dataclasses.dataclass(frozen=True)
class DataSpec:
    """How to load a dataset.

    Attributes:
        name: The dataset's name.
        options: The other arguments of `datasets.load`, as JSON.
        per_class: If given, the samples of each class that are kept in each split.
        protocol: The protocol, or `None` for the dataset's first.
        noise: The ratio in decibels and the clutter law that replace the dataset's own noise.
    """

    name: str
    options: str
    per_class: int | None = None
    protocol: str | None = None
    noise: tuple[float, str | None] | None = None

    def under(self, condition: str) -> "DataSpec":
        """Returns the data of a condition, or raises `DataError` if the dataset has none."""
        if condition == "soc":
            return self
        known = datasets.DATASETS[self.name].protocols if self.name in datasets.DATASETS else ()
        for protocol in CONDITIONS[condition]:
            if protocol in known:
                return dataclasses.replace(self, protocol=protocol)
        raise DataError(f"{self.name} has no such protocol.")

    def read(self) -> Dataset:
        """Returns the dataset with its own noise."""
        return read(dataclasses.replace(self, noise=None))

    def __call__(self) -> Dataset:
        """Returns the dataset with the noise that was asked for."""
        data = self.read()
        if self.noise in (None, (data.snr_db, data.clutter)):
            return data
        train, test = (
            split if split.clean is None else dataclasses.replace(split, x=split.clean)
            for split in (data.train, data.test)
        )
        clean = dataclasses.replace(data, train=train, test=test)
        return with_noise(clean, *self.noise, data.options["seed"])  # type: ignore[misc]

    def identity(self) -> dict[str, Any]:
        """Returns what tells this data from other data, with no path and no exact sample."""
        data = self.read()
        snr_db, clutter = self.noise or (data.snr_db, data.clutter)
        left_out = (*PATH_OPTIONS, "snr_db", "clutter", "converted_from")
        return {
            "name": data.name,
            "protocol": data.protocol,
            "options": {key: value for key, value in data.options.items() if key not in left_out},
            "per_class": self.per_class,
            "snr_db": snr_db,
            # Rayleigh clutter is Gaussian noise, down to the values drawn.
            "clutter": None if clutter == "rayleigh" else clutter,
            "content": None if "simulator_version" in data.options else _content(data),
        }


@functools.lru_cache(maxsize=4)
def read(spec: DataSpec) -> Dataset:
    """Loads a dataset, once for all the configurations that a process trains on it."""
    data = datasets.load(spec.name, protocol=spec.protocol, **json.loads(spec.options))
    data = load_data(data, spec.name, for_training=True)
    if spec.per_class:
        train, test = (_thinned(split, spec.per_class) for split in (data.train, data.test))
        data = dataclasses.replace(data, train=train, test=test)
    return data


def _thinned(split: Split, per_class: int) -> Split:
    members = (np.flatnonzero(split.y == label) for label in np.unique(split.y))
    spread = [index[:: max(1, len(index) // per_class)][:per_class] for index in members]
    return split.take(np.concatenate(spread))


def _weighted_sums(x: np.ndarray) -> np.ndarray:
    flat = x.reshape(len(x), -1)
    return np.abs(np.einsum("ij,j->i", flat, 1 + np.arange(flat.shape[1]) % 251, dtype=float))


def _content(data: Dataset) -> str:
    """Hashes the labels, and four digits of a weighted sum over each class's samples.

    Profiles come out of an FFT, whose last bits differ between machines, so the exact
    `fingerprint` would too.
    """
    summary: list[Any] = [data.class_names, data.train.x.shape]
    for split in (data.train, data.test):
        sums = store.apply(_weighted_sums, split.x)
        groups = np.unique(split.meta.get("group", []), return_index=True)[1]
        summary += [sorted(groups.tolist())] if len(groups) else []
        summary += [split.y.tolist(), [f"{total:.3e}" for total in np.bincount(split.y + 1, sums)]]
    return settings_hash({"content": summary})
