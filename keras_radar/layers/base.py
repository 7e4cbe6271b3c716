"""What the layers share. Keras derives each layer's config from its constructor's arguments."""

from typing import Any

import keras
from keras import ops

from keras_radar.errors import check_range
from keras_radar.polarimetry.pairs import TINY, Tensor, ops_for
from keras_radar.signal.power import SPAN_WEIGHTS, holds_pairs

Shape = tuple[Any, ...]

serializable = keras.saving.register_keras_serializable("keras_radar")


def sample_axes(x: Tensor) -> tuple[int, ...]:
    """Returns every axis but the batch's."""
    return tuple(range(1, len(x.shape)))


def by_peak(x: Tensor) -> Tensor:
    """Divides each sample by its largest magnitude. A sample of zeros stays so."""
    own = ops_for(x)
    return x / own.maximum(own.max(own.abs(x), axis=sample_axes(x), keepdims=True), TINY)


def magnitudes(x: Tensor) -> Tensor:
    """Returns the root of the span, `(batch, cells)` or `(batch, rows, columns)`."""
    own = ops_for(x)
    if x.shape[-1] == 1:
        return own.abs(own.reshape(x, own.shape(x)[:-1]))
    power = own.sum(x * x, axis=-1)
    if holds_pairs(x.shape[1:]):
        weights = SPAN_WEIGHTS.astype("float32") if x.shape[-2] == 3 else 1.0
        power = own.sum(power * own.convert_to_tensor(weights, "float32"), axis=-1)
    return own.sqrt(power)


def dense(units: int, kernel_stddev: float | None, **kwargs: Any) -> keras.layers.Dense:
    """Returns a dense layer whose kernel starts Gaussian with this spread, or else as Glorot's."""
    if kernel_stddev is not None:
        check_range("kernel_stddev", kernel_stddev, 0)
        kwargs["kernel_initializer"] = keras.initializers.RandomNormal(stddev=kernel_stddev)
    return keras.layers.Dense(units, **kwargs)


class Float32Layer(keras.layers.Layer):
    """A layer that stays in float32 under mixed precision, as raw radar values need."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})


class RandomLayer(Float32Layer):
    """A layer that changes each sample at random in training, and does nothing otherwise."""

    def __init__(self, *, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.generator = keras.random.SeedGenerator(seed)

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        return self.augment(x) if training else x

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def augment(self, x: Tensor) -> Tensor:
        """Returns the changed batch."""
        raise NotImplementedError

    def draw(self, x: Tensor, count: int, rank: int | None = None) -> list[Tensor]:
        """Draws `count` numbers from 0 to 1 for each sample, with `rank` axes, or `x`'s."""
        shape = (count, ops.shape(x)[0]) + (1,) * ((rank or len(x.shape)) - 1)
        return ops.unstack(keras.random.uniform(shape, seed=self.generator), num=count)
