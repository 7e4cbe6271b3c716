"""`train`: from a model's name and a dataset to a run folder."""

import gc
import importlib
import inspect
import logging
import os
import platform
import re
import warnings
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_radar import __version__, models
from keras_radar.auditing import check_data, nearest_neighbour_accuracy
from keras_radar.datasets import Dataset, Split
from keras_radar.errors import DataWarning, OptionError, TrainingError, check_range
from keras_radar.evaluation import score_models
from keras_radar.evaluation.calibration import train_calibrated
from keras_radar.evaluation.metrics import commonest_share
from keras_radar.files import write_csv, write_json, write_text
from keras_radar.models.registry import default_dataset, model_class
from keras_radar.models.storage import save_model
from keras_radar.models.transfer import transfer_weights
from keras_radar.recipes import Recipe
from keras_radar.reports.run_report import run_report
from keras_radar.runs.folders import FORMAT_VERSION, OutputFolder, claim_folder, default_folder
from keras_radar.runs.limits import MAX_REPEATS, MAX_SEED, check_model, check_steps
from keras_radar.runs.records import (
    ModelSource,
    Run,
    check_apart,
    load_members,
    model_files,
    run_files,
    weights_fingerprint,
)
from keras_radar.runs.sources import DataSource, load_data
from keras_radar.training import Member, Training, devices
from keras_radar.training.progress import logged_progress
from keras_radar.training.trainer import Progress

log = logging.getLogger(__name__)

MIN_PILOT_STEPS = 200
"""A shorter pilot says nothing about the final model, unless that is as short."""

_OUT_OF_MEMORY = re.compile(
    r"MemoryError|resource_?exhausted|out ?of ?memory|allocate memory", re.I
)


