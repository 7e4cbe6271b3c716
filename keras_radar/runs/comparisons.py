"""A comparison's numbers: what is stored of each run for it, and the rows made of that."""

import dataclasses
import html
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.auditing.findings import alarms
from keras_radar.auditing.robustness import SNR_DB
from keras_radar.auditing.sampling import at_random
from keras_radar.datasets.geometry import at_geometry
from keras_radar.errors import DataError
from keras_radar.evaluation.metrics import accuracy_interval
from keras_radar.evaluation.paired import holm, paired_p_value
from keras_radar.evaluation.scoring import split_probabilities
from keras_radar.io import read_npz
from keras_radar.models.ensemble import joint_record
from keras_radar.reports.comparison import column_of
from keras_radar.reports.notebook import embedded
from keras_radar.runs.records import Run
from keras_radar.runs.runner import Outcome, Trained
from keras_radar.runs.scoring import score_run

Row = dict[str, Any]

NOISE_SAMPLES = 500
"""The test samples that are scored at each signal-to-noise ratio."""

_ANSWERS = "answers.npz"


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What `compare` gives.

    Attributes:
        folder: Where it is stored.
        rows: The rows of `results.csv`: one for each model, dataset and number of shots.
        failures: Why each run that failed did so. Its row is missing.
    """

    folder: Path
    rows: list[Row] = dataclasses.field(repr=False)
    failures: dict[str, str]

    @property
    def page(self) -> Path:
        """The HTML page."""
        return self.folder / "results.html"

    def _repr_html_(self) -> str:
        return embedded(self.page) or html.escape(repr(self))


def score_for_comparison(
    settings: Mapping[str | None, dict[str, Any]], trained: Trained
) -> Outcome:
    """Returns a whole run, with which answers were right and its accuracy in noise."""
    outcome = score_run(trained, settings[trained.configuration.record_file])
    record: Any = joint_record(trained.models)
    test = at_geometry(trained.data, record.geometry).test
    scored = (test.y >= 0) & ~record.recognise(trained.data)
    right = split_probabilities(trained.models, test).argmax(axis=2) == test.y
    answers = {"right": right, "scored": scored}
    if "group" in test.meta:
        answers["recordings"] = np.unique(test.meta["group"], return_inverse=True)[1]
    np.savez_compressed(content := io.BytesIO(), **answers)

    some = test.take(at_random(np.where(scored, test.y, -1), NOISE_SAMPLES, 0))
    noise = {}
    for snr_db in SNR_DB:
        try:
            x = signal.add_noise(some.x if some.clean is None else some.clean, snr_db)
        except DataError:  # The samples are no amplitudes.
            break
        guesses = split_probabilities(trained.models, dataclasses.replace(some, x=x)).argmax(axis=2)
        noise[str(snr_db)] = float(np.mean(guesses == some.y))
    return Outcome(
        outcome.record | {"noise": noise}, outcome.files | {_ANSWERS: content.getvalue()}
    )


def comparison_rows(folder: Path, planned: Sequence[tuple[Row, list[str]]]) -> list[Row]:
    """Returns a row for each planned one whose runs, one for each fold, are all finished.

    Each model is tested against the best on the same data and shots.
    """
    rows: list[Row] = []
    answers = []
    for row, names in planned:
        if all((folder / name / "run.json").exists() for name in names):
            answers.append(_pooled([read_npz(folder / name / _ANSWERS) for name in names]))
            runs = [Run.load(folder / name).record for name in names]
            rows.append(row | _scores(answers[-1], runs) | {"runs": " ".join(names)})
    for row, (right, scored, units, _) in zip(rows, answers, strict=True):
        rivals = [i for i, other in enumerate(rows) if column_of(other) == column_of(row)]
        best = max(rivals, key=lambda index: rows[index]["accuracy"])
        row["best"] = rows[best] is row
        if not row["best"] and (both := scored & answers[best][1]).any():
            row["p_value"] = paired_p_value(right[:, both], answers[best][0][:, both], units[both])
    tested = [row for row in rows if row["p_value"] is not None]
    for row, corrected in zip(tested, holm([row["p_value"] for row in tested]), strict=True):
        row["p_value"] = corrected
    return rows


def _pooled(folds: Sequence[Mapping[str, np.ndarray]]) -> tuple[Any, Any, Any, bool]:
    """Joins the folds' answers: right, scored, each sample's recording, and whether it has one."""
    units, start = [], 0
    for fold in folds:
        units.append(start + fold.get("recordings", np.arange(len(fold["scored"]))))
        start += len(fold["scored"])
    right, scored = (np.concatenate([one[key] for one in folds], -1) for key in ("right", "scored"))
    return right, scored, np.concatenate(units), "recordings" in folds[0]


def _scores(answers: tuple[Any, Any, Any, bool], runs: Sequence[Mapping[str, Any]]) -> Row:
    right, scored, units, has_recordings = answers
    each, count = right[:, scored].mean(axis=1).tolist(), int(scored.sum())
    low, high = accuracy_interval(each, count, units[scored])
    training = runs[0]["training"]
    return {
        "accuracy": float(np.mean(each)),
        "low": low,
        "high": high,
        "p_value": None,
        "best": False,
        "count": count,
        "recordings": len(np.unique(units[scored])) if has_recordings else None,
        "left_out": sum(run["metrics"]["left_out"] or 0 for run in runs),
        "repeats": len(each),
        "folds": len(runs) if len(runs) > 1 else None,
        "parameters": training["parameters"],
        "seconds": float(np.mean([run["training"]["seconds"] for run in runs]))
        / training["members"],
        "recipe": runs[0]["settings"]["recipe"],
        **{fact: training[fact] for fact in ("epochs", "device", "precision")},
        "simulated": runs[0]["data"]["simulated"],
        **{
            f"accuracy_at_{snr_db}_db": float(np.mean([run["noise"][snr_db] for run in runs]))
            for snr_db in runs[0]["noise"]
        },
        "alarms": " ".join(alarms(runs[0]["checks"]).values()),
    }
