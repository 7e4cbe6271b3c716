"""What a model's explanations and features show, as numbers."""

import keras
import numpy as np
from threadpoolctl import threadpool_limits

from keras_radar.auditing.embedding import tsne
from keras_radar.auditing.findings import CannotRun, Finding, finding
from keras_radar.auditing.subject import Subject
from keras_radar.evaluation.inference import view_probabilities
from keras_radar.evaluation.metrics import mean_interval
from keras_radar.explanation.explanations import hide, median_level
from keras_radar.explanation.ground import is_signed
from keras_radar.explanation.segmentation import GROUND, SHADOW, TARGET
from keras_radar.models import RadarModel
from keras_radar.models.batching import predict_batches, single_views
from keras_radar.signal import span
from keras_radar.signal.power import unit_vectors

DELETED_SHARES = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8)
"""The shares of the parts that are hidden along a deletion curve."""
LEAST_GAIN = 0.01
"""The probability by which one deletion curve must surely lie under another to beat it."""


def check_explanation_shares(subject: Subject) -> Finding:
    """Measures how the explanation's weight divides among target, shadow and background."""
    explanation = subject.explanation
    masks, seen = subject.masks[: len(explanation.weights)], explanation.parts >= 0
    weights = np.maximum(explanation.weights, 0)
    if not (telling := weights.sum(axis=1) > 0).any():
        raise CannotRun("Hiding a part of the input never weakens this model's answer.")
    weights = weights[telling] / weights[telling].sum(axis=1, keepdims=True)
    regions = {"target": TARGET, "shadow": SHADOW, "background": GROUND}
    shares = {
        name: {
            "weight": float(
                (weights * explanation.mean_by_part(masks == value)[telling]).sum(axis=1).mean()
            ),
            "area": float(np.mean(masks[telling][seen[telling]] == value)),
        }
        for name, value in regions.items()
        if value != SHADOW or masks.ndim == 3
    }
    listed = (
        f"{s['weight']:.0%} on the {n} ({s['area']:.0%} of the area)" for n, s in shares.items()
    )
    return finding(
        "measured",
        f"The {explanation.method} map puts its weight {', '.join(listed)}.",
        method=explanation.method,
        count=len(weights),
        shares=shares,
    )


def check_deletion(subject: Subject) -> Finding:
    """Hides the parts in the explanation's order, in order of power, and in random order."""
    explanation = subject.explanation
    count, size = explanation.weights.shape
    if count < 2 or size < 2:
        raise CannotRun("It needs two test samples, and two patches in each.")
    x = subject.samples.x[:count]
    levels = x.mean(axis=-1) if is_signed(x) else (span(sample[None])[0] for sample in x)
    power = explanation.mean_by_part(levels)
    lots = np.random.default_rng(subject.seed).random((2, count, size))
    deleted = np.unique(np.clip(np.round(np.multiply(DELETED_SHARES, size)), 1, size - 1))
    before, level = view_probabilities(subject.model, x), median_level(x)
    answers = np.arange(count), before.argmax(axis=1)

    def curve(weights: np.ndarray) -> np.ndarray:
        rank = np.lexsort((lots[0], -weights)).argsort(axis=1)
        altered = (hide(x, explanation.spread(rank < number), level) for number in deleted)
        after = [view_probabilities(subject.model, samples)[answers] for samples in altered]
        return np.array([before[answers], *after], float)

    orders = {"explanation": explanation.weights, "power": power, "random": lots[1]}
    curves = {name: curve(weights) for name, weights in orders.items()}
    means = {name: values[1:].mean(axis=0) for name, values in curves.items()}
    gains = {
        name: mean_interval(means[name] - means["explanation"]) for name in ("random", "power")
    }
    beats = {name: bool(interval and interval[0] > LEAST_GAIN) for name, interval in gains.items()}
    order = f"Hiding parts in order of {explanation.method}"
    if beats["random"]:
        also = "and faster" if beats["power"] else "but not clearly faster"
        text = f"{order} weakens the answer faster than random order does, {also} than taking "
        text += "the strongest returns first."
    else:
        text = f"{order} does not clearly beat random order, so it may not show what decides."
    likeness = (
        (unit_vectors(explanation.weights) * unit_vectors(power / (np.abs(power).max() or 1)))
        .sum(axis=1)
        .mean()
    )
    return finding(
        "passed" if beats["random"] else "caution",
        text,
        method=explanation.method,
        count=count,
        deleted=[0.0, *(deleted / size).tolist()],
        probability={name: values.mean(axis=1).tolist() for name, values in curves.items()},
        gain_intervals=gains,
        correlation_with_power=float(likeness),
    )


def check_embedding(subject: Subject) -> Finding:
    """Lays out the features that the classifier reads: the input of the last dense layer."""
    model, x = subject.model, subject.samples.x
    dense = [layer for layer in model.layers if isinstance(layer, keras.layers.Dense)]
    if len(x) < 2:
        raise CannotRun("It needs two test samples.")
    if isinstance(model, RadarModel):
        probe = model.probe("embedding")
    elif dense:
        probe = keras.Model(model.inputs[0], {"embedding": dense[-1].input})
    else:
        raise CannotRun("The model has no dense layer of its own, whose input would be used.")
    features = predict_batches(probe, x, single_views(model, len(x)))["embedding"]
    # On so few points, threads spend their time waiting for one another.
    with threadpool_limits(1):
        used, points = tsne(features.reshape(len(x), -1), seed=subject.seed)
    return finding(
        "measured",
        f"The features of {len(used):,} test samples are laid out by t-SNE.",
        labels=subject.samples.y[used].tolist(),
        points=points.astype(float).round(3).tolist(),
    )
