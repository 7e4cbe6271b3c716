"""Every use of Keras' private names. A test of each guards the upgrade to a newer Keras."""

from collections.abc import Iterable
from typing import Any

import keras


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """Returns the model and its layers at every depth."""
    return model._flatten_layers()


def call_count(layer: keras.Layer) -> int:
    """Returns how often Functional models call the layer, or 0 if only subclassed ones do."""
    return len(layer._inbound_nodes)


def sequence_length(layer: keras.layers.RNN) -> int | None:
    """Returns the number of steps that a recurrent layer was built for."""
    return layer._build_shapes_dict["sequences_shape"][1]


def step_counter(optimizer: keras.optimizers.Optimizer) -> keras.Variable:
    """Returns the variable that counts an optimiser's steps."""
    return optimizer._iterations


def build_metrics(model: keras.Model, x: Any, y: Any) -> None:
    """Creates the variables of a compiled model's metrics, without running it."""
    model._symbolic_build(data_batch=(x, y))


def variable_index(optimizer: keras.optimizers.Optimizer, variable: Any) -> int:
    """Returns a variable's place among those that the optimiser was built for."""
    return optimizer._get_variable_index(variable)


def run_steps(model: keras.Model, batches: Iterable[Any]) -> dict[str, float]:
    """Does what an epoch of `fit` does on TensorFlow, without building a `tf.data` pipeline.

    That takes longer than a small dataset's steps, and hides the batch's size from the graph.
    """
    model.make_train_function()
    model.reset_metrics()
    for batch in batches:
        logs = model.train_function(iter([batch]))
    return {name: float(value) for name, value in logs.items()}


def offer_mask_functions() -> None:
    """Puts two functions back where KerasHub 0.32 imports them from, which Keras 3.16 moved."""
    from keras.src import backend
    from keras.src.backend.common import masking

    backend.get_keras_mask, backend.set_keras_mask = masking.get_keras_mask, masking.set_keras_mask
