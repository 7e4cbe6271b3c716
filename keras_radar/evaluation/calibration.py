"""Setting a model's temperature, and its threshold for "unknown", on validation data."""

import contextlib
import dataclasses
import logging
import math
import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from scipy import optimize, special

from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.splitting import held_out
from keras_radar.errors import DataError, DataWarning
from keras_radar.evaluation.metrics import commonest_share, wilson_interval
from keras_radar.models import RadarModel
from keras_radar.models.batching import predict_batches, views_for
from keras_radar.recipes import Recipe
from keras_radar.training import Member, Training, train_members
from keras_radar.training.trainer import Pilot, finished

log = logging.getLogger(__name__)

CURVE_POINTS = 4
"""How often the pilot is scored, for the report's curve."""

MAX_COPY_BYTES = 2**29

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


def train_calibrated(
    members: Sequence[Member], recipe: Recipe, data: Dataset, **options: Any
) -> tuple[Training, list[dict[str, Any] | None]]:
    """Calls `train_members`, and calibrates the models if the recipe has a `validation_fraction`.

    That share of the training split is kept out of the first `pilot_length` of the epochs. Each
    member is calibrated on it there, and then goes on with all samples. A method without gradient
    steps is fitted twice.

    Returns:
        The training, and for each member its `temperature`, `threshold`, `validation_accuracy`,
        `validation_count` and the pilot's `history`, or `None` if it is left uncalibrated.
    """
    positions, validation = _divide(members[0].model, data.train, recipe.validation_fraction)
    if validation is None:
        return train_members(members, recipe, data, **options), [None] * len(members)

    def score(model: keras.Model) -> dict[str, float]:
        return _measure(model, validation)

    def conclude(model: keras.Model) -> dict[str, float]:
        if type(model).finish is not RadarModel.finish:
            rest = dataclasses.replace(data, train=_thinned(data.train, positions))
            model = finished(Member(model, members[0].seed), recipe, rest)
        return score(model)

    epochs = max(int(recipe.epochs_for(len(data.train)) * recipe.pilot_length), 1)
    points = {math.ceil(epochs * point / CURVE_POINTS) for point in range(1, CURVE_POINTS)}
    pilot = Pilot(positions, epochs, dict.fromkeys(points, score) | {epochs: conclude})
    fitted = None if members[0].model.trainable_variables else conclude(members[0].model)
    done = train_members(members, recipe, data, pilot=pilot, **options)

    results: list[dict[str, Any] | None] = []
    for model, rows, diverged in zip(done.models, done.histories, done.diverged, strict=True):
        measured = [row.pop("pilot", {}) for row in rows][:epochs]
        if diverged:
            results.append(None)
            continue
        # A callback can end a training before it has seen any validation sample.
        found = fitted or (measured[-1] if len(measured) == epochs else score(model))
        history = [
            row | {name: values[name] for name in values if name == "validation_accuracy"}
            for row, values in zip(rows, measured, strict=False)
        ]
        results.append(_adopt(model, found | {"history": history}, validation))
    return done, results


def _divide(model: keras.Model, train: Split, fraction: float) -> tuple[np.ndarray, Split | None]:
    """Returns the positions that the pilot trains on, and any validation samples."""
    used = np.ones(len(train), bool)
    if not fraction:
        return np.flatnonzero(used), None
    with contextlib.suppress(DataError):
        held = held_out(train, max(fraction, 0.001), 0)
        used[held] = False
        views = views_for(model, train)
        positions = np.flatnonzero(used if views is None else used[views].all(axis=1))
        if set(train.y[positions]) == set(train.y):
            return positions, train.take(held)
    log.info("There are too few training samples to calibrate the probabilities.")
    return np.flatnonzero(used), None


def _thinned(train: Split, positions: np.ndarray) -> Split:
    """Copies the samples at `positions`, or as many of each class as `MAX_COPY_BYTES` allow."""
    step = math.ceil(len(positions) * train.x[0].nbytes / MAX_COPY_BYTES)
    labels = train.y[positions]
    kept = [positions[labels == label][::step] for label in np.unique(labels)]
    return train.take(np.sort(np.concatenate(kept)))


def _measure(model: keras.Model, validation: Split) -> dict[str, float]:
    views = views_for(model, validation)
    logits = predict_batches(model.probe("logits"), validation.x, views)["logits"]
    logits = np.nan_to_num(logits)  # The last step of an epoch can be the one that diverges.
    accuracy = float(np.mean(logits.argmax(axis=1) == validation.y))
    score = {"validation_accuracy": accuracy, "validation_count": len(validation)}
    return calibrate(logits, validation.y) | score


def _adopt(model: keras.Model, found: dict[str, Any], validation: Split) -> dict[str, Any] | None:
    """Gives the model the temperature and threshold, unless the pilot only guessed."""
    correct, count = round(found["validation_accuracy"] * len(validation)), len(validation)
    if wilson_interval(correct, count)[0] <= commonest_share(validation.y):
        warnings.warn(
            f"The pilot got {correct} of {count} validation samples right: too weak a basis. The "
            'model is left uncalibrated, with no threshold for "unknown". '
            "Give more epochs or data.",
            DataWarning,
            stacklevel=2,
        )
        return None
    model.calibration.temperature.assign(found["temperature"])
    model.calibration.threshold.assign(found["threshold"])
    return found
