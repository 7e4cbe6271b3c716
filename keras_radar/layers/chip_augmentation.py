"""Random changes to SAR chips in training, each one a thing that differs between real looks."""

import math
from typing import Any

import keras
from keras import ops

from keras_radar.errors import check_range
from keras_radar.layers.base import RandomLayer, Shape, magnitudes, sample_axes, serializable
from keras_radar.layers.chips import by_ground_level, central_crop, check_chip_size
from keras_radar.polarimetry.pairs import TINY, Tensor
from keras_radar.signal.power import holds_pairs


def _blur(chips: Tensor, radius: int) -> Tensor:
    """Averages over a square. Beyond the edge, the chip is mirrored."""
    _, rows, columns, _ = chips.shape
    x = ops.pad(chips, [(0, 0), (radius, radius), (radius, radius), (0, 0)], mode="reflect")
    side = 2 * radius + 1
    down: Tensor = sum(x[:, i : i + rows] for i in range(side))
    return sum(down[:, :, i : i + columns] for i in range(side)) / side**2


def _brightness(chips: Tensor) -> Tensor:
    """The local level against the ground's: over 1.6 on a vehicle, under 0.6 in its shadow."""
    return _blur(ops.minimum(by_ground_level(magnitudes(chips)[..., None]), 4.0), 2)


def _grown(mask: Tensor) -> Tensor:
    """Drops specks from a mask, and widens what remains."""
    return _blur(ops.cast(mask, "float32"), 2) > 0.2


def _choose(mask: Tensor, chips: Tensor, others: Tensor) -> Tensor:
    """Takes `chips` where the mask, `(batch, rows, columns, 1)`, is true."""
    return ops.where(mask[..., None] if len(chips.shape) == 5 else mask, chips, others)


