"""The encoder block of every transformer in the zoo."""

from typing import Any

import keras
from keras import ops

from keras_radar.errors import check_choice, check_range
from keras_radar.layers.attention import SelfAttention
from keras_radar.layers.base import Shape, dense, serializable
from keras_radar.layers.shortcuts import NORM_EPSILON, gelu, normed_dense
from keras_radar.polarimetry.pairs import Tensor


@serializable
class EncoderBlock(keras.layers.Layer):
    """Pre-norm self-attention and a GELU MLP, each with a residual connection.

    Called as `SelfAttention` is, and returns tokens and scores as it does.

    Args:
        num_heads: The number of attention heads.
        mlp_dim: The MLP's inner width.
        dropout: The share dropped from the attention scores and from both residual branches.
        penalty_weight: The weight of the attention penalty, if a target is given.
        pool: `"mean"` returns the average token and `"first"` the class token, as
            `(batch, width)`. That equals pooling afterwards, and skips work that pooling discards.
        kernel_stddev: The spread of Gaussian initial kernels, or `None` for Glorot's.
    """

    def __init__(
        self,
        num_heads: int,
        mlp_dim: int,
        *,
        dropout: float = 0.0,
        penalty_weight: float = 0.0,
        pool: str | None = None,
        kernel_stddev: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        check_range("mlp_dim", mlp_dim, 1, whole=True)
        if pool is not None:
            check_choice("pool", pool, ("mean", "first"))
        self.mlp_dim, self.pool, self.kernel_stddev = mlp_dim, pool, kernel_stddev
        policy = self.dtype_policy
        self.attention = SelfAttention(
            num_heads,
            dropout=dropout,
            penalty_weight=penalty_weight,
            pre_norm=True,
            first_only=pool == "first",
            kernel_stddev=kernel_stddev,
            dtype=policy,
        )
        self.mlp_norm = keras.layers.LayerNormalization(epsilon=NORM_EPSILON, dtype=policy)
        self.expand = dense(mlp_dim, kernel_stddev, dtype=policy, name="expand")
        self.dropout = keras.layers.Dropout(dropout, dtype=policy)

    def build(self, tokens_shape: Shape, target_shape: Shape | None = None) -> None:
        self.attention.build(tokens_shape, target_shape)
        for layer in (self.mlp_norm, self.expand):
            layer.build((None, tokens_shape[-1]) if self.pool == "first" else tokens_shape)
        self.reduce = dense(
            tokens_shape[-1], self.kernel_stddev, dtype=self.dtype_policy, name="reduce"
        )
        self.reduce.build((None, self.mlp_dim))

    def call(
        self, tokens: Tensor, target: Tensor | None = None, training: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        tokens = ops.cast(tokens, self.compute_dtype)
        mixed, scores = self.attention(tokens, target, training=training)
        if self.pool == "first":
            tokens, mixed = tokens[:, 0], mixed[:, 0]
        tokens = tokens + self.dropout(mixed, training=training)
        hidden = gelu(normed_dense(self.mlp_norm, self.expand, tokens, training), training)
        if self.pool == "mean":
            # What is left of the block is linear, so it can act on the averages.
            # `ops.mean` would first copy them to float32.
            tokens, hidden = (ops.sum(t, axis=1) / t.shape[1] for t in (tokens, hidden))
        return tokens + self.dropout(self.reduce(hidden), training=training), scores

    def compute_output_spec(
        self, tokens: Tensor, target: Tensor | None = None, training: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        shape = (tokens.shape[0], tokens.shape[2]) if self.pool else tokens.shape
        _, scores = self.attention.compute_output_spec(tokens)
        return keras.KerasTensor(shape, self.compute_dtype), scores
