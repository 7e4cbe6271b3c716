"""The KerasTuner tuner that trains the points of a group together."""

import json
import math
import shutil
from collections.abc import Callable
from pathlib import Path

from keras_tuner.engine.base_tuner import BaseTuner
from keras_tuner.engine.trial import Trial

from keras_radar.errors import OptionError
from keras_radar.search.oracle import OUTCOME, GridOracle, Outcome


class GridTuner(BaseTuner):
    """Runs a trial for each point. A group is trained when the first of its points comes up.

    Args:
        oracle: Hands out the points.
        train: Takes a group's position and a folder for its checkpoints, and returns the outcome
            of each of its points.
        scratch: A folder that belongs to this tuner and this search.
        name: What the oracle knows this tuner by.
    """

    def __init__(
        self,
        oracle: GridOracle,
        train: Callable[[int, Path], list[Outcome]],
        scratch: Path,
        name: str = "local",
    ) -> None:
        super().__init__(oracle)
        self.schedule, self.train, self.scratch = oracle.schedule, train, scratch
        self.tuner_id = f"{self.schedule.search}/{name}"
        self.group_of = {p: i for i, points in enumerate(self.schedule.groups) for p in points}
        self.outcomes: dict[int | None, Outcome] = {}

    def on_trial_begin(self, trial: Trial) -> None:
        # In `run_trial`, KerasTuner would take a full disk for a fault of this point.
        point = self.schedule.point_of(trial)
        if point is None:
            raise OptionError(
                "The chief runs another search. Give it and every worker the same model, --grid, "
                "data and options, and the same version of keras-radar."
            )
        if point not in self.outcomes:
            group = self.group_of[point]
            outcomes = self.train(group, self._checkpoints(group))
            self.outcomes = dict(zip(self.schedule.groups[group], outcomes, strict=True))

    def run_trial(self, trial: Trial) -> float:
        outcome = self.outcomes[self.schedule.point_of(trial)]
        trial.hyperparameters.values[OUTCOME] = json.dumps(outcome)
        return math.nan if outcome["score"] is None else outcome["score"]

    def on_trial_end(self, trial: Trial) -> None:
        self.oracle.end_trial(trial)
        point = self.schedule.point_of(trial)
        if point is not None and point == list(self.outcomes)[-1]:
            shutil.rmtree(self._checkpoints(self.group_of[point]), ignore_errors=True)

    def _get_tuner_fname(self) -> str:
        # This tuner has no state to reload, and KerasTuner would make a folder to look for it.
        return ""

    def _checkpoints(self, group: int) -> Path:
        return self.scratch / f"group-{group}"
