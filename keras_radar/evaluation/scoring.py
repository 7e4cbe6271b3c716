"""Scoring models on a split: labels matched by name, repeats, ensembles and several views."""

import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.views import knows_azimuth, view_indices
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.evaluation.metrics import mean_interval, score
from keras_radar.models.batching import check_input_shape, member_probabilities, takes_views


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


def split_probabilities(members: Sequence[keras.Model], split: Split, views: int = 1) -> np.ndarray:
    """Returns `(members, n, classes)`, each sample judged with `views - 1` others of its target."""
    model = members[0]
    _check_fit(model, split)
    if takes_views(model):
        if views not in (1, model.num_views):
            raise OptionError(f"{model.name} takes {model.num_views} views. Leave --views out.")
        return member_probabilities(members, split.x, view_indices(split, model.num_views))
    if views == 1:
        return member_probabilities(members, split.x)
    groups = view_indices(split, views)
    return fuse_views(member_probabilities(members, split.x)[:, groups])


def split_accuracy(model: keras.Model, split: Split) -> float:
    """Returns the accuracy on the split's known samples, whose labels are in the model's order."""
    known = split.y >= 0
    guesses = split_probabilities([model], split)[0].argmax(axis=1)
    return float(np.mean(guesses[known] == split.y[known]))


def score_models(
    members: Sequence[keras.Model], data: Dataset, *, views: int = 1
) -> dict[str, Any]:
    """Scores the members' averaged probabilities on the test split: see `score`.

    With several members, `"repeats"` has each one's accuracy, their mean, their standard deviation
    and the mean's interval. With several views, `"views"` says how they were drawn.
    """
    _check_fit(members[0], data.test)
    labels = labels_for(members[0], data)
    probabilities = split_probabilities(members, data.test, views)
    return score_answers(members, data, labels, probabilities, views)


def score_answers(
    members: Sequence[keras.Model],
    data: Dataset,
    labels: tuple[list[str], np.ndarray],
    probabilities: np.ndarray,
    views: int = 1,
) -> dict[str, Any]:
    """As `score_models`, from what `labels_for` and `split_probabilities` gave."""
    names, y = labels
    threshold = float(np.mean([getattr(member, "threshold", 0.0) for member in members]))
    result = {"dataset": data.title, "simulated": data.simulated}
    result |= score(probabilities.mean(axis=0), y, names, threshold=threshold)
    if len(members) > 1:
        each = (probabilities.argmax(axis=2) == y)[:, y >= 0].mean(axis=1).tolist()
        result["repeats"] = {
            "accuracies": each,
            "mean": float(np.mean(each)),
            "std": float(np.std(each, ddof=1)),
            "interval": mean_interval(each),
        }
    if (count := getattr(members[0], "num_views", views)) > 1:
        drawn = "close in azimuth" if knows_azimuth(data.test) else "at random from one class"
        result["views"] = {"count": count, "drawn": drawn}
    return result


def _check_fit(model: keras.Model, split: Split) -> None:
    views = [model.num_views] if takes_views(model) else []
    check_input_shape(model, (*views, *split.x.shape[1:]))
