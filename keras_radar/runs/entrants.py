"""One of the models of a comparison, with its label, recipe and options."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from keras_radar.datasets import Dataset
from keras_radar.models.adapting import fitted_to, for_kind
from keras_radar.models.base_recipes import general_recipes
from keras_radar.models.blueprints import Trainable, blueprint
from keras_radar.recipes import Recipe
from keras_radar.runs.configuration import RunConfiguration, configure
from keras_radar.runs.sources import ModelSource, starting_model

SHARED_RECIPES = ("best", "quick")
"""The recipes that every network of a comparison can have alike."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entrant:
    """One of the models of a comparison.

    Attributes:
        model: What to train, as `train` takes it.
        label: What tables call it. By default the model's name.
        recipe: One of the model's own recipes, in place of the plan's.
        options: Any of the model's arguments or of `Recipe`'s.
        init: A trained model to start from.
    """

    model: Trainable
    label: str | None = None
    recipe: str | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    init: ModelSource | None = None

    def configure(
        self, data: Dataset, recipe: str, options: Mapping[str, Any], **fields: Any
    ) -> RunConfiguration:
        """Returns its run configuration under a plan.

        Args:
            data: The dataset.
            recipe: One of `SHARED_RECIPES`, which sets all but the network itself; `"own"` for
                the model's own best; or `"paper"` for its paper's, if it has one.
            options: The plan's options of `Recipe`. Classical methods, which have no steps to
                take, get only its `validation_fraction` and `class_weight`.
            **fields: See `configure`.
        """
        model, given = blueprint(self.model), {**options, **self.options}
        recipes = model.recipes(data)
        name = self.recipe or (recipe if recipe in recipes else "best")
        if model.is_classical:
            given = {
                k: v for k, v in options.items() if k in ("validation_fraction", "class_weight")
            }
            given |= self.options
        elif recipe in SHARED_RECIPES and not self.recipe:
            training = {key: given.pop(key) for key in Recipe.option_names() if key in given}
            shared = fitted_to(for_kind(general_recipes(data.kind)[recipe], data), data, training)
            given |= {key: getattr(shared, key) for key in Recipe.option_names()}
        if recipe == "paper" and name != "paper" and "centre" in model.defaults:
            # The papers' models see where a target lies, so those beside them must too.
            given = {"centre": False} | given
        if self.init is not None:
            fields["init"] = start = starting_model(model, self.init, data)
            given = {k: v for k, v in start.options.items() if k in model.defaults} | given
        return configure(model, data, name, given, **fields)
