"""Setting a model's temperature, and its test for "unknown", on samples it never trains on."""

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
from keras_radar.models.batching import member_outputs, views_for
from keras_radar.models.state import standing_in
from keras_radar.recipes import Recipe
from keras_radar.training import Member, Training, train_members
from keras_radar.training.rare_classes import MOST_SAMPLES, widen_rare_classes
from keras_radar.training.trainer import Pilot

log = logging.getLogger(__name__)

CURVE_POINTS = 4
"""How often validation data is scored, for the report's curve."""

KNOWN_REJECTED = 0.05
"""The share of validation samples whose top probability is under `threshold`."""

SECTOR_DEG = 4
"""The width of the azimuth sectors that are held out. The model never sees them."""

MAX_SHARE = 0.4
"""Recordings so long that they would hold more of the samples out are all trained on."""

_MOST_FITTED = 3000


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
        [outputs] = member_outputs([model], OUTPUTS, validation.x, views_for(model, validation))
        return {"validation_accuracy": float(np.mean(outputs["logits"].argmax(1) == validation.y))}

    epochs = recipe.epochs_for(len(train))
    points = {math.ceil(epochs * point / CURVE_POINTS) for point in range(1, CURVE_POINTS)}
    pilot = Pilot(positions, dict.fromkeys(points, score))
    if type(first).finish is not RadarModel.finish:  # It fits all of the split that it is given.
        data = dataclasses.replace(data, train=train.take(positions))
        pilot = Pilot(np.arange(len(positions)), pilot.watches)
    done = train_members(members, recipe, data, pilot=pilot, **options)

    results: list[dict[str, Any] | None] = []
    for model, rows, diverged in zip(done.models, done.histories, done.diverged, strict=True):
        scores = [row.pop("pilot", {}) for row in rows]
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
    return done, results


def _divide(model: keras.Model, train: Split, fraction: float) -> tuple[np.ndarray, Split | None]:
    """Returns the positions that are trained on, and any validation samples."""
    everything = np.arange(len(train))
    if not fraction:
        return everything, None
    held = _held_out(train, max(fraction, 0.001))
    views = views_for(model, train)
    positions = np.flatnonzero(~held if views is None else ~held[views].any(axis=1))
    if 0 < held.mean() <= max(MAX_SHARE, 1.5 * fraction) and {*train.y[positions]} == {*train.y}:
        return positions, train.take(held)
    log.info(
        "There are too few training %s to hold any out. So the probabilities are not calibrated, "
        'and only featureless samples will be called "unknown".',
        "recordings" if "group" in train.meta else "samples",
    )
    return everything, None


def _held_out(train: Split, fraction: float) -> np.ndarray:
    """Marks whole recordings, or else narrow sectors that differ from class to class."""
    meta, spares = dict(train.meta), np.bincount(train.y)[train.y] > MOST_SAMPLES
    azimuth_deg = meta.pop("azimuth_deg", np.full(len(train), np.nan))
    sectors = (np.nan_to_num(azimuth_deg) % 360 // SECTOR_DEG).astype(int) + 360 * train.y
    alone = -1 - np.arange(len(train))
    tries = [train.meta]
    if np.isfinite(azimuth_deg).any():
        group = np.where(np.isfinite(azimuth_deg), sectors, alone)
        if "group" in meta:  # A recording goes with the sector of its first sample.
            _, first, each = np.unique(meta["group"], return_index=True, return_inverse=True)
            group = group[first][each]
        tries.insert(0, meta | {"group": group})
    for facts in tries:
        try:
            held = held_out(dataclasses.replace(train, meta=facts), fraction, 0)
        except DataError:
            continue
        if "group" in train.meta:  # A recording that holds a small class is trained on whole.
            spares = ~np.isin(train.meta["group"], train.meta["group"][~spares])
        if (held & spares).mean() <= 2 * fraction or facts is tries[-1]:
            return held & spares
    return np.zeros(len(train), bool)


def _evenly(positions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Thins the positions of each class to its share of `_MOST_FITTED`."""
    own = [positions[labels[positions] == label] for label in np.unique(labels)]
    most = max(_MOST_FITTED // len(own), 30)
    return np.concatenate([one[:: math.ceil(len(one) / most)] for one in own])


def _reject_featureless(models: Sequence[RadarModel], train: Split, fitted: np.ndarray) -> None:
    """Gives the models the part of the test for "unknown" that needs no held-out sample."""
    views = views_for(models[0], train)
    [own] = member_outputs(models[:1], OUTPUTS, train.x, fitted if views is None else views[fitted])
    for model in models:
        model.set_rejection(Rejection(contrast_floors(own["contrast"])))


def _calibrate(
    model: RadarModel, runner: RadarModel, train: Split, fitted: np.ndarray, validation: Split
) -> dict[str, Any] | None:
    """Gives the model its temperature and its test for "unknown", unless it only guesses."""
    views = views_for(model, train)
    with standing_in(runner, model) as stand_in:
        [held] = member_outputs([stand_in], OUTPUTS, validation.x, views_for(model, validation))
        [own] = member_outputs(
            [stand_in], OUTPUTS, train.x, fitted if views is None else views[fitted]
        )
    if not all(np.isfinite(outputs["embedding"]).all() for outputs in (held, own)):
        return None  # The very last step can be the one that diverges.
    logits, count = np.nan_to_num(held["logits"]), len(validation)
    logits = widen_rare_classes(model, train.y, logits, validation.y)
    correct = int((logits.argmax(axis=1) == validation.y).sum())
    if correct < count and wilson_interval(correct, count)[0] <= min(commonest_share(train.y), 0.9):
        warnings.warn(
            f"The model got {correct} of {count} validation samples right: too weak a basis. It is "
            'left uncalibrated, and calls only featureless samples "unknown". '
            "Give more epochs or data.",
            DataWarning,
            stacklevel=2,
        )
        return None
    found = calibrate(logits, validation.y)
    model.calibration.temperature.assign(found["temperature"])
    model.calibration.threshold.assign(found["threshold"])
    classes = Classes.of(own["embedding"], train.y[fitted])
    tail = Tail.of(classes.log_distance(held["embedding"]))
    each = special.softmax(logits / found["temperature"], axis=1)
    evidence = fit_evidence(each, validation.y, validation.meta.get("group", np.arange(count)))
    model.set_rejection(
        Rejection(contrast_floors(own["contrast"]), [(classes, tail)], count, evidence)
    )
    return found | {"validation_accuracy": correct / count, "validation_count": count}
