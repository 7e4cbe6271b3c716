"""Random changes to range profiles in training."""

import math
from typing import Any

import keras
from keras import ops

from keras_radar.errors import check_range
from keras_radar.layers.base import RandomLayer, magnitudes, sample_axes, serializable
from keras_radar.polarimetry.pairs import Pair, Tensor
from keras_radar.signal import holds_pairs, noise


@serializable
class RandomRangeShift(RandomLayer):
    """Moves each profile along range by whole cells. What leaves one end enters at the other.

    Args:
        max_cells: The largest shift.
        stretch: The largest relative change of the range scale, about the middle cell, in half
            of the profiles. A target's extent goes with the cosine of the elevation.
    """

    def __init__(self, max_cells: int = 2, *, stretch: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("max_cells", max_cells, 0, whole=True)
        check_range("stretch", stretch, 0, 0.5)
        self.max_cells, self.stretch = max_cells, stretch

    def augment(self, x: Tensor) -> Tensor:
        count = x.shape[1]
        shift, stretch, chosen = self.draw(x, 3)
        shift = ops.floor(shift * (2 * self.max_cells + 1)) - self.max_cells
        scale = ops.where(chosen < 0.5, 1.0 + self.stretch * (2.0 * stretch - 1.0), 1.0)
        cells = ops.reshape(ops.arange(count, dtype="float32"), (1, -1, *shift.shape[2:]))
        source = ops.cast(ops.round((cells - count // 2 - shift) / scale), "int32") + count // 2
        return ops.take_along_axis(x, ops.mod(source, count), axis=1)


@serializable
class RandomNoise(RandomLayer):
    """Adds noise or clutter as `signal.add_noise` does, drawn afresh for every batch.

    Args:
        snr_db: The ratio of each sample's mean power to the noise's.
        clutter: One of `signal.CLUTTER_LAWS`, or `None` for Gaussian noise.
    """

    def __init__(self, snr_db: float = 20.0, *, clutter: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        noise.check_noise(snr_db, clutter)
        self.snr_db, self.clutter = snr_db, clutter

    def augment(self, x: Tensor) -> Tensor:
        polarimetric = holds_pairs(x.shape[1:])
        power = x * x
        if polarimetric:  # The span of three channels counts four channels' worth of noise.
            power = ops.square(magnitudes(x))[..., None, None] / (2.0 * x.shape[-2] - 2.0)
        power = ops.mean(power, axis=sample_axes(x), keepdims=True)
        level = ops.sqrt(power / 10 ** (self.snr_db / 10))
        if polarimetric:
            return x + level * self._unit_noise(ops.shape(x)[:-1])
        real, imag = ops.unstack(self._unit_noise(ops.shape(x)), axis=-1)
        return Pair(x + level * real, level * imag).modulus()

    def _unit_noise(self, shape: tuple[Any, ...]) -> Tensor:
        """Draws `(*shape, 2)` with an expected power of 1, by reshaping Gaussian amplitudes."""
        gaussian = keras.random.normal((*shape, 2), stddev=math.sqrt(0.5), seed=self.generator)
        if self.clutter in (None, "rayleigh"):
            return gaussian
        power = ops.maximum(ops.sum(gaussian * gaussian, axis=-1, keepdims=True), 1e-20)
        if self.clutter == "weibull":
            scale = math.gamma(1 + 2 / noise.WEIBULL_SHAPE) ** -0.5
            amplitude = scale * ops.power(power, 1 / noise.WEIBULL_SHAPE)
        elif self.clutter == "lognormal":
            normal = keras.random.normal((*shape, 1), seed=self.generator)
            amplitude = ops.exp(noise.LOGNORMAL_SIGMA * normal - noise.LOGNORMAL_SIGMA**2)
        else:
            texture = keras.random.gamma((*shape, 1), noise.K_SHAPE, seed=self.generator)
            amplitude = ops.sqrt(power * texture / noise.K_SHAPE)
        return gaussian * ops.rsqrt(power) * amplitude
