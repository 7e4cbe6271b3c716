"""Simulated polarimetric range profiles of ten road vehicles."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keras_radar import signal, simulation
from keras_radar.datasets import dome_protocols
from keras_radar.datasets.containers import Dataset
from keras_radar.datasets.dome_protocols import ELEVATIONS_DEG


def load(
    source: list[Path],
    protocol: str,
    *,
    seed: int = 0,
    snr_db: float | None = dome_protocols.SNR_DB,
    clutter: str | None = None,
    azimuth_step_deg: float = 1.0,
) -> Dataset:
    """Simulates six saloons, two SUVs, a van and a pickup at 30, 40, 50 and 60 degrees.

    Classes: one for each of `simulation.VEHICLES`. Split: by `protocol`.

    Source: this package's simulator, which docs/simulator.md describes. Nothing in it is measured.

    Args:
        source: Unused: there are no files.
        protocol: `soc` tests on a random fifth of each class, `eoc` on 60 degrees, and `blocked`
            on eight azimuth sectors, 5 degrees or more from any training profile.
        seed: Seeds the noise and the `soc` split. The vehicles never change.
        snr_db: The ratio of signal to noise or clutter, or `None` for clean profiles.
        clutter: One of `signal.CLUTTER_LAWS`, or `None` for Gaussian noise.
        azimuth_step_deg: The angle between profiles. 1 gives 14,400 of 144 cells.
    """
    signal.check_noise(snr_db, clutter)
    azimuth_deg = dome_protocols.azimuth_grid(azimuth_step_deg)
    names = [vehicle.name for vehicle in simulation.VEHICLES]
    grid = len(names), ELEVATIONS_DEG, azimuth_deg
    domes = (_kept_domes if azimuth_step_deg >= 1 else _domes)(tuple(azimuth_deg))
    data = Dataset(
        *dome_protocols.make_splits(domes, *grid, protocol, seed),
        names,
        name="sim_hrrp",
        protocol=protocol,
        simulated=True,
        range_m=simulation.Radar().range_m,
        options={"simulator_version": simulation.VERSION},
    )
    return dome_protocols.with_noise(data, snr_db, clutter, seed)


def _domes(azimuth_deg: tuple[float, ...]) -> Iterator[tuple[int, float, np.ndarray]]:
    for label, vehicle in enumerate(simulation.VEHICLES):
        target = vehicle.target()
        for elevation in ELEVATIONS_DEG:
            yield label, elevation, simulation.simulate_profiles(target, azimuth_deg, elevation)


@functools.lru_cache(maxsize=2)
def _kept_domes(azimuth_deg: tuple[float, ...]) -> list[tuple[int, float, np.ndarray]]:
    """Simulates once a process, for sets that are small enough to hold twice."""
    return list(_domes(azimuth_deg))
