"""Writes the files that the guides use, into the current folder. All are simulated.

    python examples/simulated_files.py

They show three vehicles, stored as a radar trial's files often are.
"""

from pathlib import Path

import numpy as np
import scipy.io
import tifffile

from keras_radar import signal, simulation

CLASSES = {"saloon": 0, "van": 8, "pickup": 9}
TARGETS = {name: simulation.VEHICLES[index].target() for name, index in CLASSES.items()}
RECORDINGS, PULSES = 120, 8
NOISE_M = 0.3  # In each part of a frequency sample, beside echoes of about 2.
CHIP_RADAR = simulation.ChipRadar(size=80)
rng = np.random.default_rng(0)


def write_profiles() -> None:
    """Writes recordings of a slowly turning vehicle: as range profiles, and as raw sweeps."""
    start_deg = rng.uniform(0, 360, (len(TARGETS), RECORDINGS, 1))
    azimuth_deg = (start_deg + 0.2 * np.arange(PULSES)).reshape(len(TARGETS), -1)
    looks = zip(TARGETS.values(), azimuth_deg, strict=True)
    z = np.concatenate([simulation.frequency_samples(*look, 30) for look in looks])
    z = z + NOISE_M * np.random.default_rng(1).normal(size=(*z.shape, 2)) @ [1, 1j]
    labels = {
        "label": np.repeat(list(TARGETS), RECORDINGS * PULSES),
        "recording": np.arange(len(z)) // PULSES,
    }
    profiles = signal.range_compress(z, axis=1, window="hamming")
    scipy.io.savemat("trial.mat", {"hrrp": profiles, **labels})

    freq_hz, drift_m = simulation.Radar().frequencies_hz, rng.uniform(-4, 4, len(z))
    z = z * np.exp(-4j * np.pi * np.outer(drift_m, freq_hz) / signal.SPEED_OF_LIGHT)[..., None]
    scipy.io.savemat("sweeps.mat", {"hh": z[..., 0], "vv": z[..., 2], "freq_hz": freq_hz, **labels})


def chips(target: simulation.Target, count: int) -> np.ndarray:
    """Returns magnitudes `(count, rows, columns)`, from random sides."""
    azimuth_deg, seed = rng.uniform(0, 360, count), int(rng.integers(2**30))
    return np.abs(simulation.simulate_chips(target, azimuth_deg, 17, CHIP_RADAR, seed=seed))[..., 0]


def write_chips() -> None:
    """Writes a folder of chips for each class, and one of chips without labels."""
    for folder in ("new_chips", *(f"my_chips/{name}" for name in TARGETS)):
        Path(folder).mkdir(parents=True, exist_ok=True)
    for name, target in TARGETS.items():
        for number, chip in enumerate(chips(target, 200)):
            tifffile.imwrite(f"my_chips/{name}/{number:03}.tif", chip)
    new = np.concatenate([chips(target, 2) for target in TARGETS.values()])
    for number, chip in enumerate(new):
        tifffile.imwrite(f"new_chips/{number:03}.tif", chip)


def write_scene() -> None:
    """Writes a field with two of each vehicle, and a metal sphere."""
    nothing = simulation.Target([simulation.Scatterer("sphere", (0, 0, 0), width_m=0.001)])
    sphere = simulation.Target([simulation.Scatterer("sphere", (0, 0, 1), width_m=3)])
    filled = [chips(target, 2) for target in TARGETS.values()] + [chips(sphere, 1)]
    tiles = rng.permutation(np.concatenate([*filled, chips(nothing, 17)]))
    tifffile.imwrite("scene.tif", np.block([list(row) for row in np.split(tiles, 4)]))


write_profiles()
write_chips()
write_scene()
print("Wrote trial.mat, sweeps.mat, my_chips/, new_chips/ and scene.tif.")
