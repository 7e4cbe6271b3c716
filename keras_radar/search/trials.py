"""What a trial is: a point's models, trained on part of the training split, scored on the rest."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from keras_radar.datasets import Dataset, hold_out
from keras_radar.errors import KerasRadarError, OptionError, check_range
from keras_radar.evaluation.scoring import split_accuracy
from keras_radar.models.base import VARIABLE_OPTIONS
from keras_radar.models.blueprints import Trainable, blueprint
from keras_radar.models.state import standing_in
from keras_radar.runs.configuration import RunConfiguration, configure
from keras_radar.runs.limits import MAX_SEED
from keras_radar.runs.runner import Outcome, Trained
from keras_radar.search.grids import (
    Grid,
    GridSource,
    Point,
    describe,
    identity,
    read_grid,
    shipped_grids,
)
from keras_radar.training import devices


@contextlib.contextmanager
def _blaming(point: Point, source: str) -> Iterator[None]:
    try:
        yield
    except KerasRadarError as error:
        raise OptionError(
            f"{source} has a point that can't be trained ({describe(point)}): {error}"
        ) from error


class Trials:
    """Turns a grid's points into run configurations.

    Args:
        name: What to train, as `train` takes it.
        data: The dataset. Its test split is dropped here.
        recipe: The recipe that the points change.
        seed: Chooses the validation samples, and is the first seed of a point that has none.
        holdout: The share of the training split that scores the trials.

    Attributes:
        data: What trials train on, with the validation samples in place of the test split.
    """

    def __init__(
        self, name: Trainable, data: Dataset, recipe: str, seed: int, holdout: float
    ) -> None:
        check_range("seed", seed, 0, MAX_SEED, whole=True)
        check_range("holdout", holdout, 0.01, 0.5)
        rest, validation = hold_out(data.train, holdout, seed=seed)
        self.data = dataclasses.replace(data, train=rest, test=validation, pool=None)
        self.model, self.recipe, self.seed = blueprint(name), recipe, int(seed)
        self.base = self.configure({}).recipe

    def grid(self, source: GridSource | None, fixed: Mapping[str, Any]) -> Grid:
        """Returns `source`, or the default for this model and device, with `fixed` options held."""
        grid = read_grid(self._default_grid() if source is None else source)
        self.model.check_options(fixed)
        try:
            self.model.check_options([name for name in grid.choices() if name != "seed"])
        except OptionError as error:
            raise OptionError(f"{grid.source}: {error}") from None
        return grid.with_fixed(fixed)

    def _default_grid(self) -> GridSource:
        on_cpu = devices.accelerator() is None
        if shipped := shipped_grids().get(self.model.name + "_small" * on_cpu):
            return shipped
        if not self.configure({}).member(self.data).model.trainable_variables:
            raise OptionError(
                f"{self.model.name} has no learning rate, and so no default grid. Give --grid a "
                f"file with lists for any of: {', '.join(self.model.defaults)}."
            )
        rates = [float(f"{self.base.learning_rate * factor:.3g}") for factor in (0.3, 1, 3)]
        short = {"epochs": max(1, self.base.epochs_for(len(self.data.train)) // 10)}
        return {"learning_rate": rates, **(short if on_cpu else {})}

    def configure(self, point: Point, **fields: Any) -> RunConfiguration:
        """Returns a point's run configuration. `fields` go to `configure`."""
        options = {**point, "validation_fraction": 0}  # Calibration changes no answer.
        seed = options.pop("seed", self.seed)
        return configure(self.model, self.data, self.recipe, options, seed=seed, **fields)

    def checked(
        self, points: Sequence[Point], source: str, **fields: Any
    ) -> list[RunConfiguration]:
        """Returns the points' configurations, or raises `OptionError` for a bad one."""
        configurations = []
        for point in points:
            with _blaming(point, source):
                configurations.append(self.configure(point, **fields))
        built: set[str] = set()
        for point, one in zip(points, configurations, strict=True):
            # Building is slow: once for each network and each lambda is enough.
            options = dict(one.recipe.model_options)
            parts = {
                identity([options.pop(name, None) for name in VARIABLE_OPTIONS]),
                identity(options),
            }
            if not parts <= built:
                with _blaming(point, source):
                    one.check(self.data)
            built |= parts
        return configurations


def score_trial(trained: Trained) -> Outcome:
    """Returns each repeat's validation accuracy as `"accuracies"`, and their mean `"score"`."""
    accuracies = []
    for model in trained.models:
        with standing_in(trained.runner, model) as runner:
            accuracies.append(split_accuracy(runner, trained.data.test))
    return Outcome({"score": float(np.mean(accuracies)), "accuracies": accuracies})
