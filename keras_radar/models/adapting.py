"""Adapting a recipe to a dataset: its kind, its number of labels, and what its classes allow."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from keras_radar.datasets import Dataset, Split
from keras_radar.models.invariance import centring_is_harmless, mirroring_is_harmless
from keras_radar.recipes import Recipe
from keras_radar.signal import side_for_target

FEW_LABELS = 20
"""With at most so many samples in most classes, chips get the random changes of `_FOR_FEW`."""

_FOR_FEW = {"mirror": 0.5, "rotation_deg": 20.0, "stretch": 0.1, "ground": 0.6}
_CHIPS_MEASURED = 100
# Many configurations share one training split.
_CHECKED: weakref.WeakKeyDictionary[Split, dict[Any, bool]] = weakref.WeakKeyDictionary()


def for_kind(recipe: Recipe, data: Dataset) -> Recipe:
    """Returns the recipe with the options that it has for the data's kind of sample."""
    return recipe.with_options(**recipe.amplitude_options) if data.kind == "amplitude" else recipe


def fitted_to(
    recipe: Recipe, data: Dataset, given: Mapping[str, Any], *, few_labels: bool = True
) -> Recipe:
    """Returns the recipe with the random changes that suit the data, and then the given options.

    With `few_labels`, chips are changed more if most classes have at most `FEW_LABELS`: a mirrored
    or turned chip stands in for the azimuths that they lack.
    """
    is_few = np.median(np.unique(data.train.y, return_counts=True)[1]) <= FEW_LABELS
    if few_labels and is_few and data.has_chips and recipe.rotation_deg:
        more = {name: max(getattr(recipe, name), value) for name, value in _FOR_FEW.items()}
        recipe = recipe.with_options(**more)
    return _without_harm(recipe.with_options(**given), data, given)


def _without_harm(recipe: Recipe, data: Dataset, given: Mapping[str, Any]) -> Recipe:
    """Turns off those of the recipe's own changes that don't suit the data. Given ones stay."""
    size, side = recipe.model_options.get("crop_size"), data.geometry.radar_side
    if size is not None and size not in range(1, min(data.train.x.shape[1:3]) + 1):
        return recipe  # The model will say what is wrong with it.

    def passes(check: Callable[..., bool]) -> bool:
        known = _CHECKED.setdefault(data.train, {})
        if (check, size) not in known:
            known[check, size] = check(data.train, size and int(size))
        return known[check, size]

    off: dict[str, Any] = {} if side in (None, "bottom") else {"shadow": 1.0}
    if recipe.model_options.get("centre") and "centre" not in given:
        off["centre"] = passes(centring_is_harmless)
    if recipe.mirror and "mirror" not in given:
        # A mirror would change the sign of HV, or from the side, swap near and far.
        can_mirror = data.kind == "chip" and side not in ("left", "right")
        off["mirror"] = recipe.mirror * (can_mirror and passes(mirroring_is_harmless))
    return recipe.with_options(**{name: off[name] for name in off.keys() - given.keys()})


def side_for_targets(data: Dataset, least: int) -> int:
    """Returns the side of the central square that holds nine in ten of the training targets."""
    chips = data.train.x[:: len(data.train) // _CHIPS_MEASURED + 1]
    return int(np.quantile([side_for_target(chip, least) for chip in chips], 0.9, method="higher"))
