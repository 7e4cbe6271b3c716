"""Small scenes, and the files that hold them."""

import warnings

import numpy as np
import tifffile

from keras_radar import signal


def speckle(rows, columns, seed=0, law=None):
    return signal.draw_noise((rows, columns), np.random.default_rng(seed), law)


def with_blocks(scene, centres, side=16, gain=8):
    scene = scene.copy()
    for row, column in np.subtract(centres, side // 2):
        scene[row : row + side, column : column + side] *= gain
    return scene


def write_geotiff(path, pixels, *, epsg=32631, point=False, no_data=None, **tags):
    """`tags` are GeoTIFF's `scale`, `ties` and `matrix`."""
    projected = epsg != 4326
    keys = [1024, 0, 1, 2 - projected, 1025, 0, 1, 1 + point, 2048 + 1024 * projected, 0, 1, epsg]
    codes = {"scale": 33550, "ties": 33922, "matrix": 34264}
    extra = [(codes[name], "d", np.size(v), np.ravel(v).tolist()) for name, v in tags.items()]
    extra.append((34735, "H", 16, [1, 1, 0, 3, *keys]))
    extra += [] if no_data is None else [(42113, "s", 0, str(no_data))]
    tifffile.imwrite(path, pixels, extratags=extra)


def write_sicd(path, pixels, kind="RE32F_IM32F", pixel_m=(0.2, 0.25), graze_deg=30):
    """The middle pixel is at latitude and longitude 0. The radar flies north, to the west of it."""
    import lxml.etree
    from sarkit import sicd

    xml = lxml.etree.ElementTree(lxml.etree.Element("{urn:SICD:1.3.0}SICD"))
    fields, (rows, columns) = sicd.ElementWrapper(xml.getroot()), pixels.shape
    centre, graze = np.array([6378137.0, 0, 0]), np.radians(graze_deg)
    away, north = np.array([-np.sin(graze), np.cos(graze), 0]), np.array([0, 0, 1.0])
    radar = centre - 20e3 * away
    fields["CollectionInfo"] = {"CollectType": "MONOSTATIC"}
    fields["ImageData"] = {"PixelType": kind, "NumRows": rows, "NumCols": columns}
    fields["ImageData"].update(FirstRow=100, FirstCol=0, SCPPixel=(100 + rows // 2, columns // 2))
    corners = 1e-3 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    fields["GeoData"] = {"SCP": {"ECF": centre, "LLH": (0, 0, 0)}, "ImageCorners": corners}
    fields["Grid"] = {
        "ImagePlane": "SLANT",
        "Type": "PLANE",
        "TimeCOAPoly": [[0.0]],
        "Row": {"UVectECF": away, "SS": pixel_m[0]},
        "Col": {"UVectECF": north, "SS": pixel_m[1]},
    }
    fields["Timeline"] = {"CollectStart": np.datetime64("2020-01-01T00:00:00").item()}
    fields["Position"] = {"ARPPoly": np.array([radar, 100 * north])}
    fields["ImageFormation"] = {"ImageFormAlgo": "OTHER"}
    fields["SCPCOA"] = {"SCPTime": 0, "ARPPos": radar, "ARPVel": 100 * north, "SideOfTrack": "R"}
    fields["SCPCOA"]["GrazeAng"] = graze_deg
    open_to_all = {"security": {"clas": "U"}}
    metadata = sicd.NitfMetadata(
        xmltree=xml,
        file_header_part={"ostaid": "test", **open_to_all},
        im_subheader_part={"isorce": "test", **open_to_all},
        de_subheader_part=open_to_all,
    )
    with warnings.catch_warnings(action="ignore"), path.open("wb") as file:  # It lacks some fields.
        writer = sicd.NitfWriter(file, metadata)
        writer.write_image(pixels)
        writer.close()
