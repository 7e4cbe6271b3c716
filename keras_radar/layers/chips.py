"""From raw SAR chips to the pixels that a network sees: crop first, then normalise."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_radar.errors import DataError, check_choice, check_range
from keras_radar.layers.base import Float32Layer, Shape, by_peak, sample_axes, serializable
from keras_radar.polarimetry.pairs import Tensor, ops_for, refuse_complex


def check_chip_size(shape: Shape, size: int) -> None:
    """Raises `DataError` if chips of shape `(rows, columns, 1)` are smaller than the crop."""
    if any(isinstance(side, int) and side < size for side in shape[:2]):
        raise DataError(
            f"The model crops {size} x {size} pixels, but the chips have {shape[0]} x {shape[1]}. "
            "Give larger chips, or train a model with a smaller crop_size."
        )


def central_crop(chips: Tensor, size: int) -> Tensor:
    """Returns the central `size` x `size` pixels of chips `(batch, rows, columns, channels)`."""
    check_chip_size(tuple(chips.shape[1:]), size)
    (batch, rows, columns), tail = ops_for(chips).shape(chips)[:3], tuple(chips.shape[3:])
    top, left = (rows - size) // 2, (columns - size) // 2
    if isinstance(rows, int) and isinstance(columns, int):
        return chips[:, top : top + size, left : left + size]
    # Only an export leaves the sides open. A negative start would wrap round.
    top, left = ops.maximum(top, 0), ops.maximum(left, 0)
    if keras.backend.backend() == "jax":  # It can't slice a side of unknown length.
        chips = ops.take(ops.take(chips, ops.arange(size) + top, 1), ops.arange(size) + left, 2)
    else:
        chips = ops.slice(chips, (0, top, left, *[0] * len(tail)), (-1, size, size, *tail))
    # An undersized chip fails in the slice, or in ONNX here.
    return ops.reshape(chips, (batch, size, size, *tail))


def by_ground_level(chips: Tensor) -> Tensor:
    """Divides each chip by the level of its ground.

    The level is a mean with bright pixels capped. Like the median it ignores the vehicle and any
    clipping, but it needs no sort and falls between the few grey levels of a dark image.
    """
    own, chips, axes = ops_for(chips), by_peak(chips), sample_axes(chips)
    level = own.mean(chips, axis=axes, keepdims=True)
    for _ in range(3):
        level = own.mean(own.minimum(chips, 1.5 * level), axis=axes, keepdims=True)
    return chips / own.maximum(level, 1e-4)


@serializable
class ChipCrop(Float32Layer):
    """Takes the centre of chips of any size: `(batch, size, size, ...)`.

    Args:
        size: The side of the crop, in pixels. Smaller chips are refused.
    """

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("crop_size", size, 1, whole=True)
        self.size = size

    def call(self, chips: Tensor) -> Tensor:
        refuse_complex(chips)
        return central_crop(chips, self.size)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.size, self.size, *input_shape[3:])


@serializable
class ChipScale(Float32Layer):
    """Normalises chips of linear magnitudes, whatever their scale.

    Args:
        scale: `"log"` gives log(pixel / ground level + 0.5), which carries from one rendering of
            a dataset to another. `"peak"` divides by the largest pixel.
        size: If given, the side of the square to which the normalised chip is resampled.
    """

    def __init__(self, scale: str = "log", *, size: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_choice("pixel_scale", scale, ("log", "peak"))
        if size is not None:
            check_range("image_size", size, 1, whole=True)
        self.scale, self.size = scale, size

    def call(self, chips: Tensor) -> Tensor:
        if self.scale == "log":
            chips = ops.log(by_ground_level(ops.abs(chips)) + 0.5)
        else:
            chips = by_peak(chips)
        if self.size is None or self.size == chips.shape[1] == chips.shape[2]:
            return chips
        planes = chips.shape[3] if len(chips.shape) == 4 else 1
        if planes > 1:
            chips = ops.transpose(chips, (0, 3, 1, 2))
            chips = ops.reshape(chips, (-1, *chips.shape[2:]))
        # Two matrix products give the same pixels on every backend and in every export format.
        for _ in range(2):
            weights = ops.array(_resampling(chips.shape[2], self.size))
            lines = ops.matmul(ops.reshape(chips, (-1, chips.shape[1], chips.shape[2])), weights)
            chips = ops.transpose(lines, (0, 2, 1))
        if planes == 1:
            return ops.expand_dims(chips, -1)
        return ops.transpose(ops.reshape(chips, (-1, planes, self.size, self.size)), (0, 2, 3, 1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        sides = input_shape[1:3] if self.size is None else (self.size, self.size)
        return (input_shape[0], *sides, *(input_shape[3:] or (1,) * (self.size is not None)))


def _resampling(old: int, new: int) -> np.ndarray:
    """Returns the `(old, new)` weights of linear interpolation, widened against aliasing."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    weights = np.maximum(0, 1 - np.abs(np.arange(old)[:, None] - centres) / max(old / new, 1))
    return (weights / weights.sum(axis=0)).astype(np.float32)
