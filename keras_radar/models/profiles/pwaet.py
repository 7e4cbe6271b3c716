"""PwAET: a patch-wise autoencoder on a transformer, for range profiles."""

from collections.abc import Sequence
from typing import Any, ClassVar

import keras

from keras_radar import layers
from keras_radar.layers.attention import received_attention
from keras_radar.layers.patches import split_cells
from keras_radar.models.autoencoding import ReconstructionLoss
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import batch_norm, dense_head, layer_norm
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register
from keras_radar.models.transformer import encode


@register("pwaet")
class PwAET(RadarModel):
    """A transformer whose tokens must both tell the class and rebuild their patches.

    After Zhang et al., reference 29 of the ITAViT paper. All sizes are ours: the encoder has
    ITAViT's, the decoder is an MLP on each token, and a dense layer joins the tokens.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default amplitude and any Pauli.
        knee: If above 0, the level above which features are compressed logarithmically.
        patch_size: The cells per patch. A shorter profile is one patch.
        hidden_dim: The width of a token.
        num_heads: The attention heads per layer.
        num_layers: The encoder layers.
        mlp_dim: The inner width of each layer's MLP.
        dropout: The dropout rate before the dense layer.
        reconstruction_weight: The weight of the mean squared error in the loss.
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
        patch_size: int = 6,
        hidden_dim: int = 128,
        num_heads: int = 4,
        num_layers: int = 2,
        mlp_dim: int = 512,
        dropout: float = 0.2,
        reconstruction_weight: float = 10.0,
        **kwargs: Any,
    ) -> None:
        check_sizes(patch_size=patch_size)
        profiles = profile_input(input_shape)
        x = layers.PolarimetricFeatures(features, knee=knee)(profiles)
        patch_size = min(patch_size, x.shape[1])
        # Unstandardised, these positive features made learning stall on small data.
        tokens = batch_norm(x)
        tokens = layers.PositionEmbedding()(layers.PatchEmbedding(patch_size, hidden_dim)(tokens))
        tokens, scores = encode(tokens, num_layers=num_layers, num_heads=num_heads, mlp_dim=mlp_dim)
        tokens = layer_norm(tokens)
        patches = split_cells(x, patch_size)
        hidden = keras.layers.Dense(hidden_dim, "relu")(tokens)
        # From zero, the first steps are not spent on undoing a random decoder's output.
        decoded = keras.layers.Dense(patches.shape[-1], kernel_initializer="zeros", name="decoder")(
            hidden
        )
        codes = dense_head(tokens, hidden_dim, dropout)
        embedding = ReconstructionLoss(reconstruction_weight)([codes, patches, decoded])
        super().__init__(
            profiles,
            classify(embedding, num_classes),
            embedding=embedding,
            attention=received_attention(scores[-1]),
            attention_scores=scores,
            **kwargs,
        )
