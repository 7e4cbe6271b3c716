"""SVM: support vector machines for range profiles."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from keras import ops

from keras_radar.datasets import Split
from keras_radar.errors import DataWarning, check_range
from keras_radar.layers.base import Shape, serializable
from keras_radar.models.base import PROFILES, RadarModel, check_sizes
from keras_radar.models.base_recipes import FITTED_RECIPE
from keras_radar.models.fitted import (
    FittedLayer,
    check_classes,
    class_priors,
    linear_weights,
    squared_distances,
)
from keras_radar.models.inputs import flat_features, profile_input
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor


@serializable
class KernelMargins(FittedLayer):
    """Each class's margin: a weighted sum of Gaussians about the support vectors."""

    def build(self, input_shape: Shape) -> None:
        self.centre = self.array("centre", input_shape[-1])
        self.vectors = self.array("vectors", self.count, input_shape[-1])
        self.gamma = self.array("gamma")
        self.duals = self.array("duals", self.count, self.units)
        self.bias = self.array("bias", self.units)

    def call(self, x: Tensor) -> Tensor:
        distances = squared_distances(ops.subtract(x, self.centre), self.vectors)
        kernel = ops.exp(-ops.multiply(distances, self.gamma))
        return ops.add(ops.matmul(kernel, self.duals), self.bias)


def _balanced_draw(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Returns `count` positions, drawn from each class in turn so that no rare one is lost."""
    order = np.random.default_rng(seed).permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        own = labels[order] == label
        turns[own] = np.arange(own.sum())
    return order[np.argsort(turns, kind="stable")[:count]]


@register("svm")
class SVM(RadarModel):
    """A support vector machine with a Gaussian kernel for each class, against the rest.

    A classical baseline of the ITAViT paper's Table 4, which gives no settings: all are ours. An
    SVM has no probabilities of its own, so these are the softmax of its margins.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default the amplitudes alone.
        knee: If above 0, the level above which features are compressed logarithmically.
        cost: The price of a margin violation: scikit-learn's `C`.
        gamma: The kernel's sharpness, as a multiple of scikit-learn's `"scale"`.
        max_samples: The most training samples. Fitting takes 8 bytes for every pair of them.
        num_support_vectors: Set by fitting.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {"best": FITTED_RECIPE, "quick": FITTED_RECIPE}

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = "amplitude",
        knee: float = 0.0,
        cost: float = 10.0,
        gamma: float = 3.0,
        max_samples: int = 12_000,
        num_support_vectors: int = 1,
        **kwargs: Any,
    ) -> None:
        check_sizes(max_samples=max_samples, num_support_vectors=num_support_vectors)
        check_range("cost", cost, 1e-12)
        check_range("gamma", gamma, 1e-12)
        profiles = profile_input(input_shape)
        x = flat_features(profiles, features, knee)
        logits = KernelMargins(num_classes, num_support_vectors, name="classifier")(x)
        super().__init__(profiles, logits, embedding=x, **kwargs)
        self.cost, self.gamma, self.max_samples = cost, gamma, max_samples

    def finish(self, train: Split, seed: int) -> RadarModel:
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.svm import SVC

        check_classes(self, train)
        priors = class_priors(train)
        if len(train) > self.max_samples:
            warnings.warn(
                f"svm is fitted on {self.max_samples} of the {len(train)} training samples, drawn "
                "evenly from the classes. Raise max_samples to use more.",
                DataWarning,
                stacklevel=2,
            )
            train = train.take(_balanced_draw(train.y, self.max_samples, seed))
            check_classes(self, train)
        weights = None
        if "weight" in train.meta:  # Each class keeps its share, however many were drawn.
            weights = (priors * len(train) / np.bincount(train.y))[train.y]
        x = self.embed(train.x).astype(np.float64)
        centre, gamma = x.mean(axis=0), self.gamma / (x.shape[1] * x.var() or 1.0)
        # All the classes share one kernel matrix, made by a single matrix product.
        kernel = rbf_kernel(x, gamma=gamma)
        labels = range(len(priors)) if len(priors) > 2 else [1]
        duals, biases = np.zeros((len(x), len(labels))), np.zeros(len(labels))
        for column, label in enumerate(labels):
            machine = SVC(C=self.cost, kernel="precomputed").fit(kernel, train.y == label, weights)
            duals[machine.support_, column] = machine.dual_coef_[0]
            biases[column] = machine.intercept_[0]
        used = duals.any(axis=1)
        model = self.with_options(num_support_vectors=int(used.sum()))
        model.get_layer("classifier").set_weights(
            [centre, x[used] - centre, np.array(gamma), *linear_weights(duals[used], biases)]
        )
        return model
