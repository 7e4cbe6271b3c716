"""Finding the target and its shadow in chips, and the target in profiles."""

import numpy as np
from scipy import ndimage

from keras_radar.datasets import sample_kind
from keras_radar.errors import DataError
from keras_radar.signal import Geometry, holds_pairs, is_chip, span
from keras_radar.signal.geometry import quarter_turns

GROUND, TARGET, SHADOW = 0, 1, 2
"""The values of a mask."""

# Chosen on MSTAR's training chips, for overlap with SARBake's masks. Levels are ratios to the
# ground's, and sizes are in pixels.
_CAP = 6.0
_BLUR = 2.5
_TARGET_RISE, _PEAK_SHARE = 0.4, 0.4
_SHADOW_LEVEL = 0.7
_BRIDGE, _REACH = 9, 20

# In power: the least that counts, over the lower quartile and under the peak.
_PROFILE_LEVEL = 7.0
_PROFILE_RANGE = 1e-3


def segment(x: np.ndarray, radar_side: str | None = None) -> np.ndarray:
    """Marks the one target near the middle of each sample, and in chips its shadow.

    Args:
        x: Chips or profiles. Of several channels the span is used.
        radar_side: The edge of a chip that faces the radar: by default the bottom.

    Returns:
        uint8 `(n, rows, columns)` or `(n, cells)`, of `GROUND`, `TARGET` and `SHADOW`.
    """
    sample_kind(x.shape[1:])
    if not holds_pairs(x.shape[1:]) and x.min() < 0:
        raise DataError(
            "Finding the target needs linear magnitudes, but the samples have negative values. "
            "Convert decibels with 10 ** (x / 20), or give masks."
        )
    if is_chip(x.shape[1:]):
        turns = upright_turns(radar_side)
        upright = (np.rot90(np.sqrt(span(chip[None])[0]), turns) for chip in x)
        return np.stack([np.rot90(_segment_chip(chip), -turns) for chip in upright])
    return np.stack([_segment_profile(power) for power in span(x)])


def upright_turns(radar_side: str | None) -> int:
    """Returns the turns of `np.rot90` that bring the radar to the bottom."""
    return quarter_turns(Geometry(radar_side=radar_side), Geometry(radar_side="bottom"))


def profile_middle(cells: int) -> np.ndarray:
    """Marks the middle two thirds of a profile, where any return may be the target's."""
    return abs(np.linspace(-1, 1, cells)) < 2 / 3


def _segment_chip(chip: np.ndarray) -> np.ndarray:
    chip = (chip / (chip.max() or 1)).astype(np.float32)
    level = chip.mean()
    for _ in range(2):
        level = np.minimum(chip, 2 * level).mean()
    # The cap keeps one bright point from spreading over its surroundings.
    smooth = ndimage.gaussian_filter(np.minimum(chip / max(level, 1e-6), _CAP), _BLUR)
    ground = np.median(smooth[::2, ::2])
    rise = smooth - ground
    found = rise > max(_TARGET_RISE * ground, _PEAK_SHARE * rise.max())
    target = _main_part(found, rise, _BRIDGE)
    # A shadow lies in the target's columns, and starts close behind it: toward row 0.
    behind = np.logical_or.accumulate(target[::-1])[::-1]
    close = behind & ndimage.maximum_filter1d(target, 2 * _REACH + 1, axis=0)
    parts, _ = ndimage.label(behind & (smooth < _SHADOW_LEVEL * ground))
    shadow = behind & np.logical_or.accumulate(np.isin(parts, parts[close & (parts > 0)]))
    return np.where(target, TARGET, np.where(shadow, SHADOW, GROUND)).astype(np.uint8)


def _segment_profile(power: np.ndarray) -> np.ndarray:
    smooth = ndimage.uniform_filter1d(power, 3)
    # Without noise the floor is the target's own sidelobes, so the peak sets a limit too.
    level = max(_PROFILE_LEVEL * np.quantile(smooth, 0.25), _PROFILE_RANGE * smooth.max())
    bridge = len(power) // 12 | 1
    found = smooth > level
    # A target's returns can lie far apart, and one left on the ground would pass for a shortcut.
    inner = np.flatnonzero(found & profile_middle(len(power)))
    if len(inner):
        found[inner[0] : inner[-1]] = True
    cells = np.flatnonzero(_main_part(found, np.sqrt(np.abs(smooth)), bridge))
    mask = np.zeros(len(power), np.uint8)
    if len(cells):
        mask[cells[0] : cells[-1] + 1] = TARGET
    return mask


def _main_part(found: np.ndarray, strength: np.ndarray, bridge: int) -> np.ndarray:
    """Joins what lies within `bridge`, and keeps the part that is strongest near the middle."""
    parts, count = ndimage.label(ndimage.maximum_filter(found, bridge))
    if not count:
        return found
    weight = strength * found
    for offset in np.ix_(*(np.linspace(-1, 1, side) for side in found.shape)):
        weight = weight * np.exp(-4 * offset**2)
    best = np.bincount(parts.ravel(), weight.ravel())[1:].argmax() + 1
    return ndimage.minimum_filter(parts == best, bridge)
