"""LViT: a light vision transformer for SAR chips."""

from typing import Any, ClassVar

from keras import ops

from keras_radar import layers
from keras_radar.models.base import CHIPS, RadarModel, classify
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import drop, layer_norm
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register
from keras_radar.models.transformer import encode
from keras_radar.recipes import Recipe

_NARROW: dict[str, Any] = {
    "crop_size": 64,
    "image_size": 48,
    "position_stddev": 0.3,
    "hidden_dim": 128,
    "num_heads": 4,
    "mlp_dim": 256,
    "dropout": 0.0,
}


@register("lvit")
class LViT(RadarModel):
    """A light vision transformer for SAR chips.

    Zhao, Li, Zhang, Guo, Huang, Xu, Wang and Chen, 21st Annual International Conference on
    Privacy, Security and Trust, 2024. With no arguments this is the paper's model, on logarithmic
    pixels. `attention()` gives the class token's attention in the last layer, row by row.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read. Chips may be any larger size.
        image_size: If given, the side to which the crop is resampled.
        pixel_scale: `"log"`, or `"peak"` to divide by the crop's largest value.
        patch_size: The side of a patch.
        position_stddev: The spread of the learned positions' initial values.
        hidden_dim: The width of a token.
        num_heads: The attention heads per layer.
        num_layers: The encoder layers.
        mlp_dim: The inner width of each layer's MLP.
        dropout: The dropout rate, on the embedded patches and in the encoder.
        features: For polarimetric chips, a name in `layers.FEATURE_SETS`.
        ppl_dim: For polarimetric chips, the width of ITAViT's preprocessing layer, or 0 for none.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {
        "best": CHIP_RECIPES["best"].with_options(
            epochs=100, min_steps=1000, ground=0.6, floor=0.4, occlusion=0.2, speckle=0.0, **_NARROW
        ),
        "quick": CHIP_RECIPES["quick"].with_options(epochs=16, min_steps=400, **_NARROW),
        "paper": Recipe(
            epochs=80,
            batch_size=64,
            schedule="cosine",
            class_weight=None,
            model_options={"pixel_scale": "peak"},
        ),
    }

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 48,
        image_size: int | None = None,
        pixel_scale: str = "log",
        patch_size: int = 16,
        position_stddev: float = 0.02,
        hidden_dim: int = 256,
        num_heads: int = 2,
        num_layers: int = 2,
        mlp_dim: int = 512,
        dropout: float = 0.3,
        features: str | None = None,
        ppl_dim: int = 16,
        **kwargs: Any,
    ) -> None:
        chips = chip_input()
        x = chip_pixels(
            chips, crop_size, pixel_scale, size=image_size, features=features, ppl_dim=ppl_dim
        )
        x = layers.PatchEmbedding(patch_size, hidden_dim)(x)
        x = drop(layers.PositionEmbedding(class_token=True, stddev=position_stddev)(x), dropout)
        x, scores = encode(
            x,
            num_layers=num_layers,
            num_heads=num_heads,
            mlp_dim=mlp_dim,
            dropout=dropout,
            pool="first",
        )
        embedding = layer_norm(x)
        on_patches = ops.mean(scores[-1][:, :, 0, 1:], axis=1) + 1e-30
        super().__init__(
            chips,
            classify(embedding, num_classes),
            embedding=embedding,
            attention=on_patches / ops.sum(on_patches, axis=-1, keepdims=True),
            attention_scores=scores,
            **kwargs,
        )