def train(
    name: str,
    data: DataSource = None,
    *,
    out: str | os.PathLike[str] | None = None,
    recipe: str = "best",
    epochs: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    init: ModelSource | None = None,
    precision: str = "auto",
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Trains a model, scores it on the test split, and writes a run folder.

    Called again with the same arguments, it goes on from its last checkpoint, or returns the
    finished run.

    Args:
        name: A key of `models.MODELS`.
        data: A dataset. By default the simulated one that fits the model.
        out: The run folder. By default one under `runs/`, named after the settings.
        recipe: `"best"`, or `"paper"` where the model has one.
        epochs: Replaces the recipe's length.
        repeats: How many models to train, with seeds `seed`, `seed + 1` and so on.
        seed: The first repeat's seed.
        init: A trained model of the same kind to start from. Its classes may differ.
        precision: `"float32"`, `"mixed_bfloat16"`, or `"auto"` for the faster on this device.
        overwrite: Whether to replace what keras-radar wrote in `out` before.
        progress: Is told a task's name, the share of it that is done, and a note. By default
            these are logged, at `INFO`.
        **options: Any of the model's arguments or of `Recipe`'s, such as `patch_size=8`.
    """
    check_range("repeats", repeats, 1, MAX_REPEATS, whole=True)
    check_range("seed", seed, 0, MAX_SEED, whole=True)
    devices.check_precision(precision)
    check_apart(init, out)
    data = load_data(data, default_dataset(name), for_training=True)
    start = None if init is None else _starting_model(name, init)
    options = options if epochs is None else {**options, "epochs": epochs}
    job = Job(name, data, recipe, options, repeats, seed, precision, start)
    out = default_folder(name, data, job.settings) if out is None else out
    defaults = default_options(name)
    with claim_folder(out, "train", job.settings, overwrite=overwrite, defaults=defaults) as folder:
        return job.finish(folder, progress or logged_progress())


class Job:
    """One run's training, checked and ready to start. The arguments are those of `train`.

    Attributes:
        plan: The recipe, as the options change it.
        settings: The JSON values that the results depend on.
    """

    def __init__(
        self,
        name: str,
        data: Dataset,
        recipe: str,
        options: Mapping[str, Any],
        repeats: int,
        seed: int,
        precision: str,
        start: models.RadarModel | None = None,
    ) -> None:
        self.name, self.data, self.repeats, self.seed = name, data, int(repeats), int(seed)
        self.precision, self.start = precision, start
        # NumPy's numbers, as from a loop over an array, can't be stored as JSON.
        options = {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
        if start is not None:
            fixed = ("input_shape", "num_classes")
            options = {k: v for k, v in start.options.items() if k not in fixed} | options
        self.plan = plan = models.recipe_for(name, data, recipe, **options)
        check_steps(plan, len(data.train))
        check_model(name, data, plan, repeats)
        self._first = self._member(0)
        self.settings = {
            "model": name.lower(),
            "recipe": recipe,
            "model_options": self._first.model.options,
            "weights": self._first.model.count_params(),
            "recipe_options": {option: getattr(plan, option) for option in plan.option_names()},
            "repeats": self.repeats,
            "seed": self.seed,
            "init": start and weights_fingerprint(start),
            "precision": precision,
            "data": data.fingerprint,
        }

    def finish(self, folder: OutputFolder, progress: Progress) -> Run:
        """Trains, from any checkpoints in the folder, and writes the run's files there."""
        if all(path.exists() for path in folder.files(run_files(self.repeats))):
            log.info("%s is already finished. --overwrite starts it afresh.", folder.path)
            folder.clear_scratch()
            return Run.load(folder.path)
        log.info("Training %s on %s, in %s", self.name, self.data.title, folder.path)
        checkpoints = folder.scratch / keras.backend.backend()
        # Keras' objects hold cycles, which would keep an earlier training's copy of the data.
        gc.collect()
        members = [self._first, *map(self._member, range(1, self.repeats))]
        done, (pilot, *_) = self._train(
            members, self.plan, self.data, checkpoints=checkpoints, progress=progress
        )
        run = Run(folder.path, _record(self.settings, self.data, done, pilot))
        run.models = done.models
        _write(run, done, self.data, folder)
        folder.clear_scratch()
        warn_if_guessing("The model", run.accuracy, self.data.test)
        return run

    def _member(self, repeat: int) -> Member:
        seed = self.seed + repeat
        model = models.create(self.name, self.data, seed=seed, **self.plan.model_options)
        if self.start is not None:
            transfer_weights(self.start, model)
        return Member(model, seed)

    def _train(self, members: list[Member], plan: Recipe, data: Dataset, **options: Any) -> Any:
        try:
            done, pilots = train_calibrated(
                members, plan, data, precision=self.precision, **options
            )
        except Exception as error:  # Backends share no exception for running out of memory.
            if not _OUT_OF_MEMORY.search(repr(error)):
                raise
            raise TrainingError(
                f"Memory ran out. Set batch_size below {plan.batch_size}, or give smaller sizes "
                "or fewer repeats."
            ) from error
        if any(done.diverged):
            raise TrainingError(
                f"The loss stopped being finite in {sum(done.diverged)} of {len(members)} models. "
                f"Set learning_rate below {plan.learning_rate}, or set clip_norm."
            )
        return done, pilots


def default_options(name: str) -> dict[str, Any]:
    """Returns the default of each option of the model and of `Recipe`."""
    arguments = inspect.signature(model_class(name).__init__).parameters.values()
    return {argument.name: argument.default for argument in arguments} | vars(Recipe())


def warn_if_guessing(what: str, accuracy: float, split: Split) -> None:
    """Warns if an accuracy on the split is no higher than its commonest class's share."""
    # The margin is for the rounding of a mean over repeats. With one class, all is right.
    if accuracy <= commonest_share(split.y) + 1e-9 < 1:
        warnings.warn(
            f"{what} scores {accuracy:.1%}, no more than always answering the commonest class. "
            "Train for more epochs, or check the labels.",
            DataWarning,
            stacklevel=2,
        )


def _starting_model(name: str, init: ModelSource) -> models.RadarModel:
    model = load_members(init)[0]
    if type(model) is not model_class(name):
        raise OptionError(
            f"--init is a {type(model).__name__}, but the model to train is {name}. "
            "Train the model that --init holds, or leave --init out."
        )
    if not model.trainable_variables:
        raise OptionError(f"{name} is fitted from scratch each time. Leave --init out.")
    return model


def _write(run: Run, done: Training, data: Dataset, folder: OutputFolder) -> None:
    files = dict(zip(model_files(len(done.models)), done.models, strict=True))
    for file, model in {"model.keras": done.models[0], **files}.items():
        save_model(model, folder.file(file))
    rows = [{"repeat": i, **row} for i, rows in enumerate(done.histories) for row in rows]
    write_csv(folder.file("history.csv"), rows)
    page = run_report(run.record, done.histories, done.models[0], data)
    write_text(folder.file("report.html"), page)
    # run.json says that a run is whole, so it comes last.
    write_json(folder.file("run.json"), run.record)


def _record(
    settings: dict[str, Any], data: Dataset, done: Training, pilot: dict[str, Any]
) -> dict[str, Any]:
    """Returns the content of `run.json`. Only here is the test split scored."""
    packages = ("keras", "numpy", keras.backend.backend())
    return {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "data": {
            "name": data.name,
            "protocol": data.protocol,
            "simulated": data.simulated,
            "options": data.options,
            "class_names": list(data.class_names),
            "train_count": len(data.train),
            "fingerprint": data.fingerprint,
        },
        "versions": {
            "keras-radar": __version__,
            "python": platform.python_version(),
            **{package: importlib.import_module(package).__version__ for package in packages},
        },
        "training": {
            "device": devices.describe_device(),
            "precision": done.precision,
            "epochs": len(done.histories[0]),
            "seconds": done.seconds,
            "compile_seconds": done.compile_seconds,
            "samples_per_second": done.samples / done.seconds,
        },
        "pilot": pilot or None,
        "metrics": score_models(done.models, data),
        "nearest_neighbour_accuracy": nearest_neighbour_accuracy(data),
        "checks": check_data(data),
    }
