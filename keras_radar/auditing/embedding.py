"""A model's features laid out in a plane."""

import numpy as np
from sklearn.manifold import TSNE

from keras_radar.errors import DataError

MAX_POINTS = 1000
"""Larger sets are sampled evenly: more points would only hide one another."""


def tsne(features: np.ndarray, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Lays features `(n, width)` out by t-SNE.

    Returns:
        The positions of the samples that were used, at most `MAX_POINTS`, and their points
        `(used, 2)`.
    """
    if len(features) < 2:
        raise DataError(f"t-SNE needs at least 2 samples, but got {len(features)}.")
    index = np.linspace(0, len(features) - 1, min(len(features), MAX_POINTS)).round().astype(int)
    used = features[index]
    # The PCA start divides by the features' spread, and needs two of them.
    start = "pca" if used.shape[1] > 1 and np.ptp(used, axis=0).any() else "random"
    perplexity = min(30.0, len(index) / 3)
    return index, TSNE(perplexity=perplexity, init=start, random_state=seed).fit_transform(used)
