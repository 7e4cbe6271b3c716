"""A-ConvNet: the all-convolutional network that most MSTAR papers compare with."""

from typing import Any, ClassVar

import keras

from keras_radar.models.base import CHIPS, RadarModel, classify
from keras_radar.models.blocks import drop
from keras_radar.models.comparison_recipes import CHIP_RECIPE
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register
from keras_radar.recipes import Recipe


@register("aconvnet")
class AConvNet(RadarModel):
    """Five unpadded convolutions that take 88 x 88 pixels down to one score per class.

    Chen, Wang, Xu and Jin, IEEE Transactions on Geoscience and Remote Sensing 54(8), 2016. The
    sizes are the source's: 303,498 parameters for ten classes. In the `paper` recipe, the number of
    steps and the reach of the random crops are ours. A crop of another size is resampled to 88.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        pixel_scale: `"log"`, or `"peak"` to divide by the crop's largest value.
        dropout: The dropout rate before the classifier.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {
        "best": CHIP_RECIPE.with_options(learning_rate=1e-3),
        "paper": Recipe(
            epochs=100,
            min_steps=10_000,
            batch_size=100,
            optimizer="sgd",
            learning_rate=1e-3,
            schedule="step",
            weight_decay=0.004,
            class_weight=None,
            shift=6,
            model_options={"pixel_scale": "peak"},
        ),
    }

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 88,
        pixel_scale: str = "log",
        dropout: float = 0.5,
        **kwargs: Any,
    ) -> None:
        chips = chip_input()
        x = chip_pixels(chips, crop_size, pixel_scale, size=88)
        for stage, (filters, size) in enumerate([(16, 5), (32, 5), (64, 6), (128, 5)]):
            x = keras.layers.MaxPooling2D()(x) if stage else x
            x = keras.layers.Conv2D(
                filters, size, activation="relu", kernel_initializer="he_normal"
            )(x)
        # On these 3 x 3 maps, the last 3 x 3 convolution is a dense layer.
        embedding = keras.layers.Flatten()(x)
        logits = classify(drop(embedding, dropout), num_classes)
        super().__init__(chips, logits, embedding=embedding, **kwargs)
