"""Run folders, and the other things that a command takes as MODEL."""

import dataclasses
import functools
import hashlib
import os
from pathlib import Path
from typing import Any, TypeAlias

import keras
import numpy as np

from keras_radar.auditing.findings import alarms
from keras_radar.errors import DataError, OutputError, check_range
from keras_radar.models import PRESETS, Ensemble, RadarModel, from_preset
from keras_radar.models.ensemble import members_of
from keras_radar.models.storage import read_model
from keras_radar.runs.folders import read_record
from keras_radar.runs.limits import MAX_REPEATS

_NUMBER = float | int
_SHAPE = {
    "settings": {"repeats": int},
    "training": dict,
    "metrics": {
        "dataset": str,
        "accuracy": _NUMBER,
        "count": int,
        "interval": [_NUMBER, _NUMBER],
        "calibration_error": _NUMBER,
        "repeats?": {"accuracies": [_NUMBER], "mean": _NUMBER, "std": _NUMBER},
        "views?": {"count": int, "drawn": str},
        "unknown?": {"auroc": _NUMBER, "count": int, "threshold": _NUMBER},
    },
    "nearest_neighbour_accuracy": _NUMBER,
    "checks": {"*": {"status": str, "finding": str}},
}


def model_files(repeats: int) -> list[str]:
    """Returns the name in a run folder of each repeat's model."""
    return ["model.keras"] if repeats == 1 else [f"repeats/{i}.keras" for i in range(repeats)]


def run_files(repeats: int) -> list[str]:
    """Returns the name of every file in a finished run's folder."""
    return ["model.keras", *model_files(repeats), "history.csv", "report.html", "run.json"]


@dataclasses.dataclass
class Run:
    """A finished training.

    Attributes:
        folder: Where it is stored.
        record: The content of `run.json`.
    """

    folder: Path
    record: dict[str, Any] = dataclasses.field(repr=False)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Run":
        """Opens a run folder."""
        folder = Path(folder).expanduser()
        if not (folder / "run.json").exists():
            raise DataError(
                f"{folder} holds no finished run: run.json is missing. If its training was "
                "stopped, give the same command again to finish it."
            )
        advice = f"{folder / 'model.keras'} works without it. Or delete it, and train again."
        record = read_record(folder / "run.json", _SHAPE, advice)
        repeats = record["settings"]["repeats"]
        check_range(f"The repeats in {folder / 'run.json'}", repeats, 1, MAX_REPEATS)
        return cls(folder, record)

    @property
    def metrics(self) -> dict[str, Any]:
        """The test scores: see `evaluation.score_models`."""
        return self.record["metrics"]

    @property
    def accuracy(self) -> float:
        """The test accuracy of one model: the mean, if there are repeats."""
        return self.metrics.get("repeats", {}).get("mean", self.metrics["accuracy"])

    @property
    def alarms(self) -> dict[str, str]:
        """The finding of each check of the data that gave a reason to doubt the score."""
        return alarms(self.record["checks"])

    @property
    def report(self) -> Path:
        """The HTML report."""
        return self.folder / "report.html"

    @functools.cached_property
    def models(self) -> list[RadarModel]:
        """Each repeat's model."""
        names = model_files(self.record["settings"]["repeats"])
        return [read_model(self.folder / name) for name in names]

    @functools.cached_property
    def model(self) -> RadarModel:
        """The model, or the ensemble of the repeats."""
        return _joined(self.models)


ModelSource: TypeAlias = str | os.PathLike[str] | Run | keras.Model
"""A preset's name, a `.keras` file, a run folder, a `Run` or a model."""


def load_members(source: ModelSource) -> list[keras.Model]:
    """Returns the one model that `source` stands for, or each of a run's repeats."""
    if isinstance(source, keras.Model):
        return members_of(source)
    if isinstance(source, Run):
        return source.models
    if isinstance(source, str) and source in PRESETS:
        return [from_preset(source)]
    path = Path(source).expanduser()
    if not path.exists():
        raise DataError(
            f"There is no model {os.fspath(source)!r}. Give a .keras file, a run folder or a "
            f"preset: {', '.join(PRESETS)}."
        )
    return Run.load(path).models if path.is_dir() else members_of(read_model(path))


def load_model(source: ModelSource) -> keras.Model:
    """Returns the model that `source` stands for. A run's repeats come as an `Ensemble`."""
    return source if isinstance(source, keras.Model) else _joined(load_members(source))


def check_apart(source: ModelSource | None, out: str | os.PathLike[str] | None) -> None:
    """Raises `OutputError` if `out` is the model's own run, which `--overwrite` would delete."""
    path = source.folder if isinstance(source, Run) else source
    if out is None or not isinstance(path, str | os.PathLike):
        return
    model, folder = (Path(place).expanduser().resolve() for place in (path, out))
    if model.exists() and model.is_relative_to(folder) and (folder / "run.json").exists():
        raise OutputError(f"{out} holds the model that is read. Give --out another folder.")


def weights_fingerprint(model: keras.Model) -> str:
    """Returns a hash of the model's weights."""
    digest = hashlib.sha256()
    for weight in model.get_weights():
        digest.update(np.ascontiguousarray(weight).tobytes())
    return digest.hexdigest()


def _joined(members: list[keras.Model]) -> keras.Model:
    return members[0] if len(members) == 1 else Ensemble(members)
