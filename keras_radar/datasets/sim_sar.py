"""Simulated SAR chips of ten road vehicles."""

from pathlib import Path

import numpy as np

from keras_radar import signal, simulation
from keras_radar.datasets import store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.datasets.dome_protocols import azimuth_grid
from keras_radar.errors import check_range

_TRAINING_DEPRESSION_DEG = 17
_TEST_DEPRESSION_DEG = {"soc": 15, "eoc": 30}


def load(
    source: list[Path], protocol: str, *, seed: int = 0, azimuth_step_deg: float = 2.0
) -> Dataset:
    """Simulates 128 x 128 chips of the vehicles of `sim_hrrp`.

    Classes: one for each of `simulation.VEHICLES`. Split: by depression.

    Source: this package's simulator, which docs/simulator.md describes. Nothing in it is measured.

    Args:
        source: Unused: there are no files.
        protocol: Both train at 17 degrees of depression. `soc` tests at 15, and `eoc` at 30.
            They give HH magnitudes, and `soc_quad` and `eoc_quad` the same chips in HH, HV and VV.
        seed: Seeds the ground and the noise, which no two chips share.
        azimuth_step_deg: The angle between chips. Test azimuths lie halfway between the training
            ones. 2 gives 1,800 chips in each split.
    """
    check_range("azimuth_step_deg", azimuth_step_deg, 0.25, 180)
    azimuth_deg = azimuth_grid(azimuth_step_deg)
    radar = simulation.ChipRadar(polarimetric=protocol.endswith("_quad"))
    test_depression_deg = _TEST_DEPRESSION_DEG[protocol.removesuffix("_quad")]
    return Dataset(
        _chips(radar, azimuth_deg, _TRAINING_DEPRESSION_DEG, seed),
        _chips(radar, (azimuth_deg + azimuth_step_deg / 2) % 360, test_depression_deg, seed),
        [vehicle.name for vehicle in simulation.VEHICLES],
        name="sim_sar",
        protocol=protocol,
        simulated=True,
        range_m=-radar.toward_m,  # Away from the radar, as for `mstar`.
        options={"simulator_version": simulation.VERSION},
        geometry=signal.Geometry((radar.pixel_m, radar.pixel_m), "bottom"),
    )


def _chips(
    radar: simulation.ChipRadar, azimuth_deg: np.ndarray, depression_deg: int, seed: int
) -> Split:
    classes = len(simulation.VEHICLES)
    y = np.arange(classes, dtype=np.int32).repeat(len(azimuth_deg))
    x = store.allocate((len(y), radar.size, radar.size, *((3, 2) if radar.polarimetric else (1,))))
    for label, vehicle in enumerate(simulation.VEHICLES):
        key = [seed, depression_deg, label]
        chips = simulation.simulate_chips(
            vehicle.target(), azimuth_deg, depression_deg, radar, seed=key
        )
        x[y == label] = signal.to_pairs(chips) if radar.polarimetric else np.abs(chips)
    depression = np.full(len(y), float(depression_deg))
    return Split(x, y, {"azimuth_deg": np.tile(azimuth_deg, classes), "depression_deg": depression})
