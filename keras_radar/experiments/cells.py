"""Cells: trials made exact for one dataset and budget. Equal ones have equal names."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Mapping
from typing import Any

from keras_radar import __version__
from keras_radar.errors import DataError
from keras_radar.experiments.budgets import DETERMINISTIC, Budget
from keras_radar.experiments.data import DataSpec
from keras_radar.experiments.declarations import Trial
from keras_radar.models.comparison_recipes import FITTED_RECIPE
from keras_radar.models.registry import model_class, recipe_for
from keras_radar.recipes import Recipe
from keras_radar.runs.folders import settings_hash

VARIABLE = "attention_weight"
"""The option that is a variable: cells that differ in it alone train together."""


@dataclasses.dataclass(frozen=True, eq=False)
class Cell:
    """A configuration, whose repeats are trained together and stored in one file.

    Attributes:
        settings: All that the results depend on, as JSON values. Options at their default are
            left out, and `keeps` names what is stored besides the scores.
        recipe: How it trains.
        data: What it trains on.
        count: The training samples.
    """

    settings: Mapping[str, Any]
    recipe: Recipe
    data: DataSpec
    count: int

    @functools.cached_property
    def file(self) -> str:
        """Where it is stored, in the output folder."""
        return f"cells/{self.settings['model']}-{_hash(self.settings)}.json"

    @property
    def family(self) -> str:
        """What it shares with the cells that it can train beside."""
        options = {k: v for k, v in self.settings["model_options"].items() if k != VARIABLE}
        return _hash({**self.settings, "model_options": options})

    @property
    def title(self) -> str:
        """How messages name it."""
        settings, data = self.settings, self.settings["data"]
        parts = [f"{settings['model']} ({settings['recipe']}) on {data['name']}/{data['protocol']}"]
        parts += [f"{key}={data[key]}" for key in ("snr_db", "clutter") if data[key] is not None]
        return ", ".join(parts + [f"{k}={v}" for k, v in settings["model_options"].items()])


def make_cell(trial: Trial, spec: DataSpec, budget: Budget, seed: int) -> Cell:
    """Returns the trial's cell, or raises `DataError` if the data can't supply it."""
    cls, standard = model_class(trial.model), spec.identity()
    spec = spec.under(trial.condition)
    if trial.snr_db is not None:
        spec = dataclasses.replace(spec, noise=(float(trial.snr_db), trial.clutter))
    data, identity, options = spec.read(), spec.identity(), dict(trial.options)
    own_features = "amplitude_pauli" if data.kind == "polarimetric" else "amplitude"
    if options.get("features", own_features) == own_features:
        options.pop("features", None)
    elif data.kind != "polarimetric":
        raise DataError(f"{data.name} has amplitudes alone, and no phase.")

    name = trial.recipe or ("paper" if "paper" in cls.recipes else "best")
    recipe = recipe_for(trial.model, data, name, validation_fraction=0.0, **options)
    takes = "chips" if data.kind == "chip" else "profiles"
    epochs = budget.epochs_for(trial.model, name, takes, recipe.epochs_for(len(data.train)))
    fitted = cls.recipes[name] is FITTED_RECIPE
    recipe = recipe if fitted else recipe.with_options(epochs=epochs)

    keeps = []
    if (trial.model, name) == ("itavit", "paper") and set(_changed(options, cls)) <= {VARIABLE}:
        keeps = ["curves", "examples"] if identity == standard else ["curves"]
    elif trial.model == "lvit" and identity == standard:
        keeps = ["curves", "stages"]
    settings = {
        "version": __version__,
        "model": trial.model,
        "recipe": name,
        "epochs": 0 if fitted else epochs,
        "repeats": 1 if trial.model in DETERMINISTIC else budget.repeats,
        "seed": seed,
        "model_options": _changed(recipe.model_options, cls),
        "recipe_options": _changed({k: getattr(recipe, k) for k in Recipe.option_names()}, Recipe),
        "data": identity,
        "keeps": keeps,
    }
    return Cell(settings, recipe, spec, len(data.train))


def _changed(options: Mapping[str, Any], cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls.__init__).parameters  # type: ignore[misc]
    return {name: value for name, value in options.items() if value != parameters[name].default}


def _hash(settings: Mapping[str, Any]) -> str:
    # 20 and 20.0 are one setting.
    return settings_hash(json.loads(json.dumps(settings), parse_int=float))
