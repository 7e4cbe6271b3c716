"""Layers that hold what scikit-learn has fitted, so that classical methods need no pickle."""

from typing import Any

import numpy as np
from keras import ops

from keras_radar.datasets import Split
from keras_radar.errors import DataError, check_range
from keras_radar.layers.base import Float32Layer, Shape, serializable
from keras_radar.models.base import RadarModel
from keras_radar.polarimetry.pairs import Tensor


class FittedLayer(Float32Layer):
    """Maps `(batch, features)` to `(batch, units)` by arrays that no gradient step changes.

    Args:
        units: The outputs, which for a last layer are the classes.
        count: How many components, support vectors or exemplars it holds, if it has any.
    """

    def __init__(self, units: int, count: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.name == "classifier":
            check_range("num_classes", units, 2, whole=True)
        self.units, self.count = units, count

    def array(self, name: str, *shape: int) -> Tensor:
        """Adds an array of zeros. `set_weights` takes the arrays in the order of adding."""
        return self.add_weight(shape, "zeros", trainable=False, name=name)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)


@serializable
class Projection(FittedLayer):
    """A fitted affine map."""

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.array("kernel", input_shape[-1], self.units)
        self.bias = self.array("bias", self.units)

    def call(self, x: Tensor) -> Tensor:
        return ops.add(ops.matmul(x, self.kernel), self.bias)


def squared_distances(x: Tensor, points: Tensor) -> Tensor:
    """Returns `(batch, points)`. It is exact in float32 only if both lie about the origin."""
    lengths = ops.sum(ops.square(x), axis=1, keepdims=True) + ops.sum(ops.square(points), axis=1)
    return lengths - 2.0 * ops.matmul(x, ops.transpose(points))


def linear_weights(kernel: np.ndarray, bias: np.ndarray) -> list[np.ndarray]:
    """Gives each class a column, where scikit-learn has a single one for two classes."""
    if len(bias) > 1:
        return [kernel, bias]
    return [kernel * [-0.5, 0.5], bias * [-0.5, 0.5]]


def class_priors(train: Split) -> np.ndarray:
    """Returns each class's share of the samples, or of their `meta["weight"]`. None is 0."""
    totals = np.bincount(train.y, train.meta.get("weight"))
    return np.maximum(totals / max(totals.sum(), 1e-30), 1e-30)


def check_classes(model: RadarModel, train: Split) -> None:
    """Raises `DataError` unless every class has a sample, and some class has two."""
    counts = np.bincount(train.y, minlength=model.output_shape[-1])
    if counts.min() == 0 or counts.max() == 1:
        found = dict(zip(model.class_names or range(len(counts)), counts.tolist(), strict=False))
        raise DataError(
            f"{model.name} needs a training sample of every class, and two of at least one, but "
            f"the counts are {found}. Give more samples, or choose a neural model."
        )
