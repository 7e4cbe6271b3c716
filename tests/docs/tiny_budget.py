"""Cuts every amount of work that a snippet can ask for, from outside the product."""

import dataclasses
import functools

import keras_tuner

from keras_radar.experiments import reproducing
from keras_radar.experiments.budgets import BUDGETS
from keras_radar.recipes import Recipe
from keras_radar.search.grids import Grid
from keras_radar.workflows import auditing, comparing, training, tuning


def _at_most(owner, name, **limits):
    function = getattr(owner, name)

    @functools.wraps(function)
    def limited(*arguments, **options):
        lowered = {key: min(options[key], limits[key]) for key in limits.keys() & options}
        return function(*arguments, **options | lowered)

    setattr(owner, name, limited)


def cut():
    """Lasts as long as the process. `site/sitecustomize.py` shrinks the simulated datasets."""
    auditing.audit.__kwdefaults__["samples"] = 4
    _at_most(auditing, "audit", samples=4)
    _at_most(training, "train", repeats=2)
    _at_most(tuning, "tune", repeats=1)
    _at_most(keras_tuner.RandomSearch, "__init__", max_trials=1)
    for name, budget in BUDGETS.items():
        BUDGETS[name] = dataclasses.replace(budget, repeats=2, per_class=4)
    epochs_for, points, run = Recipe.epochs_for, Grid.points, reproducing.run_trainings
    Recipe.epochs_for = lambda recipe, count: min(epochs_for(recipe, count), 1)
    Grid.points = lambda grid: points(grid)[:1]
    reproducing.run_trainings = lambda every, *rest, **more: run(every[:2], *rest, **more)
    comparing.run_trainings, comparing.DEFAULT_REPEATS = reproducing.run_trainings, 1
