"""A model's attention, laid over the cells or pixels that it belongs to."""

import math

import numpy as np

from keras_radar.models.base import RadarModel
from keras_radar.models.ensemble import members_of


def has_attention(model: object) -> bool:
    """Tells whether the model has `attention()`."""
    return isinstance(model, RadarModel) and "attention" in model.intermediates


def spread_over_input(model: RadarModel, weights: np.ndarray) -> np.ndarray:
    """Gives each cell or pixel the weight of its patch.

    Args:
        model: The model that the weights come from.
        weights: `(..., patches)`.

    Returns:
        `(..., cells)` or `(..., crop, crop)`, over the samples as `model.centred` gives them.
    """
    options = members_of(model)[0].options
    size = model.crop_size or model.input_shape[1]
    across = math.isqrt(weights.shape[-1]) if model.crop_size else weights.shape[-1]
    seen = options.get("image_size") or size
    patch_size = options.get("patch_size") or seen / across
    patch = np.minimum(((np.arange(size) + 0.5) * seen / size / patch_size).astype(int), across - 1)
    return weights[..., patch[:, None] * across + patch if model.crop_size else patch]
