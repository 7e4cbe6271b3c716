"""The pieces that several of the zoo's networks are made of."""

import math

import keras
from keras import ops

from keras_radar.errors import check_range
from keras_radar.layers.patches import split_cells
from keras_radar.layers.shortcuts import NORM_EPSILON
from keras_radar.polarimetry.pairs import Tensor


def layer_norm(x: Tensor) -> Tensor:
    """Layer normalisation, as the encoder blocks have it."""
    return keras.layers.LayerNormalization(epsilon=NORM_EPSILON)(x)


def batch_norm(x: Tensor) -> Tensor:
    """Batch normalisation whose statistics keep up with a short training, unlike the default's."""
    return keras.layers.BatchNormalization(momentum=0.9)(x)


def standardised(x: Tensor) -> Tensor:
    """Gives each channel a mean of 0 and a variance of 1. It has no weights to need a gradient."""
    return keras.layers.BatchNormalization(momentum=0.9, center=False, scale=False)(x)


def drop(x: Tensor, rate: float) -> Tensor:
    """Dropout at the rate of a model's `dropout` option."""
    check_range("dropout", rate, 0, 0.99)
    return keras.layers.Dropout(rate)(x)


def convolve(
    x: Tensor, filters: int, kernel_size: int, strides: int = 1, *, pool: bool = False
) -> Tensor:
    """A convolution in one or two dimensions, with batch normalisation after any 2 x 2 `pool`."""
    layer = keras.layers.Conv1D if len(x.shape) == 3 else keras.layers.Conv2D
    x = layer(filters, kernel_size, strides, "same", use_bias=False)(x)
    return batch_norm(keras.layers.MaxPooling2D(padding="same")(x) if pool else x)


def residual_stage(
    x: Tensor, filters: int, kernel_size: int, strides: int, blocks: int, *, pool: bool = False
) -> Tensor:
    """A strided convolution, then `blocks` convolutions that are each added to their input."""
    check_range("num_blocks", blocks, 0, whole=True)
    x = keras.layers.ReLU()(convolve(x, filters, kernel_size, strides, pool=pool))
    for _ in range(blocks):
        x = keras.layers.ReLU()(keras.layers.Add()([x, convolve(x, filters, kernel_size)]))
    return x


def range_windows(x: Tensor, num_steps: int, *, overlap: bool = False) -> Tensor:
    """Cuts `(batch, cells, channels)` into at most `num_steps` flat windows of equal length.

    With `overlap`, each window also takes in the nearer half of both its neighbours.
    """
    hop = math.ceil(x.shape[1] / num_steps)
    if not overlap:
        return split_cells(x, hop)
    halves = split_cells(ops.pad(x, [(0, 0), (hop // 2, hop - hop // 2), (0, 0)]), hop)
    return ops.concatenate([halves[:, :-1], halves[:, 1:]], axis=-1)


def local_features(x: Tensor, width: int, kernel_size: int, num_steps: int) -> Tensor:
    """Two convolutions, pooled over at most `num_steps` windows: `(batch, steps, 2 * width)`."""
    x = residual_stage(x, width, kernel_size, 2, 0)
    x = residual_stage(x, 2 * width, kernel_size, 1, 0)
    windows = range_windows(x, num_steps)
    return ops.max(keras.layers.Reshape((windows.shape[1], -1, 2 * width))(windows), axis=2)


def gru(x: Tensor, units: int, *, bidirectional: bool = False) -> Tensor:
    """Returns a GRU's state at every step, from both directions if `bidirectional`."""
    # cuDNN's kernels can neither train side by side nor be exported for a CPU.
    layer = keras.layers.GRU(units, return_sequences=True, use_cudnn=False)
    return (keras.layers.Bidirectional(layer) if bidirectional else layer)(x)


def attend(states: Tensor) -> Tensor:
    """Additive attention: float32 weights `(batch, steps, 1)` that sum to 1 over the steps."""
    hidden = keras.layers.Dense(states.shape[-1], activation="tanh")(states)
    return ops.softmax(keras.layers.Dense(1, use_bias=False, dtype="float32")(hidden), axis=1)


def dense_head(x: Tensor, units: int, dropout: float) -> Tensor:
    """Flattens feature maps into an embedding `(batch, units)`, with dropout on the way."""
    x = drop(keras.layers.Flatten()(x), dropout)
    x = keras.layers.Dense(units, use_bias=False)(x)
    return keras.layers.ReLU()(batch_norm(x))
