"""What a check returns, and how its guesses are set against chance."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from keras_radar.datasets import Dataset
from keras_radar.evaluation.metrics import wilson_interval

Status = Literal["alarm", "caution", "passed", "measured", "not_run"]
Finding = dict[str, Any]
"""JSON values: a `status`, a `finding` in words, and the check's own numbers."""

MARGIN = 0.1
"""The share of the way from chance to 100% that a shortcut must cover to raise an alarm."""
_STRONG = 0.5


class CannotRun(Exception):
    """The data or the model can't support a check. The message says why."""


def finding(status: Status, text: str, **values: Any) -> Finding:
    """Returns a check's result."""
    return {"status": status, "finding": text, **values}


def run_checks(checks: Mapping[str, Callable[[], Finding]]) -> dict[str, Finding]:
    """Runs each check. One that can't be run is listed with the reason."""
    results = {}
    for name, check in checks.items():
        try:
            results[name] = check()
        except CannotRun as reason:
            results[name] = finding("not_run", str(reason))
    return results


def against_chance(guesses: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Scores guesses against `chance`, which is what they would score in shuffled order."""
    size = int(max(guesses.max(), y.max())) + 1
    chance = float(np.bincount(guesses, minlength=size) @ np.bincount(y, minlength=size))
    chance /= len(y) ** 2
    correct = int((guesses == y).sum())
    interval = wilson_interval(correct, len(y))
    return {
        "accuracy": correct / len(y),
        "interval": interval,
        "chance": chance,
        "above_chance": interval[0] > chance + MARGIN * (1 - chance),
    }


def need_enough(result: Mapping[str, Any], count: int, what: str) -> None:
    """Raises `CannotRun` if the result neither shows a shortcut nor rules out a strong one."""
    (low, high), chance = result["interval"], result["chance"]
    # A score under chance is luck, and must not make a few samples look like enough.
    reach = max(high, wilson_interval(round(chance * count), count)[1])
    if not result["above_chance"] and reach > chance + _STRONG * (1 - chance):
        raise CannotRun(
            f"{count:,} test samples are too few to tell. {what} scores {low:.0%} to {high:.0%} "
            f"(95% interval), where chance is {chance:.0%}."
        )


def need_two_classes(y: np.ndarray) -> None:
    """Raises `CannotRun` if the labels are all alike."""
    if len(np.unique(y)) < 2:
        raise CannotRun(f"It needs test samples of two classes, and these {len(y):,} have fewer.")


def need_training_split(data: Dataset) -> None:
    """Raises `CannotRun` if the dataset has test samples alone."""
    if not len(data.train):
        raise CannotRun("There is no training split to compare with.")


def alarms(checks: Mapping[str, Finding]) -> dict[str, str]:
    """Returns the finding of each check that raised an alarm."""
    return {name: check["finding"] for name, check in checks.items() if check["status"] == "alarm"}
