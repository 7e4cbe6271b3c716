"""The models by name, and how one is made to fit a dataset."""

import contextlib
import inspect
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import keras

from keras_radar.datasets import Dataset
from keras_radar.errors import DataError, OptionError, check_choice
from keras_radar.models.base import RadarModel
from keras_radar.recipes import Recipe

MODELS: dict[str, type[RadarModel]] = {}
"""Every model, by the name that the commands take. `register` adds one."""

_Class = TypeVar("_Class", bound=type[RadarModel])

_KIND_NAMES = {
    "polarimetric": "polarimetric profiles",
    "amplitude": "amplitude profiles",
    "chip": "SAR chips",
}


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


def default_dataset(name: str) -> str:
    """Returns the name of the simulated dataset that fits the model."""
    return "sim_sar" if "chip" in model_class(name).kinds else "sim_hrrp"


def check_options(name: str, options: Iterable[str]) -> None:
    """Raises `OptionError` unless each name is an option of the model or of a recipe."""
    cls = model_class(name)
    for option in options:
        if option in ("input_shape", "num_classes"):
            raise OptionError(f"{option} follows from the data. Leave that option out.")
        check_choice(f"{name} option", option, [*cls.option_names(), *Recipe.option_names()])


def recipe_for(name: str, data: Dataset, recipe: str = "best", **options: Any) -> Recipe:
    """Returns a model's recipe for this data, changed by any model or recipe `options`."""
    cls = model_class(name)
    if data.kind not in cls.kinds:
        others = [other for other in MODELS if data.kind in model_class(other).kinds]
        raise DataError(
            f"{name} takes {' or '.join(_KIND_NAMES[kind] for kind in cls.kinds)}, but {data.name} "
            f"holds {_KIND_NAMES[data.kind]}. Models for those: {', '.join(others)}."
        )
    check_choice(f"{name} recipe", recipe, cls.recipes)
    check_options(name, options)
    chosen = cls.recipes[recipe]
    if data.kind == "amplitude":
        chosen = chosen.with_options(**chosen.amplitude_options)
    if "crop_size" in cls.option_names():
        default = inspect.signature(cls.__init__).parameters["crop_size"].default
        crop_size = min(chosen.model_options.get("crop_size", default), *data.train.x.shape[1:3])
        chosen = chosen.with_options(crop_size=crop_size)
    return chosen.with_options(**options)


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fixes the seeds that Keras draws for new layers, and leaves the user's random state alone."""
    before = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before)


def create(name: str, data: Dataset, *, seed: int = 0, **options: Any) -> RadarModel:
    """Returns an untrained model that fits the data's sample shape and classes."""
    cls = model_class(name)
    if "input_shape" in cls.option_names():
        options["input_shape"] = data.train.x.shape[1:]
    with seeded(seed):
        names = data.class_names
        return cls(num_classes=len(names), class_names=names, trained_on=data.title, **options)
