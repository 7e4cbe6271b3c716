"""What the ImageNet baselines share: KerasHub's networks, their weights, and chips as pictures."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_radar.errors import DataError, MissingExtraError, OptionError, check_flag, first_line
from keras_radar.keras_internals import offer_mask_functions
from keras_radar.models.base import CHIPS, RadarModel, classify
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.polarimetry.pairs import Tensor


class ImageNetModel(RadarModel):
    """A network for colour pictures, on the logarithm of a chip's pixels in all three channels.

    Args:
        backbone: Gives features `(batch, width)` for pictures `(batch, side, side, 3)`.
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        **kwargs: See `RadarModel`.
    """

    kinds = CHIPS

    def __init__(
        self,
        backbone: Callable[[Tensor], Tensor],
        num_classes: int,
        crop_size: int,
        image_size: int | None,
        **kwargs: Any,
    ) -> None:
        chips = chip_input()
        pixels = chip_pixels(chips, crop_size, size=image_size)
        if pixels.shape[-1] > 3:
            pixels = keras.layers.Dense(3)(pixels)
        embedding = backbone(ops.concatenate([pixels] * 3, axis=-1)[..., :3])
        super().__init__(chips, classify(embedding, num_classes), embedding=embedding, **kwargs)

    def get_config(self) -> dict[str, Any]:
        # A saved model has its own weights, so loading it downloads nothing.
        return super().get_config() | {"pretrained": False}


def hub_models() -> Any:
    """Returns `keras_hub.models`."""
    offer_mask_functions()
    try:
        import keras_hub
    except ImportError:
        raise MissingExtraError("This model", "imagenet") from None
    return keras_hub.models


def check_pretrained(pretrained: bool, **sizes: tuple[int, int]) -> None:
    """Raises `OptionError` unless the pretrained weights fit: each size is ours and theirs."""
    check_flag("pretrained", pretrained)
    for name, (ours, theirs) in sizes.items():
        if pretrained and ours != theirs:
            raise OptionError(
                f"The pretrained weights have {name}={theirs}, not {ours}. Leave one out."
            )


@functools.lru_cache(1)  # Each repeat starts from them.
def hub_weights(repository: str) -> list[np.ndarray]:
    """Returns a backbone's weights from Hugging Face, which keeps them in its cache."""
    models = hub_models()
    try:
        return models.Backbone.from_preset(f"hf://{repository}").get_weights()
    except Exception as error:  # The hub, its cache and the converter share no narrower class.
        raise download_error(repository, error) from error


def download_error(what: str, error: Exception) -> DataError:
    """Returns the error for pretrained weights that can't be had."""
    return DataError(
        f"Can't get the pretrained weights {what}: {first_line(error)} Connect to the internet "
        "once, or leave `pretrained` out."
    )


def resnet(pictures: Tensor, blocks: list[int], kind: str, weights: str | None) -> Tensor:
    """Returns a ResNet's averaged features. `weights` names a repository of Hugging Face."""
    backbone = hub_models().ResNetBackbone(
        input_conv_filters=[64],
        input_conv_kernel_sizes=[7],
        stackwise_num_filters=[64, 128, 256, 512],
        stackwise_num_blocks=blocks,
        stackwise_num_strides=[1, 2, 2, 2],
        block_type=kind,
        image_shape=pictures.shape[1:],
    )
    if weights:
        backbone.set_weights(hub_weights(weights))
    return keras.layers.GlobalAveragePooling2D()(backbone(pictures))
