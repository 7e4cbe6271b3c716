"""CNN-SVM: a support vector machine on a trained CNN's features, for SAR chips."""

from typing import Any, ClassVar

from keras_radar.datasets import Split
from keras_radar.errors import check_range
from keras_radar.models.base import CHIPS, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import dense_head, residual_stage
from keras_radar.models.fitted import check_classes, linear_weights
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register


@register("cnn_svm")
class CNNSVM(RadarModel):
    """A CNN is trained with a softmax, which an SVM on its features then replaces.

    After reference 18 of the LViT paper, which we know only in outline. All sizes are ours, and so
    is the linear kernel. The probabilities are the softmax of each class's margin against the rest.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        width: The filters of the first convolution. Each later one has twice as many.
        num_stages: The stages, each of which halves the size.
        kernel_size: The side of a convolution's kernel.
        dense_dim: The width of the dense layer before the classifier.
        dropout: The dropout rate before the dense layer.
        cost: The price of a margin violation: scikit-learn's `C`.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {"best": CHIP_RECIPES["best"], "quick": CHIP_RECIPES["quick"]}

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int | None = None,
        width: int = 16,
        num_stages: int = 4,
        kernel_size: int = 5,
        dense_dim: int = 128,
        dropout: float = 0.2,
        cost: float = 1.0,
        **kwargs: Any,
    ) -> None:
        check_sizes(
            width=width, num_stages=num_stages, kernel_size=kernel_size, dense_dim=dense_dim
        )
        check_range("cost", cost, 1e-12)
        chips = chip_input()
        x = chip_pixels(chips, crop_size, size=image_size)
        for stage in range(num_stages):
            x = residual_stage(x, width * 2**stage, kernel_size, strides=2, blocks=0)
        embedding = dense_head(x, dense_dim, dropout)
        super().__init__(chips, classify(embedding, num_classes), embedding=embedding, **kwargs)
        self.cost = cost

    def finish(self, train: Split, seed: int) -> RadarModel:
        from sklearn.svm import LinearSVC

        check_classes(self, train)
        machine = LinearSVC(C=self.cost, dual=False)
        machine.fit(self.embed(train.x), train.y, train.meta.get("weight"))
        weights = linear_weights(machine.coef_.T, machine.intercept_)
        self.get_layer("classifier").set_weights(weights)
        return self
