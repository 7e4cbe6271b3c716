"""LDA: linear discriminant analysis of range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from keras_radar.datasets import Split
from keras_radar.errors import check_range
from keras_radar.models.base import PROFILES, RadarModel
from keras_radar.models.base_recipes import FITTED_RECIPE
from keras_radar.models.fitted import Projection, check_classes, class_priors
from keras_radar.models.inputs import flat_features, profile_input
from keras_radar.models.registry import register


def _solve_shrunk(x: np.ndarray, right: np.ndarray, shrinkage: float) -> np.ndarray:
    """Divides `right` by the shrunk covariance `x.T @ x`, in the smaller of x's dimensions."""
    wide = len(x) < x.shape[1]
    variances, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    ridge = shrinkage * variances.sum() / x.shape[1]
    kept = variances > 1e-12 * variances[-1]
    variances, axes = variances[kept], axes[:, kept]
    if wide:
        axes = x.T @ (axes / np.sqrt(variances))
    along = axes.T @ right
    solved = axes @ (along / ((1 - shrinkage) * variances + ridge)[:, None])
    # Where the samples don't vary, the covariance is the ridge alone.
    return solved + (right - axes @ along) / ridge if ridge > 0 else solved


@register("lda")
class LDA(RadarModel):
    """Gaussian classes with one shared covariance, which gives linear boundaries.

    A classical baseline of the ITAViT paper's Table 4, which gives no settings: all are ours.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default the amplitudes alone.
        knee: If above 0, the level above which features are compressed logarithmically.
        shrinkage: How far the covariance is drawn toward a multiple of the identity, up to 1.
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
        shrinkage: float = 0.05,
        **kwargs: Any,
    ) -> None:
        check_range("shrinkage", shrinkage, 0, 1)
        profiles = profile_input(input_shape)
        x = flat_features(profiles, features, knee)
        super().__init__(
            profiles, Projection(num_classes, name="classifier")(x), embedding=x, **kwargs
        )
        self.shrinkage = shrinkage

    def finish(self, train: Split, seed: int) -> RadarModel:
        check_classes(self, train)
        x, priors = self.embed(train.x).astype(np.float64), class_priors(train)
        means = np.stack([x[train.y == label].mean(axis=0) for label in range(len(priors))])
        x -= means[train.y]
        x *= np.sqrt(priors / np.bincount(train.y))[train.y, None]
        kernel = _solve_shrunk(x, means.T, self.shrinkage)
        bias = np.log(priors) - 0.5 * np.sum(means.T * kernel, axis=0)
        # What all classes share changes no probability, but would take float32's digits.
        centred = [kernel - kernel.mean(axis=1, keepdims=True), bias - bias @ priors]
        self.get_layer("classifier").set_weights(centred)
        return self
