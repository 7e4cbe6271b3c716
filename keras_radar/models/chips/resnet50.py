"""ResNet-50: a baseline from computer vision."""

import functools
from typing import Any, ClassVar

from keras_radar.models.base_recipes import general_recipes
from keras_radar.models.imagenet import ImageNetModel, check_pretrained, resnet
from keras_radar.models.registry import register

_RECIPES = general_recipes("chip")


@register("resnet50")
class ResNet50(ImageNetModel):
    """KerasHub's ResNet-50, optionally pretrained on ImageNet.

    He, Zhang, Ren and Sun, CVPR 2016. It needs the `imagenet` extra.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        pretrained: Whether to start from Hugging Face's `timm/resnet50.a1_in1k`.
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
        weights = "timm/resnet50.a1_in1k" if pretrained else None
        backbone = functools.partial(
            resnet, blocks=[3, 4, 6, 3], kind="bottleneck_block", weights=weights
        )
        super().__init__(backbone, num_classes, crop_size, image_size, **kwargs)
