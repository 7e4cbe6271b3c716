"""Training the cells that an output folder lacks, and storing each as soon as it is done."""

import collections
import functools
import json
import logging
import math
import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import keras

from keras_radar.experiments.cells import Cell
from keras_radar.experiments.records import Record, train_cells
from keras_radar.files import write_text
from keras_radar.runs.folders import OutputFolder, settings_hash
from keras_radar.runs.workers import Report, run_tasks
from keras_radar.training.trainer import Progress

log = logging.getLogger(__name__)

# Rough costs, in ITAViT's training samples. They only order the work and weigh the progress.
_START_COST = 3e6
_SAMPLE_COST = collections.defaultdict(
    lambda: 8.0, itavit=1.0, pwaet=2.0, cnn1d=2.0, lvit=2.0, mksff_cnn=30.0, multiview_cnn=30.0
)
_FIT_COST = 200.0


def train_missing(
    cells: Iterable[Cell], folder: OutputFolder, jobs: int, progress: Progress | None
) -> dict[str, str]:
    """Trains each cell that has no file yet. Returns why any failed, by its title."""
    distinct = {cell.file: cell for cell in cells}
    families = collections.defaultdict(list)
    for file, cell in distinct.items():
        if not (folder.path / file).exists():
            families[cell.family].append(cell)
    groups = sorted(families.values(), key=_cost, reverse=True)
    left = sum(map(len, groups))
    log.info(
        "%d configurations: %d stored, %d to train.", len(distinct), len(distinct) - left, left
    )

    backend, started = keras.backend.backend(), time.perf_counter()
    costs, shares = [_cost(group) for group in groups], [0.0] * len(groups)
    scratch = [
        folder.scratch / settings_hash({backend: [cell.file for cell in group]}) for group in groups
    ]

    def report(index: int, share: float) -> None:
        shares[index] = share
        done = sum(cost * share for cost, share in zip(costs, shares, strict=True)) / sum(costs)
        if progress and done:
            minutes = (time.perf_counter() - started) * (1 - done) / done / 60
            progress("Training", done, f"{left} to go, about {math.ceil(minutes)} min left")

    tasks = [functools.partial(_train, *task) for task in zip(groups, scratch, strict=True)]
    failures = {}
    for index, (records, error) in run_tasks(tasks, jobs, report, {"KERAS_BACKEND": backend}):
        if error:
            for cell in groups[index]:
                log.error("Failed: %s. %s", cell.title, error)
                failures[cell.title] = error
        else:
            for cell, record in zip(groups[index], records, strict=True):
                write_text(folder.file(cell.file), json.dumps(record, separators=(",", ":")) + "\n")
                log.info("Trained %s in %.0f s.", cell.title, record["training"]["total_seconds"])
            shutil.rmtree(scratch[index], ignore_errors=True)
        left -= len(groups[index])
        report(index, 1.0)
    return failures


def _train(cells: Sequence[Cell], checkpoints: Path, report: Report) -> list[Record]:
    return train_cells(cells, checkpoints, lambda _, share, __: report(share))


def _cost(cells: Sequence[Cell]) -> float:
    settings = cells[0].settings
    each = settings["epochs"] * _SAMPLE_COST[settings["model"]] or _FIT_COST
    each *= 6 / settings["model_options"].get("patch_size", 6)
    return _START_COST + each * cells[0].count * settings["repeats"] * len(cells)
