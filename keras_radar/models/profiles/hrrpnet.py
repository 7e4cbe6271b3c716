"""HRRPNet: our own network for range profiles."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import keras

from keras_radar import layers
from keras_radar.errors import check_range
from keras_radar.models.base import PROFILES, RadarModel, check_sizes, classify
from keras_radar.models.base_recipes import general_recipes
from keras_radar.models.blocks import dense_head, drop, residual_stage
from keras_radar.models.inputs import profile_input
from keras_radar.models.registry import register

_AMPLITUDE = {
    "stretch": 0.0,
    "augmented": 0.75,
    "knee": 0.1,
    "num_stages": 3,
    "kernel_size": 7,
    "dense_dim": 128,
}


@register("hrrpnet")
class HRRPNet(RadarModel):
    """A residual network on compressed amplitudes and relative phases, for range profiles.

    Args:
        input_shape: `(cells, 3, 2)` for polarimetric profiles, `(cells, channels)` for amplitudes.
        num_classes: The number of classes.
        features: A name in `layers.FEATURE_SETS`. By default `"amplitude_pauli_correlation"`, or
            `"amplitude"` for amplitude profiles.
        knee: The level, against the profile's peak, above which features are logarithmic.
        width: The filters of the first stage. Each later stage adds as many, at half the length.
        num_stages: The number of stages.
        num_blocks: The residual convolutions per stage.
        kernel_size: The cells that a convolution sees.
        dense_dim: If above 0, the width of a dense layer that joins the cells, and so knows where
            each feature lies. At 0 they are averaged.
        dropout: The dropout rate before the classifier, and twice that before any dense layer.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = PROFILES
    recipes: ClassVar = {
        "best": dataclasses.replace(
            general_recipes("polarimetric")["best"],
            learning_rate=3e-3,
            stretch=0.25,
            model_options={"width": 24, "centre": True},
            amplitude_options=_AMPLITUDE | {"epochs": 60, "min_steps": 1000, "speckle": 0.2},
        ),
        "quick": dataclasses.replace(
            general_recipes("polarimetric")["quick"],
            learning_rate=3e-3,
            model_options={"width": 16, "centre": True},
            amplitude_options=_AMPLITUDE | {"epochs": 15, "min_steps": 400, "speckle": 0.15},
        ),
    }

    def __init__(
        self,
        *,
        input_shape: Sequence[int] = (144, 3, 2),
        num_classes: int = 10,
        features: str | None = None,
        knee: float = 0.05,
        width: int = 48,
        num_stages: int = 4,
        num_blocks: int = 1,
        kernel_size: int = 5,
        dense_dim: int = 0,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        check_sizes(width=width, num_stages=num_stages, kernel_size=kernel_size)
        check_range("dense_dim", dense_dim, 0, whole=True)
        check_range("dropout", dropout, 0, 0.49 if dense_dim else 0.99)
        profiles = profile_input(input_shape)
        if features is None and len(input_shape) == 3:
            features = "amplitude_pauli_correlation"
        x = layers.PolarimetricFeatures(features, knee=knee)(profiles)
        for stage in range(num_stages):
            x = residual_stage(x, width * (stage + 1), kernel_size, 2 if stage else 1, num_blocks)
        if dense_dim:
            embedding = dense_head(x, dense_dim, 2 * dropout)
        else:
            embedding = keras.layers.GlobalAveragePooling1D()(x)
        logits = classify(drop(embedding, dropout), num_classes)
        super().__init__(profiles, logits, embedding=embedding, **kwargs)
