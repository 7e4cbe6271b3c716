"""Setting a model's temperature, and its threshold for "unknown", on validation data."""

import warnings

import numpy as np
from scipy import optimize, special

from keras_radar.datasets import Split
from keras_radar.errors import DataWarning
from keras_radar.evaluation.metrics import commonest_share, wilson_interval
from keras_radar.models import RadarModel
from keras_radar.models.batching import predict_batches, views_for

KNOWN_REJECTED = 0.05
"""The share of validation samples that fall under the threshold."""


def calibrate(logits: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Returns the `temperature` of least cross-entropy, and the `threshold` at that temperature.

    Args:
        logits: A model's scores on validation data, `(n, classes)`. Probabilities would not do:
            those of a classical model can round to 0 and 1.
        y: Their labels.
    """
    (count, classes), logits = logits.shape, logits.astype(float)
    # Platt's soft targets: a validation set without mistakes must not give total certainty.
    targets = np.full((count, classes), 1 / (count + 2) / (classes - 1))
    targets[np.arange(count), y] = (count + 1) / (count + 2)

    def cross_entropy(log_temperature: float) -> float:
        return -np.sum(targets * special.log_softmax(logits / np.exp(log_temperature), axis=1))

    temperature = float(np.exp(optimize.minimize_scalar(cross_entropy, bounds=(-7, 21)).x))
    confidence = special.softmax(logits / temperature, axis=1).max(axis=1)
    return {"temperature": temperature, "threshold": float(np.quantile(confidence, KNOWN_REJECTED))}


def pilot_calibration(model: RadarModel, validation: Split) -> dict[str, float]:
    """Returns `calibrate`'s numbers and the validation score, or none if the model only guesses."""
    views = views_for(model, validation)
    logits = predict_batches(model.probe("logits"), validation.x, views)["logits"]
    correct, count = int((logits.argmax(axis=1) == validation.y).sum()), len(validation)
    if wilson_interval(correct, count)[0] <= commonest_share(validation.y):
        warnings.warn(
            f"The pilot got {correct} of {count} validation samples right: too weak a basis. The "
            'model is left uncalibrated, with no threshold for "unknown". '
            "Give more epochs or data.",
            DataWarning,
            stacklevel=2,
        )
        return {}
    score = {"validation_accuracy": correct / count, "validation_count": count}
    return calibrate(logits, validation.y) | score
