"""Changing what lies around a target, or taking the target out."""

import numpy as np
from scipy import ndimage

from keras_radar.errors import DataError
from keras_radar.explanation.segmentation import GROUND, segment
from keras_radar.signal import holds_pairs, is_chip, span

KEPT_MARGIN = 2
"""The pixels or cells around a mask that stay with the target when the ground is replaced."""
BLANKED_MARGIN = 4
"""Those that go with it when it is blanked."""


def grid_of(x: np.ndarray) -> tuple[int, ...]:
    """Returns `(rows, columns)` for a batch of chips, and `(cells,)` for one of profiles."""
    return x.shape[1:3] if is_chip(x.shape[1:]) else x.shape[1:2]


def is_signed(x: np.ndarray) -> bool:
    """Tells whether a batch holds no magnitudes, but decibels or standardised values."""
    return not holds_pairs(x.shape[1:]) and bool(x.min() < 0)


def overlay(x: np.ndarray, where: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Returns `x` with `other` in the pixels or cells marked by `where`, `(n, *grid)`."""
    return np.where(where.reshape(where.shape + (1,) * (x.ndim - where.ndim)), other, x)


def widened(masks: np.ndarray, margin: int) -> np.ndarray:
    """Marks all but the ground, and `margin` pixels or cells around it."""
    axes, mode = range(1, masks.ndim), "wrap" if masks.ndim == 2 else "reflect"
    return ndimage.maximum_filter(masks != GROUND, 2 * margin + 1, mode=mode, axes=axes)


def blank_target(x: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
    """Covers each target and shadow with ground from elsewhere in the same sample.

    Args:
        x: Chips or profiles.
        masks: `(n, rows, columns)` or `(n, cells)`, 0 on the ground. By default `segment(x)`.
    """
    hole = widened(_masks_for(x, masks), BLANKED_MARGIN)
    blanked, left = overlay(x, hole, np.zeros((), x.dtype)), hole.copy()
    for share in (1 / 2, 1 / 4, 3 / 4, 1 / 8, 7 / 8, 3 / 8, 5 / 8):
        # Across range first, where the ground is most like the one that is covered.
        for axis in range(hole.ndim - 1, 0, -1):
            open_ = np.flatnonzero(left.reshape(len(x), -1).any(axis=1))
            shift = int(share * hole.shape[axis])
            filled = left[open_] & ~np.roll(hole[open_], shift, axis)
            blanked[open_] = overlay(blanked[open_], filled, np.roll(x[open_], shift, axis))
            left[open_] &= ~filled
    return blanked


def draw_donors(y: np.ndarray, *, seed: int = 0, same_class: bool = False) -> np.ndarray:
    """Returns for each sample the position of one of another class, or another of its own."""
    rng, donors = np.random.default_rng(seed), np.empty(len(y), int)
    for label in np.unique(y):
        own, others = rng.permutation(np.flatnonzero(y == label)), np.flatnonzero(y != label)
        if not (same_class or len(others)):
            raise DataError("Another class's ground needs samples of two classes, but got one.")
        donors[own] = np.roll(own, 1) if same_class else rng.choice(others, len(own))
    return donors


def replace_ground(
    x: np.ndarray,
    y: np.ndarray,
    masks: np.ndarray | None = None,
    *,
    seed: int = 0,
    same_class: bool = False,
) -> np.ndarray:
    """Puts each target, with its shadow, on the ground of a sample of another class.

    The new ground is scaled to the level of the old, so the target keeps its contrast.

    Args:
        x: Chips or profiles.
        y: Their labels.
        masks: `(n, rows, columns)` or `(n, cells)`, 0 on the ground. By default `segment(x)`.
        seed: Draws the samples that give their ground: see `draw_donors`.
        same_class: Draws them from the sample's own class, which shows the harm of pasting alone.

    Returns:
        A new array like `x`.
    """
    masks = _masks_for(x, masks)
    grounds, donors = blank_target(x, masks), draw_donors(y, seed=seed, same_class=same_class)
    level = np.array([np.sqrt(span(ground[None])).mean() for ground in grounds])
    gain = np.divide(level, level[donors], out=np.ones(len(x)), where=level[donors] > 0)
    grounds, kept = grounds[donors].astype(np.float32, copy=False), widened(masks, KEPT_MARGIN)
    grounds *= gain.astype(np.float32).reshape(-1, *[1] * (x.ndim - 1))
    grounds[kept] = x[kept]
    return grounds


def _masks_for(x: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
    if masks is not None and masks.shape != (wanted := (len(x), *grid_of(x))):
        raise DataError(f"These samples need masks of shape {wanted}, but got {masks.shape}.")
    return segment(x) if masks is None else masks
