"""The recipes that the comparison methods start from.

They derive from ITAViT's and LViT's, so that each method gets the augmentation, the schedule and
the calibration of the model that it is compared with.
"""

import dataclasses
from collections.abc import Collection

from keras_radar.models.chips.lvit import LViT
from keras_radar.models.profiles.itavit import ITAViT
from keras_radar.recipes import Recipe

CHIP_RECIPE = dataclasses.replace(
    LViT.recipes["best"], epochs=150, learning_rate=2e-3, model_options={}
)
FITTED_RECIPE = Recipe(epochs=1, validation_fraction=0.1)
"""For methods without gradient steps. It asks only for calibrated probabilities."""


def profile_recipe(*, recurrent: bool = False, without: Collection[str] = ()) -> Recipe:
    """Returns ITAViT's best recipe, keeping of its model's options only `features` and `knee`.

    Args:
        recurrent: Whether to clip the gradients, and raise the rate.
        without: Those of the two that the method settles in its own way.
    """
    best, shared = ITAViT.recipes["best"], {"features", "knee"} - set(without)
    kept = shared | set(Recipe.option_names()) - {"learning_rate"}
    return dataclasses.replace(
        best,
        learning_rate=5e-3 if recurrent else 3e-3,
        clip_norm=1.0 if recurrent else 0.0,
        model_options={k: v for k, v in best.model_options.items() if k in kept},
        amplitude_options={k: v for k, v in best.amplitude_options.items() if k in kept},
    )


def general_recipes(kind: str) -> dict[str, Recipe]:
    """Returns `"best"` and `"quick"` for any network on this kind of sample."""
    best = CHIP_RECIPE if kind == "chip" else profile_recipe()
    best = dataclasses.replace(best, model_options={}, amplitude_options={})
    return {"best": best, "quick": dataclasses.replace(best, epochs=10, min_steps=300)}
