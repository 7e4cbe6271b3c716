"""Measured polarimetric range profiles, made from ATRNet-STAR's complex chips."""

from pathlib import Path

import numpy as np

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.datasets.atrnet_files import Listing, list_chips
from keras_radar.datasets.chip_files import each_chip
from keras_radar.datasets.containers import Dataset
from keras_radar.errors import DataError, check_range
from keras_radar.io.atrnet import read_quad
from keras_radar.signal.chips import CHIP_SIDE, measured_windows, spread_looks

_CHIPS_MEASURED = 64


def load(source: list[Path], protocol: str, *, seed: int = 0, looks: int = 1) -> Dataset:
    """Loads single-look profiles `(n, 128, 3, 2)` in HH, HV and VV, a cell for each row of a chip.

    This reader follows the dataset's manual. It has met only files that our simulator wrote.

    Classes, split, source and citation: those of `atrnet.load`.

    Args:
        source: The extracted download, with its `Complex_Float_Quad` folder.
        protocol: One of `atrnet`'s quad-pol protocols, without the ending `_quad`.
        seed: Unused: no split is random.
        looks: How many looks each chip gives, spread evenly over its aperture.

    Returns:
        The profiles. `meta` is `atrnet`'s, with `look`, the place in the aperture, and `group`,
        which keeps a chip's looks together in any later split.
    """
    check_range("looks", looks, 1, CHIP_SIDE, whole=True)
    listing = list_chips(source, f"{protocol}_quad")
    files, bands = listing.meta["file"], listing.meta["band"].tolist()
    windows = {band: _windows(listing, band) for band in set(bands)}
    chosen = {band: spread_looks(looks, int(np.count_nonzero(w[1]))) for band, w in windows.items()}
    x = store.allocate((len(files), looks, CHIP_SIDE, 3, 2))
    for at, chip in each_chip(listing.roots, files.tolist(), read_quad):
        # Targets are off centre, so every column counts.
        planes, band = _planes(chip, files[at]), bands[at]
        profiles = signal.chip_to_looks(planes, columns=None, windows=windows[band])
        x[at] = signal.to_pairs(np.moveaxis(profiles[:, chosen[band]], 0, -1))
    meta = {name: values.repeat(looks) for name, values in listing.meta.items()}
    meta |= {"group": meta["file"], "look": np.concatenate([chosen[band] for band in bands])}
    return listing.dataset(x.reshape(-1, *x.shape[2:]), meta, name="atrnet_hrrp", protocol=protocol)


def _windows(listing: Listing, band: str) -> tuple[np.ndarray, np.ndarray]:
    """Measures a band's weighting, which is not published: on training chips, if it has any."""
    rows = np.flatnonzero(listing.meta["band"] == band)
    rows = rows[rows < listing.boundary] if rows[0] < listing.boundary else rows
    files = listing.meta["file"][rows[:: len(rows) // _CHIPS_MEASURED + 1]].tolist()
    chips = dict(each_chip(listing.roots, files, read_quad))
    return measured_windows(np.stack([_planes(chips[at], file) for at, file in enumerate(files)]))


def _planes(chip: np.ndarray, file: str) -> np.ndarray:
    if chip.shape[:2] != (CHIP_SIDE, CHIP_SIDE):
        raise DataError(
            f"{file} has {chip.shape[0]} x {chip.shape[1]} pixels, but ATRNet-STAR's chips have "
            f"{CHIP_SIDE} x {CHIP_SIDE}. Extract it again, or remove it."
        )
    return np.moveaxis(chip, -1, 0)
