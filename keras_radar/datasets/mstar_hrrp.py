"""Measured range profiles, made from MSTAR's chips."""

import dataclasses
from pathlib import Path

import numpy as np

from keras_radar import signal
from keras_radar.datasets import mstar, store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.errors import check_range
from keras_radar.signal.chips import spread_looks


def load(source: list[Path], protocol: str, *, seed: int = 0, looks: int | None = None) -> Dataset:
    """Loads amplitude profiles `(n, rows, 1)`, with the splits and `meta` of `mstar`.

    Each is made from a measured chip, with a range cell of 0.2 m for each of its rows.

    Classes, split, source and citation: those of `mstar.load`.

    Args:
        source: Any copy of MSTAR.
        protocol: One of `mstar`'s.
        seed: Unused: no split is random.
        looks: Gives this many single looks of each native chip, spread evenly over the aperture,
            in place of the average over all. `meta["look"]` is each one's place in the aperture,
            and `meta["group"]` keeps a chip's looks together in any later split.
    """
    if looks is not None:
        check_range("looks", looks, 1, whole=True)
    data = mstar.load(source, protocol, keep_complex=looks is not None)
    train, test = (
        _averaged(split) if looks is None else _single_looks(split, looks)
        for split in (data.train, data.test)
    )
    published = data.published and {
        split: {name: count * (looks or 1) for name, count in counts.items()}
        for split, counts in data.published.items()
    }
    return dataclasses.replace(
        data,
        train=train,
        test=test,
        name="mstar_hrrp",
        published=published,
        geometry=signal.Geometry(),
    )


def _averaged(split: Split) -> Split:
    return dataclasses.replace(split, x=store.apply(signal.chip_to_profile, split.x))


def _single_looks(split: Split, looks: int) -> Split:
    meta = dict(split.meta)
    images = meta.pop("complex_image")
    chosen = spread_looks(looks, len(signal.chip_to_looks(images[0])))
    x = store.apply(lambda some: np.abs(signal.chip_to_looks(some)[:, chosen]), images)
    meta["group"] = meta["file"]
    meta = {name: np.repeat(values, looks) for name, values in meta.items()}
    meta["look"] = np.tile(chosen, len(images))
    return Split(x.reshape(-1, x.shape[-1], 1), np.repeat(split.y, looks), meta)
