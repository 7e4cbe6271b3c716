"""Every check of a model and its data, and the verdict."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np

from keras_radar.auditing import (
    answer_checks,
    explanation_checks,
    model_checks,
    robustness,
    unknowns,
)
from keras_radar.auditing.data_checks import check_data
from keras_radar.auditing.findings import Finding, run_checks
from keras_radar.auditing.sampling import at_random
from keras_radar.auditing.subject import Subject
from keras_radar.auditing.verdict import verdict
from keras_radar.datasets import Dataset
from keras_radar.evaluation.scoring import score_answers, split_answers
from keras_radar.io.memory import memory_bytes

_ON_SUBJECT = {
    "background_replaced": model_checks.check_background_replaced,
    "target_blanked": model_checks.check_target_blanked,
    "explanation_shares": explanation_checks.check_explanation_shares,
    "deletion": explanation_checks.check_deletion,
    "noise": robustness.check_noise,
    "clutter": robustness.check_clutter,
    "range_shift": robustness.check_range_shift,
    "replaced_pixels": robustness.check_replaced_pixels,
    "occlusion": robustness.check_occlusion,
    "unknowns": unknowns.check_unknowns,
}


def audit_model(
    model: keras.Model,
    data: Dataset,
    labels: tuple[list[str], np.ndarray],
    *,
    masks: dict[int, np.ndarray],
    left_out: int | None,
    samples: int,
    seed: int,
    progress: Callable[[float, str], None],
) -> tuple[dict[str, Any], Subject]:
    """Runs every check.

    Args:
        model: Any Keras classifier that fits the data.
        data: The dataset.
        labels: What `labels_for` gives for the two.
        masks: The user's masks, by position in the test split.
        left_out: The test samples that were dropped as trained on, or `None` if that is unknown.
        samples: How many test samples are altered and explained, if memory allows.
        seed: Draws those, and every alteration.
        progress: Is told the share that is done, and the next check's name.

    Returns:
        The results as JSON values, and the altered samples' `Subject`.
    """
    progress(0, "the score and the data")
    answers, typicality = split_answers([model], data.test)
    metrics = score_answers([model], data, labels, answers, typicality=typicality)
    probabilities = answers[0]
    metrics["left_out"] = left_out
    names, y = labels
    # The checks hold about ten altered copies of these samples at once, beside the backend.
    samples = min(samples, max(1, memory_bytes() // (32 * data.test.x[0].nbytes)))
    test, chosen = dataclasses.replace(data.test, y=y), at_random(y, samples, seed)
    given = {i: masks[position] for i, position in enumerate(chosen) if position in masks}
    subject = Subject(model, test.take(chosen), seed, given, data.geometry.radar_side)

    checks = check_data(data, np.stack(list(masks.values())) if masks else None)
    rest: dict[str, Callable[[], Finding]] = {
        "guessing": partial(answer_checks.check_guessing, test, probabilities, names),
        "nearest_neighbour": partial(
            answer_checks.check_nearest_neighbour, data, metrics["accuracy"]
        ),
        **{name: partial(check, subject) for name, check in _ON_SUBJECT.items()},
        "by_azimuth": partial(answer_checks.check_by_azimuth, test, probabilities),
        "calibration": partial(answer_checks.check_calibration, test, probabilities),
        "embedding": partial(explanation_checks.check_embedding, subject),
        "mistakes": partial(answer_checks.check_mistakes, test, probabilities, names),
    }
    for done, (name, check) in enumerate(rest.items(), 1):
        progress(done / (len(rest) + 1), name.replace("_", " "))
        checks |= run_checks({name: check})
    other = left_out is None and bool(getattr(model, "trained_on", None))
    outcome, summary = verdict(
        metrics, checks, other_training=other, found_masks=len(given) < len(chosen)
    )
    return {
        "verdict": outcome,
        "summary": summary,
        "metrics": metrics,
        "altered": {"count": len(chosen), "seed": seed, "given_masks": len(given)},
        "checks": checks,
    }, subject