@serializable
class RandomWarp(RandomLayer):
    """Crops chips to `(batch, size, size, channels)`, in training with another geometry each time.

    Pixels are moved, not interpolated, so that speckle keeps its statistics.

    Args:
        size: The side of the crop, or `None` to keep the chips' shape.
        shift: The largest shift, in pixels.
        rotation_deg: The largest rotation.
        stretch: The largest relative change of scale along range. A vehicle's extent in slant
            range goes with the cosine of the depression angle.
        shadow: The largest factor by which the shadow is shortened. Its length goes with one
            over the sine of the depression angle.
        mirror: The share of chips that are mirrored across range. A vehicle is nearly symmetric,
            so that is how it looks from the opposite azimuth.
    """

    def __init__(
        self,
        size: int | None,
        *,
        shift: float = 0.0,
        rotation_deg: float = 0.0,
        stretch: float = 0.0,
        shadow: float = 1.0,
        mirror: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if size is not None:
            check_range("crop_size", size, 1, whole=True)
        check_range("shift", shift, 0)
        check_range("rotation_deg", rotation_deg, 0)
        check_range("stretch", stretch, 0, 0.5)
        check_range("shadow", shadow, 1)
        check_range("mirror", mirror, 0, 1)
        self.size, self.shift, self.rotation_deg = size, shift, rotation_deg
        self.stretch, self.shadow, self.mirror = stretch, shadow, mirror

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        if training:
            return self.augment(x)
        return central_crop(x, self.size) if self.size else x

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        sides = (self.size, self.size) if self.size else input_shape[1:3]
        return (input_shape[0], *sides, *input_shape[3:])

    def augment(self, x: Tensor) -> Tensor:
        check_chip_size(tuple(x.shape[1:]), self.size or 1)
        down, across, turn, stretch, shadow = (2.0 * u - 1.0 for u in self.draw(x, 5, rank=4))
        sides = self.compute_output_shape(x.shape)[1:3]
        v, u = (ops.arange(side, dtype="float32") - (side - 1) / 2 for side in sides)
        v = (ops.reshape(v, (1, -1, 1, 1)) + self.shift * down) / (1 + self.stretch * stretch)
        u = ops.reshape(u, (1, 1, -1, 1)) + self.shift * across
        if self.mirror:
            u = ops.where(self.draw(x, 1, rank=4)[0] < self.mirror, -u, u)
        angle = math.radians(self.rotation_deg) * turn
        rows = ops.cos(angle) * v - ops.sin(angle) * u
        columns = ops.sin(angle) * v + ops.cos(angle) * u
        warped = self._pixels(x, rows, columns)
        if self.shadow == 1:
            return warped
        # In half of the chips, all that lies behind the vehicle is drawn in toward it.
        factor = 1.0 + (self.shadow - 1.0) * ops.maximum(shadow, 0.0)
        behind = self._pixels(x, ops.minimum(rows * factor, rows), columns)
        return _choose(_grown(_brightness(warped) > 1.6), warped, behind)

    def _pixels(self, x: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """Looks up positions measured from the crop's centre, mirroring the chip at its edges."""

        def index(offset: Tensor, side: int, size: int) -> Tensor:
            position = ops.round(offset + ((side - size) // 2 + (size - 1) / 2))
            mirrored = (side - 1) - ops.abs((side - 1) - ops.abs(position))
            return ops.cast(ops.clip(mirrored, 0, side - 1), "int32")

        (_, height, width, *tail), (tall, wide) = x.shape, rows.shape[1:3]
        first = ops.reshape(ops.arange(ops.shape(x)[0], dtype="int32"), (-1, 1, 1, 1)) * height
        flat = (first + index(rows, height, tall)) * width + index(columns, width, wide)
        pixels = ops.take(ops.reshape(x, (-1, math.prod(tail))), ops.reshape(flat, (-1,)), axis=0)
        return ops.reshape(pixels, (-1, tall, wide, *tail))


@serializable
class RandomGround(RandomLayer):
    """Puts vehicle and shadow on another chip's ground, so that the ground tells nothing.

    A third of the new grounds are instead drawn as speckle, from smooth to spiky.

    Args:
        rate: The share of chips whose ground is replaced.
    """

    def __init__(self, rate: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("rate", rate, 0, 1)
        self.rate = rate

    def augment(self, x: Tensor) -> Tensor:
        level = _brightness(x)
        ground = ops.logical_not(_grown(ops.logical_or(level > 1.6, level < 0.6)))
        plain = magnitudes(x)
        scale = ops.max(by_ground_level(plain), axis=(1, 2)) / (ops.max(plain, axis=(1, 2)) + TINY)
        x = x * ops.reshape(scale, (-1,) + (1,) * (len(x.shape) - 1))
        other, other_ground = (ops.flip(ops.roll(t, 1, axis=0), axis=2) for t in (x, ground))
        chosen, roughness = self.draw(x, 2, rank=4)
        if not holds_pairs(x.shape[1:]):
            power = -ops.log(keras.random.uniform(ops.shape(x), 1e-4, seed=self.generator) * 0.9999)
            drawn = by_ground_level(ops.power(power, 0.3 + 0.6 * roughness))
            other = ops.where(chosen < self.rate / 3, drawn, other)
            other_ground = ops.logical_or(chosen < self.rate / 3, other_ground)
        replaced = ops.logical_and(ops.logical_and(ground, other_ground), chosen < self.rate)
        return _choose(replaced, other, x)


@serializable
class RandomFloor(RandomLayer):
    """Raises dark pixels to about the ground's level, which hides the shadow and the ground.

    Both change with the depression and the place, and the vehicle far less.

    Args:
        rate: The share of chips that are changed.
    """

    def __init__(self, rate: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("rate", rate, 0, 1)
        self.rate = rate

    def augment(self, x: Tensor) -> Tensor:
        level, chosen = self.draw(x, 2)
        x = by_ground_level(x)
        return ops.where(chosen < self.rate, ops.maximum(x, 0.5 + 1.3 * level), x)


@serializable
class RandomGain(RandomLayer):
    """Brightens chips or amplitude profiles and clips them, as 8-bit renderings do.

    Args:
        max_gain: The largest gain. Values are clipped at the sample's old peak.
    """

    def __init__(self, max_gain: float = 6.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("max_gain", max_gain, 1)
        self.max_gain = max_gain

    def augment(self, x: Tensor) -> Tensor:
        (u,) = self.draw(x, 1)
        # A fifth of the samples stay as they are.
        gain = ops.exp(math.log(self.max_gain) * ops.maximum(1.25 * u - 0.25, 0.0))
        return ops.minimum(x * gain, ops.max(x, axis=sample_axes(x), keepdims=True))


@serializable
class RandomSpeckle(RandomLayer):
    """Multiplies each pixel, or each range cell, by a log-normal factor.

    Args:
        strength: The largest standard deviation of the factor's logarithm. Each sample draws its
            own, from 0 up.
    """

    def __init__(self, strength: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("strength", strength, 0)
        self.strength = strength

    def augment(self, x: Tensor) -> Tensor:
        # One factor for a polarimetric cell leaves its scattering mechanism as it is.
        shape = (*ops.shape(x)[:-2], 1, 1) if holds_pairs(x.shape[1:]) else ops.shape(x)
        (u,) = self.draw(x, 1)
        return x * ops.exp(self.strength * u * keras.random.normal(shape, seed=self.generator))


@serializable
class RandomOcclusion(RandomLayer):
    """Hides a rectangle near the centre of half of the chips under ground from their corners.

    Args:
        max_side: The rectangle's longest side, as a share of the chip's.
    """

    def __init__(self, max_side: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("max_side", max_side, 0, 1)
        self.max_side = max_side

    def augment(self, x: Tensor) -> Tensor:
        height, width = x.shape[1:3]
        chosen, row, column, tall, wide = self.draw(x, 5, rank=4)
        v = ops.reshape(ops.arange(height, dtype="float32") / height, (1, -1, 1, 1))
        u = ops.reshape(ops.arange(width, dtype="float32") / width, (1, 1, -1, 1))
        in_rows = ops.abs(v - 0.25 - 0.5 * row) < 0.25 * self.max_side * (1.0 + tall)
        in_columns = ops.abs(u - 0.25 - 0.5 * column) < 0.25 * self.max_side * (1.0 + wide)
        hidden = ops.logical_and(ops.logical_and(in_rows, in_columns), chosen < 0.5)
        corners = ops.roll(ops.roll(x, height // 2, axis=1), width // 2, axis=2)
        return _choose(hidden, corners, x)
