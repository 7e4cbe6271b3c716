"""Checks on the training split that centring or mirroring would make no two classes alike."""

import logging
import math

import numpy as np

from keras_radar import signal
from keras_radar.datasets import Split, store
from keras_radar.datasets.splitting import draw_per_class
from keras_radar.layers.centring import offsets_of, shifted
from keras_radar.signal.power import unit_vectors

log = logging.getLogger(__name__)

_MOST_SAMPLES, _MOST_VALUES = 1500, 2**24


def _sample(train: Split) -> Split:
    """Draws from each class alike, and returns the classes in order."""
    most = min(_MOST_SAMPLES, _MOST_VALUES // train.x[0].size) // len(np.unique(train.y))
    return train.take(draw_per_class(train.y, max(most, 10), np.random.default_rng(0)))


def centring_is_harmless(train: Split, crop_size: int | None) -> bool:
    """Tells whether no two classes differ only in where their targets lie.

    They do if nearest neighbour tells them apart by that alone, but hardly once they are centred.
    """
    sample = _sample(train)
    places = offsets_of(sample.x, crop_size)
    centred = _vectors(sample.x, crop_size, places)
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
            _vectors(x, crop_size, offsets_of(x, crop_size) if centres else None)
            for x in (sample.x, sample.x[:, :, ::-1])
        )
        if _falls(sample, plain @ plain.T, mirrored @ plain.T, to=0.3):
            log.info("Some classes are each other's mirror image, so no chip will be mirrored.")
            return False
    return True


def _falls(sample: Split, before: np.ndarray, after: np.ndarray, to: float) -> bool:
    """Tells whether any pair's accuracy falls `to` this level between two similarity matrices."""
    counts = np.unique(sample.y, return_counts=True)[1]
    before, after = _pair_accuracies(sample, before), _pair_accuracies(sample, after)
    error = 0.25 * np.sqrt(1 / counts + 1 / counts[:, None])  # Of a pair's accuracy, at chance.
    errors = 2 + 1.1 * math.sqrt(math.log(max(math.comb(len(counts), 2), 1)))
    is_lost = before - after > np.maximum(0.2, errors * error)
    return bool((is_lost & (after < to + 2 * error)).any())


def _vectors(x: np.ndarray, crop_size: int | None, offsets: np.ndarray | None) -> np.ndarray:
    """Returns unit vectors of compressed amplitudes, summed over 2 x 2 pixels in a chip.

    With `offsets`, what lies there is moved to the middle first.
    """
    side, parts = crop_size or min(x.shape[1:3]), []
    sides = (side, side) if signal.is_chip(x.shape[1:]) else None
    for block in store.blocks(x):
        if offsets is None:
            some = signal.centre(x[block], side)
        else:
            some = shifted(x[block], list(offsets[block].T), sides)
        some = np.sqrt(np.abs(signal.amplitudes(store.as_float32(some))))
        if sides and side >= 32:
            some = some[:, :-1:2] + some[:, 1::2]
            some = some[:, :, :-1:2] + some[:, :, 1::2]
        parts.append(unit_vectors(some))
    return np.concatenate(parts)


def _pair_accuracies(sample: Split, similarity: np.ndarray) -> np.ndarray:
    """Returns how well nearest neighbour tells each two classes apart. They come in order."""
    _, starts, y, counts = np.unique(sample.y, True, True, True)
    groups = np.unique(sample.meta.get("group", np.arange(len(y))), return_inverse=True)[1]
    if any(len(set(groups[y == label])) < 2 for label in range(len(counts))):
        groups = np.arange(len(y))
    # A neighbour from the sample's own recording is nearly a copy, and proves nothing.
    similarity = np.where(groups[:, None] == groups, -1e9, similarity)
    best = np.maximum.reduceat(similarity, starts, axis=1)
    wins = (1 + np.sign((best[np.arange(len(y)), y, None] - best).round(6))) / 2
    recalls = np.add.reduceat(wins, starts) / counts[:, None]
    return (recalls + recalls.T) / 2
