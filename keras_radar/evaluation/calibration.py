"""Setting a model's temperature, and its threshold for "unknown", on validation data."""

import dataclasses
import logging
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, special

from keras_radar.datasets import Dataset, Split, hold_out
from keras_radar.errors import DataError, DataWarning
from keras_radar.evaluation.metrics import commonest_share, wilson_interval
from keras_radar.evaluation.scoring import split_accuracy
from keras_radar.models import RadarModel
from keras_radar.models.batching import predict_batches, views_for
from keras_radar.models.state import read, variables_of, write
from keras_radar.recipes import Recipe
from keras_radar.training import Member, Training, train_members
from keras_radar.training.batches import epoch_shape

log = logging.getLogger(__name__)

MIN_PILOT_STEPS = 200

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


def _pilot_calibration(model: RadarModel, validation: Split) -> dict[str, float]:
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


def train_calibrated(
    members: Sequence[Member], recipe: Recipe, data: Dataset, **options: Any
) -> tuple[Training, list[dict[str, Any] | None]]:
    """Calls `train_members`, and calibrates the models if the recipe has a `validation_fraction`.

    Returns:
        The training, and for each member its `temperature`, `threshold`, `validation_accuracy`
        and `validation_count`, or `None` if it is left uncalibrated.
    """
    pilot = _pilot(members[0], recipe, data, options) if recipe.validation_fraction else {}
    done = train_members(members, recipe, data, **options)
    for model in done.models if pilot else ():
        model.calibration.temperature.assign(pilot["temperature"])
        model.calibration.threshold.assign(pilot["threshold"])
    return done, [pilot or None] * len(members)


def _pilot(
    member: Member, recipe: Recipe, data: Dataset, options: dict[str, Any]
) -> dict[str, Any]:
    try:
        rest, validation = hold_out(data.train, max(recipe.validation_fraction, 0.001))
    except DataError:
        log.info("There are too few training samples to calibrate the probabilities.")
        return {}
    full, steps = recipe.epochs_for(len(data.train)), epoch_shape(len(rest), recipe.batch_size)[0]
    epochs = min(full, math.ceil(max(full * recipe.pilot_length, MIN_PILOT_STEPS / steps)))
    first, checkpoints = read(variables_of(member.model)), options.get("checkpoints")
    done = train_members(
        [member],
        recipe.with_options(epochs=epochs),
        dataclasses.replace(data, train=rest, test=validation),
        watch=lambda model: {"validation_accuracy": split_accuracy(model, validation)},
        task="Pilot, for calibration",
        checkpoints=checkpoints and checkpoints / "pilot",
        **{name: options[name] for name in ("precision", "progress") if name in options},
    )
    calibration = {} if done.diverged[0] else _pilot_calibration(done.models[0], validation)
    write(variables_of(member.model), first)
    return calibration and {**calibration, "history": done.histories[0]}
