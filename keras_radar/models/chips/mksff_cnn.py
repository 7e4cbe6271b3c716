"""MKSFF-CNN: a CNN that fuses the features of several kernel sizes, for SAR chips."""

from collections.abc import Sequence
from typing import Any, ClassVar

import keras
from keras import ops

from keras_radar.errors import OptionError
from keras_radar.models.base import CHIPS, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import convolve, dense_head
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register


@register("mksff_cnn")
class MKSFFCNN(RadarModel):
    """Each stage convolves with several kernel sizes, and the features of all stages are joined.

    After Ai et al., reference 8 of the LViT paper, which we know only in outline. All sizes are
    ours, and so is the pooling of each stage to a small grid before they are joined.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        width: The filters per kernel size in the first stage. Each later one has twice as many.
        num_stages: The stages, each of which halves the size.
        kernel_sizes: The sides of the kernels that run in parallel.
        dense_dim: The width of the dense layer before the classifier.
        dropout: The dropout rate before the dense layer.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {"best": CHIP_RECIPES["best"], "quick": CHIP_RECIPES["quick"]}

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int | None = None,
        width: int = 8,
        num_stages: int = 4,
        kernel_sizes: Sequence[int] = (3, 5, 7),
        dense_dim: int = 128,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        check_sizes(width=width, num_stages=num_stages, dense_dim=dense_dim)
        if not isinstance(kernel_sizes, list | tuple) or not kernel_sizes:
            raise OptionError(
                f"kernel_sizes must be a list such as [3, 5], but is {kernel_sizes!r}."
            )
        for size in kernel_sizes:
            check_sizes(kernel_sizes=size)
        chips = chip_input()
        x = chip_pixels(chips, crop_size, size=image_size)
        depths = []
        for stage in range(num_stages):
            branches = [convolve(x, width * 2**stage, size, strides=2) for size in kernel_sizes]
            x = keras.layers.ReLU()(ops.concatenate(branches, axis=-1))
            quarters = keras.layers.AveragePooling2D(max(x.shape[1] // 2, 1))(x)
            depths.append(keras.layers.Flatten()(quarters))
        embedding = dense_head(ops.concatenate(depths, axis=-1), dense_dim, dropout)
        super().__init__(chips, classify(embedding, num_classes), embedding=embedding, **kwargs)
