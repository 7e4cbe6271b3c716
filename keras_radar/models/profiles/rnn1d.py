"""1D-RNN: the plain recurrent baseline for range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

from keras_radar import layers
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import batch_norm, gru, range_windows
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register


@register("rnn1d")
class RNN1D(RadarModel):
    """A GRU reads the profile window by window, and its last state is classified.

    A baseline of the ITAViT paper's Table 4, which gives no sizes: they and the cell are ours.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default amplitude and any Pauli.
        knee: If above 0, the level above which features are compressed logarithmically.
        num_steps: The most range windows. Their length follows from the profile's.
        hidden_dim: The width of the recurrent state.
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
        num_steps: int = 18,
        hidden_dim: int = 128,
        **kwargs: Any,
    ) -> None:
        check_sizes(num_steps=num_steps, hidden_dim=hidden_dim)
        profiles = profile_input(input_shape)
        x = layers.PolarimetricFeatures(features, knee=knee)(profiles)
        x = batch_norm(x)
        embedding = gru(range_windows(x, num_steps), hidden_dim)[:, -1]
        super().__init__(profiles, classify(embedding, num_classes), embedding=embedding, **kwargs)
