"""What a model's answers on the whole test split show: against baselines, and in detail."""

from collections.abc import Sequence

import numpy as np

from keras_radar.auditing.baselines import CHIP_CROP, nearest_neighbour_accuracy
from keras_radar.auditing.findings import (
    MARGIN,
    CannotRun,
    Finding,
    against_chance,
    finding,
    need_training_split,
    need_two_classes,
)
from keras_radar.auditing.leaks import sample_name
from keras_radar.datasets import Dataset, Split
from keras_radar.evaluation.metrics import calibration_bins, calibration_error

SECTOR_DEG = 15
"""The width of the sectors of azimuth that are scored apart."""
MAX_MISTAKES = 8
"""How many wrong answers are listed."""

_POOR_CALIBRATION = 0.1


def check_guessing(test: Split, probabilities: np.ndarray, names: Sequence[str]) -> Finding:
    """Sets the model against chance, and finds its worst class, which a high score can hide."""
    y, answers = test.y[test.y >= 0], probabilities.argmax(axis=1)[test.y >= 0]
    need_two_classes(y)
    result, tested = against_chance(answers, y), np.unique(y)
    recall = np.bincount(y, answers == y)[tested] / np.bincount(y)[tested]
    values = {"chance": result["chance"], "mean_recall": float(recall.mean())}
    text = f"Its answers in shuffled order would score {result['chance']:.1%}."
    if recall.min() < 1:
        text += (
            f" Its mean recall is {recall.mean():.1%}, and the lowest is {recall.min():.1%}, "
            f"for '{names[tested[recall.argmin()]]}'."
        )
    if result["interval"][0] <= result["chance"]:
        return finding("alarm", f"The model is not clearly better than guessing. {text}", **values)
    if result["accuracy"] - recall.mean() > MARGIN:
        return finding("caution", f"The score rests on the common classes. {text}", **values)
    return finding("passed", text, **values)


def check_nearest_neighbour(data: Dataset, accuracy: float) -> Finding:
    """Sets the model's `accuracy` against nearest neighbour's."""
    need_training_split(data)
    values = {"accuracy": nearest_neighbour_accuracy(data, whole=True)}
    text = f"Nearest neighbour scores {values['accuracy']:.1%} on the whole input"
    if data.has_chips:
        values["centre_accuracy"] = nearest_neighbour_accuracy(data)
        rows, columns = (min(side, CHIP_CROP) for side in data.test.x.shape[1:3])
        text += f", and {values['centre_accuracy']:.1%} on its central {rows} x {columns}"
    text += "."
    if accuracy > max(values.values()):
        return finding("passed", text, **values)
    return finding("caution", f"{text} The model does no better than that.", **values)


def check_by_azimuth(test: Split, probabilities: np.ndarray) -> Finding:
    """Scores each sector of azimuth. `test` has its labels in the model's order."""
    azimuth_deg = test.meta.get("azimuth_deg", np.full(len(test), np.nan))
    if not (known := np.isfinite(azimuth_deg) & (test.y >= 0)).any():
        raise CannotRun("The test samples have no azimuths.")
    sectors = 360 // SECTOR_DEG
    sector = (azimuth_deg[known] // SECTOR_DEG).astype(int) % sectors
    counts = np.bincount(sector, minlength=sectors)
    filled = np.flatnonzero(counts)
    right = np.bincount(sector, (probabilities.argmax(axis=1) == test.y)[known], sectors)
    accuracy = right[filled] / counts[filled]
    worst = filled[accuracy.argmin()]
    return finding(
        "measured",
        f"By azimuth, accuracy is lowest from {worst * SECTOR_DEG}° to "
        f"{(worst + 1) * SECTOR_DEG}°: {accuracy.min():.1%} on {counts[worst]:,} samples.",
        sector_deg=SECTOR_DEG,
        start_deg=(filled * SECTOR_DEG).tolist(),
        count=counts[filled].tolist(),
        accuracy=accuracy.tolist(),
    )


def check_calibration(test: Split, probabilities: np.ndarray) -> Finding:
    """Compares the top probability with how often it is right."""
    known = test.y >= 0
    confidence = probabilities[known].max(axis=1).astype(float)
    correct = probabilities[known].argmax(axis=1) == test.y[known]
    error = calibration_error(confidence, correct)
    bins = calibration_bins(confidence)
    counts, confident, right, variance = (
        np.bincount(bins, weights)
        for weights in (None, confidence, correct, np.abs(confidence * (1 - confidence)))
    )
    filled = counts > 0
    # Even a calibrated model shows an error: each bin's mean is off by its sampling noise.
    by_luck = float(np.sqrt(2 / np.pi * variance).sum() / len(correct))
    text = (
        f"The model is {confidence.mean():.1%} sure on average, and right {correct.mean():.1%} of "
        f"the time. The calibration error is {error:.3f}"
    )
    return finding(
        "caution" if error - by_luck > _POOR_CALIBRATION else "passed",
        text + f", where so few samples give about {by_luck:.3f} by luck" * (by_luck > 0.02) + ".",
        error_by_luck=by_luck,
        error=error,
        count=counts[filled].tolist(),
        confidence=(confident[filled] / counts[filled]).tolist(),
        accuracy=(right[filled] / counts[filled]).tolist(),
    )


def check_mistakes(test: Split, probabilities: np.ndarray, names: Sequence[str]) -> Finding:
    """Lists the wrong answers of highest probability."""
    answers, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = np.flatnonzero((answers != test.y) & (test.y >= 0))
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:MAX_MISTAKES]]
    return finding(
        "measured",
        f"Wrong answers: {len(wrong):,}, of which {(confidence[wrong] > 0.9).sum():,} with a "
        "probability above 90%."
        if len(wrong)
        else "No answer is wrong.",
        count=len(wrong),
        samples=[
            {
                "position": int(position),
                "source": sample_name(test, position),
                "label": names[test.y[position]],
                "answer": names[answers[position]],
                "probability": float(confidence[position]),
            }
            for position in worst
        ],
    )
