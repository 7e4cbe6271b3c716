"""Answers from the samples of a recording so far, and their scores.

Pulses that follow each other are nearly copies, and all of a recording share its target and its
conditions. So their probabilities are not multiplied. Their geometric mean is raised to the number
of independent samples that they are worth, which is learnt from held-out recordings.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from scipy import optimize, special

from keras_radar.evaluation.metrics import calibration_error, wilson_interval
from keras_radar.layers.rejection import ONE_SAMPLE, Rejection

Evidence = Sequence[float]
"""The share of each sample that is new, the share of a model's error that varies in a recording,
and the longest recording that these were measured on, past which no more is gained."""

FEWEST_RECORDINGS = 4
"""With fewer held-out recordings, no more than one sample's worth is counted."""

_FLOOR = 1e-6  # One wild sample must not outweigh a whole recording.


def evidence_of(models: Sequence[keras.Model]) -> Evidence:
    """Returns what training kept with a model, or with the members of an ensemble."""
    rejection = Rejection.joined([getattr(model, "rejection", None) for model in models])
    return ONE_SAMPLE if rejection is None else tuple(rejection.evidence.tolist())


def worth(counts: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Returns how many independent samples the first `counts` of a recording are worth."""
    new, varying, longest = evidence
    return 1 / (1 - varying + varying / (1 + new * (np.minimum(counts, longest) - 1)))


class Track:
    """One recording's running answer. It takes the samples in batches, and keeps only a sum.

    Args:
        evidence: The model's, from `evidence_of`.

    Attributes:
        count: The samples that it has counted.
    """

    def __init__(self, evidence: Evidence = ONE_SAMPLE) -> None:
        self.evidence, self.count, self._total = evidence, 0, np.zeros(())

    def add(self, probabilities: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
        """Returns the running probabilities after each of the next samples.

        Args:
            probabilities: Each sample's own, `(n, classes)`.
            counted: Marks the samples that count. The others leave the answer as it was, or get
                their own while there is none.
        """
        counted = np.ones(len(probabilities), bool) if counted is None else counted
        totals = self._total + np.cumsum(_logs(probabilities) * counted[:, None], axis=0)
        counts = self.count + np.cumsum(counted)
        self.count, self._total = int(counts[-1]), totals[-1]
        some = np.maximum(counts, 1)[:, None]
        running = special.softmax(totals / some * worth(some, self.evidence), axis=1)
        return np.where(counts[:, None], running, probabilities)


def fit_evidence(probabilities: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Evidence:
    """Returns the `Evidence` of least cross-entropy on held-out recordings.

    Args:
        probabilities: A model's calibrated answers, `(n, classes)`, in the order of recording.
        y: Their labels.
        groups: Their recordings.
    """
    tracks = [rows for rows in recordings(y, groups) if len(rows) > 1]
    if len(tracks) < FEWEST_RECORDINGS:
        return ONE_SAMPLE
    # A track may begin anywhere, so each recording gives several stretches of each length.
    means, counts, labels, weights = [], [], [], []
    for rows in tracks:
        totals = np.cumsum(_logs(probabilities[np.r_[0, rows]]), axis=0)
        for count in _lengths(len(rows))[1:]:
            starts = np.unique(np.linspace(0, len(rows) - count, 16).astype(int))
            means.append((totals[starts + count] - totals[starts]) / count)
            counts += [count] * len(starts)
            labels += [y[rows[0]]] * len(starts)
            weights += [1 / len(starts)] * len(starts)
    logs, lengths, shares = np.concatenate(means), np.array(counts)[:, None], np.array(weights)
    # Platt's soft targets, by recordings: a few that are all right don't give total certainty.
    doubt, longest = 1 / (len(tracks) + 2), max(counts)
    targets = np.where(np.arange(logs.shape[1]) == np.array(labels)[:, None], 1 - doubt, 0)
    targets += doubt * special.softmax(logs, axis=1)

    def cross_entropy(logits: np.ndarray) -> float:
        evidence = *special.expit(logits), longest
        scores = special.log_softmax(logs * worth(lengths, evidence), axis=1)
        return -np.average(np.sum(targets * scores, axis=1), weights=shares)

    best = optimize.minimize(cross_entropy, (-1, 1), bounds=[(-10, 10)] * 2).x
    return *special.expit(best).tolist(), longest


def recordings(y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Returns the positions of each target's samples in each recording, in their order."""
    keys = np.unique(groups, return_inverse=True)[1] * (y.max() + 2) + y
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [rows for rows in parts if y[rows[0]] >= 0]


def score_tracks(
    probabilities: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    evidence: Evidence,
    counted: np.ndarray | None = None,
) -> dict[str, Any] | None:
    """Scores running answers, or returns `None` if no recording has several samples.

    The arguments are those of `fit_evidence` and of `Track`.

    Returns:
        The `accuracy`, its `interval` and the `count` of whole recordings; and `by_samples`, which
        has the `accuracy`, mean `probability` and `calibration_error` of the answers after 1, 2, 4
        and more `samples`, over the `recordings` that are so long.
    """
    tracks = recordings(y, groups)
    if (longest := max(map(len, tracks))) < 2:
        return None
    counted = np.ones(len(y), bool) if counted is None else counted
    running = [Track(evidence).add(probabilities[rows], counted[rows]) for rows in tracks]
    labels, curve = y[[rows[0] for rows in tracks]], []
    for count in _lengths(longest):
        long = [at for at, rows in enumerate(tracks) if len(rows) >= count]
        scores = np.array([running[at][count - 1] for at in long])
        tops, is_right = scores.max(axis=1), scores.argmax(axis=1) == labels[long]
        curve.append(
            {
                "samples": count,
                "recordings": len(long),
                "accuracy": float(is_right.mean()),
                "probability": float(tops.mean()),
                "calibration_error": calibration_error(tops, is_right),
            }
        )
    right = int(np.sum([scores[-1].argmax() for scores in running] == labels))
    whole = {"accuracy": right / len(tracks), "interval": wilson_interval(right, len(tracks))}
    return whole | {"count": len(tracks), "by_samples": curve}


def _logs(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _FLOOR), dtype=float)


def _lengths(longest: int) -> list[int]:
    return sorted({*(2**power for power in range(longest.bit_length())), longest})
