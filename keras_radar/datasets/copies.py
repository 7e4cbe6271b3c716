"""Pairs of equal and nearly equal samples, found in time that grows about as their number does."""

import numpy as np

from keras_radar import signal
from keras_radar.datasets import speckle, store

_DETAILS = 64
_SORTINGS = 16
_CHUNK = 4096

# One less the correlation of fine detail up to which two samples are near copies. No two different
# chips of MSTAR come nearer than 0.47, and most of SAR-ACD's regraded copies lie within 0.3.
_NEAR_PROFILES, _NEAR_SMALL_CHIPS, _NEAR_CHIPS = 0.02, 0.1, 0.33


def equal_pairs(x: np.ndarray) -> np.ndarray:
    """Returns positions `(2, count)` that tie each sample to the first that equals it."""
    sums = store.apply(lambda some: some.reshape(len(some), -1).sum(axis=1), x)
    _, which, counts = np.unique(sums, return_inverse=True, return_counts=True)
    first: dict[int, int] = {}
    alike = np.flatnonzero(counts[which] > 1).tolist()
    pairs = np.array([alike, [first.setdefault(hash(x[at].tobytes()), at) for at in alike]], int)
    return pairs[:, pairs[0] != pairs[1]]


def near_pairs(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns the positions `(2, count)` of samples that differ by a scale or a little noise.

    Chips may also differ by any grey scale, and by where they were cut.
    A pair must also be far closer than two samples of one class usually are.
    """
    # Hashing misses the farther copies of chips.
    by_speckle = [speckle.speckle_pairs(x, y)] if speckle.has_speckle(x) else []
    x, is_chip = signal.centre(x, 32), signal.is_chip(x.shape[1:])
    if x.ndim < 3 or x.shape[1] < (5 if is_chip else 16):  # Too little detail to tell.
        return np.empty((2, 0), int)
    rng, details = np.random.default_rng(0), store.apply(lambda some: _detail(some, _DETAILS), x)
    by_class, at = np.lexsort((rng.random(len(x)), y)), rng.integers(len(x), size=256)
    usual = np.median(_distance(details[by_class[at]], details[by_class[at - 1]]))
    near = _NEAR_CHIPS if by_speckle else _NEAR_SMALL_CHIPS if is_chip else _NEAR_PROFILES
    limit = min(near, usual / 3)
    pairs = _neighbours(details - details.mean(axis=0), rng)
    pieces = [pairs[:, :0], *(pairs[:, some] for some in store.blocks(x, pairs.shape[1]))]
    found = [p[:, _distance(_detail(x[p[0]]), _detail(x[p[1]])) < limit] for p in pieces]
    return np.hstack(found + by_speckle)


def _neighbours(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns pairs that may be close, by locality-sensitive hashing.

    Close points fall on the same side of most random planes, so sorting by 32 of those sides often
    puts them next to each other. 64 further sides then weed out chance.
    """
    count = len(points)
    planes = rng.standard_normal((points.shape[1], 32 * _SORTINGS), np.float32)
    sides = [np.packbits(some @ planes > 0) for some in np.array_split(points, 1 + count // _CHUNK)]
    keys = np.concatenate(sides).view(np.uint32).reshape(count, -1).T.astype(np.uint64, order="C")
    found = []
    for at, key in enumerate(keys):
        order = (np.sort(key << 32 | np.arange(count, dtype=np.uint64)) & 0xFFFFFFFF).astype(int)
        others = (keys[at - 1] << 32 | keys[at - 2])[order]
        close = np.flatnonzero(np.bitwise_count(others[1:] ^ others[:-1]) <= 14)
        first, second = np.sort([order[close], order[close + 1]], axis=0)
        found.append(first * count + second)
    return np.array(np.divmod(np.unique(np.concatenate(found)), count))


def _detail(x: np.ndarray, count: int | None = None) -> np.ndarray:
    """Returns steps along range, of unit length: a class shares an outline, copies the speckle."""
    is_pairs = signal.holds_pairs(x.shape[1:])
    stride = int(np.prod(x.shape[2:])) // (1 + is_pairs)
    rows = x.reshape(len(x), x.shape[1] * stride, 1 + is_pairs)
    places = np.arange(rows.shape[1] - stride)
    places = np.sort(np.random.default_rng(0).permutation(places)[:count])
    both = np.square(rows.take(np.concatenate([places, places + stride]), axis=1), dtype=np.float32)
    roots = np.sqrt(np.sqrt(both[..., 0] + both[..., 1] if is_pairs else both[..., 0]))
    steps = roots[:, len(places) :] - roots[:, : len(places)]
    return steps / np.maximum(np.sqrt(np.einsum("ij,ij->i", steps, steps)), 1e-30)[:, None]


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.square(first - second).sum(axis=1) / 2
