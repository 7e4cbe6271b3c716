"""Keeps TensorFlow's convolutions fast on maps that are smaller than their kernels.

With "same" padding, oneDNN computes such a kernel's gradient a hundred times slower on AVX2. With
the zeros put in beforehand, the result is the same and the usual code runs.
"""

import contextlib
import functools
from collections.abc import Iterator

import keras
from keras import ops

from keras_radar.keras_internals import all_layers
from keras_radar.polarimetry.pairs import Tensor


@contextlib.contextmanager
def padding_small_maps(model: keras.Model) -> Iterator[None]:
    """While it lasts, the model's plain 2-D convolutions pad any such map themselves."""
    layers = [
        layer
        for layer in all_layers(model)
        if type(layer) is keras.layers.Conv2D
        and (layer.padding, layer.data_format, layer.groups) == ("same", "channels_last", 1)
        and set(layer.dilation_rate) == {1}
    ]
    for layer in layers:
        vars(layer)["convolution_op"] = functools.partial(_convolve, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["convolution_op"]


def _convolve(layer: keras.Layer, x: Tensor, kernel: Tensor) -> Tensor:
    axes = list(zip(x.shape[1:-1], layer.kernel_size, layer.strides, strict=True))
    if None in tuple(x.shape[1:]) or all(side >= size for side, size, _ in axes):
        return type(layer).convolution_op(layer, x, kernel)
    totals = [max(size - (side % stride or stride), 0) for side, size, stride in axes]
    x = ops.pad(x, [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)])
    return ops.conv(x, kernel, layer.strides, "valid", "channels_last")
