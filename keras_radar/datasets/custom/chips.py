"""The geometry that files state for their chips, and the size that the chips are cut to."""

import dataclasses
import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.datasets.custom.options import Expected, Options
from keras_radar.datasets.geometry import is_too_coarse, size_at, warn_if_overruled
from keras_radar.datasets.names import plain
from keras_radar.errors import DataError, DataWarning
from keras_radar.io.tables import as_numbers
from keras_radar.signal.chips import CHIP_SIDE
from keras_radar.signal.geometry import TOLERANCE, Geometry, stretches

_SCENE_RATIO = 3

_MEANINGS = {
    **dict.fromkeys(("pixelm", "pixelspacing", "pixelspacingm", "pixelsizem"), "pixel_m"),
    **dict.fromkeys(("radarside", "radarposition"), "radar_side"),
    **{f"{axis}pixelspacing": "across" for axis in ("xrange", "crossrange", "azimuth")},
    "rangepixelspacing": "along",
    "depressiondeg": "depression_deg",
    "desireddepression": "depression_deg",
}


def stated_geometry(
    facts: Mapping[str, Any], origin: str, options: Options
) -> tuple[Geometry, np.ndarray, list[str]]:
    """Returns what a file's header, variables or path state, and else what the options do.

    Returns:
        The spacing and side; the depression of each chip or of all, which may be NaN; and the
        names of the facts that gave the spacing and side.
    """
    names = {m: name for name in facts if (m := _MEANINGS.get(plain(name.rpartition(".")[2])))}
    if not names:
        angle = np.nan if options.depression_deg is None else options.depression_deg
        return Geometry(options.pixel_m, options.radar_side), np.array([angle], float), []
    found = {meaning: np.squeeze(facts[name]) for meaning, name in names.items()}
    found = {meaning: values for meaning, values in found.items() if values.tolist() != ""}
    try:
        angles = as_numbers(np.ravel(found.pop("depression_deg", np.nan)))
        own = {meaning: _shared(values, meaning) for meaning, values in found.items()}
        if {"along", "across"} <= own.keys():
            is_turned = own.get("radar_side", options.radar_side) in ("left", "right")
            own["pixel_m"] = np.r_[own["along"], own["across"]][:: -1 if is_turned else 1]
        geometry = Geometry(own.get("pixel_m"), own.get("radar_side"))
    except (ValueError, IndexError, TypeError) as error:
        raise DataError(
            f"{origin} states a geometry in {', '.join(names.values())} that can't be used. "
            f"{str(error).rstrip('.')}. Mend or rename those."
        ) from None
    first = angles[0].item() if len(angles) and 0 <= angles[0] <= 80 else None
    warn_if_overruled(options.given_geometry, dataclasses.replace(geometry, depression_deg=first))
    if options.depression_deg is not None:
        angles = np.where(np.isnan(angles), options.depression_deg, angles)
    used = [name for meaning, name in names.items() if meaning != "depression_deg"]
    return geometry.filled(Geometry(options.pixel_m, options.radar_side)), angles, used


def _shared(values: np.ndarray, meaning: str) -> Any:
    """Returns the side or spacing that a file gives for all its chips, or alike for each."""
    if meaning == "radar_side":
        each: np.ndarray = np.char.lower(np.char.strip(values.astype(str))).ravel()
        is_one = (each == each[0]).all()
    else:
        width = 2 if meaning == "pixel_m" and values.shape[-1:] == (2,) else 1
        each = values.astype(float).reshape(-1, width)
        is_one = np.allclose(each, each[0], rtol=TOLERANCE, equal_nan=True)
    if not is_one:
        raise ValueError("It differs between the chips: save each kind in a file of its own")
    return each[0].tolist()


def resampled(x: np.ndarray, source: Geometry, expected: Expected) -> tuple[np.ndarray, Geometry]:
    """Returns chips at the expected spacing and side, as far as they can be, and their geometry."""
    target = Geometry(expected.geometry.pixel_m, expected.geometry.radar_side)
    if is_too_coarse(source, target):  # They can be trained on, but no score is given for them.
        target = Geometry(radar_side=target.radar_side)
    turned = source.turned(target.radar_side)
    if stretches(source, target) == (1, 1):
        return signal.to_geometry(x, source, target), turned
    size = size_at(x.shape[1:], source, target)

    def of_block(block: np.ndarray) -> np.ndarray:
        chips = signal.to_geometry(block, source, target)
        if np.iscomplexobj(chips):
            return _padded_complex(chips, *size)
        return signal.fit_chips(chips, *size)

    return store.apply(of_block, x), Geometry(target.pixel_m, turned.radar_side)


def _padded_complex(chips: np.ndarray, rows: int, columns: int) -> np.ndarray:
    lack = np.subtract((rows, columns), chips.shape[1:3])
    padded = signal.fit_chips(np.abs(chips), rows, columns).astype(np.complex64)
    top, left = lack // 2
    padded[:, top : top + chips.shape[1], left : left + chips.shape[2]] = chips
    return padded


