"""Classes of a few samples among classes of many, as when one is added to a trained model."""

import keras
import numpy as np
from keras import ops

MOST_SAMPLES = 11
"""A rare class has at most this many samples, too few to hold any out."""

TAKEN_SHARE = 0.005
"""The share of the other classes' samples that the rare ones may take."""

_LEAST_HELD_OUT = 50


def rare_classes(y: np.ndarray) -> np.ndarray:
    """Returns the classes that have a few samples, and under a tenth of the largest class's."""
    labels, counts = np.unique(y, return_counts=True)
    return labels[(counts <= MOST_SAMPLES) & (10 * counts < counts.max())]


def evened(positions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Repeats positions until all classes have about as many.

    A weight in the loss would not do: most batches would hold no sample of a rare class.
    """
    counts = np.bincount(y[positions])
    return np.repeat(positions, np.rint(counts.max() / counts[y[positions]]).astype(int))


def widen_rare_classes(
    model: keras.Model, y: np.ndarray, logits: np.ndarray, held_y: np.ndarray
) -> np.ndarray:
    """Raises the rare classes' biases, until they would take `TAKEN_SHARE` of the other samples.

    A network learns a few samples by heart, and leaves their class too little room for new ones.

    Args:
        model: The model, which is changed in place if it has a layer `classifier` with a bias.
        y: The training split's labels.
        logits: Its scores on held-out samples, `(n, classes)`.
        held_y: Their labels.

    Returns:
        Those scores afterwards.
    """
    layers = [one for one in model.layers if one.name == "classifier" and one.trainable_weights]
    bias, rare = getattr(next(iter(layers), None), "bias", None), rare_classes(y)
    others = logits[(logits.argmax(axis=1) == held_y) & ~np.isin(held_y, rare)]
    if bias is None or not len(rare) or len(others) < _LEAST_HELD_OUT:
        return logits
    leads = np.sort(others.max(axis=1, keepdims=True) - others[:, rare], axis=0)
    rises = np.zeros(logits.shape[1], np.float32)
    rises[rare] = 0.99 * leads[max(int(TAKEN_SHARE * len(others) / len(rare)) - 1, 0)]
    bias.assign(ops.convert_to_numpy(bias) + rises)
    return logits + rises
