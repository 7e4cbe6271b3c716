"""Running any Keras classifier on single views, whatever it takes and gives."""

import keras
import numpy as np

from keras_radar.datasets.containers import check_samples
from keras_radar.models.base import RadarModel
from keras_radar.models.batching import (
    check_inputs,
    gives_logits,
    predict_batches,
    probabilities,
    single_views,
    takes_views,
)


def check_views(model: keras.Model, x: np.ndarray, what: str = "The input") -> np.ndarray:
    """As `check_inputs`, for single views."""
    if not takes_views(model):
        return check_inputs(model, x, what)
    check_samples(x, what)
    check_inputs(model, x[single_views(model, 1)], what)
    return x.astype(np.float32, copy=False)


def view_probabilities(model: keras.Model, x: np.ndarray) -> np.ndarray:
    """Returns `(n, classes)` for `single_views`."""
    return probabilities(model, x, single_views(model, len(x)))


def view_logits(model: keras.Model, x: np.ndarray) -> np.ndarray:
    """As `view_probabilities`, before the softmax, which rounds a sure answer to exactly 1."""
    index = single_views(model, len(x))
    if isinstance(model, RadarModel):
        temperature = keras.ops.convert_to_numpy(model.calibration.temperature)
        return predict_batches(model.probe("logits"), x, index)["logits"] / temperature
    if gives_logits(model, x[index[:1]]):
        return predict_batches(model, x, index)
    return np.log(probabilities(model, x, index).astype(float) + 1e-38)
