"""GMM: a Gaussian mixture for each class of range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from keras import ops

from keras_radar.datasets import Split
from keras_radar.errors import check_range
from keras_radar.layers.base import Shape, serializable
from keras_radar.models.base import PROFILES, RadarModel, check_sizes
from keras_radar.models.base_recipes import FITTED_RECIPE
from keras_radar.models.fitted import FittedLayer, check_classes, class_priors
from keras_radar.models.inputs import flat_features, profile_input
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor


@serializable
class MixtureScores(FittedLayer):
    """The logarithm of each class's prior times its density, up to a constant."""

    def build(self, input_shape: Shape) -> None:
        self.means = self.array("means", self.units, self.count, input_shape[-1])
        self.scales = self.array("scales", self.units, self.count, input_shape[-1])
        self.offsets = self.array("offsets", self.units, self.count)

    def call(self, x: Tensor) -> Tensor:
        deviations = ops.multiply(ops.subtract(x[:, None, None], self.means), self.scales)
        exponents = ops.subtract(self.offsets, 0.5 * ops.sum(ops.square(deviations), axis=-1))
        return ops.logsumexp(exponents, axis=-1)


@register("gmm")
class GMM(RadarModel):
    """One mixture of Gaussians with diagonal covariances per class, joined by Bayes' rule.

    A classical baseline of the ITAViT paper's Table 4, which gives no settings: all are ours.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default the amplitudes alone.
        knee: If above 0, the level above which features are compressed logarithmically.
        num_components: The Gaussians per class. A small class gets one for every two samples.
        variance_floor: What is added to every variance.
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
        num_components: int = 16,
        variance_floor: float = 1e-3,
        **kwargs: Any,
    ) -> None:
        check_sizes(num_components=num_components)
        check_range("variance_floor", variance_floor, 1e-12)
        profiles = profile_input(input_shape)
        x = flat_features(profiles, features, knee)
        logits = MixtureScores(num_classes, num_components, name="classifier")(x)
        super().__init__(profiles, logits, embedding=x, **kwargs)
        self.variance_floor = variance_floor

    def finish(self, train: Split, seed: int) -> RadarModel:
        from sklearn.mixture import GaussianMixture

        check_classes(self, train)
        x, layer = self.embed(train.x).astype(np.float64), self.get_layer("classifier")
        means, scales = np.zeros((2, *layer.means.shape))
        offsets = np.full(layer.offsets.shape, -1e30)  # Unused components never count.
        for label, prior in enumerate(class_priors(train)):
            own = x[train.y == label]
            count = int(np.clip(len(own) // 2, 1, layer.count))
            mixture = GaussianMixture(
                count, covariance_type="diag", reg_covar=self.variance_floor, random_state=seed
            ).fit(own if len(own) > 1 else own[[0, 0]])
            means[label, :count] = mixture.means_
            scales[label, :count] = mixture.precisions_cholesky_
            offsets[label, :count] = np.log(mixture.weights_ * prior)
            offsets[label, :count] += np.log(mixture.precisions_cholesky_).sum(axis=1)
        layer.set_weights([means, scales, offsets])
        return self
