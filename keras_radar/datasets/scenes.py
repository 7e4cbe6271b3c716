"""Whole scenes, read a window at a time and by the options that chips are read with."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets.custom.chips import stated_geometry
from keras_radar.datasets.custom.options import Options, with_defaults
from keras_radar.datasets.custom.values import root_of_span, standard_shape, standardise
from keras_radar.datasets.registry import Source, source_paths
from keras_radar.errors import DataError
from keras_radar.io import limits
from keras_radar.io.geotiff import open_tiff
from keras_radar.io.images import IMAGE_SUFFIXES, read_image
from keras_radar.io.phoenix import NATIVE_SUFFIX, read_mstar
from keras_radar.io.rasters import Raster, of_array, open_npy, open_variable
from keras_radar.io.sicd import open_sicd
from keras_radar.io.tree import files_in
from keras_radar.signal.cfar import SMALLEST_SCENE, cell_means

SCENE_OPTIONS = ("variable", "values", "channels", "polarisations", *vars(signal.Geometry()))

MAX_PIXELS, MAX_SIDE = 2**32, 2**20
"""The most pixels in a scene, and along a side of it."""

_KINDS = "TIFF, GeoTIFF, SICD, .npy, .npz, MAT, HDF5, PNG or JPEG files"
_WITH_VARIABLES = (".mat", ".h5", ".hdf5", ".npz")
_OPENERS = {".tif": open_tiff, ".tiff": open_tiff, ".npy": open_npy}
_OPENERS |= dict.fromkeys((".nitf", ".ntf", ".sicd"), open_sicd)
_TILE_PIXELS = 2**22
_BORDER = 8
"""The side of the smallest square of one value that is a border, and not dark or clipped pixels."""


def scene_paths(sources: Source) -> list[Path]:
    """Returns the files that are named, and the scenes in the folders that are."""
    suffixes, paths = {*_OPENERS, *_WITH_VARIABLES, *IMAGE_SUFFIXES}, []
    for source in source_paths(sources):
        entries = files_in(source) if source.is_dir() else ()
        inside = [Path(entry.path) for entry in entries if entry.suffix in suffixes]
        is_native = NATIVE_SUFFIX.fullmatch(source.suffix)
        if not inside and (source.is_dir() or not (is_native or source.suffix.lower() in suffixes)):
            raise DataError(f"{source} holds no scene. Give {_KINDS}, out of any archive.")
        paths += inside or [source]
    if not paths:
        raise DataError(f"No scene was given. Give {_KINDS}.")
    return list(dict.fromkeys(paths))


@contextlib.contextmanager
def open_scene(
    source: Path | np.ndarray, given: Mapping[str, Any], defaults: Mapping[str, Any]
) -> Iterator["Scene"]:
    """Opens a scene.

    Args:
        source: Its file, or its pixels.
        given: The user's `SCENE_OPTIONS`.
        defaults: The options that a model's training files were read with.
    """
    name = "array" if isinstance(source, np.ndarray) else os.fspath(source)
    with _opened(source, given.get("variable")) as raster:
        rows, columns, bands = raster.shape
        is_large = max(rows, columns) > MAX_SIDE or rows * columns > MAX_PIXELS
        if min(rows, columns) < SMALLEST_SCENE or is_large:
            raise DataError(
                f"{name} has {rows:,} x {columns:,} pixels, but a scene has {SMALLEST_SCENE} to "
                f"{MAX_SIDE:,} a side and at most {MAX_PIXELS:,} in all. Give another part."
            )
        with limits.reading(name, "a scene"):
            is_complex = np.iscomplexobj(raster.read(slice(0, 1), slice(0, 1)))
        own = {"variable", *["values"] * is_complex, *["channels", "polarisations"] * (bands == 1)}
        kept = {key: defaults.get(key) for key in {*SCENE_OPTIONS, "expected"} - own}
        options = with_defaults(lambda options: options, given, kept)[0]
        if bands in (2, 4) and not (is_complex or options.channels or options.polarisations):
            raise DataError(
                f"{name} has {bands} bands, and nothing says what they are. Name them in order, as "
                "in --channels re,im, --channels VH,VV or --channels vh_re,vh_im,vv_re,vv_im."
            )
        if standard_shape((SMALLEST_SCENE, SMALLEST_SCENE, bands), is_complex, options) is None:
            raise DataError(
                f"{name} has {bands} bands, but a scene has up to four channels. Name any real and "
                "imaginary parts with --channels, or give chips to `predict`."
            )
        geometry, angles, _ = stated_geometry(raster.facts, name, options)
        if 0 <= angles[0] <= 80:
            geometry = dataclasses.replace(geometry, depression_deg=angles[0].item())
        yield Scene(name, raster, options, geometry)


def _opened(
    source: Path | np.ndarray, variable: str | None
) -> contextlib.AbstractContextManager[Raster]:
    if isinstance(source, np.ndarray):
        pixels = np.ma.filled(source * np.float32(1), np.nan) if np.ma.is_masked(source) else source
        return contextlib.nullcontext(of_array("The array", lambda: pixels))
    if (suffix := source.suffix.lower()) in _WITH_VARIABLES:
        return open_variable(source, variable)
    if suffix in _OPENERS:
        return _OPENERS[suffix](source)
    if suffix in IMAGE_SUFFIXES:
        try:
            picture = read_image(source)
        except DataError as error:  # The advice for a chip that is too large would not do.
            advice = "Cut the target out of it.", "Save a larger scene as TIFF."
            raise DataError(str(error).replace(*advice)) from None
        return contextlib.nullcontext(of_array(source, lambda: picture))
    chip = read_mstar(source)
    raster = of_array(source, lambda: chip.image)
    return contextlib.nullcontext(dataclasses.replace(raster, facts=chip.header))


@dataclasses.dataclass(frozen=True)
class Scene:
    """An open scene.

    Attributes:
        name: How results and messages name it.
        raster: Its pixels as stored.
        options: What they are.
        geometry: What the user and the file say of it.
    """

    name: str
    raster: Raster
    options: Options
    geometry: signal.Geometry

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        return self.raster.shape[0], self.raster.shape[1]

    def window(self, top: int, left: int, rows: int, columns: int) -> np.ndarray:
        """Returns a part as a chip of one of the kinds, with NaN wherever it has no data."""
        first, size = np.array([top, left]), np.array([rows, columns])
        margin = _BORDER * bool(self._borders)  # To see a border that only touches the window.
        start, stop = np.maximum(first - margin, 0), np.minimum(first + size + margin, self.shape)
        pixels = self._read(*map(slice, start, stop))
        blank = self._blank(pixels)
        if (outside := np.c_[start - first + margin, first + size + margin - stop]).any():
            pixels = np.pad(pixels, (*outside, (0, 0)))
            blank = np.pad(blank, outside, constant_values=True)
        inner = slice(margin, margin + rows), slice(margin, margin + columns)
        pixels, blank = pixels[inner], blank[inner]
        if is_partial := blank.any():
            pixels[blank] = 0
        chip = standardise(pixels[None], self.name, self.options)[0][0]
        if is_partial:
            chip = chip.astype(np.float32, copy=False)
            chip[blank] = np.nan
        return chip

    def chip(self, centre: np.ndarray, rows: int, columns: int) -> np.ndarray:
        """Cuts a chip. Where it has no data it gets pixels of its own ground, drawn at random."""
        top, left = np.rint(centre - (np.array([rows, columns]) - 1) / 2).astype(int)
        chip = self.window(top, left, rows, columns).astype(np.float32, copy=False)
        blank = np.asarray(np.isnan(chip).reshape(rows, columns, -1).any(axis=2))
        if blank.any():
            ground = ~blank
            ground[rows // 4 : -rows // 4, columns // 4 : -columns // 4] = False
            if len(pool := chip[ground if ground.any() else ~blank]):
                chip[blank] = np.random.default_rng(0).choice(pool, blank.sum())
        return np.nan_to_num(chip, copy=False)

    def cell_strips(self, cell: int) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
        """Yields each strip's place among the scene's cells, and its `cell_means` of amplitude."""
        axis, counts = int(self.raster.by_columns), np.array(self.shape) // cell
        step = max(_TILE_PIXELS // (self.shape[1 - axis] * cell), SMALLEST_SCENE // cell + 1)
        for start in range(0, counts[axis], step):
            first, size = np.zeros(2, int), counts.copy()
            first[axis], size[axis] = start, min(step, counts[axis] - start)
            sides = np.maximum(size * cell, SMALLEST_SCENE)
            amplitudes = one_channel(self.window(*first * cell, *sides)[None])[0, ..., 0]
            rows, columns = map(slice, first, first + size)
            yield (rows, columns), cell_means(amplitudes, cell)[: size[0], : size[1]]

    def _read(self, rows: slice, columns: slice) -> np.ndarray:
        with limits.reading(self.name, "a scene"):
            return self.raster.read(rows, columns)

    @functools.cached_property
    def _borders(self) -> set[complex]:
        """The values that borders are filled with: the file's own, and any that fills a corner."""
        ends = [(slice(0, _BORDER), slice(side - _BORDER, side)) for side in self.shape]
        corners = [self._read(rows, columns) for rows in ends[0] for columns in ends[1]]
        values = {corner.item(0) for corner in corners if (corner == corner.item(0)).all()}
        return values | {value for value in [self.raster.no_data] if value is not None}

    def _blank(self, pixels: np.ndarray) -> np.ndarray:
        """Marks the pixels without data. Minus infinity in decibels is an amplitude of 0."""
        if self.options.values == "db" and pixels.dtype.kind == "f":
            np.maximum(pixels, -800, out=pixels, where=np.isneginf(pixels))
        blank = ~np.isfinite(pixels).all(axis=2)
        for value in self._borders:
            if (equal := (pixels == value).all(axis=2)).any():
                is_impossible = value == self.raster.no_data and value.real < 0
                blank |= equal if is_impossible else _in_squares(equal)
        return blank


def one_channel(chips: np.ndarray) -> np.ndarray:
    """Returns chips of any kind as the root of their span."""
    chips = signal.amplitudes(chips)
    return chips if chips.shape[-1] == 1 else root_of_span(chips)


def _in_squares(mask: np.ndarray) -> np.ndarray:
    """Keeps the pixels that lie in full squares of `_BORDER`, which may reach past the edge.

    This is SciPy's `binary_opening`, at a small share of its time.
    """
    mask = np.pad(mask, _BORDER, constant_values=True)
    for step in (1, 2, 4):
        mask = mask[step:] & mask[:-step]
        mask = mask[:, step:] & mask[:, :-step]
    for step in (1, 2, 4):
        mask = mask[step:] | mask[:-step]
        mask = mask[:, step:] | mask[:, :-step]
    return mask[1:-1, 1:-1]
