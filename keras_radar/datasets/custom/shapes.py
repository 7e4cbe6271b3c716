"""Giving the samples of all files one geometry or band, and one shape."""

import collections
import dataclasses
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets.custom.chips import of_one_size
from keras_radar.datasets.custom.options import Expected, Options
from keras_radar.datasets.custom.parts import Part
from keras_radar.datasets.geometry import check_spacing
from keras_radar.datasets.names import split_of
from keras_radar.errors import DataError
from keras_radar.signal.geometry import Geometry, quarter_turns, stretches


def to_agree(parts: list[Part], expected: Expected) -> Expected | None:
    """Returns what to read the files again with, if they differ in geometry or in band.

    That is the training files' commonest geometry, and their narrowest band.
    """
    geometry = _commonest(parts)
    others = {part.samples.geometry for part in parts}
    if any(quarter_turns(one, geometry) or stretches(one, geometry) != (1, 1) for one in others):
        return dataclasses.replace(expected, geometry=geometry)
    sweeps = [part.samples.sweep for part in _training(parts) if part.samples.sweep]
    sweep = min(sweeps, key=lambda one: (one.bandwidth_hz, one.count), default=None)
    if sweep and any(part.samples.sweep not in (sweep, None) for part in parts):
        return dataclasses.replace(expected, sweep=sweep)
    return None


def _training(parts: list[Part]) -> list[Part]:
    return [p for p in parts if split_of(str(p.facts.get("split", [""])[0])) != "test"] or parts


def _commonest(parts: list[Part]) -> Geometry:
    counts = collections.Counter({part.samples.geometry: 0 for part in parts})
    for part in _training(parts):
        counts[part.samples.geometry] += len(part.samples.x)
    geometry = Geometry()
    for one, _ in counts.most_common():
        geometry = geometry.filled(one.turned(geometry.radar_side))
    return geometry


def of_one_shape(parts: list[Part], options: Options) -> tuple[list[np.ndarray], dict, str]:
    """Returns each part's samples in one shape, the `Dataset`'s fields for it, and a remark."""
    batches, remark = [part.samples.x for part in parts], ""
    fields: dict[str, Any] = {}
    first = next((part.samples for part in parts if part.samples.sweep), parts[0].samples)
    has_chips = all(signal.is_chip(batch.shape[1:]) for batch in batches)
    options.check_fit(parts[0].origin, has_chips=has_chips, has_sweeps=bool(first.sweep))
    if has_chips:
        stored = {"largest_side": max(max(batch.shape[1:3]) for batch in batches)}
        batches, remark = of_one_size(batches, options)
        rows, columns = batches[0].shape[1:3]
        found = {"chip_size": rows if rows == columns else [rows, columns]}
        found |= {"stored": stored} if stored["largest_side"] > max(rows, columns) else {}
        fields = {"options": found, "geometry": _commonest(parts)}
        for part in parts:
            check_spacing(part.samples.geometry, fields["geometry"], part.origin)
    elif first.sweep:
        found = {"frequencies": first.frequencies, "stored": {"sweep": vars(first.sweep)}}
        fields = {"options": found, "range_m": first.sweep.range_m}
    for part, batch in zip(parts, batches, strict=True):
        if batch.shape[1:] != batches[0].shape[1:]:
            raise DataError(
                f"Samples must have one shape, but {parts[0].origin} gives {batches[0].shape[1:]} "
                f"and {part.origin} gives {batch.shape[1:]}. If the files' last axis counts their "
                "samples, give --sample-axis -1, and if one still holds its labels, give --labels. "
                "Else cut or pad them to one length."
            )
        if first.sweep and not part.samples.sweep:
            raise DataError(
                f"{part.origin} has no frequencies, but other files are sweeps of {first.sweep}. "
                "Save them in it, or give them for all with --frequencies FIRST:LAST."
            )
    return batches, fields, remark
