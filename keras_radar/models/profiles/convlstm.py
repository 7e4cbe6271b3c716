"""ConvLSTM: self-attention and a convolutional LSTM for range profiles."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import keras
from keras import ops

from keras_radar import layers
from keras_radar.layers.attention import received_attention
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import dense_head, layer_norm, range_windows
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register


@register("convlstm")
class ConvLSTM(RadarModel):
    """Self-attention along range, then a convolutional LSTM that reads the profile in segments.

    After Zhang et al., reference 34 of the ITAViT paper. All sizes are ours, and so are the
    grouping of cells into tokens, the choice of range segments as the LSTM's steps, and the
    weighting of each phase by its amplitude.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default amplitude and any phase.
        knee: If above 0, the level above which features are compressed logarithmically.
        num_tokens: The most groups of neighbouring cells that attend to each other.
        num_steps: The most segments. The LSTM convolves along the tokens of each.
        hidden_dim: The width of a token, and the LSTM's filters.
        kernel_size: The tokens that a convolution sees.
        dense_dim: The width of the dense layer before the classifier.
        dropout: The dropout rate before the dense layer.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {
        "best": profile_recipe(recurrent=True, without=["features"]),
        "quick": profile_recipe("quick", recurrent=True, without=["features"]),
    }

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = None,
        knee: float = 0.1,
        num_tokens: int = 48,
        num_steps: int = 4,
        hidden_dim: int = 32,
        kernel_size: int = 3,
        dense_dim: int = 128,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        check_sizes(num_tokens=num_tokens, num_steps=num_steps, hidden_dim=hidden_dim)
        check_sizes(kernel_size=kernel_size, dense_dim=dense_dim)
        if features is None and len(input_shape) == 3:
            features = "amplitude_phase"
        profiles = profile_input(input_shape)
        x = layers.PolarimetricFeatures(features, knee=knee)(profiles)
        if features == "amplitude_phase":
            # The phase of an empty cell is pure noise, and at full size it drowns the target.
            amplitude, phase = ops.split(x, 2, axis=-1)
            x = ops.concatenate([amplitude, amplitude * phase], axis=-1)
        x = layers.PatchEmbedding(math.ceil(x.shape[1] / num_tokens), hidden_dim)(x)
        x = layer_norm(layers.PositionEmbedding()(x))
        mixed, scores = layers.SelfAttention(1)(x)
        segments = range_windows(x + mixed, num_steps)
        x = keras.layers.Reshape((segments.shape[1], -1, hidden_dim))(segments)
        x = keras.layers.ConvLSTM1D(hidden_dim, kernel_size, padding="same", return_sequences=True)(
            x
        )
        embedding = dense_head(x, dense_dim, dropout)
        super().__init__(
            profiles,
            classify(embedding, num_classes),
            embedding=embedding,
            attention=received_attention(scores),
            **kwargs,
        )
