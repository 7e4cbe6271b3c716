"""Polarimetric range profiles from AFRL's Civilian Vehicle Data Domes (CVDomes)."""

import dataclasses
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from keras_radar import signal
from keras_radar.datasets import dome_protocols
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.errors import DataError, DataWarning, OptionError, check_range
from keras_radar.io.cvdomes import Dome, read_cvdomes
from keras_radar.io.tree import Entry, walk

URL = "https://www.sdms.afrl.af.mil/index.php?collection=cv_dome"
CLASS_NAMES = (
    "Camry",
    "HondaCivic4dr",
    "Jeep93",
    "Jeep99",
    "Maxima",
    "MazdaMPV",
    "Mitsubishi",
    "Sentra",
    "ToyotaAvalon",
    "ToyotaTacoma",
)

_FILE_NAME = re.compile(r"(.+)_el(\d+(?:\.\d+)?)\.mat", re.IGNORECASE)
_SPELLINGS = {name.lower(): name for name in CLASS_NAMES}
_TOLERANCE_DEG = 1e-3


def load(
    source: list[Path],
    protocol: str,
    *,
    seed: int = 0,
    snr_db: float | None = dome_protocols.SNR_DB,
    clutter: str | None = None,
    center_frequency_hz: float = 9.6e9,
    bandwidth_hz: float = 1.5e9,
    elevations_deg: Sequence[float] = dome_protocols.ELEVATIONS_DEG,
    azimuth_step_deg: float = 1.0,
) -> Dataset:
    """Loads one class per vehicle. The defaults are the ITAViT paper's: 14,400 of 144 cells.

    Polarimetric profiles from AFRL's Civilian Vehicle Data Domes, which are simulated.

    Classes: Camry, HondaCivic4dr, Jeep93, Jeep99, Maxima, MazdaMPV, Mitsubishi, Sentra,
    ToyotaAvalon and ToyotaTacoma.

    Split: none is published with the files, so `protocol` draws one.

    Source: https://www.sdms.afrl.af.mil/index.php?collection=cv_dome, free with an account.

    Citation: Dungan et al., "Civilian vehicle radar data domes", Algorithms for Synthetic Aperture
    Radar Imagery XVII, SPIE, 2010.

    Args:
        source: Folders or archives with files such as `Camry_el30.0000.mat` at any depth.
        protocol: `soc` tests on a random fifth of each class, `eoc` on the highest elevation,
            and `blocked` on eight azimuth sectors, 5 degrees or more from any training profile.
        seed: Seeds the noise and the `soc` split.
        snr_db: The ratio of signal to noise or clutter, or `None` for clean profiles.
        clutter: One of `signal.CLUTTER_LAWS`, or `None` for Gaussian noise.
        center_frequency_hz: The middle of the band.
        bandwidth_hz: Its width. Each stored frequency in the band gives one cell.
        elevations_deg: Every vehicle needs a file for each.
        azimuth_step_deg: The angle between profiles, a multiple of the stored one.

    Returns:
        Profiles whose `meta` has `file`, `azimuth_deg` and `elevation_deg`.
    """
    signal.check_noise(snr_db, clutter)
    azimuth_deg = dome_protocols.azimuth_grid(azimuth_step_deg)
    given = np.ravel(elevations_deg).tolist()
    for elevation in given or [None]:
        check_range("Each of elevations_deg", elevation, 0, 90)
    elevations = sorted({round(float(elevation), 4) for elevation in given})
    names, files = _find_files(source, elevations)
    reader = _Reader(azimuth_deg, center_frequency_hz, bandwidth_hz)
    domes = (
        (names.index(name), elevation, reader.profiles(entry, elevation))
        for name, elevation, entry in _dome_files(source)
        if files.get((name, elevation)) == entry.path
    )

    def with_files(split: Split) -> Split:
        paths = np.array([[files[name, elevation] for elevation in elevations] for name in names])
        file = paths[split.y, np.searchsorted(elevations, split.meta["elevation_deg"])]
        return dataclasses.replace(split, meta={"file": file, **split.meta})

    splits = dome_protocols.make_splits(domes, len(names), elevations, azimuth_deg, protocol, seed)
    absent = [name for name in CLASS_NAMES if name not in names]
    if absent and not reader.simulated:
        message = f"This copy of CVDomes lacks {', '.join(absent)}, so scores are not comparable."
        warnings.warn(f"{message} Get them from {URL}.", DataWarning, stacklevel=2)
    data = Dataset(
        with_files(splits[0]),
        with_files(splits[1]),
        names,
        name="afrl_hrrp",
        protocol=protocol,
        simulated=reader.simulated,
        range_m=signal.range_axis(reader.band_hz),
    )
    return dome_protocols.with_noise(data, snr_db, clutter, seed)


