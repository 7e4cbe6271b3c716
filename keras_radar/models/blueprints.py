"""What there is to train, by name or as the user's own: its recipe, and its untrained models."""

import contextlib
import copy
import dataclasses
import functools
import inspect
import os
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import keras

from keras_radar.datasets import Dataset
from keras_radar.errors import DataError, KerasRadarError, OptionError, check_choice, first_line
from keras_radar.models.adapting import fitted_to, for_kind, side_for_targets
from keras_radar.models.base import RadarModel, layer_defaults
from keras_radar.models.base_recipes import FITTED_RECIPE, general_recipes
from keras_radar.models.code import function_in, names_function
from keras_radar.models.fingerprints import is_plain
from keras_radar.models.own import is_network, own_model, register_layers
from keras_radar.models.registry import MODELS, model_class
from keras_radar.models.state import read, variables_of, write
from keras_radar.recipes import Recipe

Trainable = Any
"""A key of `MODELS`; a function of `input_shape` and `num_classes`, also as `"FILE.py:FUNCTION"`;
or a Keras model or torch module, of which a copy is trained."""

_FROM_DATA = ("input_shape", "num_classes")
_KIND_NAMES = {
    "polarimetric": "polarimetric profiles",
    "dual_polarimetric": "dual-polarimetric profiles",
    "amplitude": "amplitude profiles",
    "chip": "SAR chips",
    "polarimetric_chip": "polarimetric SAR chips",
}


@dataclasses.dataclass(frozen=True)
class Blueprint:
    """Something that models are built from.

    Attributes:
        name: What folders, tables and messages call it.
        make: A subclass of `RadarModel`, or a function that returns any network.
        input_shape: The shape of the samples that it takes, where that is fixed.
    """

    name: str
    make: Callable[..., Any]
    input_shape: tuple[int | None, ...] | None = None

    @property
    def radar_class(self) -> type[RadarModel] | None:
        """The subclass of `RadarModel`, if it is one."""
        return (
            self.make if inspect.isclass(self.make) and issubclass(self.make, RadarModel) else None
        )

    @property
    def is_classical(self) -> bool:
        """Whether it is fitted at once, with no gradient steps."""
        return bool(self.radar_class and self.radar_class.recipes["best"] == FITTED_RECIPE)

    @property
    def defaults(self) -> dict[str, Any]:
        """The default of each option of the model."""
        parameters = list(inspect.signature(self.make).parameters.values())
        return {
            one.name: one.default
            for one in parameters[0 if self.radar_class else 2 :]
            if one.default is not one.empty and one.name not in _FROM_DATA
        } | ({"centre": False} if self.radar_class else {})

    @property
    def default_dataset(self) -> str:
        """The name of the simulated dataset that fits."""
        if self.radar_class:
            return "sim_sar" if "chip" in self.radar_class.kinds else "sim_hrrp"
        shape = self.input_shape or ()
        return "sim_sar" if len(shape) > 2 and shape[-1] == 1 else "sim_hrrp"

    def check_options(self, options: Iterable[str]) -> None:
        """Raises `OptionError` unless each name is an option of the model or of a recipe."""
        for option in options:
            if option in _FROM_DATA or (option == "channels" and option not in self.defaults):
                raise OptionError(f"{option} follows from the data. Leave that option out.")
            check_choice(f"{self.name} option", option, [*self.defaults, *Recipe.option_names()])

    def recipes(self, data: Dataset) -> Mapping[str, Recipe]:
        """Returns its recipes by name, or raises `DataError` if it can't take the data."""
        if not (cls := self.radar_class):
            return general_recipes(data.kind)
        if data.kind not in cls.kinds:
            others = [name for name, other in MODELS.items() if data.kind in other.kinds]
            raise DataError(
                f"{self.name} takes {' or '.join(_KIND_NAMES[kind] for kind in cls.kinds)}, but "
                f"{data.title} holds {_KIND_NAMES[data.kind]}. Choose from: {', '.join(others)}."
            )
        return cls.recipes


def blueprint(model: Trainable) -> Blueprint:
    """Returns the blueprint of anything that `train` takes."""
    if isinstance(model, Blueprint):
        return model
    if names_function(model):
        return Blueprint(os.path.basename(model), function_in(model))  # noqa: PTH119
    if is_network(model):
        name = model.name if isinstance(model, keras.Model) else type(model).__name__
        shape = getattr(model, "input_shape", None)
        # Keras numbers the models that a process makes.
        return Blueprint(
            re.sub(r"_\d+$", "", name), functools.partial(_copy, model), shape and shape[1:]
        )
    if callable(model):
        inner = getattr(model, "func", model)
        known = [name for name, cls in MODELS.items() if cls is model]
        return Blueprint(known[0] if known else getattr(inner, "__name__", "model"), model)
    return Blueprint(str(model).lower(), model_class(model))


