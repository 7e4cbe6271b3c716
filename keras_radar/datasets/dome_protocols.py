"""The splits and the noise that `sim_hrrp` and `afrl_hrrp` share."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from keras_radar import signal
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.errors import OptionError, check_range

ELEVATIONS_DEG = (30.0, 40.0, 50.0, 60.0)
SNR_DB = 20.0
NOISY_DATASETS = ("sim_hrrp", "afrl_hrrp")

_TEST_SHARE = 0.2
_SECTOR_PERIOD_DEG = 45
_SECTOR_WIDTH_DEG = 9
_GUARD_DEG = 5


def azimuth_grid(step_deg: float) -> np.ndarray:
    """Returns the azimuths from 0 to under 360 degrees."""
    check_range("azimuth_step_deg", step_deg, 0.0625, 180)
    return np.arange(0, 360 - 1e-6, step_deg, dtype=float)


def make_splits(
    domes: Iterable[tuple[int, float, np.ndarray]],
    classes: int,
    elevations_deg: Sequence[float],
    azimuth_deg: np.ndarray,
    protocol: str,
    seed: int,
) -> tuple[Split, Split]:
    """Deals profiles to the training and test splits as they come, so that none is held twice.

    Args:
        domes: In any order, each class's label, an elevation, and its profiles at `azimuth_deg`.
        classes: How many labels there are.
        elevations_deg: Every class's elevations.
        azimuth_deg: Every dome's azimuths.
        protocol: `soc`, `eoc` or `blocked`.
        seed: Draws the `soc` split.

    Returns:
        Splits in order of class, elevation and azimuth.
    """
    labels = np.arange(classes, dtype=np.int32)
    y, elevation, azimuth = np.meshgrid(labels, elevations_deg, azimuth_deg, indexing="ij")
    masks = _masks(elevation, azimuth, protocol, seed)
    rows = [mask.cumsum().reshape(mask.shape) - 1 for mask in masks]
    arrays: list[np.ndarray] = []
    for label, elevation_deg, profiles in domes:
        arrays = arrays or [np.empty((mask.sum(), *profiles.shape[1:]), "f4") for mask in masks]
        dome = label, list(elevations_deg).index(elevation_deg)
        for x, mask, row in zip(arrays, masks, rows, strict=True):
            x[row[dome][mask[dome]]] = profiles[mask[dome]]
    train, test = (
        Split(x, y[mask], {"azimuth_deg": azimuth[mask], "elevation_deg": elevation[mask]})
        for x, mask in zip(arrays, masks, strict=True)
    )
    return train, test


def _masks(
    elevation_deg: np.ndarray, azimuth_deg: np.ndarray, protocol: str, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Marks the training and the test profiles, `(classes, elevations, azimuths)`."""
    if protocol == "soc":
        each = azimuth_deg[0].size
        fifth = np.arange(each) < max(1, round(_TEST_SHARE * each))
        drawn = np.random.default_rng(seed).permuted(np.tile(fifth, (len(azimuth_deg), 1)), axis=1)
        test = drawn.reshape(azimuth_deg.shape)
        train = ~test
    elif protocol == "eoc":
        test = elevation_deg == elevation_deg.max()
        train = ~test
    else:
        # A car is nearly symmetric, so the sectors are too: else a test profile's mirror image
        # would be in the training split.
        place = azimuth_deg % _SECTOR_PERIOD_DEG
        outside_deg = np.abs(place - _SECTOR_PERIOD_DEG / 2) - _SECTOR_WIDTH_DEG / 2
        test, train = outside_deg <= 0, outside_deg >= _GUARD_DEG
    if not (train.any() and test.any()):
        need = "two or more elevations_deg" if protocol == "eoc" else "a finer azimuth_step_deg"
        raise OptionError(
            f"Protocol {protocol} leaves {train.sum()} training and {test.sum()} test profiles. "
            f"It needs {need}."
        )
    return train, test


def with_noise(data: Dataset, snr_db: float | None, clutter: str | None, seed: int) -> Dataset:
    """Adds noise to clean splits. The test split's is `add_noise(test.clean, ..., seed=seed)`."""
    signal.check_noise(snr_db, clutter)
    if snr_db is None:
        return data
    train, test = (
        dataclasses.replace(
            split, x=signal.add_noise(split.x, snr_db, clutter=clutter, seed=key), clean=split.x
        )
        for split, key in ((data.train, [seed, 1]), (data.test, [seed]))
    )
    return dataclasses.replace(data, train=train, test=test, snr_db=float(snr_db), clutter=clutter)
