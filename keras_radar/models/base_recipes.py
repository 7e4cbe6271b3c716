"""The recipes for any network, from which each model's own start.

So the comparison methods get the optimiser, the schedule and the calibration of our own models.
"""

import dataclasses
from collections.abc import Collection
from typing import get_args

from keras_radar.datasets.containers import Kind
from keras_radar.errors import check_choice
from keras_radar.recipes import Recipe

FITTED_RECIPE = Recipe(epochs=1, validation_fraction=0.1, model_options={"centre": True})
"""For methods without gradient steps. It asks only for centring and calibration."""

_SHARED = Recipe(
    batch_size=64,
    optimizer="muon",
    learning_rate=2e-3,
    schedule="linear",
    warmup=0.08,
    weight_decay=0.05,
    label_smoothing=0.1,
    augmented=0.75,
    validation_fraction=0.1,
)


def general_recipes(kind: str) -> dict[str, Recipe]:
    """Returns `"best"` and `"quick"` for any network.

    Args:
        kind: What `datasets.sample_kind` calls the samples.
    """
    check_choice("kind of sample", kind, get_args(Kind))
    if kind.endswith("chip"):
        quick = _SHARED.with_options(epochs=8, min_steps=250, shift=2, rotation_deg=3, stretch=0.05)
        best = quick.with_options(
            epochs=30, min_steps=800, shift=3, rotation_deg=5, stretch=0.1, speckle=0.3, gain=4
        )
    else:
        quick = _SHARED.with_options(
            epochs=8, min_steps=400, fresh_noise=True, shift=1, augmented=0.5
        )
        best = quick.with_options(epochs=30, min_steps=1000, speckle=0.15, augmented=0.75)
    return {"best": best, "quick": quick}


CHIP_RECIPES = {
    name: recipe.with_options(centre=True) for name, recipe in general_recipes("chip").items()
}


def profile_recipe(
    name: str = "best", *, recurrent: bool = False, without: Collection[str] = ()
) -> Recipe:
    """Returns a general recipe for profiles, with ITAViT's `features` and `knee` for the model.

    Args:
        name: `"best"` or `"quick"`.
        recurrent: Whether to clip the gradients.
        without: Those of the two that the method settles in its own way.
    """
    recipes = general_recipes("polarimetric")
    check_choice("recipe", name, recipes)
    polarimetric = {"features": "amplitude_pauli_correlation", "knee": 0.05}
    amplitude = {"features": "amplitude", "knee": 0.1}
    return dataclasses.replace(
        recipes[name],
        clip_norm=1.0 if recurrent else 0.0,
        model_options={k: v for k, v in polarimetric.items() if k not in without}
        | {"centre": True},
        amplitude_options={k: v for k, v in amplitude.items() if k not in without},
    )