def refuse_scene(shape: Sequence[int], origin: str, options: Options) -> None:
    """Raises `DataError` if a chip is several times as large as those that a model knows."""
    known = options.expected.largest_side or (options.expected.shape or [None])[0]
    is_large = max(shape[:2]) >= _SCENE_RATIO * (known or 2 * CHIP_SIDE)
    if is_large and not options.is_given("chip_size"):
        sides = f"up to {known} pixels a side" if known else "one target each"
        raise DataError(
            f"{origin} has {shape[0]} x {shape[1]} pixels at the model's spacing, but the model "
            f"was trained on chips of {sides}. If it is a scene, find its targets with "
            f"`keras-radar detect`. If it shows one target, give --chip-size "
            f"{options.size[0] if options.size else min(known or CHIP_SIDE, CHIP_SIDE)}, or its "
            "spacing with --pixel-m."
        )


def warn_of_unrecorded(options: Mapping[str, Any], known: Geometry) -> None:
    """Warns of options that state what a model doesn't know of its own training chips."""
    for name in (n for n, own in vars(known).items() if own is None and options.get(n) is not None):
        flag = f"--{name.replace('_', '-')}"
        warnings.warn(
            f"{flag} changes nothing: the model records no one value for its training chips. If "
            f"theirs was another, train it again with {flag}.",
            DataWarning,
            stacklevel=1,
        )


def of_one_size(batches: Sequence[np.ndarray], options: Options) -> tuple[list[np.ndarray], str]:
    """Returns the chips in one size, and a remark on what that did to them.

    It is the largest chip's, but `CHIP_SIDE` at most if that holds the targets.
    """
    sizes = np.array([batch.shape[1:3] for batch in batches])
    side = min(options.size or [CHIP_SIDE])
    large = [batch for batch in batches if max(batch.shape[1:3]) > side]
    needs = np.array([signal.side_for_target(chip, side) for batch in large for chip in batch])
    # A tree or a neighbour stands out in about one chip in a few thousand.
    if not options.size and 200 * (needs > side).sum() > sum(map(len, batches)):
        side = needs.max()
    size = options.size or tuple(np.minimum(sizes.max(axis=0), side).tolist())
    remarks = ["padded with their ground level"] * bool((sizes < size).any())
    remarks += ["cut to their middle or their target"] * bool((sizes > size).any())
    chips = (chip for batch in large for chip in batch)
    long = [
        n for n, c in zip(needs, chips, strict=True) if n > max(side, *size) and _is_cut(c, size)
    ]
    if long:
        remarks.append(
            f"{len(long)} with a bright target past the edge (--chip-size {max(long)} holds all)"
        )
    fit = functools.partial(_about_targets, size=size)
    shelf = store.Shelf()
    fitted = [x if x.shape[1:3] == size else shelf.keep(store.apply(fit, x)) for x in batches]
    return fitted, "".join(f", {remark}" for remark in remarks)


def _is_cut(chip: np.ndarray, size: tuple[int, ...]) -> bool:
    """Tells whether a target that reaches past the middle `size` does so even if followed."""
    centred = np.roll(chip, np.negative(_target_offset(chip, size)), axis=(0, 1))
    return signal.side_for_target(centred, min(size)) > max(size)


def _about_targets(chips: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    fitted = signal.fit_chips(chips, *size)
    spare = np.subtract(chips.shape[1:3], size)
    offsets = [_target_offset(chip, size) for chip in chips] if spare.max() > 0 else []
    if any(offset.any() for offset in offsets):
        fitted, spare = fitted.copy(), spare.clip(0)
        for at, (top, left) in enumerate(np.clip(spare // 2 + offsets, 0, spare)):
            window = chips[at : at + 1, top : top + size[0], left : left + size[1]]
            fitted[at] = signal.fit_chips(window, *size)[0]
    return fitted


def _target_offset(chip: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Returns how far the target lies from the middle, or zeros if it is well inside `size`."""
    pixels = signal.amplitudes(chip[None])
    middle = signal.centre(pixels, max(min(size) // 6, 1))
    if min(chip.shape[:2]) < 8 or middle.mean() > 2 * pixels[:, ::4, ::4].mean():
        return np.zeros(2, int)  # As for most chips, and far quicker to tell.
    counts = np.array(chip.shape[:2]) // 8
    pixels = signal.fit_chips(pixels, *8 * counts)
    blocks = pixels.reshape(counts[0], 8, -1).sum(1, np.float32).reshape(*counts, -1).sum(2)
    ground = np.median(blocks[blocks > 0]) if blocks.max() > 0 else 1
    # The cap keeps one strong scatterer from outweighing the rest of the target.
    weights = np.clip(blocks / ground - 1.5, 0, 1.5)
    if not weights.any():
        return np.zeros(2, int)
    lines = [8 * (np.arange(count) - (count - 1) / 2) for count in counts]
    blurs = [np.maximum(1 - np.abs(at[:, None] - at) / 24, 0) for at in lines]
    # Of two targets, the one nearer the middle is more likely meant.
    nearness = 1 - np.hypot(*np.ix_(*lines)) / max(chip.shape[:2])
    peak = np.unravel_index((blurs[0] @ weights @ blurs[1] * nearness).argmax(), blocks.shape)
    near = [
        np.abs(at - at[i]) <= side / 4 + 4 for at, i, side in zip(lines, peak, size, strict=True)
    ]
    weights = weights * np.outer(*near)
    offset = np.array([weights.sum(1) @ lines[0], weights.sum(0) @ lines[1]]) / weights.sum()
    return offset.round().astype(int) * (5 * np.abs(offset) > size).any()
