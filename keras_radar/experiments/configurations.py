"""An experiment's setups as run configurations. Equal ones are stored under one name."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from keras_radar import __version__
from keras_radar.errors import DataError
from keras_radar.experiments.budgets import DETERMINISTIC, Budget
from keras_radar.experiments.data import DataSpec
from keras_radar.experiments.declarations import Setup
from keras_radar.models.base import VARIABLE_OPTIONS
from keras_radar.recipes import Recipe
from keras_radar.runs.configuration import RunConfiguration
from keras_radar.runs.entrants import Entrant
from keras_radar.runs.folders import settings_hash


class Planned(NamedTuple):
    """A run configuration, and all that its results depend on, named alike on any machine.

    In `settings`, options at their default or as in the paper are left out, and `keeps` names what
    is stored besides the scores.
    """

    configuration: RunConfiguration
    settings: dict[str, Any]

    @property
    def file(self) -> str:
        """Where its record is, in the output folder."""
        return str(self.configuration.record_file)


def plan_setup(setup: Setup, spec: DataSpec, budget: Budget, seed: int) -> Planned:
    """Resolves a setup for a dataset and a budget. Raises `DataError` if the data can't serve."""
    standard, spec = spec.identity(), spec.under(setup.condition)
    if setup.snr_db is not None:
        spec = dataclasses.replace(spec, noise=(float(setup.snr_db), setup.clutter))
    data, identity, options = spec.read(), spec.identity(), dict(setup.options)
    own_features = "amplitude_pauli" if data.kind == "polarimetric" else "amplitude"
    if options.get("features", own_features) == own_features:
        options.pop("features", None)
    elif data.kind != "polarimetric":
        raise DataError(f"{data.name} has amplitudes alone, and no phase.")

    entrant = Entrant(model=setup.model, recipe=setup.recipe, options=options)
    repeats = 1 if setup.model in DETERMINISTIC else budget.repeats
    one = entrant.configure(data, "paper", {"validation_fraction": 0.0}, repeats=repeats, seed=seed)
    takes, name = "chips" if data.has_chips else "profiles", one.recipe_name
    epochs = budget.epochs_for(setup.model, name, takes, one.recipe.epochs_for(len(data.train)))
    recipe = one.recipe if one.model.is_classical else one.recipe.with_options(epochs=epochs)
    papers = one.model.recipes(data)[name].model_options if name == "paper" else {}
    changed = _changed(recipe.model_options, one.model.defaults | dict(papers))

    keeps = []
    if (setup.model, name) == ("itavit", "paper") and changed.keys() <= {*VARIABLE_OPTIONS}:
        keeps = ["curves", "examples"] if identity == standard else ["curves"]
    elif setup.model == "lvit" and identity == standard:
        keeps = ["curves", "stages"]
    settings = {
        "version": __version__,
        "model": setup.model,
        "recipe": name,
        "epochs": 0 if one.model.is_classical else epochs,
        "repeats": repeats,
        "seed": seed,
        "model_options": changed,
        "recipe_options": _changed(
            {k: vars(recipe)[k] for k in Recipe.option_names()}, vars(Recipe())
        ),
        "data": identity,
        "keeps": keeps,
    }
    # 20 and 20.0 are one setting.
    key = settings_hash(json.loads(json.dumps(settings), parse_int=float))
    noise = {key: identity[key] for key in ("snr_db", "clutter") if identity[key] is not None}
    title = [f"{setup.model} ({name}) on {identity['name']}/{identity['protocol']}"]
    title += [f"{option}={value}" for option, value in (noise | changed).items()]
    if spec.noise and (identity["snr_db"], identity["clutter"]) == (data.snr_db, data.clutter):
        spec = dataclasses.replace(spec, noise=None)
    file = f"records/{setup.model}-{key}.json"
    fields: dict[str, Any] = {"recipe": recipe, "record_file": file, "title": ", ".join(title)}
    return Planned(dataclasses.replace(one, data=spec, **fields), settings)


def _changed(options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value != defaults[name]}
