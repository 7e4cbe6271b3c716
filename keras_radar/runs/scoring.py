"""A run's record and files, from its trained models. Only here is the test split scored."""

import importlib
import platform
import tempfile
import warnings
from pathlib import Path
from typing import Any

import keras

from keras_radar import __version__
from keras_radar.auditing import check_data, nearest_neighbour_accuracy
from keras_radar.datasets import Split
from keras_radar.errors import DataWarning
from keras_radar.evaluation import score_models
from keras_radar.evaluation.metrics import commonest_share
from keras_radar.files import csv_text
from keras_radar.models.storage import save_model
from keras_radar.reports.run_report import run_report
from keras_radar.runs.records import model_files
from keras_radar.runs.runner import Outcome, Trained
from keras_radar.training.trainer import VALIDATION_KEY


def score_run(trained: Trained, settings: dict[str, Any]) -> Outcome:
    """Returns the content of `run.json`, with the models, the history and the report."""
    data, packages = trained.data, ("keras", "numpy", keras.backend.backend())
    record = {
        "settings": settings | {"weights": trained.training["parameters"]},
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
        "training": trained.training,
        VALIDATION_KEY: trained.calibrations[0],
        "unlabelled": trained.guesses or None,
        "metrics": score_models(trained.models, data),
        "nearest_neighbour_accuracy": nearest_neighbour_accuracy(data),
        "checks": check_data(data),
    }
    files: dict[str, str | bytes] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in zip(model_files(len(trained.models)), trained.models, strict=True):
            save_model(model, path := Path(scratch, "model.keras"))
            files[name] = path.read_bytes()
            files.setdefault("model.keras", files[name])
    rows = [{"repeat": i, **row} for i, rows in enumerate(trained.histories) for row in rows]
    files["history.csv"] = csv_text(rows)
    files["report.html"] = run_report(record, trained.histories, trained.models[0], data)
    return Outcome(record, files)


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
