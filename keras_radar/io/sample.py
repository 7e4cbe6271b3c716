"""The files of AFRL's SAMPLE set."""

import re
from typing import Any, NamedTuple

import numpy as np

from keras_radar.errors import DataError
from keras_radar.io.images import read_image
from keras_radar.io.matlab import read_mat
from keras_radar.io.phoenix import PIXEL_M
from keras_radar.io.tree import Entry, File

IMAGE_VARIABLE = "complex_img"

GEOMETRY = {"pixel_m": PIXEL_M, "radar_side": "bottom"}
"""That of every chip, once `read_sample` has turned it."""

_NAME = re.compile(
    r"([a-z0-9]+)_(real|synth)_\w+?_elevdeg_(\d{1,3})_azcenter_(\d{1,3})_(\d+)"
    r"_serial_([\w-]+)\.(mat|png)"
)


class SampleName(NamedTuple):
    """What a SAMPLE file's name says."""

    target: str
    measured: bool
    elevation_deg: int
    azimuth_deg: float
    serial: str


def parse_name(name: str) -> SampleName | None:
    """Returns what a file's name says, or `None` if it is not one of SAMPLE's."""
    if not (match := _NAME.fullmatch(name.lower())):
        return None
    target, origin, elevation, degrees, hundredths, serial, _ = match.groups()
    azimuth = float(f"{degrees}.{hundredths}")
    return SampleName(target, origin == "real", int(elevation), azimuth, serial)


def geometry_in(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Returns the variables of a MAT file that give its geometry, if it has SAMPLE's."""
    spacings = {name: array for name, array in arrays.items() if name.endswith("_pixel_spacing")}
    elevation = arrays.get("elevation", np.nan)
    return spacings and spacings | {"radar_side": "bottom", "depression_deg": elevation}


def is_decibel(entry: Entry) -> bool:
    """Tells whether a picture lies in the tree whose grey levels are decibels."""
    return "decibel" in re.split(r"[/\\]", entry.path.lower())[-4:]


def read_sample(path: File) -> np.ndarray:
    """Reads a SAMPLE chip, and turns it so that rows are range, as in MSTAR.

    Returns:
        `(rows, columns)`: complex pixels from a MAT file, or linear magnitudes from a
        quarter-power PNG file.
    """
    entry = Entry.of(path)
    if entry.suffix == ".png":
        if is_decibel(entry):
            raise DataError(f"{entry.path} is in decibels. Use png_images/qpm or mat_files.")
        return np.square(read_image(entry).T, dtype=np.float32)
    image = read_mat(entry).get(IMAGE_VARIABLE)
    if image is None or image.ndim != 2:
        raise DataError(
            f"{entry.path} has no matrix {IMAGE_VARIABLE}, as SAMPLE's files do. Download it again."
        )
    return image.T
