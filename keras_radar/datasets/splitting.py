"""Holding samples out of a split without leaking their neighbours."""

import collections
import math

import numpy as np
import scipy

from keras_radar.datasets.containers import Split
from keras_radar.datasets.copies import equal_pairs, near_pairs
from keras_radar.errors import DataError, check_range

SECTOR_DEG = 10
"""The width of the azimuth sectors that `hold_out` keeps whole."""


def hold_out(split: Split, fraction: float = 0.2, *, seed: int = 0) -> tuple[Split, Split]:
    """Takes validation data out of a training split.

    Samples a degree apart are nearly copies, so where `meta["azimuth_deg"]` is known, whole
    sectors are held out, the same ones for every class. Each `meta["group"]` stays in one split,
    and so do equal and nearly equal samples. Where no more is known, or the samples fill too few
    sectors, the draw is stratified by class.

    Args:
        split: The samples to divide.
        fraction: The share of each class to hold out, as nearly as sectors and groups allow.
        seed: Chooses the samples.

    Returns:
        The rest, which keeps every class, and the held-out samples, both in their first order.
    """
    held = held_out(split, fraction, seed)
    return split.take(~held), split.take(held)


def held_out(
    split: Split, fraction: float, seed: int, *, class_sector_deg: float | None = None
) -> np.ndarray:
    """Marks the samples that `hold_out` takes.

    With `class_sector_deg`, sectors have that width and are drawn for each class apart.
    """
    check_range("fraction", fraction, 0.001, 0.999)
    check_range("seed", seed, 0, whole=True)
    every = np.arange(len(split))
    groups = (
        np.unique(split.meta["group"], return_inverse=True)[1] if "group" in split.meta else every
    )
    azimuth_deg = split.meta.get("azimuth_deg", np.full(len(split), np.nan))
    known = np.flatnonzero(np.isfinite(azimuth_deg))
    sector = (azimuth_deg[known] % 360 // (class_sector_deg or SECTOR_DEG)).astype(int)
    if class_sector_deg and len(known):
        sectors = -1 - every
        sectors[known] = sector + 360 * split.y[known]
        # A recording goes with the sector of its first sample.
        tries = [np.unique(sectors[first_alike(groups)], return_inverse=True)[1]]
    else:
        sectors = joined(groups, np.stack([known, known[first_alike(sector)]]))
        tries = [sectors] * (len(known) and len(np.unique(sectors)) * fraction >= 1) + [groups]
    for units in tries:
        if (held := draw(units, split.y, fraction, seed)).any():
            break
    else:
        unit = "groups" if "group" in split.meta else "samples"
        remedy = ", or --groups none if the samples of one are independent" * (unit == "groups")
        raise DataError(
            f"Can't hold any of {len(split)} samples out and keep every class for training: "
            f"that needs a class with two or more {unit}. Give more {unit}{remedy}."
        )
    equal = equal_pairs(split.x)
    # Where near copies chain most of a class together, only equal samples can be kept together.
    for pairs, least in ((np.hstack([equal, near_pairs(split.x, split.y)]), 0.5), (equal, 0)):
        if (held[pairs[0]] == held[pairs[1]]).all():
            break
        whole = draw(joined(units, pairs), split.y, fraction, seed)
        if (
            whole.any()
            and (np.bincount(split.y, whole) >= least * np.bincount(split.y, held)).all()
        ):
            return whole
    return held


def first_alike(values: np.ndarray) -> np.ndarray:
    """Returns for each value the position of the first that equals it."""
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first[which]


def draw_per_class(y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Returns the positions of up to `most` random samples of each class, class after class."""
    return np.concatenate([rng.permutation(np.flatnonzero(y == k))[:most] for k in np.unique(y)])


def joined(units: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Numbers the sets of samples that are tied together by a unit, or by pairs `(2, count)`."""
    if not pairs.size:
        return units
    ties = scipy.sparse.coo_array(
        (np.ones(pairs.shape[1]), tuple(units[pairs])), shape=(len(units),) * 2
    )
    return scipy.sparse.csgraph.connected_components(ties, directed=False)[1][units]


def draw(units: np.ndarray, labels: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Marks whole units, in seeded order, while they bring the classes nearer their share."""
    if len(np.unique(units)) == len(units):  # What the loop below comes to, in far less time.
        order = np.argsort(units)[np.random.default_rng(seed).permutation(len(units))]
        marked = np.zeros(len(units), bool)
        for label, size in zip(*np.unique(labels, return_counts=True), strict=True):
            share = min(max(1, math.ceil(fraction * size - 0.5)), size - 1)
            marked[order[labels[order] == label][:share]] = True
        return marked
    contents: dict[int, dict[int, int]] = collections.defaultdict(dict)
    pairs = collections.Counter(zip(units.tolist(), labels.tolist(), strict=True))
    for (unit, label), count in pairs.items():
        contents[unit][label] = count
    total = collections.Counter(labels.tolist())
    held: collections.Counter[int] = collections.Counter()
    chosen = []
    for unit in np.random.default_rng(seed).permutation(sorted(contents)).tolist():
        counts = contents[unit].items()
        if any(held[label] + count == total[label] for label, count in counts):
            continue
        # The fall in the summed squared distance of the held counts from their targets.
        gain = sum(n * (2 * (fraction * total[label] - held[label]) - n) for label, n in counts)
        if gain > 0 or not all(held[label] for label, _ in counts):
            held.update(contents[unit])
            chosen.append(unit)
    return np.isin(units, chosen)
