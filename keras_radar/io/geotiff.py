"""Scenes in TIFF files, and where GeoTIFF's tags put them on the Earth."""

import contextlib
import dataclasses
import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from keras_radar.errors import DataError, DataWarning
from keras_radar.io import limits
from keras_radar.io.images import read_image
from keras_radar.io.rasters import CACHE_BYTES, Raster, of_array
from keras_radar.io.tree import Entry

_GDAL_NODATA, _PIXEL_IS_POINT, _PROJECTED, _METRE = 42113, 2, 1, 9001


@contextlib.contextmanager
def open_tiff(path: Path) -> Iterator[Raster]:
    """Opens a TIFF file, in strips or tiles, of any compression. Overviews are passed over."""
    import tifffile

    with contextlib.ExitStack() as stack:
        with limits.reading(path, "a TIFF file"):
            file = stack.enter_context(tifffile.TiffFile(path))
            raster, page = _pixels(path, file), file.pages.first
            if (no_data := page.tags.valueof(_GDAL_NODATA)) is not None:
                raster = dataclasses.replace(raster, no_data=float(no_data))
            if page.is_geotiff:
                raster = _georeferenced(path, raster, page.geotiff_tags or {})
        yield raster


def tiff_facts(entry: Entry) -> Mapping[str, Any]:
    """Returns the `facts` of `open_tiff` alone, also for a chip in an archive."""
    import tifffile

    with limits.reading(entry.path, "a TIFF file"), entry.open() as stream:
        if stream.read(2) not in (b"II", b"MM"):  # Another kind of picture under this suffix.
            return {}
        with tifffile.TiffFile(stream, offset=0) as file:
            page = file.pages.first
            shape, tags = (page.imagelength, page.imagewidth, 1), page.geotiff_tags
        if not tags:
            return {}
        with warnings.catch_warnings(action="ignore"):  # A chip needs no longitude.
            return _georeferenced(
                Path(entry.path), Raster(shape, lambda *_: np.empty(0)), tags
            ).facts


@functools.lru_cache(16)
def _to_degrees(code: int) -> Any:
    import pyproj

    return pyproj.Transformer.from_crs(code, 4326, always_xy=True)