def recipe_for(name: Trainable, data: Dataset, recipe: str = "best", **options: Any) -> Recipe:
    """Returns a model's recipe for this data, changed by any model or recipe `options`."""
    model = blueprint(name)
    recipes = model.recipes(data)
    check_choice(f"{model.name} recipe", recipe, recipes)
    model.check_options(options)
    chosen = for_kind(recipes[recipe], data)
    if model.radar_class and (default := model.defaults.get("crop_size")):
        usual, side = chosen.model_options.get("crop_size", default), min(data.train.x.shape[1:3])
        chosen = chosen.with_options(crop_size=min(usual, side))
        adapts = data.name == "custom" and recipe != "paper" and "crop_size" not in options
        if adapts and (needed := min(side_for_targets(data, usual), side)) > usual:
            chosen = chosen.with_options(crop_size=needed)
            if "image_size" in model.defaults:  # The network keeps its size, and its speed.
                seen = (model.defaults | dict(chosen.model_options))["image_size"]
                chosen = chosen.with_options(image_size=seen or usual)
    return fitted_to(chosen, data, options, few_labels=recipe != "paper")


def create(name: Trainable, data: Dataset, *, seed: int = 0, **options: Any) -> RadarModel:
    """Returns an untrained model that fits the data's sample shape and classes."""
    model, shape = blueprint(name), data.train.x.shape[1:]
    known: dict[str, Any] = {"class_names": data.class_names, "trained_on": data.title}
    with seeded(seed), layer_defaults():
        if cls := model.radar_class:
            options |= {"input_shape": shape} if "input_shape" in cls.option_names() else {}
            if "channels" in cls.shared_options() and shape[2:] != (1,):
                options["channels"] = shape[2] if len(shape) == 3 else "polarimetric"
            return cls(num_classes=len(data.class_names), **known, **options)
        network = call_builder(model, shape, len(data.class_names), options)
        if isinstance(network, RadarModel) and network.output_shape[1] == len(data.class_names):
            network.class_names, network.trained_on = list(data.class_names), data.title
            return network
        arguments = {
            key: value if is_plain(value) else repr(value) for key, value in options.items()
        }
        return own_model(network, shape, arguments=arguments, name=_layer_name(model.name), **known)


def call_builder(
    model: Blueprint, shape: tuple[int, ...], classes: int, options: Mapping[str, Any]
) -> Any:
    """Returns the network that the user's function builds."""
    sizes = dict(zip(_FROM_DATA, (shape, classes), strict=True))
    try:
        if sizes.keys() <= inspect.signature(model.make).parameters.keys():
            network = model.make(**sizes, **options)
        else:
            network = model.make(shape, classes, **options)
    except KerasRadarError:
        raise
    except Exception as error:  # This runs the user's code.
        raise OptionError(
            f"{model.name}(input_shape={shape}, num_classes={classes}) must build a model, but "
            f"raises {type(error).__name__}: {first_line(error)}"
        ) from error
    if not is_network(network):
        raise OptionError(
            f"{model.name} must return a Keras model or a torch.nn.Module, but returns {network!r}."
        )
    return network


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fixes the first weights of new layers, and leaves the user's random state alone."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)
        if keras.backend.backend() == "torch":
            import torch

            stack.enter_context(torch.random.fork_rng([]))
            torch.default_generator.manual_seed(seed)
        yield


def _copy(network: Any, input_shape: tuple[int, ...], num_classes: int) -> Any:
    """Returns a copy of the user's network with the same weights, which training may change."""
    if not isinstance(network, keras.Model):
        return copy.deepcopy(network)
    register_layers(network)
    # The config comes from the user's own object, and not from a file.
    config = keras.saving.serialize_keras_object(network) | {"compile_config": None}
    twin = keras.saving.deserialize_keras_object(config, safe_mode=False)
    if network.built:
        if not twin.built or len(twin.variables) != len(network.variables):
            twin(keras.ops.ones((1, *input_shape)))
        write(variables_of(twin), read(variables_of(network)))
    if isinstance(network, RadarModel):
        twin.training_record = network.training_record
    return twin


def _layer_name(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_") or "model"
