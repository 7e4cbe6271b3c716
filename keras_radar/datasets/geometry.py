"""The geometry of a dataset's training chips, and bringing a dataset to a model's."""

import dataclasses

import numpy as np

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.signal.geometry import Geometry, quarter_turns, shape_at, stretches


def training_geometry(data: Dataset) -> Geometry:
    """Returns what the training chips share. Depressions that differ much give none."""
    if not data.has_chips:
        return Geometry()
    angles = _depressions(data, data.train)
    if not len(angles) or np.isnan(angles).any():
        return data.geometry
    low, usual, high = (
        Geometry(depression_deg=angle) for angle in np.percentile(angles, (5, 50, 95)).tolist()
    )
    is_one = stretches(low, usual) == stretches(high, usual) == (1, 1)
    return data.geometry.filled(usual) if is_one else data.geometry


def at_geometry(data: Dataset, target: Geometry) -> Dataset:
    """Returns the dataset with its chips as if imaged at `target`, or itself if they were.

    `meta` keeps each sample's own depression. Chips that shrink are padded to their former size.
    """
    if not data.has_chips:
        return data
    flat = dataclasses.replace(data.geometry, depression_deg=None)
    own = shape_at(data.test.x.shape[1:], flat, Geometry(radar_side=target.radar_side))
    rows, columns = np.maximum(own, shape_at(data.test.x.shape[1:], flat, target)).tolist()
    train, test = (_brought(data, one, target, (rows, columns)) for one in (data.train, data.test))
    if train is data.train and test is data.test:
        return data
    geometry = target.filled(data.geometry.turned(target.radar_side))
    range_m = data.range_m if test.x.shape[1:] == data.test.x.shape[1:] else None
    return dataclasses.replace(
        data, train=train, test=test, pool=None, range_m=range_m, geometry=geometry
    )


def _depressions(data: Dataset, split: Split) -> np.ndarray:
    """Returns each sample's depression, to a tenth of a degree, or NaN."""
    shared = data.geometry.depression_deg
    own = split.meta.get("depression_deg", np.nan) if shared is None else shared
    angles = np.abs(np.broadcast_to(own, len(split)).astype(float)).round(1)
    return np.where(angles <= 80, angles, np.nan)


def _brought(data: Dataset, split: Split, target: Geometry, size: tuple[int, int]) -> Split:
    angles, each = np.unique(_depressions(data, split), return_inverse=True)
    sources = [
        dataclasses.replace(data.geometry, depression_deg=None if np.isnan(angle) else angle)
        for angle in angles.tolist()
    ]
    changes = (quarter_turns(one, target) or stretches(one, target) != (1, 1) for one in sources)
    if size == split.x.shape[1:3] and not any(changes):
        return split

    def resampled(x: np.ndarray) -> np.ndarray:
        result = store.allocate((len(x), *size, *x.shape[3:]), np.float32)
        for at, source in enumerate(sources):
            rows = np.flatnonzero(each == at)
            for block in store.blocks(x, len(rows)):
                chips = signal.to_geometry(x[rows[block]], source, target)
                result[rows[block]] = signal.fit_chips(chips, *size)
        return result

    clean = None if split.clean is None else resampled(split.clean)
    return dataclasses.replace(split, x=resampled(split.x), clean=clean)
