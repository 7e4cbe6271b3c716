"""Run folders."""

import dataclasses
import functools
import html
import os
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.auditing.findings import alarms
from keras_radar.errors import DataError, check_range
from keras_radar.evaluation.metrics import accuracy_interval
from keras_radar.models import RadarModel
from keras_radar.models.ensemble import joined
from keras_radar.models.storage import read_model
from keras_radar.reports.notebook import embedded
from keras_radar.runs.folders import read_record
from keras_radar.runs.limits import MAX_REPEATS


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
        advice = f"{folder / 'model.keras'} works without it."
        return cls(folder, read_record(folder / "run.json", _bring_up_to_date, advice))

    def _repr_html_(self) -> str:
        return embedded(self.report) or html.escape(repr(self))

    @property
    def metrics(self) -> dict[str, Any]:
        """The test scores: see `evaluation.score_models`."""
        return self.record["metrics"]

    @property
    def accuracy(self) -> float:
        """The test accuracy of one model: the mean, if there are repeats."""
        return self.metrics["accuracy"]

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
        return joined(self.models)


def _bring_up_to_date(record: dict[str, Any]) -> None:
    """Uses all that `Run` needs of a record, and gives format 1's metrics today's meaning."""
    metrics = record["metrics"]
    check_range("repeats", record["settings"]["repeats"], 1, MAX_REPEATS, whole=True)
    alarms(record["checks"])
    if record["format_version"] == 1:
        each = metrics.get("repeats", {}).get("accuracies", [metrics["accuracy"]])
        metrics["ensemble_accuracy"] = metrics["accuracy"]
        metrics["ensemble_interval"] = metrics["interval"]
        metrics["accuracy"] = float(np.mean(each))
        metrics["interval"] = accuracy_interval(each, metrics["count"])
        metrics["left_out"] = None
    check_range("accuracy", metrics["accuracy"], 0, 1)
