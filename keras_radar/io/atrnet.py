"""The files of ATRNet-STAR, as its manual describes them."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import scipy
from PIL import Image

from keras_radar.errors import DataError
from keras_radar.files import write_bytes, write_whole
from keras_radar.io.images import read_image
from keras_radar.io.matlab import read_mat
from keras_radar.io.tree import Entry

QUAD = "quad"
"""What stands for the polarisation in the name of a MAT file that holds all four."""

SIMULATED = "simulated"
"""The `platform` in the annotations that our simulator writes."""

_VARIABLES = ("data_hh", "data_hv", "data_vh", "data_vv")
_NAME = re.compile(r"(x|ku)_([hv]{2}|quad)_(\d+(?:\.\d+)?)_(-?\d+(?:\.\d+)?)_\w+\.\w+")


class Look(NamedTuple):
    """What a file's name says. The defaults are for one that says nothing."""

    band: str = ""
    polarisation: str = ""
    depression_deg: float = np.nan
    azimuth_deg: float = np.nan


def parse_name(name: str) -> Look:
    """Reads a name such as `KU_HH_15_0_253993.tif`."""
    if not (match := _NAME.fullmatch(name.lower())):
        return Look()
    polarisation = match[2] if match[2] == QUAD else match[2].upper()
    return Look(match[1].title(), polarisation, float(match[3]), float(match[4]))


def read_amplitudes(entry: Entry) -> np.ndarray:
    """Reads an 8-bit chip as `(rows, columns, 1)`."""
    return np.atleast_3d(read_image(entry))


def read_quad(entry: Entry) -> np.ndarray:
    """Reads complex64 `(rows, columns, 3)`: HH, the mean of HV and VH, and VV."""
    variables = read_mat(entry)
    planes = [variables.get(name, np.empty(0)) for name in _VARIABLES]
    if any(p.ndim != 2 or p.dtype.kind != "c" or p.shape != planes[0].shape for p in planes):
        found = ", ".join(f"{name} {x.dtype}{list(x.shape)}" for name, x in variables.items())
        raise DataError(
            f"{entry.path} needs the complex matrices {', '.join(_VARIABLES)}, of one size, but "
            f"has {found or 'no variables'}. Extract it again from Complex_Float_Quad."
        )
    hh, hv, vh, vv = planes
    return np.stack([hh, (hv + vh) / 2, vv], axis=-1, dtype=np.complex64)


def write_chip(
    path: str | os.PathLike[str], pixels: np.ndarray, facts: Mapping[str, Mapping[str, object]]
) -> None:
    """Writes complex HH, HV and VV as a MAT file, or one 8-bit plane as a TIFF file.

    Args:
        path: The file. Its annotation goes beside it.
        pixels: `(rows, columns, 3)` or `(rows, columns)`.
        facts: The annotation's fields, by their section.
    """
    with write_whole(path) as partial:
        if np.iscomplexobj(pixels):
            planes = (pixels[..., channel] for channel in (0, 1, 1, 2))
            scipy.io.savemat(partial, dict(zip(_VARIABLES, planes, strict=True)))
        else:
            Image.fromarray(pixels).save(partial)
    root = ElementTree.Element("annotation")
    for section, fields in facts.items():
        element = ElementTree.SubElement(root, section)
        for name, value in fields.items():
            ElementTree.SubElement(element, name).text = str(value)
    write_bytes(f"{os.fspath(path).rpartition('.')[0]}.xml", ElementTree.tostring(root, "utf-8"))
