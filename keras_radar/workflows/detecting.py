"""`detect`: the targets in whole scenes, each with its place and its label."""

import contextlib
import dataclasses
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import keras
import numpy as np

from keras_radar import signal
from keras_radar.datasets.containers import UNKNOWN_NAME
from keras_radar.datasets.custom.chips import warn_of_unrecorded
from keras_radar.datasets.geometry import check_spacing
from keras_radar.datasets.registry import Source
from keras_radar.datasets.scenes import SCENE_OPTIONS, Scene, one_channel, open_scene, scene_paths
from keras_radar.errors import DataError, DataWarning, OptionError, check_choice
from keras_radar.evaluation.inference import check_views
from keras_radar.evaluation.rejection import answer, unknown_rule
from keras_radar.evaluation.scoring import class_names_of
from keras_radar.files import csv_text, json_text
from keras_radar.models.batching import single_views, view_shape
from keras_radar.models.ensemble import members_of
from keras_radar.models.fingerprints import weights_fingerprint
from keras_radar.reports.detections import PICTURE_PIXELS, detections_figure
from keras_radar.reports.page import png_bytes
from keras_radar.runs import sources
from keras_radar.runs.folders import claim_folder
from keras_radar.signal.cfar import FALSE_ALARM_RATE, TARGET_SIZE, Cfar, cell_means
from keras_radar.signal.chips import CHIP_SIDE
from keras_radar.signal.geometry import shape_at, stretches
from keras_radar.training.trainer import Progress
from keras_radar.workflows.samples import answer_rows, log_training_data, numbered_stem

log = logging.getLogger(__name__)

_COLUMNS = (
    *("source", "row", "column", "label", "probability", "best_guess", "contrast_db"),
    *("top", "left", "bottom", "right"),
)
_AT_ONCE = 128
_MOST_FINER = 16

Row = dict[str, Any]


def detect(
    model: sources.ModelSource,
    scenes: Source | np.ndarray,
    *,
    out: str | os.PathLike[str] | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    target_size: int | None = None,
    unknown: bool | None = None,
    reject_rate: float | None = None,
    drop_unknown: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    **layout: Any,
) -> list[Row]:
    """Finds bright targets by CFAR, and classifies each at the model's geometry.

    Args:
        model: A model for chips: a preset's name, a `.keras` file, a run folder, a `Run` or a
            Keras classifier.
        scenes: Files or folders of scenes, or one scene as an array.
        out: If given, the folder for `detections.csv`, a picture of each scene, and
            `detections.geojson` if any scene is georeferenced.
        false_alarm_rate: The false alarms to expect for each pixel of speckle, before the model
            calls any of them unknown.
        target_size: The side of a square that holds a target and its shadow, in the scene's
            pixels. By default it is the ground that the model's crop covers.
        unknown: `False` always names a class, as in `predict`.
        reject_rate: The share of ordinary targets to call "unknown". 0.01 by default.
        drop_unknown: Whether to leave unknown targets out.
        overwrite: Whether to replace what keras-radar wrote in `out` before.
        progress: Is told a task's name, the share of it that is done, and a note.
        **layout: `variable`, `values`, `channels`, `polarisations`, `pixel_m`, `radar_side` and
            `depression_deg`, as in `predict`.

    Returns:
        Each target's `source`, `row`, `column`, `label`, `probability`, `best_guess` and
        `contrast_db`; the `top`, `left`, `bottom` and `right` of its bright pixels; and in a
        georeferenced scene its `longitude` and `latitude`. Pixels are the scene's, from 0.
    """
    for name in layout:
        check_choice("option", name, SCENE_OPTIONS)
    layout = {name: value for name, value in layout.items() if value is not None}
    if isinstance(scenes, list | tuple) and any(isinstance(one, np.ndarray) for one in scenes):
        raise OptionError("scenes may be several files, but only one array. Call detect for each.")
    inputs: list[Any] = [scenes] if isinstance(scenes, np.ndarray) else scene_paths(scenes)
    sources.check_apart(model, out)
    model = sources.load_model(model)
    rule = unknown_rule(model, unknown, reject_rate)
    finder = _Finder(model, false_alarm_rate, target_size, rule, progress)
    defaults = sources.recorded_reading(model)
    log_training_data(model)
    if not all(getattr(member, "centring", None) for member in members_of(model)):
        log.info(
            "This model does not centre its targets. Each chip is cut around its bright pixels, "
            "which may not be where the training chips had them."
        )
    warn_of_unrecorded(layout, sources.recorded_geometry(model))
    for source in inputs:  # Faults in the input are found before the folder is touched.
        with open_scene(source, layout, defaults) as scene:
            finder.check(scene)

    settings: Row = {"model": weights_fingerprint(model), "scenes": list(map(_identity, inputs))}
    settings |= {"false_alarm_rate": false_alarm_rate, "target_size": target_size}
    settings |= {**rule, "drop_unknown": drop_unknown}
    settings |= {name: str(value) for name, value in layout.items()}
    claimed = None if out is None else claim_folder(out, "detect", settings, overwrite=overwrite)
    rows, is_located = list[Row](), False
    with claimed or contextlib.nullcontext() as folder:
        for index, source in enumerate(inputs):
            with open_scene(source, layout, defaults) as scene:
                found, cells, cell = finder.find(scene)
                found = [row for row in found if row["label"] != UNKNOWN_NAME or not drop_unknown]
                if folder:
                    stem = numbered_stem(index, PurePath(scene.name).stem)
                    folder.write({f"{stem}.png": _picture(scene, cells, cell, found)})
                rows, is_located = rows + found, is_located or bool(scene.raster.locate)
        if folder:
            files = {"detections.csv": csv_text(rows) if rows else ",".join(_COLUMNS) + "\n"}
            folder.write(files | ({"detections.geojson": _geojson(rows)} if is_located else {}))
    return rows


