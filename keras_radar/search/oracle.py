"""The KerasTuner oracle that hands out each point of a grid until it has an outcome.

KerasTuner's own grid oracle loses points when it is resumed, and writes its files in place. This
one keeps no files: it is told what is left, and reports each outcome once.
"""

import dataclasses
import json
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import keras_tuner
from keras_tuner.engine.trial import Trial, TrialStatus

from keras_radar.search.grids import Point

log = logging.getLogger(__name__)

Outcome = dict[str, Any]
"""A trial's JSON result. Its `"score"` is `None` if it failed."""

OUTCOME = "keras_radar/outcome"
"""The entry of a trial's values that carries its outcome: no other text reaches a chief."""


@dataclasses.dataclass(frozen=True)
class Schedule:
    """The work of one search, on which its chief and workers must agree.

    Attributes:
        search: A hash of all that the outcomes depend on.
        points: The grid's points.
        groups: The positions of the points that train side by side, and so go to one worker.
    """

    search: str
    points: Sequence[Point]
    groups: Sequence[Sequence[int]]

    def trial_id(self, point: int) -> str:
        """Returns the name of a point's trial."""
        return f"{self.search}/{point}"

    def point_of(self, trial: Trial) -> int | None:
        """Returns the position of a trial's point, or `None` if it is another search's."""
        search, _, point = trial.trial_id.partition("/")
        return int(point) if search == self.search else None


class GridOracle(keras_tuner.Oracle):
    """Gives each tuner the points of one group after another.

    Args:
        schedule: The search.
        finished: The points that already have an outcome.
        record: Called once for each other point, with its position and its outcome.

    Attributes:
        left: The points without an outcome.
        holders: The group that each tuner at work was last given.
    """

    def __init__(
        self,
        schedule: Schedule,
        finished: Collection[int],
        record: Callable[[int, Outcome], None],
    ) -> None:
        super().__init__(keras_tuner.Objective("score", "max"), len(schedule.points))
        self.schedule, self.record = schedule, record
        self.left = set(range(len(schedule.points))) - set(finished)
        self.holders: dict[str, int] = {}

    def create_trial(self, tuner_id: str) -> Trial:
        search, _, name = tuner_id.partition("/")
        if search != self.schedule.search:
            log.info("Turned %r away: its grid, data or options differ.", name or tuner_id)
            return Trial(self.get_space(), self.schedule.trial_id(0), TrialStatus.INVALID)
        taken = set(self.holders.values())
        own = [self.holders[name]] if name in self.holders else []
        free = (index for index in range(len(self.schedule.groups)) if index not in taken)
        for group in (*own, *free):
            if points := self.left.intersection(self.schedule.groups[group]):
                self.holders[name] = group
                return self.get_trial(self.schedule.trial_id(min(points)))
        self.holders.pop(name, None)
        return Trial(self.get_space(), "last", TrialStatus.STOPPED)

    def get_trial(self, trial_id: str) -> Trial:
        # A name says all about its trial, so a restarted chief knows the ones under way.
        return Trial(self.get_space(), trial_id)

    def update_trial(self, trial_id: str, metrics: Mapping[str, float], step: int = 0) -> Trial:
        return self.get_trial(trial_id)

    def end_trial(self, trial: Trial) -> None:
        point = self.schedule.point_of(trial)
        if point is not None and point in self.left:
            self.record(point, json.loads(trial.hyperparameters.values[OUTCOME]))
            self.left.remove(point)
