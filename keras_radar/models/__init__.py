"""The model zoo. Importing this registers everything that a saved model needs."""

import importlib
import pkgutil
from typing import Any

from keras_radar.models import chips, profiles
from keras_radar.models.base import CHIPS, PROFILES, RadarModel, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blueprints import create, recipe_for
from keras_radar.models.ensemble import Ensemble
from keras_radar.models.inputs import chip_input, profile_input
from keras_radar.models.own import OwnModel
from keras_radar.models.presets import PRESETS, from_preset
from keras_radar.models.registry import MODELS, register

__all__ = [
    "CHIPS",
    "MODELS",
    "PRESETS",
    "PROFILES",
    "Ensemble",
    "OwnModel",
    "RadarModel",
    "chip_input",
    "classify",
    "create",
    "from_preset",
    "profile_input",
    "profile_recipe",
    "recipe_for",
    "register",
]

for _folder in (profiles, chips):
    for _file in pkgutil.iter_modules(_folder.__path__, f"{_folder.__name__}."):
        importlib.import_module(_file.name)
_CLASSES = {cls.__name__: cls for cls in MODELS.values()}
__all__ += _CLASSES


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _CLASSES[name]


def __dir__() -> list[str]:
    return __all__
