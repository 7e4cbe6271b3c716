"""Finding the target in a chip or profile, and moving it to the middle.

Both are taken to be circular: what leaves at one edge enters at the other. The functions take
tensors or NumPy arrays.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from keras_radar.datasets import store
from keras_radar.errors import check_range
from keras_radar.layers.base import Float32Layer, Shape, magnitudes, serializable
from keras_radar.layers.chips import check_chip_size
from keras_radar.polarimetry.pairs import TINY, Tensor, ops_for, refuse_complex
from keras_radar.signal.power import is_chip

# Not quite a half, at which a symmetric target would be left to each backend's rounding.
_HALF = 0.487


def target_offsets(x: Tensor, size: int | None = None) -> list[Tensor]:
    """Returns each target's whole distance from the middle: `(batch,)` for each axis.

    Args:
        x: Profiles or chips.
        size: The side of a square that holds a chip's target.
    """
    if is_chip(x.shape[1:]):
        return _chip_offsets(magnitudes(x), size or min(x.shape[1:3]))
    ops, levels, cells = ops_for(x), magnitudes(x), x.shape[1]
    weights = ops.maximum(levels - ops.mean(levels, axis=1, keepdims=True), 0.0)
    angles = (ops.arange(cells, dtype="float32") - cells // 2) * (2 * math.pi / cells)
    total = ops.maximum(ops.sum(weights, axis=1), TINY)
    sine, cosine = (ops.sum(weights * f(angles), axis=1) / total for f in (ops.sin, ops.cos))
    # The small number keeps an empty profile where it is.
    return [ops.floor(ops.arctan2(sine, cosine + 1e-6) * (cells / (2 * math.pi)) + _HALF)]


def array_offsets(x: np.ndarray, size: int | None = None) -> np.ndarray:
    """Returns the `target_offsets` of any number of NumPy samples, `(n, 1)` or `(n, 2)`."""
    return store.apply(lambda some: np.stack(target_offsets(store.as_float32(some), size), 1), x)


def _chip_offsets(pixels: Tensor, size: int) -> list[Tensor]:
    """Finds the brightest patch, then the centre of the bright pixels about it."""
    ops, roots = ops_for(pixels), ops_for(pixels).sqrt(pixels)
    filled = ops.sum(ops.cast(roots > 0.0, "float32"), axis=(1, 2), keepdims=True)
    ground = ops.sum(roots, axis=(1, 2), keepdims=True) / ops.maximum(filled, 1.0)
    # From 7 dB above the ground. The cap keeps one strong scatterer from outweighing the rest.
    weights = ops.clip(roots / ops.maximum(ground, TINY) - 1.5, 0.0, 0.7)
    sides = [ops.cast(side, "float32") for side in ops.shape(pixels)[1:]]
    lines = [ops.cast(ops.arange(side), "float32") for side in ops.shape(pixels)[1:]]

    def away(axis: int, place: Tensor) -> Tensor:
        return _wrapped(lines[axis] - ops.reshape(place, (-1, 1)), sides[axis])

    def near(axis: int, place: Tensor) -> Tensor:
        return ops.clip(4.0 - ops.abs(away(axis, place)) * (9.0 / size), 0.0, 1.0)

    def along(axis: int, other_place: Tensor) -> Tensor:
        window = near(1 - axis, other_place)
        return ops.sum(weights * ops.expand_dims(window, 1 + axis), axis=2 - axis)

    def brightest(axis: int, sums: Tensor) -> Tensor:
        blur = ops.maximum(1.0 - ops.abs(away(axis, lines[axis])) * (4.0 / size), 0.0)
        # Of two targets, the one nearer the middle is more likely meant.
        nearness = 1.0 - 1.5 * ops.abs(lines[axis] / sides[axis] - _HALF)
        scores = (ops.matmul(sums, blur) + 1e-3) * nearness
        # Keras' argmax reads the bits of a float, which neither ONNX nor LiteRT can.
        is_best = ops.cast(scores >= ops.max(scores, axis=1, keepdims=True), "float32")
        return ops.max(is_best * lines[axis], axis=1)

    places = [brightest(0, ops.sum(weights, axis=2))]
    places.append(brightest(1, along(1, places[0])))
    for axis in (0, 1, 0, 1):
        mass = along(axis, places[1 - axis]) * near(axis, places[axis])
        moment = ops.sum(mass * away(axis, places[axis]), axis=1)
        places[axis] = places[axis] + moment / ops.maximum(ops.sum(mass, axis=1), 1e-6)
    found = ops.cast(ops.max(weights, axis=(1, 2)) > 0.0, "float32")
    return [
        found
        * _wrapped(ops.floor(at - (size - 1) / 2 + _HALF) - ops.floor((side - size) / 2), side)
        for at, side in zip(places, sides, strict=True)
    ]


def _wrapped(distance: Tensor, side: Tensor) -> Tensor:
    """Returns the distance the shorter way round."""
    return distance - side * ops_for(distance).floor((distance + 0.25) / side + 0.5)


def shifted(x: Tensor, offsets: list[Tensor], sizes: Shape | None = None) -> Tensor:
    """Moves what lies at `offsets` to the middle, and keeps the central `sizes` or all."""
    ops, count = ops_for(x), len(offsets)
    sizes, tail = sizes or x.shape[1 : count + 1], tuple(x.shape[count + 1 :])
    flat = ops.arange(ops.shape(x)[0], dtype="int32")
    for axis, (offset, size) in enumerate(zip(offsets, sizes, strict=True)):
        side = ops.shape(x)[axis + 1]
        length = ops.cast(side, "float32")
        start = ops.expand_dims(offset + ops.floor((length - size) / 2), 1)
        index = start + ops.arange(size, dtype="float32")
        index = ops.cast(index - length * ops.floor((index + 0.5) / length), "int32")
        flat = ops.expand_dims(flat, -1) * side + ops.reshape(index, (-1, *[1] * axis, size))
    values = ops.take(ops.reshape(x, (-1, math.prod(tail))), ops.reshape(flat, (-1,)), axis=0)
    return ops.reshape(values, (-1, *sizes, *tail))


@serializable
class Centring(Float32Layer):
    """Crops chips about their targets, or turns profiles round until their power is centred.

    Args:
        size: The side of the crop. Profiles have none.
    """

    def __init__(self, size: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if size is not None:
            check_range("crop_size", size, 1, whole=True)
        self.size, self._resting = size, False

    def call(self, x: Tensor) -> Tensor:
        refuse_complex(x)
        if self._resting:
            return x
        if self.size:
            check_chip_size(tuple(x.shape[1:]), self.size)
        return shifted(x, target_offsets(x, self.size), (self.size,) * 2 if self.size else None)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (
            (input_shape[0], self.size, self.size, *input_shape[3:]) if self.size else input_shape
        )

    @contextlib.contextmanager
    def resting(self) -> Iterator[None]:
        """Passes samples on as they are. Training centres them once, before its random shifts."""
        self._resting = True
        try:
            yield
        finally:
            self._resting = False
