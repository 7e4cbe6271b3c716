"""ConvNeXt: a baseline from computer vision."""

import functools
from typing import Any, ClassVar

import keras

from keras_radar.models.base import check_sizes
from keras_radar.models.base_recipes import general_recipes
from keras_radar.models.imagenet import ImageNetModel, check_pretrained, download_error
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor

_RECIPES = general_recipes("chip")


@register("convnext")
class ConvNeXt(ImageNetModel):
    """ConvNeXt-Tiny of `keras.applications`, optionally pretrained on ImageNet.

    Liu, Mao, Wu, Feichtenhofer, Darrell and Xie, CVPR 2022. Crops under 32 pixels are enlarged.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        pretrained: Whether to start from the weights that Keras downloads.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    recipes: ClassVar = {"best": _RECIPES["best"], "quick": _RECIPES["quick"]}

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int | None = None,
        pretrained: bool = False,
        **kwargs: Any,
    ) -> None:
        check_pretrained(pretrained)
        check_sizes(crop_size=crop_size)

        def backbone(pictures: Tensor) -> Tensor:
            options = {"include_top": False, "include_preprocessing": False, "pooling": "avg"}
            build = functools.partial(
                keras.applications.ConvNeXtTiny, input_shape=pictures.shape[1:], **options
            )
            network = build(weights=None)
            if pretrained:
                try:
                    network = build(weights="imagenet")
                except Exception as error:  # Keras raises a plain Exception for a failed download.
                    raise download_error("of ConvNeXt", error) from error
            return network(pictures)

        super().__init__(
            backbone, num_classes, crop_size, image_size or max(crop_size, 32), **kwargs
        )
