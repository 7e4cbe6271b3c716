"""A model's whole state, and running many models through one that is compiled."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from keras_radar.keras_internals import all_layers

State = list[np.ndarray]
"""The values of some variables."""


def torch_modules(model: keras.Model) -> list[Any]:
    """Returns the `torch.nn.Module`s that the model wraps."""
    wrapper = keras.layers.TorchModuleWrapper
    return [layer.module for layer in all_layers(model) if isinstance(layer, wrapper)]


def torch_buffers(model: keras.Model) -> list[Any]:
    """Returns the state of wrapped modules that Keras doesn't track, such as batch statistics."""
    return [buffer for module in torch_modules(model) for buffer in module.buffers()]


def variables_of(model: keras.Model) -> list[Any]:
    """Returns all that a model's answers and its next training step depend on."""
    return [*model.variables, *torch_buffers(model)]


def read(variables: Sequence[Any]) -> State:
    """Returns copies of the variables' values."""
    return [np.array(keras.ops.convert_to_numpy(variable)) for variable in variables]


def write(variables: Sequence[Any], values: Sequence[np.ndarray]) -> None:
    """Sets the variables' values."""
    for variable, value in zip(variables, values, strict=True):
        if isinstance(variable, keras.Variable):
            variable.assign(np.array(value))
        else:
            variable.copy_(variable.new_tensor(value))


@contextlib.contextmanager
def standing_in(runner: keras.Model, model: keras.Model) -> Iterator[keras.Model]:
    """Yields a model that answers as `model` does.

    That is `runner` with `model`'s weights, if the two are the same network: each model that
    predicts costs a compilation. `runner` gets its own weights back afterwards.
    """
    network = getattr(runner, "network_key", None)
    if model is runner or network is None or network != getattr(model, "network_key", None):
        yield model
        return
    variables = variables_of(runner)
    own = read(variables)
    write(variables, read(variables_of(model)))
    try:
        yield runner
    finally:
        write(variables, own)
