"""Files of AFRL's Civilian Vehicle Data Domes: one vehicle at one elevation in each.

The layout is known from other people's code. This reader has not met a real file.
"""

import dataclasses
import os

import numpy as np
import scipy

from keras_radar.errors import DataError
from keras_radar.files import write_whole
from keras_radar.io.matlab import read_mat
from keras_radar.io.tree import Entry, File

DOME_FREQUENCIES_HZ = np.linspace(6.9226e9, 12.2775e9, 512)
DOME_AZIMUTH_STEP_DEG = 0.0625

_CHANNELS = ("hh", "hv", "vv")
_AXES = ("FGHz", "azim", "elev")


@dataclasses.dataclass(frozen=True, eq=False)
class Dome:
    """Frequency samples around one vehicle.

    Attributes:
        channels: HH, HV and VV, each complex `(azimuths, frequencies)`.
        frequencies_hz: The frequency of each column.
        azimuth_deg: The azimuth of each row.
        elevation_deg: The radar's elevation.
        simulated: Whether our simulator wrote the file.
    """

    channels: tuple[np.ndarray, ...]
    frequencies_hz: np.ndarray
    azimuth_deg: np.ndarray
    elevation_deg: float
    simulated: bool = False


def read_cvdomes(file: File) -> Dome:
    """Reads a file such as `Camry_el30.0000.mat`, whose samples may be in either orientation."""
    path, variables = Entry.of(file).path, read_mat(file)
    fields = {name.lower().removeprefix("data."): value for name, value in variables.items()}
    missing = [
        name
        for name in (*_CHANNELS, *_AXES)
        if name.lower() not in fields or fields[name.lower()].dtype.kind not in "fiuc"
    ]
    if missing:
        raise DataError(
            f"{path} is not a CVDomes file: its struct `data` has no numbers in "
            f"{', '.join(missing)}. It holds: {', '.join(variables) or 'nothing'}."
        )
    axes = [fields[name.lower()].real.astype(float).ravel() for name in _AXES]
    gigahertz, azimuth_deg, elevation_deg = axes
    if not np.isfinite(np.concatenate(axes)).all() or np.ptp(elevation_deg) > 0:
        raise DataError(
            f"{path} must have finite values in FGHz and azim, and one elevation in elev. "
            "Download it again."
        )
    shape = (len(gigahertz), len(azimuth_deg))
    channels = []
    for name in _CHANNELS:
        samples = fields[name]
        if not np.iscomplexobj(samples) or samples.shape not in (shape, shape[::-1]):
            raise DataError(
                f"{name} in {path} must be complex, with {shape[0]} frequencies by {shape[1]} "
                f"azimuths as FGHz and azim have, but is {samples.dtype} of shape "
                f"{samples.shape}. Download it again."
            )
        channels.append(samples.T if samples.shape == shape else samples)
    return Dome(
        tuple(channels),
        gigahertz * 1e9,
        azimuth_deg,
        float(elevation_deg[0]),
        "simulated" in fields,
    )


def write_cvdomes(path: str | os.PathLike[str], dome: Dome) -> None:
    """Writes a MAT v5 file in CVDomes' layout, with a variable `simulated` if the dome is."""
    data = {name: samples.T for name, samples in zip(_CHANNELS, dome.channels, strict=True)}
    axes = (dome.frequencies_hz[:, None] / 1e9, dome.azimuth_deg[None], dome.elevation_deg)
    variables = {"data": data | dict(zip(_AXES, axes, strict=True))}
    with write_whole(path) as partial:
        scipy.io.savemat(partial, variables | ({"simulated": 1} if dome.simulated else {}))
