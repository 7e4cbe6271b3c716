"""SCRAM: a stacked CNN and bidirectional RNN with attention, for range profiles."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import keras
from keras import ops

from keras_radar import layers
from keras_radar.layers.base import Float32Layer, Shape, serializable
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import attend, gru, local_features
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor


@serializable
class PowerLaw(Float32Layer):
    """Raises each channel to a learned power, at first a half. Signs are kept."""

    def build(self, input_shape: Shape) -> None:
        start = keras.initializers.Constant(math.log(0.5))
        self.log_exponent = self.add_weight((input_shape[-1],), start, name="log_exponent")

    def call(self, x: Tensor) -> Tensor:
        # The floor keeps the gradient finite in empty cells.
        logarithm = ops.log(ops.maximum(ops.abs(x), 1e-12))
        return ops.sign(x) * ops.exp(logarithm * ops.exp(self.log_exponent))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@register("scram")
class SCRAM(RadarModel):
    """A learned power law, a CNN with squeeze-and-excitation, and attention on stacked Bi-GRUs.

    After Pan et al., reference 35 of the ITAViT paper, which we know only in outline. All sizes are
    ours. `attention()` is the mean over the levels.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default amplitude and any Pauli.
        width: The filters of the first convolution. The second has twice as many.
        kernel_size: The cells that a convolution sees.
        num_steps: The most range windows. Their length follows from the profile's.
        hidden_dim: The width of each GRU's state in each direction.
        num_layers: The stacked levels. Each has its own attention, and all are classified.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {
        "best": profile_recipe(recurrent=True, without=["knee"]),
        "quick": profile_recipe("quick", recurrent=True, without=["knee"]),
    }

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = None,
        width: int = 32,
        kernel_size: int = 5,
        num_steps: int = 12,
        hidden_dim: int = 48,
        num_layers: int = 2,
        **kwargs: Any,
    ) -> None:
        check_sizes(width=width, kernel_size=kernel_size, num_steps=num_steps)
        check_sizes(hidden_dim=hidden_dim, num_layers=num_layers)
        profiles = profile_input(input_shape)
        x = PowerLaw(name="power_law")(layers.PolarimetricFeatures(features)(profiles))
        x = local_features(x, width, kernel_size, num_steps)
        squeezed = keras.layers.Dense(math.ceil(width / 2), "relu")(ops.mean(x, 1, keepdims=True))
        x = x * keras.layers.Dense(x.shape[-1], "sigmoid", name="excitation")(squeezed)
        weights, summaries = [], []
        for _ in range(num_layers):
            x = gru(x, hidden_dim, bidirectional=True)
            weights.append(attend(x))
            summaries.append(ops.sum(weights[-1] * x, axis=1))
        embedding = ops.concatenate(summaries, axis=-1)
        attention = ops.mean(ops.concatenate(weights, axis=-1), axis=-1)
        super().__init__(
            profiles,
            classify(embedding, num_classes),
            embedding=embedding,
            attention=attention,
            **kwargs,
        )
