"""Scenes in the NGA's Sensor Independent Complex Data format (SICD), through SARkit."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keras_radar.errors import MissingExtraError
from keras_radar.io.limits import reading
from keras_radar.io.rasters import Raster


@contextlib.contextmanager
def open_sicd(path: Path) -> Iterator[Raster]:
    """Opens a SICD file. Its pixels are located at the height of the scene's centre."""
    try:
        from sarkit import sicd, wgs84
    except ImportError:
        raise MissingExtraError(f"Reading {path} as SICD", "sicd") from None

    with path.open("rb") as file:
        with reading(path, "a SICD file"):
            reader = sicd.NitfReader(file)
            xml = reader.metadata.xmltree
            fields = sicd.ElementWrapper(xml.getroot())
            image, grid = fields["ImageData"], fields["Grid"]
            # The standard has range grow with the row, so that shadows fall downwards.
            facts = {"pixel_m": (grid["Row"]["SS"], grid["Col"]["SS"]), "radar_side": "top"}
            facts["depression_deg"] = fields["SCPCOA"]["GrazeAng"] * (grid["ImagePlane"] == "SLANT")
            shape = image["NumRows"], image["NumCols"], 1
            table = image["AmpTable"] if "AmpTable" in image else np.arange(256)

        def read(rows: slice, columns: slice) -> np.ndarray:
            pixels = reader.read_sub_image(rows.start, columns.start, rows.stop, columns.stop)[0]
            if pixels.dtype.names == ("amp", "phase"):
                pixels = table[pixels["amp"]] * np.exp(2j * np.pi / 256 * pixels["phase"])
            elif pixels.dtype.names:
                pixels = pixels["real"] + np.complex64(1j) * pixels["imag"]
            return pixels.astype(np.complex64, copy=False)[..., None]

        def locate(places: np.ndarray) -> np.ndarray:
            with reading(path, "a SICD file"):
                places = places + (image["FirstRow"], image["FirstCol"])  # noqa: RUF005
                height_m = fields["GeoData"]["SCP"]["LLH"][2]
                metres = sicd.rowcol_to_xrowycol(xml, places)
                points = sicd.image_to_constant_hae_surface(xml, metres, height_m)[0]
            return wgs84.cartesian_to_geodetic(points)[:, 1::-1]

        yield Raster(shape, read, locate=locate, facts=facts)
