"""A CNN that classifies several SAR chips of one target together."""

from typing import Any, ClassVar

from keras import ops

from keras_radar.errors import check_range
from keras_radar.models.base import CHIPS, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import CHIP_RECIPES
from keras_radar.models.blocks import dense_head, residual_stage
from keras_radar.models.inputs import chip_pixels, chip_views
from keras_radar.models.registry import register


@register("multiview_cnn")
class MultiviewCNN(RadarModel):
    """One branch per view, each merged into the trunk a stage deeper than the one before.

    After Pei et al., 2018, reference 4 of the LViT paper. All sizes are ours. The input is
    `(batch, num_views, rows, columns, 1)`, so its scores are not those of a single look.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: If given, the side to which the crop is resampled.
        num_views: The chips per sample. Views left over at the last stage all join before it.
        width: The filters of the first convolution. Each later one has twice as many.
        num_stages: The stages, each of which halves the size.
        kernel_size: The side of a convolution's kernel.
        dense_dim: The width of the dense layer before the classifier.
        dropout: The dropout rate before the dense layer.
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
        num_views: int = 3,
        width: int = 16,
        num_stages: int = 4,
        kernel_size: int = 5,
        dense_dim: int = 128,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        check_range("num_views", num_views, 2, 64, whole=True)
        check_range("num_stages", num_stages, 2, whole=True)
        check_sizes(width=width, kernel_size=kernel_size, dense_dim=dense_dim)
        views = chip_views(num_views)
        branches = [chip_pixels(chips, crop_size, size=image_size) for chips in views]
        for stage in range(num_stages):
            if stage:
                joining = num_views if stage == num_stages - 1 else 2
                branches = [ops.concatenate(branches[:joining], axis=-1), *branches[joining:]]
            branches = [residual_stage(x, width * 2**stage, kernel_size, 2, 0) for x in branches]
        embedding = dense_head(branches[0], dense_dim, dropout)
        super().__init__(views[0], classify(embedding, num_classes), embedding=embedding, **kwargs)
        self.num_views = num_views
