"""1D-CNN: the plain convolutional baseline for range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

from keras_radar import layers
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import dense_head, residual_stage
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register


@register("cnn1d")
class CNN1D(RadarModel):
    """Strided convolutions along range, then a dense layer.

    A baseline of the ITAViT paper's Table 4, which gives no sizes: all are ours.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default amplitude and any Pauli.
        knee: If above 0, the level above which features are compressed logarithmically.
        width: The filters of the first convolution. Each later one adds as many.
        num_stages: The convolutions, each of which halves the length.
        kernel_size: The cells that a convolution sees.
        dense_dim: The width of the dense layer before the classifier.
        dropout: The dropout rate before the dense layer.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {"best": profile_recipe(), "quick": profile_recipe("quick")}

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = None,
        knee: float = 0.1,
        width: int = 32,
        num_stages: int = 4,
        kernel_size: int = 5,
        dense_dim: int = 128,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        check_sizes(
            width=width, num_stages=num_stages, kernel_size=kernel_size, dense_dim=dense_dim
        )
        profiles = profile_input(input_shape)
        x = layers.PolarimetricFeatures(features, knee=knee)(profiles)
        for stage in range(num_stages):
            x = residual_stage(x, width * (stage + 1), kernel_size, strides=2, blocks=0)
        embedding = dense_head(x, dense_dim, dropout)
        super().__init__(profiles, classify(embedding, num_classes), embedding=embedding, **kwargs)
