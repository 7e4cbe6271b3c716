"""LDA: linear discriminant analysis of range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from keras_radar.datasets import Split
from keras_radar.errors import check_range
from keras_radar.models.base import PROFILES, RadarModel
from keras_radar.models.comparison_recipes import FITTED_RECIPE
from keras_radar.models.fitted import Projection, check_classes, linear_weights
from keras_radar.models.inputs import flat_features, profile_input
from keras_radar.models.registry import register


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
    recipes: ClassVar = {"best": FITTED_RECIPE}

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
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        check_classes(self, train)
        analysis = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=self.shrinkage)
        analysis.fit(self.embed(train.x).astype(np.float64), train.y)
        weights = linear_weights(analysis.coef_.T, analysis.intercept_)
        self.get_layer("classifier").set_weights(weights)
        return self
