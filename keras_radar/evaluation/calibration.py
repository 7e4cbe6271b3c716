"""Setting a model's temperature, and its test for "unknown", on samples it never trains on."""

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
from keras_radar.evaluation.rejection import OUTPUTS, REJECT_RATE
from keras_radar.evaluation.tracks import fit_evidence
from keras_radar.layers.rejection import Classes, Rejection, Tail, contrast_floors
from keras_radar.models import RadarModel
from keras_radar.models.batching import split_outputs, views_for
from keras_radar.models.state import standing_in
from keras_radar.recipes import Recipe
from keras_radar.training import Member, Training, train_members
from keras_radar.training.losses import soft_cross_entropy
from keras_radar.training.rare_classes import MOST_SAMPLES, widen_rare_classes
from keras_radar.training.trainer import VALIDATION_KEY, Validation

log = logging.getLogger(__name__)

CURVE_POINTS = 4
"""How often validation data is scored, for the report's curve."""

KNOWN_REJECTED = 0.05
"""The share of validation samples whose top probability is under `threshold`."""

SECTOR_DEG = 4
"""The width of the azimuth sectors that are held out. The model never sees them."""

MAX_SHARE = 0.4
"""Recordings so long that they would hold more of the samples out are all trained on."""

FEW_RECORDINGS = 10
"""With fewer held out, the share of `unknown` on new recordings is unsure."""

FEWEST_HELD_OUT = 5
"""A test for "unknown" that rests on fewer samples rejects several times its stated share."""

_MOST_FITTED, _MOST_MEASURED = 3000, 512


