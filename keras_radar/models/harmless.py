"""Checking on the training split that centring or mirroring would join no two classes."""

import functools
import logging
import math

import numpy as np

from keras_radar import signal
from keras_radar.datasets import Split, store
from keras_radar.layers.centring import shifted, target_offsets

log = logging.getLogger(__name__)

_MOST_SAMPLES, _MOST_VALUES = 1500, 2**24


def _sample(train: Split) -> Split:
    """Draws from each class alike, and returns the classes in order."""
    most, labels = min(_MOST_SAMPLES, _MOST_VALUES // train.x[0].size), np.unique(train.y)
    rng, share = np.random.default_rng(0), max(most // len(labels), 10)
    rows = [rng.permutation(np.flatnonzero(train.y == label))[:share] for label in labels]
    return train.take(np.concatenate(rows))


def centring_is_harmless(train: Split, crop_size: int | None) -> bool:
    """Tells whether no two classes differ only in where their targets lie.

    They do if nearest neighbour tells them apart by that alone, but hardly once they are centred.
    """
    sample = _sample(train)
    centred = _all_vectors(sample.x, crop_size, centres=True)
    places = store.apply(lambda x: np.stack(target_offsets(x, crop_size), axis=1), sample.x)
    nearness = -sum(np.abs(axis[:, None] - axis) for axis in places.T)
    if is_joined := _falls(sample, np.asarray(nearness), centred @ centred.T, to=0.55):
        log.info(
            "Some classes differ only in where their targets lie, so the model will not centre "
            "them. If that is an accident of recording, give --set centre=true."
        )
    return not is_joined


def mirroring_is_harmless(train: Split, crop_size: int | None) -> bool:
    """Tells whether no class of chips is the mirror image of another, across range.

    It is if nearest neighbour tells the two apart, but takes their mirror images for each other.
    """
    sample = _sample(train)
    for centres in (False, True):
        plain, mirrored = (
            _all_vectors(x, crop_size, centres) for x in (sample.x, sample.x[:, :, ::-1])
        )
        if _falls(sample, plain @ plain.T, mirrored @ plain.T, to=0.3):
            log.info("Some classes are each other's mirror image, so no chip will be mirrored.")
            return False
    return True


def _falls(sample: Split, before: np.ndarray, after: np.ndarray, to: float) -> bool:
    """Tells whether a change of likenesses takes any pair's accuracy down `to`, beyond chance."""
    counts = np.unique(sample.y, return_counts=True)[1]
    before, after = _pair_accuracies(sample, before), _pair_accuracies(sample, after)
    error = 0.25 * np.sqrt(1 / counts + 1 / counts[:, None])  # Of a pair's accuracy, at chance.
    errors = 2 + 1.1 * math.sqrt(math.log(max(math.comb(len(counts), 2), 1)))
    is_lost = before - after > np.maximum(0.2, errors * error)
    return bool((is_lost & (after < to + 2 * error)).any())


def _all_vectors(x: np.ndarray, crop_size: int | None, centres: bool) -> np.ndarray:
    return store.apply(functools.partial(_vectors, crop_size, centres), x)


def _vectors(crop_size: int | None, centres: bool, x: np.ndarray) -> np.ndarray:
    """Returns unit vectors of compressed amplitudes, summed over 2 x 2 pixels in a chip."""
    x, side = x.astype(np.float32), crop_size or min(x.shape[1:3])
    sides = (side, side) if signal.is_chip(x.shape[1:]) else None
    x = shifted(x, target_offsets(x, side), sides) if centres else signal.centre(x, side)
    x = np.sqrt(np.abs(signal.amplitudes(x)))
    if sides and side >= 32:
        x = x[:, :-1:2] + x[:, 1::2]
        x = x[:, :, :-1:2] + x[:, :, 1::2]
    flat = x.reshape(len(x), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    return flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-30)


def _pair_accuracies(sample: Split, likeness: np.ndarray) -> np.ndarray:
    """Returns how well nearest neighbour tells each two classes apart. They come in order."""
    _, starts, y, counts = np.unique(sample.y, True, True, True)
    groups = np.unique(sample.meta.get("group", np.arange(len(y))), return_inverse=True)[1]
    if any(len(set(groups[y == label])) < 2 for label in range(len(counts))):
        groups = np.arange(len(y))
    # A neighbour from the sample's own recording is nearly a copy, and proves nothing.
    likeness = np.where(groups[:, None] == groups, -1e9, likeness)
    best = np.maximum.reduceat(likeness, starts, axis=1)
    wins = (1 + np.sign((best[np.arange(len(y)), y, None] - best).round(6))) / 2
    recalls = np.add.reduceat(wins, starts) / counts[:, None]
    return (recalls + recalls.T) / 2
