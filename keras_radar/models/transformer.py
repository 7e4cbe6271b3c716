"""The stack of encoder blocks that the transformers of the zoo share."""

from keras_radar.errors import check_range
from keras_radar.layers import EncoderBlock
from keras_radar.polarimetry.pairs import Tensor


def encode(
    tokens: Tensor,
    *,
    num_layers: int,
    num_heads: int,
    mlp_dim: int,
    dropout: float = 0.0,
    pool: str | None = None,
    target: Tensor | None = None,
    penalty_weight: float = 0.0,
    kernel_stddev: float | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Returns the encoded tokens, and each layer's scores.

    `pool`, `target` and `penalty_weight` go to the last `EncoderBlock` alone.
    """
    check_range("num_layers", num_layers, 1, whole=True)
    all_scores = []
    for index in range(num_layers):
        last = index == num_layers - 1
        block = EncoderBlock(
            num_heads,
            mlp_dim,
            dropout=dropout,
            penalty_weight=penalty_weight,
            pool=pool if last else None,
            kernel_stddev=kernel_stddev,
            name=f"encoder_{index}",
        )
        tokens, scores = block(tokens, target) if last and target is not None else block(tokens)
        all_scores.append(scores)
    return tokens, all_scores
