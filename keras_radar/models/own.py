"""The user's own Keras model or torch module, with what a model of the zoo has around it."""

import sys
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_radar.errors import DataError, OptionError, first_line
from keras_radar.keras_internals import all_layers
from keras_radar.layers.base import serializable
from keras_radar.models.base import CHIPS, PROFILES, RadarModel
from keras_radar.models.batching import are_probabilities
from keras_radar.models.state import torch_modules
from keras_radar.models.torch_graph import record_graph


@serializable
class OwnModel(RadarModel):
    """A network of the user's, with class names, calibration and a training record.

    Args:
        network: A Keras model or layer from raw samples to class scores, or its config.
        input_shape: The shape of a sample.
        gives_probabilities: Whether the network ends in a softmax.
        arguments: The options that it was built with, for reports.
        **kwargs: See `RadarModel`.
    """

    kinds = PROFILES + CHIPS

    def __init__(
        self,
        network: keras.Layer | dict[str, Any],
        input_shape: Sequence[int],
        gives_probabilities: bool,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(network, dict):
            network = keras.saving.deserialize_keras_object(network)
        inputs = keras.Input(tuple(input_shape), dtype="float32", name="samples")
        scores = ops.cast(network(inputs), "float32")
        logits = ops.log(scores + 1e-30) if gives_probabilities else scores
        super().__init__(inputs, logits, embedding=logits, **kwargs)
        self._untracked.parts = network, gives_probabilities, arguments or {}

    @classmethod
    def shared_options(cls) -> dict[str, Any]:
        return {}

    @property
    def network(self) -> keras.Layer:
        """The user's network. A torch module is the `module` of this layer, until it is saved."""
        return self._untracked.parts[0]

    @property
    def gives_probabilities(self) -> bool:
        """Whether the network ends in a softmax."""
        return self._untracked.parts[1]

    @property
    def options(self) -> dict[str, Any]:
        return dict(self._untracked.parts[2])

    @property
    def crop_size(self) -> None:
        return None

    @property
    def network_key(self) -> None:
        return None  # Its options need not say all about it.

    def storable(self) -> "OwnModel":
        """Returns the model itself, or if it holds a torch module, a copy with a `TorchGraph`."""
        if not torch_modules(self):
            return self
        network, shape = getattr(self.network, "module", self.network), self.input_shape[1:]
        stored = OwnModel(
            record_graph(network, shape, self.output_shape[1]),
            shape,
            *self._untracked.parts[1:],
            class_names=self.class_names,
            trained_on=self.trained_on,
            name=self.name,
        )
        stored.calibration.set_weights(self.calibration.get_weights())
        stored.training_record = self.training_record
        stored.set_rejection(self.rejection)
        return stored

    def save(self, *args: Any, **kwargs: Any) -> None:
        RadarModel.save(self.storable(), *args, **kwargs)


def is_network(value: Any) -> bool:
    """Tells whether the value is a Keras model or a `torch.nn.Module`."""
    torch = sys.modules.get("torch")
    return isinstance(value, keras.Model) or bool(torch and isinstance(value, torch.nn.Module))


def own_model(network: Any, input_shape: Sequence[int], **options: Any) -> OwnModel:
    """Tries a Keras model or a torch module on samples of this shape, and wraps it.

    `options` go to `OwnModel`.
    """
    name, is_keras = options.get("name") or type(network).__name__, isinstance(network, keras.Layer)
    if not is_keras and keras.backend.backend() != "torch":
        raise OptionError(
            f"{name} is a torch module, but Keras runs on {keras.backend.backend()}. Set the "
            "environment variable KERAS_BACKEND to torch before Keras is imported."
        )
    x = ops.array(np.random.default_rng(0).random((2, *input_shape), np.float32))
    try:
        scores = network(x, training=False) if is_keras else network.to(x.device).eval()(x)
        scores = np.asarray(ops.convert_to_numpy(scores), np.float32)
    except Exception as error:  # This runs the user's code.
        advice = "" if is_keras else " Channels come last: a convolution needs x.movedim(-1, 1)."
        raise DataError(
            f"{name} must take samples of shape {tuple(input_shape)} and give one array of class "
            f"scores, but fails on them: {first_line(error)}{advice}"
        ) from error
    classes = len(options.get("class_names") or ()) or max(scores.shape[-1], 2)
    if scores.shape != (2, classes):
        raise DataError(
            f"{name} must give one score for each class, (batch, {classes}), but gives "
            f"{('batch', *scores.shape[1:])}. End it in a dense layer of that width, also for two "
            "classes."
        )
    if not is_keras:
        network = keras.layers.TorchModuleWrapper(network, output_shape=(None, classes))
    register_layers(network)
    return OwnModel(network, input_shape, are_probabilities(scores), **options)


def register_layers(network: keras.Layer) -> None:
    """Lets this process load saved models that hold the network's own layer classes."""
    for cls in map(type, all_layers(network)):
        if not cls.__module__.startswith(("keras.", "keras_hub.", "keras_radar.")):
            keras.saving.get_custom_objects()[keras.saving.get_registered_name(cls)] = cls
