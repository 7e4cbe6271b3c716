"""The models by name."""

from collections.abc import Callable
from typing import TypeVar

import keras

from keras_radar.errors import OptionError, check_choice
from keras_radar.models.base import RadarModel

MODELS: dict[str, type[RadarModel]] = {}
"""Every model, by the name that the commands take. `register` adds one."""

_Class = TypeVar("_Class", bound=type[RadarModel])


def register(name: str) -> Callable[[_Class], _Class]:
    """Returns a decorator that puts a class in `MODELS`, and lets its saved models be loaded."""

    def add(cls: _Class) -> _Class:
        package = "keras_radar" if cls.__module__.startswith("keras_radar.") else "Custom"
        MODELS[name] = keras.saving.register_keras_serializable(package)(cls)
        return cls

    return add


def model_class(name: str) -> type[RadarModel]:
    """Returns the class of that name, in any letter case."""
    classes = {known.lower(): cls for known, cls in MODELS.items()}
    check_choice("model", str(name).lower(), classes)
    cls = classes[name.lower()]
    # A class of the user's that lacks one of these would fail only after its training.
    needs = {
        "be a subclass of models.RadarModel": issubclass(cls, RadarModel),
        "set kinds to models.PROFILES or models.CHIPS": hasattr(cls, "kinds"),
        'set recipes to a dict that has "best"': "best" in getattr(cls, "recipes", ()),
        "be decorated with @models.register(NAME)": (
            keras.saving.get_registered_name(cls) != cls.__name__
        ),
    }
    if missing := [need for need, met in needs.items() if not met]:
        raise OptionError(f"The class of the model {name} must {', and '.join(missing)}.")
    return cls
