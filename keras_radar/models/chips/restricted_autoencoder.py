"""An autoencoder with a Euclidean distance restriction, for SAR chips."""

from typing import Any, ClassVar

import keras
from keras import ops

from keras_radar.errors import check_range
from keras_radar.layers.base import Float32Layer, Shape, serializable
from keras_radar.models.autoencoding import ReconstructionLoss
from keras_radar.models.base import CHIPS, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import dense_head
from keras_radar.models.fitted import squared_distances
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor


@serializable
class DistanceRestriction(Float32Layer):
    """Passes codes `(batch, width)` on, and penalises the distances between those of one class.

    Args:
        weight: What the mean squared difference, over such pairs in a batch, is multiplied by.
    """

    def __init__(self, weight: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("restriction_weight", weight, 0)
        self.weight = weight
        self.codes: Tensor | None = None

    def call(self, codes: Tensor) -> Tensor:
        self.codes = codes
        return codes

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def label_loss(self, labels: Tensor) -> Tensor:
        """Returns the penalty on the latest codes, given their labels, whole or one-hot."""
        codes, self.codes = self.codes, None
        if codes is None:
            return 0.0
        labels = ops.expand_dims(labels, -1) if len(labels.shape) == 1 else labels
        same = ops.cast(ops.all(ops.equal(labels[:, None], labels[None]), axis=-1), "float32")
        pairs = ops.maximum(ops.sum(ops.sum(same, axis=1) - 1.0), 1.0)
        total = ops.sum(same * squared_distances(codes, codes))
        return self.weight * total / (pairs * codes.shape[-1])


@register("restricted_autoencoder")
class RestrictedAutoencoder(RadarModel):
    """An autoencoder with dropout whose codes are pulled together by class, then classified.

    After Deng et al., reference 2 of the LViT paper. All sizes are ours, and so is training the
    classifier together with the autoencoder.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: The side to which the crop is resampled.
        hidden_dim: The width of the hidden layer in the encoder, and in the decoder.
        code_dim: The width of a code.
        dropout: The dropout rate in the encoder.
        reconstruction_weight: The weight of the mean squared error in the loss.
        restriction_weight: The weight of the distances within classes in the loss.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {"best": CHIP_RECIPES["best"], "quick": CHIP_RECIPES["quick"]}

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int = 32,
        hidden_dim: int = 512,
        code_dim: int = 128,
        dropout: float = 0.1,
        reconstruction_weight: float = 1.0,
        restriction_weight: float = 0.1,
        **kwargs: Any,
    ) -> None:
        check_sizes(image_size=image_size, hidden_dim=hidden_dim, code_dim=code_dim)
        chips = chip_input()
        x = chip_pixels(chips, crop_size, size=image_size)
        pixels = keras.layers.Flatten(dtype="float32")(x)
        codes = dense_head(dense_head(pixels, hidden_dim, dropout), code_dim, dropout)
        hidden = keras.layers.Dense(hidden_dim, "relu")(codes)
        decoded = keras.layers.Dense(pixels.shape[1], name="decoder")(hidden)
        codes = ReconstructionLoss(reconstruction_weight)([codes, pixels, decoded])
        embedding = DistanceRestriction(restriction_weight, name="restriction")(codes)
        super().__init__(chips, classify(embedding, num_classes), embedding=embedding, **kwargs)