@dataclasses.dataclass(frozen=True)
class _Finder:
    """A model, and how its targets are sought."""

    model: keras.Model
    false_alarm_rate: float
    target_size: int | None
    unknown_rule: dict[str, Any]
    progress: Progress | None

    def check(self, scene: Scene) -> None:
        """Raises an error of ours unless the model can take this scene's chips."""
        if not signal.is_chip(self._shape):
            raise DataError(
                f"detect needs a model for chips, but {self.model.name} takes samples of shape "
                f"{self._shape}. Give one such as sarnet_mstar."
            )
        check_spacing(scene.geometry, self._geometry, scene.name)
        if min(stretches(scene.geometry, self._geometry)) < 1 / _MOST_FINER:
            raise DataError(
                f"{scene.name} has {scene.geometry}, over {_MOST_FINER} times finer than the "
                f"model's {self._geometry}. Check that the spacing is in metres, or train a model "
                "on such chips."
            )
        self._cfar(scene)
        chips = self._chips(scene, np.array([scene.shape]) / 2)
        if chips.shape[3:] != self._shape[2:]:
            raise DataError(
                f"Each pixel of {scene.name} has the shape {chips.shape[3:]}, but the model takes "
                f"{self._shape[2:]}. Give a scene with the channels that it was trained on."
            )
        check_views(self.model, chips, scene.name)

    def find(self, scene: Scene) -> tuple[list[Row], np.ndarray, int]:
        """Returns the scene's targets, its cells' mean amplitudes, and the side of a cell."""
        cfar, name = self._cfar(scene), PurePath(scene.name).name
        said = scene.geometry.known.keys() & self._geometry.known.keys()
        assumed = [key for key in ("pixel_m", "radar_side") if key not in said]
        log.info(
            "Read %s: %s x %s pixels; geometry: %s.%s",
            *(scene.name, *map("{:,}".format, scene.shape), scene.geometry),
            f" Taken to be as in training: {', '.join(assumed)}." * bool(assumed),
        )
        cells = _cells(scene, cfar.cell, self.progress)
        if not (cells > 0).any():
            message = f"{scene.name} has no data: it is all NaN, or all of one value."
            warnings.warn(message, DataWarning, stacklevel=3)
        targets = cfar.targets(cells)
        rows = [
            dict(zip(_COLUMNS, (scene.name, *centre, None, None, None, db, *box), strict=True))
            for centre, db, box in zip(
                np.rint(targets.centres).astype(int).tolist(),
                targets.contrast_db.round(1).tolist(),
                targets.boxes.tolist(),
                strict=True,
            )
        ]
        # In the file's own order, so that each part of it is unpacked once.
        order = np.argsort(targets.centres[:, int(scene.raster.by_columns)], kind="stable")
        for done, answered in enumerate(self._answers(scene, targets.centres[order]), 1):
            rows[order[done - 1]] |= answered
            if self.progress and (done % _AT_ONCE == 0 or done == len(rows)):
                self.progress(f"Labelling {name}", done / len(rows), f"{done:,} targets")
        if scene.raster.locate and rows:
            places = np.array([(row["row"], row["column"]) for row in rows], float)
            for row, place in zip(rows, scene.raster.locate(places).round(7).tolist(), strict=True):
                row |= {"longitude": place[0], "latitude": place[1]}
        return rows, cells, cfar.cell

    @property
    def _shape(self) -> tuple[Any, ...]:
        return view_shape(self.model)

    @property
    def _geometry(self) -> signal.Geometry:
        return sources.recorded_geometry(self.model)

    def _in_scene(self, scene: Scene, shape: tuple[int, ...]) -> tuple[int, int]:
        """Returns the scene's rows and columns on the ground that the model's would cover."""
        return shape_at(shape, self._geometry, scene.geometry)

    def _cfar(self, scene: Scene) -> Cfar:
        side = getattr(self.model, "crop_size", None) or self._shape[0] or TARGET_SIZE
        size = max(*self._in_scene(scene, (side, side)), 4)
        size = size if self.target_size is None else self.target_size
        return Cfar(scene.shape, size, self.false_alarm_rate)

    def _chips(self, scene: Scene, centres: np.ndarray) -> np.ndarray:
        # A little more than the crop leaves a model room to centre it, and no neighbour to find.
        side = (getattr(self.model, "crop_size", None) or CHIP_SIDE) * 5 // 4
        rows, columns = (own or side for own in self._shape[:2])
        size = np.maximum(np.add(self._in_scene(scene, (rows, columns)), 2), 16).tolist()
        geometries = scene.geometry, self._geometry
        cut = (scene.chip(centre, *size)[None] for centre in centres)
        chips = np.concatenate([signal.to_geometry(chip, *geometries) for chip in cut])
        chips = one_channel(chips) if self._shape[2:] == (1,) else chips
        top, left = (chips.shape[1] - rows) // 2, (chips.shape[2] - columns) // 2
        return chips[:, top : top + rows, left : left + columns]

    def _answers(self, scene: Scene, centres: np.ndarray) -> Iterator[Row]:
        model = self.model
        for start in range(0, len(centres), _AT_ONCE):
            x = check_views(model, self._chips(scene, centres[start : start + _AT_ONCE]))
            answers = answer(model, x, index=single_views(model, len(x)), **self.unknown_rule)
            yield from answer_rows(class_names_of(model), [scene.name] * len(x), answers)


