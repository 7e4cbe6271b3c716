"""Simulated vehicles as files in CVDomes' layout."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from keras_radar.io import cvdomes
from keras_radar.simulation.bodywork import Vehicle, folder_name
from keras_radar.simulation.profiles import Radar, frequency_samples
from keras_radar.simulation.vehicles import VEHICLES


def write_domes(
    folder: str | os.PathLike[str],
    vehicles: Iterable[Vehicle] = VEHICLES,
    *,
    elevations_deg: Sequence[float] = (30, 40, 50, 60),
    azimuth_deg: ArrayLike | None = None,
    radar: Radar | None = None,
) -> list[Path]:
    """Writes `folder/Domes/NAME/NAME_el30.0000.mat` and so on, which `afrl_hrrp` reads.

    Each file is marked as simulated, and so is a dataset read from it.

    Args:
        folder: Where the tree goes. Files of the same names are replaced.
        vehicles: What to simulate.
        elevations_deg: Each gives one file per vehicle.
        azimuth_deg: By default CVDomes' 5,760, which make a file of 71 MB.
        radar: By default one with CVDomes' 512 frequencies.

    Returns:
        The files.
    """
    radar = radar or Radar(cvdomes.DOME_FREQUENCIES_HZ)
    if azimuth_deg is None:
        azimuth_deg = np.arange(0, 360, cvdomes.DOME_AZIMUTH_STEP_DEG)
    paths = []
    for vehicle in vehicles:
        name, target = folder_name(vehicle), vehicle.target()
        for elevation in elevations_deg:
            samples = frequency_samples(target, azimuth_deg, elevation, radar)
            channels, azimuths = tuple(np.moveaxis(samples, -1, 0)), np.ravel(azimuth_deg)
            dome = cvdomes.Dome(channels, radar.frequencies_hz, azimuths, elevation, simulated=True)
            paths.append(Path(folder, "Domes", name, f"{name}_el{elevation:.4f}.mat"))
            cvdomes.write_cvdomes(paths[-1], dome)
    return paths
