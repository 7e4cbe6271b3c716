"""A model joined with its recipe's augmentation, loss and optimiser: one step, written once."""

import contextlib
import types
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_radar.datasets import Dataset
from keras_radar.keras_internals import all_layers, call_count, step_counter
from keras_radar.layers import RandomNoise
from keras_radar.models.batching import takes_views
from keras_radar.models.side_losses import SideLosses
from keras_radar.models.state import State, read, torch_buffers, variables_of, write
from keras_radar.polarimetry.pairs import Tensor
from keras_radar.recipes import Recipe
from keras_radar.training.losses import make_loss


class Trainee(SideLosses, keras.Model):
    """Trains a model on batches `(samples, labels, learning rate per sample)`.

    The rate comes with the batch so that one compiled step serves every schedule and peak rate.

    Args:
        model: Any Keras classifier.
        recipe: Gives the augmentation, the loss and the optimiser.
        data: The dataset, for its kind and its noise.
        from_logits: Whether the model gives logits.
    """

    def __init__(
        self, model: keras.Model, recipe: Recipe, data: Dataset, *, from_logits: bool = False
    ) -> None:
        super().__init__(name="trainee", dtype="float32")
        self.model = model
        self.augmentation = recipe.make_augmentation(data, getattr(model, "crop_size", None))
        self.augmented = recipe.augmented
        self.track_side_losses()
        self.built = True
        for layer in self.augmentation:
            layer.built = True

        loss = make_loss(recipe, data, from_logits=from_logits)
        accuracy = keras.metrics.SparseCategoricalAccuracy(name="accuracy", dtype="float32")
        self.compile(recipe.make_optimizer(), loss, metrics=[accuracy])
        self.optimizer.build(self.trainable_variables)
        self._fresh = types.SimpleNamespace(optimizer=read(self.optimizer.variables))

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        views = x.shape[1] if takes_views(self.model) else None
        if views:
            x = ops.reshape(x, (-1, *x.shape[2:]))
        plain = x
        for layer in self.augmentation:
            x = layer(x, training=training)
            if self.augmented < 1:
                # The dataset's noise is no augmentation. The other layers, at rest, only crop.
                plain = x if isinstance(layer, RandomNoise) else layer(plain, training=False)
        if self.augmented < 1 and plain is not x:
            count = ops.shape(x)[0]
            place = (ops.arange(count, dtype="float32") + 0.5) / ops.cast(count, "float32")
            chosen = ops.reshape(place < self.augmented, (-1,) + (1,) * (len(x.shape) - 1))
            x = ops.where(chosen, x, plain)
        if views:
            x = ops.reshape(x, (-1, views, *x.shape[1:]))
        centring = getattr(self.model, "centring", None)
        with contextlib.nullcontext() if centring is None else centring.resting():
            return self.model(x, training=training)

    def train_step(self, *arguments: Any) -> Any:
        # On JAX, Keras passes the variables' values before the batch.
        *state, (x, y, rates) = arguments
        rate = self.optimizer.learning_rate
        if not state:
            rate.assign(rates[0])
            return super().train_step((x, y))
        weights, others, optimizer, metrics = state[0]
        optimizer = [
            rates[0] if variable is rate else value
            for variable, value in zip(self.optimizer.variables, optimizer, strict=True)
        ]
        return super().train_step((weights, others, optimizer, metrics), (x, y))

    @property
    def state_variables(self) -> list[keras.Variable]:
        """Weights, seed states and the optimiser's variables, in the order of JAX's step."""
        weights = [*self.trainable_variables, *self.non_trainable_variables]
        return [*weights, *self.optimizer.variables, *torch_buffers(self.model)]

    def first_state(self, model: keras.Model, seed: int) -> State:
        """Returns the state in which the training of `model`, a twin of ours, begins."""
        values = dict(
            zip(map(id, variables_of(self.model)), read(variables_of(model)), strict=True)
        )
        rng = np.random.default_rng([seed, 1])
        for layer in self.augmentation:
            for variable in layer.variables:
                values[id(variable)] = np.array([rng.integers(2**30), 0], variable.dtype)
        values |= zip(map(id, self.optimizer.variables), self._fresh.optimizer, strict=True)
        return [values[id(variable)] for variable in self.state_variables]

    def copy_state_to(self, model: keras.Model, state: State, first: State) -> None:
        """Gives `model`, a twin of ours, the weights of a training from `first` to `state`.

        The moving averages of batch normalisation are rid of what remains of their first values.
        After a few dozen steps that remainder can outweigh the data's variance, and leave a model
        that has learned its classes answering at chance.
        """
        values, starts = (
            dict(zip(map(id, self.state_variables), each, strict=True)) for each in (state, first)
        )
        steps = int(values[id(step_counter(self.optimizer))])
        for layer in all_layers(self.model):
            if isinstance(layer, keras.layers.BatchNormalization) and layer.momentum**steps < 1:
                # A layer that is called twice in a step is updated twice.
                remainder = layer.momentum ** (steps * max(call_count(layer), 1))
                mean, variance = id(layer.moving_mean), id(layer.moving_variance)
                for key in (mean, variance):
                    values[key] = (values[key] - remainder * starts[key]) / (1 - remainder)
                values[variance] = np.maximum(values[variance], 0)
        write(variables_of(model), [values[id(own)] for own in variables_of(self.model)])