def _cells(scene: Scene, cell: int, progress: Progress | None = None) -> np.ndarray:
    cells, done = np.empty(np.array(scene.shape) // cell, np.float32), 0
    for place, means in scene.cell_strips(cell):
        cells[place], done = means, done + means.size
        if progress and means.size < cells.size:
            note = f"{done * cell**2 / 1e6:,.0f} million pixels"
            progress(f"Searching {PurePath(scene.name).name}", done / cells.size, note)
    return cells


def _picture(scene: Scene, cells: np.ndarray, cell: int, targets: list[Row]) -> bytes:
    if max(cells.shape) < PICTURE_PIXELS // 2:  # The detector's cells would show as blocks.
        cell = min(max(scene.shape) // PICTURE_PIXELS + 1, cell)
        cells = _cells(scene, cell)
    step = min(max(round(max(cells.shape) / PICTURE_PIXELS), 1), min(cells.shape))
    name = PurePath(scene.name).name
    return png_bytes(detections_figure(cell_means(cells, step), cell * step, targets, name))


def _identity(source: Path | np.ndarray) -> list[Any]:
    """Tells one scene from another without reading it all."""
    if isinstance(source, Path):
        return [ascii(source.name), source.stat().st_size, source.stat().st_mtime_ns]
    return [source.shape, repr(np.nansum(source, dtype=complex))]


def _geojson(rows: list[Row]) -> str:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": {name: row[name] for name in _COLUMNS},
        }
        for row in rows
        if "longitude" in row
    ]
    return json_text({"type": "FeatureCollection", "features": features})
