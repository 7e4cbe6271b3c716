"""`train`: from a model and a dataset to a run folder."""

import csv
import functools
import logging
import os
from collections.abc import Sequence
from typing import Any

import keras

from keras_radar.datasets import Dataset
from keras_radar.errors import OutputError
from keras_radar.evaluation.scoring import leave_out_trained
from keras_radar.models.blueprints import Trainable, blueprint
from keras_radar.reports.run_report import run_report
from keras_radar.runs.configuration import RunConfiguration, configure
from keras_radar.runs.folders import OutputFolder, claim_folder, default_folder
from keras_radar.runs.records import Run, model_files, run_files
from keras_radar.runs.runner import run_trainings
from keras_radar.runs.scoring import score_run, warn_if_guessing
from keras_radar.runs.sources import (
    DataSource,
    ModelSource,
    check_apart,
    load_data,
    read_again,
    recorded_reading,
    starting_model,
)
from keras_radar.runs.unlabelled import Unlabelled, UnlabelledSource, read_unlabelled
from keras_radar.training.callbacks import check_callbacks
from keras_radar.training.progress import logged_progress
from keras_radar.training.trainer import Progress

log = logging.getLogger(__name__)


def train(
    name: Trainable,
    data: DataSource = None,
    *,
    out: str | os.PathLike[str] | None = None,
    recipe: str = "best",
    epochs: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    init: ModelSource | None = None,
    unlabelled: UnlabelledSource | None = None,
    precision: str = "auto",
    callbacks: Sequence[keras.callbacks.Callback] = (),
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Trains a model, scores it on the test split, and writes a run folder.

    Called again with the same arguments, it goes on from its last checkpoint, or returns the
    finished run.

    Args:
        name: A key of `models.MODELS`; a function of `input_shape` and `num_classes` that returns
            a Keras model or a torch module, also as `"FILE.py:FUNCTION"`; or such a model, of
            which a copy is trained.
        data: A dataset. By default the simulated one that fits the model.
        out: The run folder. By default one under `runs/`, named after the settings.
        recipe: `"best"`, `"quick"`, or `"paper"` where the model has one.
        epochs: Replaces the recipe's length.
        repeats: How many models to train, with seeds `seed`, `seed + 1` and so on. On a few-shot
            dataset, each draws its own training samples.
        seed: The first repeat's seed.
        init: A trained model of the same kind to start from. Its classes may differ.
        unlabelled: Samples without labels to learn from: paths, an array, or `"rest"` for those
            that a few-shot dataset left out. Any that come from the test split are not used.
        precision: `"float32"`, `"mixed_bfloat16"`, or `"auto"` for the faster on this device.
        callbacks: Keras callbacks, such as `TensorBoard` and `CSVLogger`, told of each epoch.
        overwrite: Whether to replace what keras-radar wrote in `out` before.
        progress: Is told a task's name, the share of it that is done, and a note. By default
            these are logged, at `INFO`.
        **options: Any of the model's arguments or of `Recipe`'s, such as `patch_size=8`, `loss=`
            or `class_weight=`.
    """
    check_apart(init, out)
    check_callbacks(callbacks)
    model = blueprint(name)
    data = load_data(data, model.default_dataset, for_training=True)
    options = options if epochs is None else {**options, "epochs": epochs}
    if init is not None:
        init = starting_model(model, init, data)
        data = read_again(data, recorded_reading(init))
        options = {k: v for k, v in init.options.items() if k in model.defaults} | options
        if init.training_record:
            leave_out_trained([init], data)  # It raises now if no test sample would be left.
    pool = None if unlabelled is None else Unlabelled.of(read_unlabelled(unlabelled, data), data)
    configuration = configure(
        model,
        data,
        recipe,
        options,
        repeats=repeats,
        seed=seed,
        precision=precision,
        init=init,
        unlabelled=pool,
        record_file="run.json",
    )
    configuration.check(data)
    settings = configuration.settings(data)
    out = default_folder(model.name, data, settings) if out is None else out
    with claim_folder(out, "train", settings, overwrite=overwrite) as folder:
        return finish_run(configuration, settings, folder, progress, callbacks)


def finish_run(
    configuration: RunConfiguration,
    settings: dict[str, Any],
    folder: OutputFolder,
    progress: Progress | None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Run:
    """Trains into a folder, from any checkpoints there, unless it holds the finished run."""
    data, names = configuration.dataset(), run_files(configuration.repeats)
    if folder.files(names)[-1].exists():
        log.info("%s is already finished. --overwrite starts it afresh.", folder.path)
        return _completed(Run.load(folder.path), data, folder)
    folder.check_unchanged(names)
    log.info("Training %s, in %s", configuration.title, folder.path)
    score = functools.partial(score_run, settings=settings)
    [(_, outcome)] = run_trainings(
        [configuration], score, folder, progress=progress or logged_progress(), callbacks=callbacks
    )
    if outcome.error:
        raise outcome.error
    folder.clear_scratch()
    run = Run(folder.path, outcome.record)
    run.models = outcome.models or run.models
    warn_if_guessing("The model", run.accuracy, data.test)
    return run


def _completed(run: Run, data: Dataset, folder: OutputFolder) -> Run:
    """Draws a finished run's report again if it was deleted. The models are never replaced."""
    repeats, history = run.record["settings"]["repeats"], run.folder / "history.csv"
    folder.clear_scratch()
    for name in model_files(repeats):
        if not (run.folder / name).exists():
            raise OutputError(
                f"{run.folder / name} is missing from the finished run. Put it back, or give "
                "--overwrite to train again."
            )
    if not run.report.exists():
        rows = csv.DictReader(history.read_text("utf-8").splitlines() if history.exists() else [])
        epochs = [{name: float(value) for name, value in row.items() if value} for row in rows]
        histories = [[row for row in epochs if row["repeat"] == i] for i in range(repeats)]
        folder.write({"report.html": run_report(run.record, histories, run.models[0], data)})
    return run
