"""SARNet: our own network for SAR chips."""

from typing import Any, ClassVar

import keras

from keras_radar.models.base import CHIPS, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import drop, residual_stage
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register


@register("sarnet")
class SARNet(RadarModel):
    """A small residual network on logarithmic pixels: our most accurate model for chips.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        stem_stride: The stride of the first convolution, whose kernel is 2 pixels wider. Above 1,
            the size is next halved after the second stage's convolution, not before it.
        width: The filters of the first stage. Each later stage has twice as many, at half the size.
        num_stages: The number of stages.
        num_blocks: The residual convolutions of each stage after the first.
        dropout: The dropout rate before the classifier.
        features: For polarimetric chips, a name in `layers.FEATURE_SETS`.
        ppl_dim: For polarimetric chips, the width of ITAViT's preprocessing layer, or 0 for none.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {
        "best": CHIP_RECIPES["best"].with_options(
            epochs=36,
            min_steps=800,
            learning_rate=3e-3,
            stretch=0.14,
            shadow=2.2,
            ground=0.6,
            floor=0.5,
            gain=6,
            stem_stride=4,
            width=24,
            dropout=0.0,
        ),
        "quick": CHIP_RECIPES["quick"].with_options(
            epochs=8,
            min_steps=400,
            batch_size=32,
            learning_rate=3e-3,
            stem_stride=4,
            width=16,
            num_blocks=0,
            dropout=0.0,
        ),
    }

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int | None = None,
        stem_stride: int = 1,
        width: int = 32,
        num_stages: int = 4,
        num_blocks: int = 1,
        dropout: float = 0.1,
        features: str | None = None,
        ppl_dim: int = 16,
        **kwargs: Any,
    ) -> None:
        check_sizes(stem_stride=stem_stride, width=width, num_stages=num_stages)
        chips = chip_input()
        x = chip_pixels(chips, crop_size, size=image_size, features=features, ppl_dim=ppl_dim)
        x = residual_stage(x, width, stem_stride + 2, strides=stem_stride, blocks=0)
        for stage in range(1, num_stages):
            # On validation data, pooling did better than strides.
            x = keras.layers.MaxPooling2D(padding="same")(x) if stem_stride == 1 else x
            pool = stem_stride > 1 and stage < num_stages - 1
            x = residual_stage(x, width * 2**stage, 3, strides=1, blocks=num_blocks, pool=pool)
        embedding = keras.layers.GlobalAveragePooling2D()(x)
        logits = classify(drop(embedding, dropout), num_classes)
        super().__init__(chips, logits, embedding=embedding, **kwargs)
