"""The loss that a recipe asks for, and the one that calibrates probabilities."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops
from scipy import special

from keras_radar.datasets import Dataset
from keras_radar.polarimetry.pairs import Tensor
from keras_radar.recipes import Recipe

Loss = Callable[[Tensor, Tensor], Tensor]
"""From class indices and a model's output to each sample's loss."""


def make_loss(recipe: Recipe, data: Dataset, *, from_logits: bool) -> Loss:
    """Returns the recipe's loss, weighted by class, for a model of logits or of probabilities."""
    weights = recipe.class_weights(data)
    own = None if recipe.loss is None else _on_indices(recipe.loss, len(data.class_names))

    def loss(labels: Tensor, scores: Tensor) -> Tensor:
        labels = ops.cast(labels, "int32")
        if own:
            each = own(labels, ops.softmax(scores) if from_logits else scores)
        else:
            each = keras.losses.categorical_crossentropy(
                ops.one_hot(labels, scores.shape[-1]),
                scores,
                from_logits=from_logits,
                label_smoothing=recipe.label_smoothing,
            )
        return each if weights is None else each * ops.take(weights, labels)

    return loss


def _on_indices(given: object, classes: int) -> Loss:
    """Makes the user's loss take class indices and probabilities, whatever it was written for."""
    loss = keras.losses.get(given)
    is_object = isinstance(loss, keras.losses.Loss)
    wants_logits = is_object and loss.get_config().get("from_logits")

    def call(labels: Tensor, probabilities: Tensor) -> Tensor:
        scores = ops.log(probabilities + 1e-30) if wants_logits else probabilities
        return (loss.call if is_object else loss)(labels, scores)

    try:
        # With more samples than classes, indices can't broadcast against the probabilities.
        call(ops.array(np.zeros(classes + 1, np.int32)), ops.ones((classes + 1, classes)) / classes)
    except Exception:  # Each backend has its own errors for a bad shape.
        return lambda labels, probabilities: call(ops.one_hot(labels, classes), probabilities)
    return call


def soft_cross_entropy(logits: np.ndarray, y: np.ndarray) -> float:
    """Returns what calibration minimises: the summed cross-entropy against Platt's soft targets.

    Against hard ones, a few samples without a mistake would give total certainty.
    """
    count, classes = logits.shape
    targets = np.full((count, classes), 1 / (count + 2) / (classes - 1))
    targets[np.arange(count), y] = (count + 1) / (count + 2)
    return -np.sum(targets * special.log_softmax(logits, axis=1))