def _dome_files(source: list[Path]) -> Iterator[tuple[str, float, Entry]]:
    for entry in walk(source):
        if match := _FILE_NAME.fullmatch(entry.name):
            yield _SPELLINGS.get(match[1].lower(), match[1]), round(float(match[2]), 4), entry


def _find_files(
    source: list[Path], elevations: list[float]
) -> tuple[list[str], dict[tuple[str, float], str]]:
    """Returns the vehicles, and the file of each at each elevation."""
    where = ", ".join(map(str, source))
    found: dict[tuple[str, float], str] = {}
    for name, elevation, entry in _dome_files(source):
        first = found.setdefault((name, elevation), entry.path)
        if first != entry.path and elevation in elevations:
            raise DataError(
                f"{first} and {entry.path} are both {name} at {elevation:g} degrees. Give "
                "--source a folder that holds one copy."
            )
    if not found:
        raise DataError(
            f"{where} has no CVDomes files, which are named like Camry_el30.0000.mat. Get them "
            f"from {URL}, or use --dataset sim_hrrp, which needs none."
        )
    names = sorted({name for name, _ in found}, key=str.lower)
    wanted = list(itertools.product(names, elevations))
    if missing := [f"{name}_el{at:.4f}.mat" for name, at in wanted if (name, at) not in found]:
        common = [
            at for at in sorted({at for _, at in found}) if all((n, at) in found for n in names)
        ]
        raise DataError(
            f"{where} lacks {', '.join(missing)}. Get them from {URL}, or set --elevations-deg "
            f"to those that every vehicle has: {','.join(f'{at:g}' for at in common) or 'none'}."
        )
    return names, {key: found[key] for key in wanted}


@dataclasses.dataclass
class _Reader:
    """Makes profiles of one file at a time, and holds all the files to the first one's band."""

    azimuth_deg: np.ndarray
    center_frequency_hz: float
    bandwidth_hz: float
    band_hz: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0))
    simulated: bool = False

    def profiles(self, file: Entry, elevation_deg: float) -> np.ndarray:
        dome = read_cvdomes(file)
        if abs(dome.elevation_deg - elevation_deg) > _TOLERANCE_DEG:
            raise DataError(
                f"{file.path} is named for {elevation_deg:g} degrees, but holds the elevation "
                f"{dome.elevation_deg:g}. Give it its first name back."
            )
        self.simulated |= dome.simulated
        chosen = np.ix_(self._rows(dome, file.path), self._columns(dome, file.path))
        samples = np.stack([channel[chosen] for channel in dome.channels], -1, dtype=np.complex64)
        if not np.isfinite(samples).all():
            raise DataError(f"{file.path} holds NaN or infinite samples. Download it again.")
        return signal.to_pairs(signal.range_compress(samples, axis=1))

    def _rows(self, dome: Dome, path: str) -> np.ndarray:
        stored = (dome.azimuth_deg + _TOLERANCE_DEG) % 360 - _TOLERANCE_DEG
        order = np.argsort(stored, kind="stable")
        places = np.searchsorted(stored[order], self.azimuth_deg - _TOLERANCE_DEG)
        rows = order.take(places, mode="clip")
        absent = self.azimuth_deg[np.abs(stored[rows] - self.azimuth_deg) > _TOLERANCE_DEG]
        if len(absent):
            raise DataError(
                f"{path} has no azimuth {absent[0]:g}: its {len(stored)} run from "
                f"{stored.min():g} to {stored.max():g} degrees. They must go right round, and "
                "--azimuth-step-deg must be a multiple of their step."
            )
        return rows

    def _columns(self, dome: Dome, path: str) -> np.ndarray:
        order = np.argsort(dome.frequencies_hz)
        stored = dome.frequencies_hz[order]
        try:
            band = signal.select_band(stored, self.center_frequency_hz, self.bandwidth_hz)
        except (DataError, OptionError) as error:
            raise type(error)(f"{path}: {error}") from error
        first = self.band_hz = self.band_hz if len(self.band_hz) else stored[band]
        if first.shape != stored[band].shape or not np.allclose(first, stored[band], rtol=1e-5):
            raise DataError(
                f"{path} has other frequencies in the band than the files before it, so their "
                "cells would not match. Keep each set of files in its own folder."
            )
        return order[band]
