"""Scores of predicted probabilities against labels, as JSON values.

SciPy's statistics and scikit-learn take a second to import, so they are imported when needed.
"""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_radar.datasets import UNKNOWN
from keras_radar.errors import DataError

CALIBRATION_BINS = 15
"""The equal bins of the top probability, over which calibration is measured."""

_Z = statistics.NormalDist().inv_cdf(0.975)


def wilson_interval(correct: float, count: float) -> list[float]:
    """Returns the 95% Wilson interval of an accuracy. The counts need not be whole numbers."""
    middle = (correct + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(correct * (count - correct) / count + _Z**2 / 4) / (count + _Z**2)
    return [
        float(middle - half) if correct else 0.0,
        float(middle + half) if correct < count else 1.0,
    ]


def accuracy_interval(
    accuracies: Sequence[float], count: int, recordings: np.ndarray | None = None
) -> list[float]:
    """Returns the 95% interval of the mean accuracy of repeats on one test split.

    It is Wilson's, on as many independent samples as would leave the same doubt.

    Args:
        accuracies: Each repeat's accuracy. Their spread widens the interval.
        count: The test samples.
        recordings: Each sample's recording. The samples of one count as one, and recordings of
            unequal length as fewer than there are (Kish's effective size).
    """
    mean, size = float(np.mean(accuracies)), float(count)
    if recordings is not None:
        size = count**2 / float(np.square(np.unique(recordings, return_counts=True)[1]).sum())
    if np.ptp(accuracies) > 0:
        from scipy import stats

        between, each = stats.sem(accuracies) ** 2, mean * (1 - mean)
        variance = each / size + between
        freedom = (len(accuracies) - 1) * (variance / between) ** 2  # Welch and Satterthwaite's.
        size = each / variance * (_Z / stats.t.ppf(0.975, freedom)) ** 2
    return wilson_interval(mean * size, size)


def mean_interval(values: Sequence[float]) -> list[float] | None:
    """Returns Student's 95% interval of a mean, or `None` for a single value."""
    if len(values) < 2:
        return None
    from scipy import stats

    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return [float(np.mean(values) - half), float(np.mean(values) + half)]


def calibration_bins(confidence: np.ndarray) -> np.ndarray:
    """Returns the bin of each top probability."""
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def commonest_share(y: np.ndarray) -> float:
    """Returns the accuracy of always answering the commonest class."""
    counts = np.bincount(y[y >= 0])
    return counts.max() / counts.sum()


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """Returns the expected calibration error, over equal bins of the top probability."""
    gaps = np.bincount(calibration_bins(confidence), weights=confidence - correct)
    return float(np.abs(gaps).sum() / len(correct))


def score(
    probabilities: np.ndarray,
    y: np.ndarray,
    class_names: Sequence[str],
    *,
    threshold: float = 0.0,
    typicality: np.ndarray | None = None,
) -> dict[str, Any]:
    """Scores probabilities `(n, classes)` against labels.

    Samples labelled `UNKNOWN` count only under `"unknown"`. Averages are over the classes that
    have test samples. The confusion matrix has a row per true class.

    Args:
        probabilities: The predictions.
        y: The labels.
        class_names: The name of each column.
        threshold: The typicality under which a sample is rejected as unknown.
        typicality: A score that is low for unknowns. By default the top probability.
    """
    from sklearn import metrics

    known, confidence = y != UNKNOWN, probabilities.max(axis=1).astype(float)
    if not known.any():
        raise DataError("No test sample belongs to a class of the model, so there is no accuracy.")
    truth, guess = y[known], probabilities.argmax(axis=1)[known]
    labels, correct = np.arange(len(class_names)), int((truth == guess).sum())
    confusion = metrics.confusion_matrix(truth, guess, labels=labels)
    *rates, counts = metrics.precision_recall_fscore_support(
        truth, guess, labels=labels, zero_division=0
    )
    named = dict(zip(("precision", "recall", "f1"), rates, strict=True))
    result = {
        "accuracy": correct / len(truth),
        "count": len(truth),
        "interval": wilson_interval(correct, len(truth)),
        **{name: float(values[counts > 0].mean()) for name, values in named.items()},
        "calibration_error": calibration_error(confidence[known], truth == guess),
        "classes": {
            name: {"count": int(counts[i]), **{rate: float(named[rate][i]) for rate in named}}
            for i, name in enumerate(class_names)
        },
        "confusion": confusion.tolist(),
    }
    ordinary = confidence if typicality is None else typicality
    result["rejected"] = float(np.mean(ordinary[known] < threshold))
    if not known.all():
        result["unknown"] = {
            "count": int((~known).sum()),
            "auroc": float(metrics.roc_auc_score(known, ordinary)),
            "threshold": threshold,
            "unknown_rejected": float(np.mean(ordinary[~known] < threshold)),
            "known_rejected": result["rejected"],
        }
    return result
