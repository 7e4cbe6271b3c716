"""What a trial is: a point's models, trained on part of the training split, scored on the rest."""

import contextlib
import dataclasses
import gc
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar import models
from keras_radar.datasets import Dataset, hold_out
from keras_radar.errors import KerasRadarError, OptionError, OutputError, check_range
from keras_radar.evaluation.scoring import split_accuracy
from keras_radar.models.registry import check_options
from keras_radar.recipes import Recipe
from keras_radar.runs.limits import MAX_SEED, check_model, check_steps
from keras_radar.search.grids import (
    Grid,
    GridSource,
    Point,
    describe,
    identity,
    read_grid,
    shipped_grids,
)
from keras_radar.training import Member, Training, devices, train_members
from keras_radar.training.trainer import MAX_GROUP_SIZE

log = logging.getLogger(__name__)

DIVERGED = "Training diverged. Lower learning_rate, or set clip_norm."

# The options that leave the compiled step as it is.
_PER_MEMBER = ("learning_rate", "attention_weight", "seed")


def _graph(options: Mapping[str, Any]) -> str:
    return identity({name: value for name, value in options.items() if name not in _PER_MEMBER})


@contextlib.contextmanager
def _blaming(point: Point, source: str) -> Iterator[None]:
    try:
        yield
    except KerasRadarError as error:
        raise OptionError(
            f"{source} has a point that can't be trained ({describe(point)}): {error}"
        ) from error


class Trials:
    """Builds, trains and scores the models of a grid's points.

    Args:
        name: A key of `models.MODELS`.
        data: The dataset. Its test split is dropped here.
        recipe: The recipe that the points change.
        seed: Chooses the validation samples, and is the first seed of a point that has none.
        holdout: The share of the training split that scores the trials.

    Attributes:
        data: What trials train on, with the validation samples in place of the test split.
    """

    def __init__(self, name: str, data: Dataset, recipe: str, seed: int, holdout: float) -> None:
        check_range("seed", seed, 0, MAX_SEED, whole=True)
        check_range("holdout", holdout, 0.01, 0.5)
        rest, validation = hold_out(data.train, holdout, seed=seed)
        self.data = dataclasses.replace(data, train=rest, test=validation)
        self.name, self.recipe, self.seed = name, recipe, int(seed)
        self.base = self.plan({})

    def grid(self, source: GridSource | None, fixed: Mapping[str, Any]) -> Grid:
        """Returns `source`, or the default for this model and device, with `fixed` options held."""
        grid = read_grid(self._default_grid() if source is None else source)
        check_options(self.name, fixed)
        try:
            check_options(self.name, [name for name in grid.choices() if name != "seed"])
        except OptionError as error:
            raise OptionError(f"{grid.source}: {error}") from None
        return grid.with_fixed(fixed)

    def _default_grid(self) -> GridSource:
        on_cpu = devices.accelerator() is None
        if shipped := shipped_grids().get(self.name.lower() + "_small" * on_cpu):
            return shipped
        if not (model := self.member({}).model).trainable_variables:
            raise OptionError(
                f"{self.name} has no learning rate, and so no default grid. Give --grid a file "
                f"with lists for any of: {', '.join(model.option_names())}."
            )
        rates = [float(f"{self.base.learning_rate * factor:.3g}") for factor in (0.3, 1, 3)]
        short = {"epochs": max(1, self.base.epochs_for(len(self.data.train)) // 10)}
        return {"learning_rate": rates, **(short if on_cpu else {})}

    def plan(self, point: Point) -> Recipe:
        """Returns the recipe as the point changes it."""
        options = {name: value for name, value in point.items() if name != "seed"}
        return models.recipe_for(self.name, self.data, self.recipe, **options)

    def member(self, point: Point, repeat: int = 0) -> Member:
        """Returns one of the point's untrained models."""
        plan, seed = self.plan(point), point.get("seed", self.seed) + repeat
        model = models.create(self.name, self.data, seed=seed, **plan.model_options)
        return Member(model, seed, plan.learning_rate)

    def check(self, points: Sequence[Point], repeats: int, source: str) -> None:
        """Raises `OptionError` for the first point that can't be trained."""
        plans: list[Recipe] = []
        built: set[str] = set()
        for point in points:
            with _blaming(point, source):
                check_range("seed", point.get("seed", 0), 0, MAX_SEED, whole=True)
                plans.append(self.plan(point))
                check_steps(plans[-1], len(self.data.train) + len(self.data.test))
        for point, plan in zip(points, plans, strict=True):
            # Building is slow: once for each network and each lambda is enough.
            parts = {_graph(plan.model_options), identity(point.get("attention_weight"))}
            if not parts <= built:
                with _blaming(point, source):
                    check_model(self.name, self.data, plan, repeats)
            built |= parts

    def run(
        self, points: Sequence[Point], repeats: int, checkpoints: Path, **options: Any
    ) -> list[dict[str, Any]]:
        """Trains a bundle's points side by side. `options` go to `train_members`.

        Returns:
            For each point, `"accuracies"` on the validation samples, one per repeat, and their
            mean `"score"`; or a score of `None` and an `"error"`.
        """
        # Keras models hold cycles, which would keep the last bundle on the device.
        gc.collect()
        try:
            return self._outcomes(points, repeats, checkpoints=checkpoints, **options)
        except (OutputError, OSError):  # A full disk is no fault of these points.
            raise
        except Exception as error:  # Backends share no exception for running out of memory.
            log.debug("Training raised an error.", exc_info=True)
            reason = str(error) if isinstance(error, KerasRadarError) else repr(error)
        if len(points) == 1:
            return [{"score": None, "error": reason[:1000]}]
        log.info("%d trials failed together, so each is trained alone.", len(points))
        return [
            self.run([point], repeats, checkpoints / f"alone-{index}", **options)[0]
            for index, point in enumerate(points)
        ]

    def _outcomes(
        self, points: Sequence[Point], repeats: int, **options: Any
    ) -> list[dict[str, Any]]:
        members = [self.member(point, repeat) for point in points for repeat in range(repeats)]
        done = train_members(members, self.plan(points[0]), self.data, **options)
        return [
            {"score": float(row.mean()), "accuracies": row.tolist()}
            if np.isfinite(row).all()
            else {"score": None, "error": DIVERGED}
            for row in self.accuracies(done).reshape(len(points), repeats)
        ]

    def accuracies(self, done: Training) -> np.ndarray:
        """Returns each model's validation accuracy, or NaN. The first model's weights are lost."""
        scores, runner = np.full(len(done.models), np.nan), done.models[0]
        for index in np.flatnonzero(np.logical_not(done.diverged)):
            model = done.models[index]
            # One model stands in for the rest, so that prediction is compiled once.
            if model is not runner and _graph(model.options) == _graph(runner.options):
                runner.set_weights(model.get_weights())
                model = runner
            try:
                scores[index] = split_accuracy(model, self.data.test)
            except KerasRadarError as error:
                log.debug("A model diverged in its last step: %s", error)
        return scores


def bundles(points: Sequence[Point], repeats: int) -> list[list[int]]:
    """Returns the positions of the points that can train side by side, a list for each bundle."""
    by_graph: dict[str, list[int]] = {}
    for index, point in enumerate(points):
        by_graph.setdefault(_graph(point), []).append(index)
    most = max(1, MAX_GROUP_SIZE // repeats)
    # Equal parts share a compiled step.
    parts = (np.array_split(same, -(-len(same) // most)) for same in by_graph.values())
    return [bundle.tolist() for part in parts for bundle in part]
