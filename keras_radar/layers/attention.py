"""Self-attention with ITAViT's attention loss. Equation numbers are that paper's."""

from typing import Any

import keras
from keras import ops

from keras_radar.errors import OptionError, check_range
from keras_radar.layers.base import Shape, dense, serializable
from keras_radar.layers.shortcuts import NORM_EPSILON, normed_dense
from keras_radar.polarimetry.pairs import Tensor


def received_attention(scores: Tensor) -> Tensor:
    """Equation 18: averages scores `(batch, heads, queries, keys)` over heads and queries."""
    return ops.mean(scores, axis=(1, 2))


def attention_penalty(scores: Tensor, target: Tensor) -> Tensor:
    """Equation 20, averaged over the batch."""
    return ops.mean(ops.square(target - received_attention(scores)))


@serializable
class SelfAttention(keras.layers.Layer):
    """Multi-head self-attention that returns its scores, and can be drawn toward a target.

    `layer(tokens)` returns new tokens `(batch, tokens, width)` and float32 scores
    `(batch, heads, tokens, tokens)`, taken before dropout. `layer(tokens, target)`, with a target
    `(batch, tokens)`, also adds the weighted attention penalty to the model's losses.

    Args:
        num_heads: The number of heads. It must divide the width.
        dropout: The share of scores dropped in training.
        penalty_weight: Lambda of equation 21.
        pre_norm: Whether the tokens first pass a layer normalisation.
        first_only: Whether to return the first token alone, `(batch, 1, width)`.
        kernel_stddev: The spread of Gaussian initial kernels, or `None` for Glorot's.

    Attributes:
        penalty: The unweighted penalty of the latest call, which models show as a metric.
    """

    def __init__(
        self,
        num_heads: int,
        *,
        dropout: float = 0.0,
        penalty_weight: float = 0.0,
        pre_norm: bool = False,
        first_only: bool = False,
        kernel_stddev: float | None = None,
        **kwargs: Any,
    ) -> None:
        # Without autocast the target stays in float32 under mixed precision.
        super().__init__(**{**kwargs, "autocast": False})
        check_range("num_heads", num_heads, 1, whole=True)
        check_range("dropout", dropout, 0, 0.99)
        check_range("penalty_weight", penalty_weight, 0)
        self.num_heads, self.first_only = num_heads, first_only
        self.initial_weight, self.kernel_stddev = penalty_weight, kernel_stddev
        self.dropout = keras.layers.Dropout(dropout, dtype=self.dtype_policy)
        self.norm = None
        if pre_norm:
            self.norm = keras.layers.LayerNormalization(
                epsilon=NORM_EPSILON, dtype=self.dtype_policy
            )
        self.penalised = False
        self.penalty: Tensor | None = None

    def build(self, tokens_shape: Shape, target_shape: Shape | None = None) -> None:
        width = tokens_shape[-1]
        if width % self.num_heads:
            raise OptionError(f"num_heads ({self.num_heads}) must divide hidden_dim ({width}).")
        self.qkv = dense(3 * width, self.kernel_stddev, dtype=self.dtype_policy, name="qkv")
        self.projection = dense(
            width, self.kernel_stddev, dtype=self.dtype_policy, name="projection"
        )
        for layer in filter(None, (self.norm, self.qkv, self.projection)):
            layer.build(tokens_shape)
        self.penalised = target_shape is not None
        if self.penalised:
            # A variable, so that models which differ only in lambda share one compiled step.
            self.penalty_weight = self.add_weight(
                initializer=keras.initializers.Constant(self.initial_weight),
                shape=(),
                dtype="float32",
                trainable=False,
                autocast=False,
                name="penalty_weight",
            )

    def load_own_variables(self, store: Any) -> None:
        super().load_own_variables(store)
        if self.penalised:  # Lambda is an option of this model, and not a thing that was learned.
            self.penalty_weight.assign(self.initial_weight)

    def call(
        self, tokens: Tensor, target: Tensor | None = None, training: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        _, count, width = tokens.shape
        head_dim = width // self.num_heads
        qkv = normed_dense(self.norm, self.qkv, tokens, training) if self.norm else self.qkv(tokens)
        heads = ops.reshape(qkv, (-1, count, 3 * self.num_heads, head_dim))
        query, key, value = ops.split(ops.transpose(heads, (0, 2, 1, 3)), 3, axis=1)
        logits = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2)))
        scores = ops.softmax(ops.cast(logits, "float32") * head_dim**-0.5)  # Equations 13, 14.
        if target is not None:
            self.penalty = attention_penalty(scores, ops.cast(target, "float32"))
            self.add_loss(ops.multiply(self.penalty, self.penalty_weight))
        weights = scores[:, :, :1] if self.first_only else scores
        weights = self.dropout(ops.cast(weights, self.compute_dtype), training=training)
        mixed = ops.transpose(ops.matmul(weights, value), (0, 2, 1, 3))
        return self.projection(ops.reshape(mixed, (-1, weights.shape[2], width))), scores

    def compute_output_spec(
        self, tokens: Tensor, target: Tensor | None = None, training: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        batch, count, width = tokens.shape
        return (
            keras.KerasTensor((batch, 1 if self.first_only else count, width), self.compute_dtype),
            keras.KerasTensor((batch, self.num_heads, count, count), "float32"),
        )
