"""Simulated vehicles as files in ATRNet-STAR's layout."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from keras_radar import signal
from keras_radar.errors import check_choice
from keras_radar.io import atrnet
from keras_radar.simulation.bodywork import Vehicle, folder_name
from keras_radar.simulation.chips import ChipRadar, simulate_chips
from keras_radar.simulation.vehicles import VEHICLES

SETTINGS = ("SOC_40classes", "EOC_scene", "EOC_depression", "EOC_azimuth", "EOC_band")

_BANDS_HZ = {"X": 9.6e9, "KU": 14.6e9}
_GROUND_GAMMA_DB = {"sandstone": -14.0, "factory": -8.0}
_POLARISATIONS = {"HH": 0, "HV": 1, "VH": 1, "VV": 2}


def write_atrnet(
    folder: str | os.PathLike[str],
    vehicles: Iterable[Vehicle] = VEHICLES,
    *,
    settings: Sequence[str] = ("SOC_40classes", "EOC_depression"),
    depressions_deg: Sequence[int] = (15, 30, 45, 60),
    azimuths_deg: Sequence[int] = range(0, 360, 30),
    amplitudes: bool = True,
    seed: int = 0,
) -> None:
    """Writes the tree that `atrnet` and `atrnet_hrrp` read, with targets up to 1 m off centre.

    Each look is in X and Ku band, with pixels of 0.1 m. The annotations are marked as simulated,
    and so is a dataset read from them.

    Args:
        folder: Where the tree goes. Files of the same names are replaced.
        vehicles: What to simulate.
        settings: The protocols' folders to write, from `SETTINGS`. Each holds every chip.
        depressions_deg: The depressions of the looks.
        azimuths_deg: Their azimuths.
        amplitudes: Writes each polarisation as an 8-bit ground-range chip too.
        seed: Draws the ground, the offsets and the random split.
    """
    for setting in settings:
        check_choice("setting", setting, SETTINGS)
    rng, numbers = np.random.default_rng(seed), itertools.count(1)
    for label, vehicle in enumerate(vehicles):
        kind, target = folder_name(vehicle), vehicle.target()
        for at, (depression, band) in enumerate(itertools.product(depressions_deg, _BANDS_HZ)):
            scene = list(_GROUND_GAMMA_DB)[(at + at // 2) % 2]
            radar = ChipRadar(
                128, 0.1, _BANDS_HZ[band], _GROUND_GAMMA_DB[scene], jitter_m=1, polarimetric=True
            )
            chips = simulate_chips(target, azimuths_deg, depression, radar, seed=[seed, label, at])
            facts = {
                "object": {"type": kind},
                "scene": {"scene_name": scene},
                "sensor": {"platform": atrnet.SIMULATED, "depression_angle": f"{depression}°"},
            }
            is_drawn = rng.permutation(len(chips)) < max(1, 0.3 * len(chips))
            for azimuth, chip, drawn in zip(azimuths_deg, chips, is_drawn, strict=True):
                tests = {
                    "SOC_40classes": drawn and ["test"],
                    "EOC_scene": scene != "sandstone" and ["test", f"test_{scene}"],
                    "EOC_depression": depression != 15 and ["test", f"test_{depression}"],
                    "EOC_azimuth": azimuth >= 60 and ["test", f"test_{azimuth // 60 * 60}"],
                    "EOC_band": band != "X" and ["test"],
                }
                places = [Path(s, split) for s in settings for split in tests[s] or ["train"]]
                for tree, name, pixels in _files(chip, depression, amplitudes):
                    file = name.format(band, f"{depression}_{azimuth}_{next(numbers)}")
                    for place in places:
                        path = Path(folder, tree, place, kind, file)
                        atrnet.write_chip(path, pixels, facts)


def _files(
    chip: np.ndarray, depression: int, amplitudes: bool
) -> list[tuple[str, str, np.ndarray]]:
    """Returns the tree, the pattern of the name and the pixels of each file of one look."""
    files = [("Slant_Range/Complex_Float_Quad", "{}_quad_{}.mat", chip)]
    if amplitudes:
        slant, ground = (signal.Geometry(depression_deg=angle) for angle in (depression, 0))
        projected = signal.to_geometry(np.abs(chip[None]), slant, ground)
        planes = signal.fit_chips(projected, *chip.shape[:2])[0]
        levels = np.round(255 * planes / planes.max(axis=(0, 1))).astype(np.uint8)
        files += [
            ("Ground_Range/Amplitude_8bit", f"{{}}_{name}_{{}}.tif", levels[..., channel])
            for name, channel in _POLARISATIONS.items()
        ]
    return files
