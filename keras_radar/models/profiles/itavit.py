"""ITAViT: a vision transformer for polarimetric range profiles, with an attention loss."""

from collections.abc import Sequence
from typing import Any, ClassVar

from keras_radar import layers
from keras_radar.errors import check_flag, check_range
from keras_radar.layers.attention import received_attention
from keras_radar.models.base import PROFILES, RadarModel, classify
from keras_radar.models.base_recipes import profile_recipe
from keras_radar.models.blocks import layer_norm, standardised
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register
from keras_radar.models.transformer import encode
from keras_radar.recipes import Recipe

_OURS: dict[str, Any] = {
    "standardise": True,
    "ppl_kernel_size": 3,
    "patch_size": 12,
    "position_stddev": 0.5,
    "num_layers": 3,
    "attention_weight": 30.0,
    "span_exponent": 0.5,
}


@register("itavit")
class ITAViT(RadarModel):
    """A vision transformer for range profiles, whose attention is drawn toward the span.

    Gao, Lang, Yeh, Li, Ren and Yang, Remote Sensing 16(17), 3135, 2024, doi:10.3390/rs16173135.
    With no arguments this is the paper's model (Table 2).

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default `"amplitude_pauli"`, or
            `"amplitude"` for amplitude profiles.
        window: The cells averaged by the incoherent decompositions.
        knee: If above 0, the level above which features are compressed logarithmically.
        standardise: Whether each feature is brought to a mean of 0 and a variance of 1.
        ppl_dim: The width of the polarimetric preprocessing layer, or 0 for none.
        ppl_kernel_size: The cells that this layer sees at once.
        patch_size: The cells per patch. A last, partial patch is padded with zeros.
        position_stddev: The spread of the learned positions' initial values.
        kernel_stddev: The spread of Gaussian initial kernels in the patch embedding and the
            encoder, or `None` for Glorot's. The `paper` recipe has 0.02, as Hugging Face's ViT.
        hidden_dim: The width of a token.
        num_heads: The attention heads per layer.
        num_layers: The encoder layers.
        mlp_dim: The inner width of each layer's MLP.
        dropout: The encoder's dropout rate.
        attention_weight: Lambda of equation 21. At 0 the penalty is still shown as a metric.
        span_exponent: The power of the span in the attention loss. Below 1 it keeps weak
            scatterers, which the paper's loss ignores.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {
        "best": profile_recipe().with_options(
            epochs=50,
            min_steps=800,
            batch_size=128,
            learning_rate=1.5e-3,
            speckle=0.2,
            ppl_dim=48,
            hidden_dim=80,
            mlp_dim=160,
            **_OURS,
        ),
        "quick": profile_recipe("quick").with_options(
            epochs=14, ppl_dim=32, hidden_dim=64, mlp_dim=128, **_OURS
        ),
        "paper": Recipe(
            epochs=2000,
            learning_rate=5e-4,
            class_weight=None,
            model_options={"kernel_stddev": 0.02},
        ),
    }

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = None,
        window: int = 3,
        knee: float = 0.0,
        standardise: bool = False,
        ppl_dim: int = 64,
        ppl_kernel_size: int = 1,
        patch_size: int = 6,
        position_stddev: float = 0.02,
        kernel_stddev: float | None = None,
        hidden_dim: int = 128,
        num_heads: int = 4,
        num_layers: int = 2,
        mlp_dim: int = 512,
        dropout: float = 0.0,
        attention_weight: float = 100.0,
        span_exponent: float = 1.0,
        **kwargs: Any,
    ) -> None:
        check_range("attention_weight", attention_weight, 0)
        check_flag("standardise", standardise)
        profiles = profile_input(input_shape)
        x = layers.PolarimetricFeatures(features, window=window, knee=knee)(profiles)
        if standardise:
            x = standardised(x)
        if ppl_dim:
            x = layers.PPL(ppl_dim, kernel_size=ppl_kernel_size)(x)
        x = layers.PatchEmbedding(patch_size, hidden_dim, kernel_stddev=kernel_stddev)(x)
        x = layers.PositionEmbedding(stddev=position_stddev)(x)
        x, scores = encode(
            x,
            num_layers=num_layers,
            num_heads=num_heads,
            mlp_dim=mlp_dim,
            dropout=dropout,
            pool="mean",
            target=layers.PatchSpan(patch_size, exponent=span_exponent)(profiles),
            penalty_weight=attention_weight,
            kernel_stddev=kernel_stddev,
        )
        embedding = layer_norm(x)
        super().__init__(
            profiles,
            classify(embedding, num_classes),
            embedding=embedding,
            attention=received_attention(scores[-1]),
            attention_scores=scores,
            **kwargs,
        )
