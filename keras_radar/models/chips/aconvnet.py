"""A-ConvNet: the all-convolutional network that most MSTAR papers compare with."""

from typing import Any, ClassVar

import keras

from keras_radar.errors import check_choice, check_range
from keras_radar.models.base import CHIPS, RadarModel
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import drop
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register
from keras_radar.recipes import Recipe


@register("aconvnet")
class AConvNet(RadarModel):
    """Five unpadded convolutions that take 88 x 88 pixels down to one score per class.

    Chen, Wang, Xu and Jin, IEEE Transactions on Geoscience and Remote Sensing 54(8), 2016. The
    sizes are the source's: 303,498 parameters for ten classes. The `paper` recipe is its authors'
    solver, but the reach of the random crops is ours. A crop of another size is resampled to 88.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        pixel_scale: `"log"`, or `"peak"` to divide by the crop's largest value.
        dropout: The dropout rate before the classifier.
        kernel_decay: The multiple of each kernel that is added to its gradient, as in Caffe.
        initializer: `"he"`, or `"gaussian"` for the authors' kernels of spread 0.01 and biases
            of 0.1.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {
        "best": CHIP_RECIPES["best"],
        "quick": CHIP_RECIPES["quick"],
        "paper": Recipe(
            epochs=1,
            min_steps=27_000,
            batch_size=100,
            optimizer="sgd",
            learning_rate=1e-3,
            schedule="step",
            class_weight=None,
            shift=6,
            model_options={"pixel_scale": "peak", "kernel_decay": 0.004, "initializer": "gaussian"},
        ),
    }

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 88,
        pixel_scale: str = "log",
        dropout: float = 0.5,
        kernel_decay: float = 0.0,
        initializer: str = "he",
        **kwargs: Any,
    ) -> None:
        check_range("kernel_decay", kernel_decay, 0)
        check_choice("initializer", initializer, ("he", "gaussian"))

        def weights(usual: str) -> dict[str, Any]:
            gaussian = initializer == "gaussian"
            return {
                "kernel_initializer": keras.initializers.RandomNormal(0, 0.01)
                if gaussian
                else usual,
                "bias_initializer": keras.initializers.Constant(0.1) if gaussian else "zeros",
                "kernel_regularizer": keras.regularizers.L2(kernel_decay / 2)
                if kernel_decay
                else None,
            }

        chips = chip_input()
        x = chip_pixels(chips, crop_size, pixel_scale, size=88)
        for stage, (filters, size) in enumerate([(16, 5), (32, 5), (64, 6), (128, 5)]):
            x = keras.layers.MaxPooling2D()(x) if stage else x
            x = keras.layers.Conv2D(filters, size, activation="relu", **weights("he_normal"))(x)
        # On these 3 x 3 maps, the last 3 x 3 convolution is a dense layer.
        embedding = keras.layers.Flatten()(x)
        check_range("num_classes", num_classes, 2, whole=True)
        logits = keras.layers.Dense(
            num_classes, name="classifier", dtype="float32", **weights("glorot_uniform")
        )(drop(embedding, dropout))
        super().__init__(chips, logits, embedding=embedding, **kwargs)
