"""From feature maps to a transformer's tokens."""

import math
from typing import Any

import keras
from keras import ops

from keras_radar.errors import check_range
from keras_radar.layers.base import Shape, dense, serializable
from keras_radar.polarimetry.pairs import Tensor


def _pad_to_patches(x: Tensor, patch_size: int) -> Tensor:
    """Adds zeros at the far end of each inner axis that the patch size doesn't divide."""
    padding = [(0, -size % patch_size) for size in x.shape[1:-1]]
    return ops.pad(x, [(0, 0), *padding, (0, 0)]) if any(end for _, end in padding) else x


def split_cells(x: Tensor, patch_size: int) -> Tensor:
    """Cuts `(batch, cells, channels)` into `(batch, patches, patch_size * channels)`."""
    x = _pad_to_patches(x, patch_size)
    return ops.reshape(x, (-1, x.shape[1] // patch_size, patch_size * x.shape[2]))


def split_pixels(x: Tensor, patch_size: int) -> Tensor:
    """Cuts `(batch, rows, columns, channels)` into flat square patches, row by row."""
    x = _pad_to_patches(x, patch_size)
    down, across, line = x.shape[1] // patch_size, x.shape[2] // patch_size, patch_size * x.shape[3]
    x = ops.transpose(ops.reshape(x, (-1, down, patch_size, across, line)), (0, 1, 3, 2, 4))
    return ops.reshape(x, (-1, down * across, patch_size * line))


@serializable
class PPL(keras.layers.Layer):
    """ITAViT's polarimetric preprocessing layer: a convolution along range, then ReLU.

    Takes `(batch, cells, features)` and returns `(batch, cells, filters)`. It is computed as a
    matrix product, which stays fast when several models train side by side.

    Args:
        filters: The output channels.
        kernel_size: The cells that each output sees. The paper's layer has 1.
    """

    def __init__(self, filters: int = 64, *, kernel_size: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("ppl_dim", filters, 1, whole=True)
        check_range("ppl_kernel_size", kernel_size, 1, whole=True)
        self.filters, self.kernel_size = filters, kernel_size
        self.dense = keras.layers.Dense(filters, activation="relu", dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        self.dense.build((None, self.kernel_size * input_shape[-1]))

    def call(self, x: Tensor) -> Tensor:
        if self.kernel_size > 1:
            cells, size = x.shape[1], self.kernel_size
            x = ops.pad(x, [(0, 0), ((size - 1) // 2, size // 2), (0, 0)])
            x = ops.concatenate([x[:, i : i + cells] for i in range(size)], axis=-1)
        return self.dense(x)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.filters)


@serializable
class PatchEmbedding(keras.layers.Layer):
    """Cuts a profile or an image into patches and projects each: `(batch, patches, hidden_dim)`.

    Args:
        patch_size: The cells, or the rows and columns, of a patch. An input that it doesn't divide
            is padded with zeros at the far end.
        hidden_dim: The width of a token.
        kernel_stddev: The spread of Gaussian initial kernels, or `None` for Glorot's.
    """

    def __init__(
        self, patch_size: int, hidden_dim: int, *, kernel_stddev: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_range("patch_size", patch_size, 1, whole=True)
        check_range("hidden_dim", hidden_dim, 1, whole=True)
        self.patch_size, self.hidden_dim = patch_size, hidden_dim
        self.input_spec = keras.InputSpec(min_ndim=3, max_ndim=4)
        self.projection = dense(hidden_dim, kernel_stddev, dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        check_range("patch_size", self.patch_size, 1, min(input_shape[1:-1]), whole=True)
        self.projection.build((None, self.patch_size ** (len(input_shape) - 2) * input_shape[-1]))

    def call(self, x: Tensor) -> Tensor:
        split = split_cells if len(x.shape) == 3 else split_pixels
        return self.projection(split(x, self.patch_size))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        patches = math.prod(math.ceil(size / self.patch_size) for size in input_shape[1:-1])
        return (input_shape[0], patches, self.hidden_dim)


@serializable
class PositionEmbedding(keras.layers.Layer):
    """Adds a learned vector to each token.

    Args:
        class_token: Whether to put a learned token before the others.
        stddev: The spread of the vectors' initial values.
    """

    def __init__(self, *, class_token: bool = False, stddev: float = 0.02, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("position_stddev", stddev, 0)
        self.class_token, self.stddev = class_token, stddev

    def build(self, input_shape: Shape) -> None:
        self.positions = self.add_weight(
            shape=self.compute_output_shape(input_shape)[1:],
            initializer=keras.initializers.TruncatedNormal(stddev=self.stddev),
            name="positions",
        )

    def call(self, tokens: Tensor) -> Tensor:
        if self.class_token:
            # A learned token plus its learned position is one learned vector.
            tokens = ops.pad(tokens, [(0, 0), (1, 0), (0, 0)])
        return ops.add(tokens, self.positions)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[1] + int(self.class_token), input_shape[2])