def _pixels(path: Path, file: Any) -> Raster:
    page, size = file.pages.first, file.filehandle.size
    if sum(not other.subfiletype and other.shape == page.shape for other in file.pages[:2]) > 1:
        raise DataError(f"{path} holds several pages. Save each on its own, or as bands of one.")
    ends = np.add(page.dataoffsets, page.databytecounts)
    if len(ends) != math.prod(page.chunked) or ends.max() > size:
        raise ValueError("it is cut short or damaged")
    if page.photometric not in (1, 2):  # Palettes and the like are for pictures, which are small.
        return of_array(path, functools.cache(lambda: read_image(path)))
    planes, _, rows, columns, samples = page.shaped
    bands = planes * samples - sum(kind in (1, 2) for kind in page.extrasamples)  # Less alpha.
    if page.is_final and page.dtype.itemsize * 8 == page.bitspersample:
        dtype, start = page.dtype.newbyteorder(file.byteorder), page.dataoffsets[0]
        read = of_array(path, lambda: np.memmap(path, dtype, "r", start, page.shaped)).read
        return Raster((rows, columns, bands), lambda *spans: read(*spans)[..., :bands])
    height, width = (
        (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, columns)
    )
    unpacked = min(height, rows) * width * samples * page.dtype.itemsize
    limits.check_expansion(path, unpacked, size)
    limits.check_declared_bytes(path, unpacked)
    down, across = -(-rows // height), -(-columns // width)

    @functools.lru_cache(max(CACHE_BYTES // unpacked, planes))
    def segment(index: int) -> np.ndarray | None:
        file.filehandle.seek(page.dataoffsets[index])
        packed = file.filehandle.read(page.databytecounts[index])
        return page.decode(packed or None, index, jpegtables=page.jpegtables)[0]

    def unpack(along: slice, beside: slice) -> np.ndarray:
        shape = along.stop - along.start, beside.stop - beside.start, planes, samples
        window = np.full(shape, page.nodata, page.dtype)  # What a tile that was left out holds.
        for plane, (i, into_rows, own_rows), (j, into_columns, own_columns) in itertools.product(
            range(planes), _overlaps(along, height), _overlaps(beside, width)
        ):
            if (pixels := segment((plane * down + i) * across + j)) is not None:
                window[into_rows, into_columns, plane] = pixels[0, own_rows, own_columns]
        return window.reshape(*shape[:2], -1)[..., :bands]

    return Raster((rows, columns, bands), unpack)


def _overlaps(span: slice, size: int) -> Iterator[tuple[int, slice, slice]]:
    """Yields the number of each tile in a span, and their overlap in the span and in the tile."""
    for index in range(span.start // size, -(-span.stop // size)):
        ends = np.clip([index * size, (index + 1) * size], span.start, span.stop)
        yield index, slice(*ends - span.start), slice(*ends - index * size)


def _georeferenced(path: Path, raster: Raster, tags: dict[str, Any]) -> Raster:
    import pyproj

    if not (to_map := _map_coordinates(tags)):
        return raster
    is_projected = tags.get("GTModelTypeGeoKey") == _PROJECTED or "ProjectedCSTypeGeoKey" in tags
    code = tags.get("ProjectedCSTypeGeoKey" if is_projected else "GeographicTypeGeoKey", 0)
    middle = np.array(raster.shape[:2]) / 2 + [[0, 0], [1, 0], [0, 1]]
    try:
        transformer = _to_degrees(int(code))
    except pyproj.exceptions.ProjError:
        warnings.warn(
            f"The coordinate system of {path} has no EPSG code, so its targets get no longitude "
            "and latitude. `gdalwarp -t_srs` can give it one.",
            DataWarning,
            stacklevel=1,
        )
        if not is_projected or tags.get("ProjLinearUnitsGeoKey", _METRE) != _METRE:
            return raster
        rows_m, columns_m = np.hypot(*(to_map(middle)[1:] - to_map(middle)[0]).T).tolist()
        return dataclasses.replace(raster, facts={"pixel_m": (rows_m, columns_m)})

    def locate(places: np.ndarray) -> np.ndarray:
        longitudes, latitudes = transformer.transform(*to_map(places).T)
        return np.c_[(longitudes + 180) % 360 - 180, latitudes]

    here, *beside = locate(middle)
    if not abs(here[1]) <= 90:
        raise ValueError("its tags put it nowhere on the Earth")
    rows_m, columns_m = (pyproj.Geod(ellps="WGS84").inv(*here, *there)[2] for there in beside)
    return dataclasses.replace(raster, facts={"pixel_m": (rows_m, columns_m)}, locate=locate)


def _map_coordinates(tags: dict[str, Any]) -> Callable[[np.ndarray], np.ndarray] | None:
    """Returns the function from pixels' rows and columns to the file's own x and y."""
    half = 0.5 * (tags.get("GTRasterTypeGeoKey") != _PIXEL_IS_POINT)
    ties = np.reshape(tags.get("ModelTiepoint", ()), (-1, 6))
    if "ModelTransformation" in tags:
        matrix = np.array(tags["ModelTransformation"])
        return lambda places: (places[:, ::-1] + half) @ matrix[:2, :2].T + matrix[:2, 3]
    if len(ties) and "ModelPixelScale" in tags:
        scale = np.multiply(tags["ModelPixelScale"][:2], (1, -1))
        return lambda places: (places[:, ::-1] + half - ties[0, :2]) * scale + ties[0, 3:5]
    if len(ties) < 3:
        return None
    # Scenes in the radar's own geometry, such as Sentinel-1's, have a grid of control points.
    if "ProjectedCSTypeGeoKey" not in tags:
        ties[:, 3] = np.unwrap(ties[:, 3], period=360)
    spline = scipy.interpolate.RBFInterpolator(
        ties[:, :2], ties[:, 3:5], neighbors=min(len(ties), 256)
    )
    return lambda places: spline(places[:, ::-1] + half)
