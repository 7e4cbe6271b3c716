"""TACNN: a target-attentional convolutional network for range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

from keras_radar import layers
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import attend, dense_head, gru, local_features
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register


@register("tacnn")
class TACNN(RadarModel):
    """A CNN finds local features, and a bidirectional GRU over them decides how much each counts.

    After Chen et al., reference 32 of the ITAViT paper. All sizes are ours.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default amplitude and any Pauli.
        knee: If above 0, the level above which features are compressed logarithmically.
        width: The filters of the first convolution. The second has twice as many.
        kernel_size: The cells that a convolution sees.
        num_steps: The most range windows. Their length follows from the profile's.
        hidden_dim: The width of the GRU's state in each direction.
        dense_dim: The width of the dense layer before the classifier.
        dropout: The dropout rate before the dense layer.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {
        "best": profile_recipe(recurrent=True),
        "quick": profile_recipe("quick", recurrent=True),
    }

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = None,
        knee: float = 0.1,
        width: int = 32,
        kernel_size: int = 5,
        num_steps: int = 18,
        hidden_dim: int = 32,
        dense_dim: int = 128,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        check_sizes(width=width, kernel_size=kernel_size, num_steps=num_steps)
        check_sizes(hidden_dim=hidden_dim, dense_dim=dense_dim)
        profiles = profile_input(input_shape)
        x = layers.PolarimetricFeatures(features, knee=knee)(profiles)
        x = local_features(x, width, kernel_size, num_steps)
        weights = attend(gru(x, hidden_dim, bidirectional=True))
        embedding = dense_head(x * weights, dense_dim, dropout)
        super().__init__(
            profiles,
            classify(embedding, num_classes),
            embedding=embedding,
            attention=weights[:, :, 0],
            **kwargs,
        )
