"""Scoring models on a split: labels matched by name, repeats, ensembles and several views."""

import dataclasses
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.geometry import at_geometry, size_at
from keras_radar.datasets.views import knows_azimuth, view_indices
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.evaluation.metrics import accuracy_interval, score
from keras_radar.evaluation.rejection import REJECT_RATE, held_out_count, member_answers
from keras_radar.evaluation.tracks import evidence_of, score_tracks
from keras_radar.models.batching import check_input_shape, takes_views
from keras_radar.models.ensemble import joint_record

log = logging.getLogger(__name__)


def fuse_views(probabilities: np.ndarray) -> np.ndarray:
    """Joins `(..., views, classes)` into `(..., classes)` by the geometric mean.

    Close views are far from independent, so their product would be overconfident.
    """
    mean = np.exp(np.log(np.maximum(probabilities, 1e-30)).mean(axis=-2))
    return mean / mean.sum(axis=-1, keepdims=True)


def class_count(model: keras.Model) -> int:
    """Returns the number of classes, or raises `DataError` unless the model scores each."""
    shape = model.output_shape
    if not isinstance(shape, tuple) or len(shape) != 2 or shape[1] == 1:
        raise DataError(
            f"The model {model.name} must give one score for each class, (batch, classes), but "
            f"gives {shape}. End it in Dense(classes, 'softmax'), also for two classes."
        )
    return shape[1]


def class_names_of(model: keras.Model) -> list[str]:
    """Returns the model's class names, or if it has none, its classes' numbers."""
    return list(getattr(model, "class_names", None) or map(str, range(class_count(model))))


def labels_for(model: keras.Model, data: Dataset) -> tuple[list[str], np.ndarray]:
    """Returns the model's class names, and the test labels as positions among them."""
    names, outputs = getattr(model, "class_names", None), class_count(model)
    if names is None and outputs == len(data.class_names):
        warnings.warn(
            "The model has no class_names, so its outputs are taken in the dataset's order.",
            DataWarning,
            stacklevel=2,
        )
        names = data.class_names
    # Test samples alone need not cover every class.
    covered = set(data.class_names) if len(data.train) else {*data.class_names, *(names or ())}
    if names is None or covered != set(names):
        raise DataError(
            f"The model's classes are {', '.join(names) if names else f'{outputs} without names'}, "
            f"but those of {data.title} are {', '.join(data.class_names)}. Choose the dataset "
            "and protocol that it was trained for, or fine-tune it with `train --init`."
        )
    # The last entry keeps UNKNOWN, which is -1, as it is.
    positions = np.array([*(list(names).index(name) for name in data.class_names), -1])
    return list(names), positions[data.test.y]


