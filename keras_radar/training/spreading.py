"""Spreading a few labels over the neighbour graph, as far as the labels themselves bear out."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse import linalg

from keras_radar.training.losses import soft_cross_entropy

REACHES = (0.999, 0.99, 0.95, 0.8)
"""The chances that a label takes one more step, of which cross-validation chooses one."""

FOLDS = 5


@dataclasses.dataclass(frozen=True)
class Spread:
    """What `spread_labels` gives.

    Attributes:
        probabilities: Each sample's, `(n, classes)`.
        checked: How many labels were hidden in turn, and guessed from the others.
        right: How many of those guesses were right.
    """

    probabilities: np.ndarray
    checked: int
    right: int


def diffusion(graph: sparse.csr_array, reach: float) -> Callable[[np.ndarray], np.ndarray]:
    """Returns what gives the levels `(n, k)` at which sources `(n, k)` settle on the graph."""
    matrix = sparse.csc_array(sparse.diags_array(graph.sum(axis=1)) - reach * graph)
    symmetric = {"permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}
    return linalg.splu(matrix, diag_pivot_thresh=0, **symmetric).solve


def spread_labels(
    graph: sparse.csr_array, y: np.ndarray, classes: int, recordings: np.ndarray | None = None
) -> Spread:
    """Spreads the labels of the graph's first samples, with the same total for each class.

    Cross-validation on those samples chooses the reach, and calibrates the probabilities.

    Args:
        graph: Symmetric weights, `(n, n)`.
        y: The labels of the first samples.
        classes: The number of classes.
        recordings: The recording of each of those samples. A fold takes whole ones.
    """
    folds, labels = _folds(y, recordings), np.eye(classes)[y]
    # A class that lies wholly in one fold can't be guessed from the others.
    checked = np.array(
        [(y[folds != fold] == own).any() for own, fold in zip(y, folds, strict=True)]
    )
    count = int(checked.sum())

    def log_shares(solve: Callable[[np.ndarray], np.ndarray], used: np.ndarray) -> np.ndarray:
        sources = np.zeros((graph.shape[0], classes))
        sources[np.flatnonzero(used)] = labels[used] / labels[used].sum(axis=0).clip(1)
        levels = solve(sources).clip(0)
        # Where next to nothing arrives, no class is likelier than another.
        return np.log(levels + 1e-4 * levels.sum(axis=1).mean() + 1e-300)

    def attempt(reach: float) -> tuple[float, Spread]:
        solve, scores = diffusion(graph, reach), np.zeros((len(y), classes))
        for fold in np.unique(folds[checked]):
            scores[folds == fold] = log_shares(solve, folds != fold)[: len(y)][folds == fold]

        def loss(log_scale: float) -> float:
            return soft_cross_entropy(scores[checked] * np.exp(log_scale), y[checked])

        log_scale = optimize.minimize_scalar(loss, bounds=(-5, 8)).x if count else 0.0
        scaled = log_shares(solve, np.ones(len(y), bool)) * np.exp(log_scale)
        right = int((scores.argmax(axis=1) == y)[checked].sum())
        return loss(log_scale), Spread(special.softmax(scaled, axis=1), count, right)

    return min(map(attempt, REACHES), key=lambda found: found[0])[1]


def _folds(y: np.ndarray, recordings: np.ndarray | None) -> np.ndarray:
    """Deals the samples, or their recordings, to the folds class by class."""
    units = np.arange(len(y)) if recordings is None else recordings
    _, first, each = np.unique(units, return_index=True, return_inverse=True)
    return (np.argsort(np.argsort(y[first], kind="stable")) % FOLDS)[each]