def calibrate(logits: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Returns the `temperature` of least cross-entropy, and the `threshold` at that temperature.

    Args:
        logits: A model's scores on validation data, `(n, classes)`. Probabilities would not do:
            those of a classical model can round to 0 and 1.
        y: Their labels.
    """
    logits = logits.astype(float)
    best = optimize.minimize_scalar(
        lambda log: soft_cross_entropy(logits / np.exp(log), y), bounds=(-7, 21)
    )
    return _at_temperature(logits, float(np.exp(best.x)))


def limit_confidence(model: RadarModel, train: Split, limit: float) -> dict[str, float]:
    """Raises the model's temperature until its mean top probability is at most `limit`.

    Returns the `temperature` and `threshold`, if they change.
    """
    rows = np.arange(len(train))[:: len(train) // _MOST_MEASURED + 1]
    logits = split_outputs(model, OUTPUTS, train, rows)["logits"]

    def excess(log: float) -> float:
        return _confidence(logits, np.exp(log)).mean() - limit

    if excess(least := float(np.log(model.calibration.temperature.numpy()))) <= 0:
        return {}
    best = optimize.minimize_scalar(lambda log: abs(excess(log)), bounds=(least, least + 5))
    return _assigned(model, _at_temperature(logits, float(np.exp(best.x))))


def _confidence(logits: np.ndarray, temperature: float) -> np.ndarray:
    return special.softmax(logits / temperature, axis=1).max(axis=1)


def _at_temperature(logits: np.ndarray, temperature: float) -> dict[str, float]:
    threshold = np.quantile(_confidence(logits, temperature), KNOWN_REJECTED)
    return {"temperature": temperature, "threshold": float(threshold)}


def _assigned(model: RadarModel, found: dict[str, float]) -> dict[str, float]:
    model.calibration.temperature.assign(found["temperature"])
    model.calibration.threshold.assign(found["threshold"])
    return found


def train_calibrated(
    members: Sequence[Member], recipe: Recipe, data: Dataset, **options: Any
) -> tuple[Training, list[dict[str, Any] | None]]:
    """Calls `train_members`, and calibrates the models if the recipe has a `validation_fraction`.

    That share of the training split is kept out of the whole training.

    Returns:
        The training, and for each member its `temperature`, `threshold`, `validation_accuracy`,
        `validation_count` and `history`, or `None` if it is left uncalibrated.
    """
    first, train = members[0].model, data.train
    positions, validation = _divide(first, train, recipe.validation_fraction)
    fitted = _evenly(positions, train.y)
    if validation is None:
        done = train_members(members, recipe, data, **options)
        if recipe.validation_fraction:
            _reject_featureless(done.models, train, fitted)
        return done, [None] * len(members)

    def score(model: keras.Model) -> dict[str, float]:
        answers = split_outputs(model, OUTPUTS, validation)["logits"].argmax(axis=1)
        return {"validation_accuracy": float(np.mean(answers == validation.y))}

    epochs = recipe.epochs_for(len(train))
    points = {math.ceil(epochs * point / CURVE_POINTS) for point in range(1, CURVE_POINTS)}
    if type(first).finish is not RadarModel.finish:  # It fits all of the split that it is given.
        data = dataclasses.replace(data, train=train.take(positions))
        positions = np.arange(len(positions))
    options["validation"] = Validation(positions, score, points)
    done = train_members(members, recipe, data, **options)

    results: list[dict[str, Any] | None] = []
    for model, rows, diverged in zip(done.models, done.histories, done.diverged, strict=True):
        scores = [row.pop(VALIDATION_KEY, {}) for row in rows]
        history = [row | values for row, values in zip(rows, scores, strict=True)]
        found = None if diverged else _calibrate(model, done.models[0], train, fitted, validation)
        if found and history:
            history[-1]["validation_accuracy"] = found["validation_accuracy"]
        results.append(found and found | {"history": history})
    if left := [m for m, found in zip(done.models, results, strict=True) if not found]:
        _reject_featureless(left, train, fitted)
    if any(results) and (len(validation) + 1) * REJECT_RATE < 1:
        log.info(
            "Only %d samples are held out, too few to vouch for calling 1%% of ordinary ones "
            '"unknown". That threshold is extrapolated.',
            len(validation),
        )
    elif any(results) and 0 < (count := len({*validation.meta.get("group", ())})) < FEW_RECORDINGS:
        log.info(
            'The threshold for "unknown" rests on only %d of the recordings, so on new ones it can '
            "reject several times the 1%% that it aims at.",
            count,
        )
    return done, results


def _divide(model: keras.Model, train: Split, fraction: float) -> tuple[np.ndarray, Split | None]:
    """Returns the positions that are trained on, and any validation samples."""
    everything = np.arange(len(train))
    if not fraction:
        return everything, None
    held = _held_out(train, max(fraction, 0.001))
    views = views_for(model, train)
    positions = np.flatnonzero(~held if views is None else ~held[views].any(axis=1))
    most = max(MAX_SHARE, 1.5 * fraction) * len(train)
    if FEWEST_HELD_OUT <= held.sum() <= most and {*train.y[positions]} == {*train.y}:
        return positions, train.take(held)
    log.info(
        "There are too few training %s to hold any out. So the probabilities are not calibrated, "
        'and only samples without a target, such as noise, will be called "unknown".',
        "recordings" if "group" in train.meta else "samples",
    )
    return everything, None


def _held_out(train: Split, fraction: float) -> np.ndarray:
    """Marks whole recordings, or else narrow sectors that differ from class to class."""
    # A small class is trained on whole, and so is any recording that holds it.
    needed = np.bincount(train.y)[train.y] <= MOST_SAMPLES
    if "group" in train.meta:
        needed = np.isin(train.meta["group"], train.meta["group"][needed])
    with contextlib.suppress(DataError):
        held = held_out(train, fraction, 0, class_sector_deg=SECTOR_DEG) & ~needed
        if held.mean() <= 2 * fraction:
            return held
    with contextlib.suppress(DataError):  # The samples fill too few sectors.
        return held_out(train, fraction, 0) & ~needed
    return np.zeros(len(train), bool)


def _evenly(positions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Thins the positions of each class to its share of `_MOST_FITTED`."""
    own = [positions[labels[positions] == label] for label in np.unique(labels)]
    most = max(_MOST_FITTED // len(own), 30)
    return np.concatenate([one[:: math.ceil(len(one) / most)] for one in own])


def _reject_featureless(models: Sequence[RadarModel], train: Split, fitted: np.ndarray) -> None:
    """Gives the models the part of the test for "unknown" that needs no held-out sample."""
    contrast = split_outputs(models[0], ["contrast"], train, fitted)["contrast"]
    for model in models:
        model.set_rejection(Rejection(contrast_floors(contrast)))


def _calibrate(
    model: RadarModel, runner: RadarModel, train: Split, fitted: np.ndarray, validation: Split
) -> dict[str, Any] | None:
    """Gives the model its temperature and its test for "unknown", unless it is at chance."""
    with standing_in(runner, model) as stand_in:
        held = split_outputs(stand_in, OUTPUTS, validation)
        own = split_outputs(stand_in, OUTPUTS, train, fitted)
    if not all(np.isfinite(outputs["embedding"]).all() for outputs in (held, own)):
        return None  # The very last step can be the one that diverges.
    logits, count = np.nan_to_num(held["logits"]), len(validation)
    logits = widen_rare_classes(model, train.y, logits, validation.y)
    correct = int((logits.argmax(axis=1) == validation.y).sum())
    if correct < count and wilson_interval(correct, count)[0] <= min(commonest_share(train.y), 0.9):
        warnings.warn(
            f"The model got {correct} of {count} validation samples right: too weak a basis. It is "
            'left uncalibrated, and calls only samples without a target "unknown". '
            "Give more epochs or data.",
            DataWarning,
            stacklevel=2,
        )
        return None
    found = _assigned(model, calibrate(logits, validation.y))
    classes = Classes.of(own["embedding"], train.y[fitted])
    tail = Tail.of(classes.log_distance(held["embedding"]))
    each = special.softmax(logits / found["temperature"], axis=1)
    evidence = fit_evidence(each, validation.y, validation.meta.get("group", np.arange(count)))
    model.set_rejection(
        Rejection(contrast_floors(own["contrast"]), [(classes, tail)], count, evidence)
    )
    return found | {"validation_accuracy": correct / count, "validation_count": count}