def split_answers(
    members: Sequence[keras.Model], split: Split, views: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """As `member_answers`, each sample judged with `views - 1` others of its target."""
    model = members[0]
    _check_fit(model, split.x.shape[1:])
    if takes_views(model):
        if views not in (1, model.num_views):
            raise OptionError(f"{model.name} takes {model.num_views} views. Leave --views out.")
        return member_answers(members, split.x, view_indices(split, model.num_views))
    probabilities, typicality = member_answers(members, split.x)
    if views == 1:
        return probabilities, typicality
    groups = view_indices(split, views)
    return fuse_views(probabilities[:, groups]), np.median(typicality[groups], axis=1)


def split_probabilities(members: Sequence[keras.Model], split: Split, views: int = 1) -> np.ndarray:
    """Returns the probabilities of `split_answers`, `(members, n, classes)`."""
    return split_answers(members, split, views)[0]


def split_accuracy(model: keras.Model, split: Split) -> float:
    """Returns the accuracy on the split's known samples, whose labels are in the model's order."""
    known = split.y >= 0
    guesses = split_probabilities([model], split)[0].argmax(axis=1)
    return float(np.mean(guesses[known] == split.y[known]))


def leave_out_trained(
    members: Sequence[keras.Model], data: Dataset, *, keep: bool = False
) -> tuple[Dataset, int | None]:
    """Drops the test samples and recordings that any of the models was trained on.

    Args:
        members: The models.
        data: The dataset.
        keep: Whether to warn of such samples, and keep them.

    Returns:
        The dataset at the models' geometry, and how many test samples it has lost: `None` if that
        can't be checked.
    """
    record = joint_record(members)
    if not (record and record.complete):
        warnings.warn(
            f"The model{' started from one that' * bool(record)} has no record of its training "
            "samples, so it can't be checked whether any are in this test split. Models that "
            "`train` wrote after release 0.1.0 have one.",
            DataWarning,
            stacklevel=3,
        )
    if not record:
        return data, None
    seen, brought = record.recognise(data), at_geometry(data, record.geometry)
    if brought is not data:
        log.info("The chips are brought to the model's geometry: %s.", record.geometry)
    data = brought
    what = "samples, or their recordings," if "group" in data.test.meta else "samples"
    found = f"{seen.sum():,} of the {len(seen):,} test {what} of {data.title}"
    if keep and seen.any():
        message = f"The model was trained on {found}, so this score is too high."
        warnings.warn(message, DataWarning, stacklevel=3)
    if keep or not seen.any():
        return data, 0 if record.complete else None
    if seen[data.test.y >= 0].all():
        raise DataError(
            f"The model was trained on {found}, which leaves none to score. Give a test split "
            "that it has not seen, or score these with `evaluate --keep-trained`."
        )
    log.info("The model was trained on %s. They are left out.", found)
    return dataclasses.replace(data, test=data.test.take(~seen)), int(seen.sum())


def score_models(
    members: Sequence[keras.Model], data: Dataset, *, views: int = 1, keep_trained: bool = False
) -> dict[str, Any]:
    """Scores models on the test samples that they were not trained on: see `score`.

    With several members, `"accuracy"` and `"interval"` are those of their mean, and `"repeats"` has
    each one's accuracy. `"ensemble_accuracy"` and the other scores are of their averaged
    probabilities. `"left_out"` counts the samples that `leave_out_trained` dropped.
    """
    shape, record = data.test.x.shape[1:], joint_record(members)
    if record and data.has_chips:
        shape = (*size_at(shape, data.geometry, record.geometry), *shape[2:])
    _check_fit(members[0], shape)
    class_count(members[0])
    data, left_out = leave_out_trained(members, data, keep=keep_trained)
    labels = labels_for(members[0], data)
    probabilities, typicality = split_answers(members, data.test, views)
    scores = score_answers(members, data, labels, probabilities, views, typicality)
    return scores | {"left_out": left_out}


def score_answers(
    members: Sequence[keras.Model],
    data: Dataset,
    labels: tuple[list[str], np.ndarray],
    probabilities: np.ndarray,
    views: int = 1,
    typicality: np.ndarray | None = None,
) -> dict[str, Any]:
    """As `score_models`, from what `labels_for` and `split_answers` gave."""
    names, y = labels
    threshold = REJECT_RATE
    if typicality is None or not all(map(held_out_count, members)):
        threshold = float(np.mean([getattr(member, "threshold", 0.0) for member in members]))
        typicality = None
    result: dict[str, Any] = {"dataset": data.title, "simulated": data.simulated}
    result |= score(
        probabilities.mean(axis=0), y, names, threshold=threshold, typicality=typicality
    )
    result["rejected"] = None if typicality is None else result["rejected"]
    known, right = y >= 0, probabilities.argmax(axis=2) == y
    each, count = right[:, known].mean(axis=1).tolist(), result["count"]
    recordings = data.test.meta["group"][known] if "group" in data.test.meta else None
    result |= {
        "ensemble_accuracy": result["accuracy"],
        "ensemble_interval": accuracy_interval([result["accuracy"]], count, recordings),
        "accuracy": float(np.mean(each)),
        "interval": accuracy_interval(each, count, recordings),
        "recordings": None if recordings is None else len(np.unique(recordings)),
    }
    recalls = {names[label]: float(right[:, y == label].mean()) for label in np.unique(y[known])}
    worst = min(recalls, key=recalls.__getitem__)
    result["worst_class"] = {"name": worst, "recall": recalls[worst]}
    if recordings is not None and views == 1 and not takes_views(members[0]):
        counted = None if typicality is None else typicality > REJECT_RATE
        each_one = probabilities.mean(axis=0), y, data.test.meta["group"]
        if tracks := score_tracks(*each_one, evidence_of(members), counted):
            result["tracks"] = tracks
    if len(members) > 1:
        spread = {"mean": result["accuracy"], "std": float(np.std(each, ddof=1))}
        result["repeats"] = {"accuracies": each, **spread, "interval": result["interval"]}
    if (count := getattr(members[0], "num_views", views)) > 1:
        drawn = "close in azimuth" if knows_azimuth(data.test) else "at random from one class"
        result["views"] = {"count": count, "drawn": drawn}
    return result


def _check_fit(model: keras.Model, shape: tuple[int, ...]) -> None:
    views = [model.num_views] if takes_views(model) else []
    check_input_shape(model, (*views, *shape))
