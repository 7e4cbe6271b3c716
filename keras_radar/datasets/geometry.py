"""The geometry of a dataset's training chips, and bringing a dataset to a model's."""

import dataclasses
import functools
import warnings

import numpy as np

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.errors import DataError, DataWarning
from keras_radar.signal.chips import CHIP_SIDE
from keras_radar.signal.geometry import Geometry, quarter_turns, shape_at, stretches

_MOST_STRETCH = 4


@functools.lru_cache(256)
def is_too_coarse(source: Geometry, target: Geometry) -> bool:
    """Tells whether the source's pixels are too large to show what the target's do."""
    return max(stretches(Geometry(source.pixel_m, source.radar_side), target)) > _MOST_STRETCH


def check_spacing(source: Geometry, target: Geometry, what: str) -> None:
    """Raises `DataError` if chips are too coarse for a model of the target geometry."""
    if is_too_coarse(source, target):
        raise DataError(
            f"{what} has {Geometry(source.pixel_m)}, over {_MOST_STRETCH} times the training "
            f"chips' {Geometry(target.pixel_m)}. Check that the spacing is in metres, or train a "
            "model on such chips."
        )


def size_at(shape: tuple[int, ...], source: Geometry, target: Geometry) -> tuple[int, int]:
    """Returns the rows and columns that chips get at the target's spacing and side.

    Chips that shrink are padded, so that they still fit a model that they fitted.
    """
    source = Geometry(source.pixel_m, source.radar_side)
    least = np.minimum(shape_at(shape, source, Geometry(radar_side=target.radar_side)), CHIP_SIDE)
    rows, columns = np.maximum(shape_at(shape, source, target), least).tolist()
    return rows, columns


def with_stated(data: Dataset, stated: Geometry) -> Dataset:
    """Returns the dataset with the stated values for the geometry that it lacks."""
    if not stated.known:
        return data
    warn_if_overruled(stated, training_geometry(data))
    if "depression_deg" in data.test.meta:
        stated = Geometry(stated.pixel_m, stated.radar_side)
    return dataclasses.replace(data, geometry=data.geometry.filled(stated))


def warn_if_overruled(given: Geometry, own: Geometry) -> None:
    """Warns if the options disagree with what files say of themselves."""
    if given.known and (quarter_turns(own, given) or stretches(own, given) != (1, 1)):
        message = f"Some files state their own geometry, which is taken for them, not: {given}."
        warnings.warn(message, DataWarning, stacklevel=1)


def training_geometry(data: Dataset) -> Geometry:
    """Returns what the training chips share. Depressions that differ much give none."""
    if not data.has_chips:
        return Geometry()
    angles = depressions(data, data.train)
    if not len(angles) or np.isnan(angles).any():
        return data.geometry
    low, usual, high = (
        Geometry(depression_deg=angle) for angle in np.percentile(angles, (5, 50, 95)).tolist()
    )
    is_one = stretches(low, usual) == stretches(high, usual) == (1, 1)
    return data.geometry.filled(usual) if is_one else data.geometry


def at_geometry(data: Dataset, target: Geometry) -> Dataset:
    """Returns the dataset with its chips as if imaged at `target`, or itself if they were.

    `meta` keeps each sample's own depression.
    """
    if not data.has_chips:
        return data
    check_spacing(data.geometry, target, data.title)
    size = size_at(data.test.x.shape[1:], data.geometry, target)
    train, test = (_brought(data, split, target, size) for split in (data.train, data.test))
    if train is data.train and test is data.test:
        return data
    geometry = target.filled(data.geometry.turned(target.radar_side))
    range_m = data.range_m if test.x.shape[1:] == data.test.x.shape[1:] else None
    return dataclasses.replace(
        data, train=train, test=test, pool=None, range_m=range_m, geometry=geometry
    )


def depressions(data: Dataset, split: Split) -> np.ndarray:
    """Returns each sample's depression, or NaN."""
    shared = data.geometry.depression_deg
    own = split.meta.get("depression_deg", np.nan) if shared is None else shared
    angles = np.abs(np.broadcast_to(own, len(split)).astype(float))
    return np.where(angles <= 80, angles, np.nan)


def each_to_geometry(
    x: np.ndarray, source: Geometry, angles: np.ndarray, target: Geometry, size: tuple[int, ...]
) -> np.ndarray:
    """As `signal.to_geometry`, for chips of several depressions, to be cut or padded to `size`."""
    angles, each = np.unique(np.broadcast_to(np.abs(angles), len(x)).round(1), return_inverse=True)
    sources = [
        dataclasses.replace(source, depression_deg=angle if angle <= 80 else None)
        for angle in angles.tolist()
    ]
    changes = (quarter_turns(one, target) or stretches(one, target) != (1, 1) for one in sources)
    if size == x.shape[1:3] and not any(changes):
        return x
    result = store.allocate((len(x), *size, *x.shape[3:]), np.float32)
    for at, one in enumerate(sources):
        rows = np.flatnonzero(each == at)
        for block in store.blocks(x, len(rows)):
            chips = signal.to_geometry(x[rows[block]], one, target)
            result[rows[block]] = signal.fit_chips(chips, *size)
    return result


def _brought(data: Dataset, split: Split, target: Geometry, size: tuple[int, int]) -> Split:
    change = data.geometry, depressions(data, split), target, size
    if (x := each_to_geometry(split.x, *change)) is split.x:
        return split
    clean = None if split.clean is None else each_to_geometry(split.clean, *change)
    return dataclasses.replace(split, x=x, clean=clean)
