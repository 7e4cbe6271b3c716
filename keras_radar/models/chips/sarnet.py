"""SARNet: our own network for SAR chips."""

from typing import Any, ClassVar

import keras

from keras_radar.models.base import CHIPS, RadarModel, check_sizes, classify
from keras_radar.models.blocks import drop, residual_stage
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register
from keras_radar.recipes import Recipe


@register("sarnet")
class SARNet(RadarModel):
    """A small residual network on logarithmic pixels: our most accurate model for chips.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        width: The filters of the first stage. Each later stage has twice as many, at half the size.
        num_stages: The number of stages.
        num_blocks: The residual convolutions of each stage after the first.
        dropout: The dropout rate before the classifier.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {
        "best": Recipe(
            epochs=120,
            min_steps=2500,
            batch_size=64,
            learning_rate=3e-3,
            schedule="cosine",
            warmup=0.1,
            weight_decay=0.05,
            label_smoothing=0.1,
            shift=5,
            rotation_deg=8,
            stretch=0.14,
            shadow=1.9,
            mirror=0.5,
            ground=0.7,
            speckle=0.5,
            gain=8,
            validation_fraction=0.1,
        ),
    }

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        width: int = 32,
        num_stages: int = 4,
        num_blocks: int = 1,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        check_sizes(width=width, num_stages=num_stages)
        chips = chip_input()
        x = chip_pixels(chips, crop_size)
        x = residual_stage(x, width, 3, strides=1, blocks=0)
        for stage in range(1, num_stages):
            # On validation data, pooling did better than strides.
            x = keras.layers.MaxPooling2D(padding="same")(x)
            x = residual_stage(x, width * 2**stage, 3, strides=1, blocks=num_blocks)
        embedding = keras.layers.GlobalAveragePooling2D()(x)
        logits = classify(drop(embedding, dropout), num_classes)
        super().__init__(chips, logits, embedding=embedding, **kwargs)
