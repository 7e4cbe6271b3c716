"""ViT: a baseline from computer vision."""

import math
from typing import Any, ClassVar

import numpy as np

from keras_radar.models.base import check_sizes
from keras_radar.models.base_recipes import general_recipes
from keras_radar.models.imagenet import ImageNetModel, check_pretrained, hub_models, hub_weights
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor

_WEIGHTS = "google/vit-base-patch16-224"
_SIZES = {"patch_size": 16, "hidden_dim": 768, "num_heads": 12, "num_layers": 12}
_RECIPES = general_recipes("chip")


@register("vit")
class ViT(ImageNetModel):
    """KerasHub's ViT-B/16, optionally pretrained on ImageNet.

    Dosovitskiy and others, ICLR 2021. It needs the `imagenet` extra.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        patch_size: The side of a patch. The picture is resampled to a whole number of them.
        hidden_dim: The width of a token. The MLPs are four times as wide.
        num_heads: The attention heads per layer.
        num_layers: The encoder layers.
        pretrained: Whether to start from Hugging Face's `google/vit-base-patch16-224`. Its
            positions are resampled to the picture's patches.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    recipes: ClassVar = {"best": _RECIPES["best"], "quick": _RECIPES["quick"]}

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int | None = None,
        patch_size: int = 16,
        hidden_dim: int = 768,
        num_heads: int = 12,
        num_layers: int = 12,
        pretrained: bool = False,
        **kwargs: Any,
    ) -> None:
        sizes = dict(zip(_SIZES, (patch_size, hidden_dim, num_heads, num_layers), strict=True))
        check_sizes(**sizes)
        check_pretrained(pretrained, **{name: (sizes[name], _SIZES[name]) for name in sizes})

        def backbone(pictures: Tensor) -> Tensor:
            network = hub_models().ViTBackbone(
                pictures.shape[1:], mlp_dim=4 * hidden_dim, layer_norm_epsilon=1e-12, **sizes
            )
            # As a tensor of the backend, these would become an input of an ONNX file.
            patches = network.get_layer("vit_patching_and_embedding")
            patches.position_ids = np.arange(patches.num_positions, dtype=np.int32)[None]
            if pretrained:
                pairs = zip(network.weights, hub_weights(_WEIGHTS), strict=True)
                network.set_weights([_fitted(value, weight.shape) for weight, value in pairs])
            return network(pictures)[:, 0]

        check_sizes(crop_size=crop_size, image_size=crop_size if image_size is None else image_size)
        side = math.ceil((image_size or crop_size) / patch_size) * patch_size
        super().__init__(backbone, num_classes, crop_size, side, **kwargs)


def _fitted(value: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resamples the positions' embedding to another number of patches. Other weights fit."""
    from scipy import ndimage

    if value.shape == tuple(shape):
        return value
    old, new = math.isqrt(len(value) - 1), math.isqrt(shape[0] - 1)
    grid = value[1:].reshape(old, old, -1)
    grid = ndimage.zoom(grid, (new / old, new / old, 1), order=1, mode="nearest", grid_mode=True)
    return np.concatenate([value[:1], grid.reshape(new * new, -1)])
