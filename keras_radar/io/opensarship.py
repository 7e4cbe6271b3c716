"""The files of OpenSARShip: a folder or zip file for each Sentinel-1 scene."""

import re
from typing import NamedTuple

import numpy as np

from keras_radar.errors import DataError
from keras_radar.io.images import read_image
from keras_radar.io.tree import Entry
from keras_radar.io.xml_fields import read_fields

_SCENE = re.compile(r"S1[A-D]_IW_(GRD|SLC)._1S([DS])V_\d{8}T\d{6}_\d{8}T\d{6}_\w{6}_\w{6}_\w{4}")
_PATCH = re.compile(r"(.+)_x(\d+)_y(\d+)\.tiff?", re.IGNORECASE)


class Scene(NamedTuple):
    """What a scene's name says: its `product`, `GRD` or `SLC`, and whether it has VH beside VV."""

    name: str
    product: str
    is_dual: bool


def scene_of(entry: Entry) -> Scene | None:
    """Returns the scene that a file lies in, or `None` if no folder or archive is named for one."""
    for folder in reversed(entry.folders):
        if match := _SCENE.search(folder.upper()):
            return Scene(match[0], match[1], match[2] == "D")
    return None


def parse_patch(entry: Entry) -> tuple[str, tuple[int, int]] | None:
    """Returns the ship's type and its place in the scene, for a file in a `Patch` folder."""
    match = _PATCH.fullmatch(entry.name)
    if not match or [folder.lower() for folder in entry.folders[-1:]] != ["patch"]:
        return None
    return match[1], (int(match[2]), int(match[3]))


def read_ships(entry: Entry) -> dict[tuple[int, int], dict[str, str]]:
    """Reads `Ship.xml`, which is often not well-formed: each ship's fields, by its place."""
    ships = {}
    for fields in map(read_fields, entry.read().split(b"<ship>")[1:]):
        try:
            ships[round(float(fields["Center_x"])), round(float(fields["Center_y"]))] = fields
        except (KeyError, ValueError, OverflowError):
            raise DataError(
                f"{entry.path} has a ship without Center_x and Center_y. Download the scene again."
            ) from None
    return ships


def read_patch(entry: Entry, scene: Scene) -> np.ndarray:
    """Reads amplitudes `(rows, columns, VH and VV, or VV)`, with the radar at the bottom."""
    bands = np.atleast_3d(read_image(entry))
    expected = (1 + scene.is_dual) * (1 + (scene.product == "SLC"))
    if bands.shape[2] != expected:
        raise DataError(
            f"{entry.path} has {bands.shape[2]} bands, but its scene's name promises {expected}. "
            "Download the scene again, and keep its name."
        )
    amplitudes = np.hypot(bands[..., ::2], bands[..., 1::2]) if scene.product == "SLC" else bands
    return np.rot90(amplitudes)  # As stored, range grows from the left.
