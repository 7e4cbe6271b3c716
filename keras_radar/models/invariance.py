"""Checks on the training split that centring or mirroring would make no two classes alike."""

import logging
import math

import numpy as np

from keras_radar import signal
from keras_radar.datasets import Split, store
from keras_radar.datasets.splitting import draw_per_class
from keras_radar.layers.centring import array_offsets, shifted
from keras_radar.signal.power import unit_vectors

log = logging.getLogger(__name__)

_MOST_SAMPLES, _MOST_VALUES = 1500, 2**24
_PERMUTATIONS, _LEVEL = 200, 0.02


def _sample(train: Split) -> Split:
    """Draws from each class alike, and returns the classes in order."""
    most = min(_MOST_SAMPLES, _MOST_VALUES // train.x[0].size) // len(np.unique(train.y))
    return train.take(draw_per_class(train.y, max(most, 10), np.random.default_rng(0)))


def centring_is_harmless(train: Split, crop_size: int | None) -> bool:
    """Tells whether no two classes differ only in where their targets lie.

    They do if nearest neighbour tells them apart by that alone, but hardly once they are centred.
    """
    sample = _sample(train)
    places = array_offsets(sample.x, crop_size)
    centred = _vectors(sample.x, crop_size, places)
    nearness = -sum(np.abs(axis[:, None] - axis) for axis in places.T)
    if is_joined := _falls(sample, np.asarray(nearness), centred @ centred.T, to=0.55, least=0.5):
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
            _vectors(x, crop_size, array_offsets(x, crop_size) if centres else None)
            for x in (sample.x, sample.x[:, :, ::-1])
        )
        if _falls(sample, plain @ plain.T, mirrored @ plain.T, to=0.3, least=0):
            log.info("Some classes are each other's mirror image, so no chip will be mirrored.")
            return False
    return True


def _falls(sample: Split, before: np.ndarray, after: np.ndarray, to: float, least: float) -> bool:
    """Tells whether any pair of classes is told apart by one similarity matrix, but not another.

    Args:
        sample: The samples, class after class.
        before: Their similarities, `(n, n)`.
        after: The same after the change.
        to: The accuracy to which a pair must fall.
        least: Its accuracy if the change joined the two wholly. A fall past that is luck.
    """
    counts = np.unique(sample.y, return_counts=True)[1]
    groups = np.unique(sample.meta.get("group", np.arange(len(sample))), return_inverse=True)[1]
    if any(len(set(groups[sample.y == label])) < 2 for label in np.unique(sample.y)):
        groups = np.arange(len(sample))
    # A neighbour from the sample's own recording is nearly a copy, and proves nothing.
    matrices = [np.where(groups[:, None] == groups, -1e9, one) for one in (before, after)]
    error = 0.25 * np.sqrt(1 / counts + 1 / counts[:, None])  # Of a pair's accuracy, at chance.

    def fall(order: np.ndarray) -> float:
        """Returns the largest, in standard errors, if the labels go to the samples in `order`."""
        old, new = (_pair_accuracies(one, order, counts) for one in matrices)
        lost = old - np.maximum(new, least)
        return np.max(lost / error * ((lost > 0.2) & (new < to + 2 * error)))

    found, rng = fall(np.arange(len(sample))), np.random.default_rng(0)
    if found <= 2 + 1.1 * math.sqrt(math.log(max(math.comb(len(counts), 2), 1))):
        return False
    # Nearest neighbour on a few samples errs far more than that, so a permutation test decides.
    by_luck = sum(fall(rng.permutation(len(sample))) >= found for _ in range(_PERMUTATIONS))
    return by_luck < _LEVEL * _PERMUTATIONS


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


def _pair_accuracies(similarity: np.ndarray, order: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Returns how well nearest neighbour tells each two classes apart.

    In `order`, the samples come class after class, with `counts` of each.
    """
    starts, y = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
    best = np.maximum.reduceat(similarity.take(order, axis=1), starts, axis=1)[order]
    wins = (1 + np.sign((best[np.arange(len(y)), y, None] - best).round(6))) / 2
    recalls = np.add.reduceat(wins, starts) / counts[:, None]
    return (recalls + recalls.T) / 2
