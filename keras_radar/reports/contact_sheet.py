"""A few samples of every class, to check by eye that data was read the right way."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from keras_radar.datasets.containers import UNKNOWN, UNKNOWN_NAME, Dataset, Split
from keras_radar.io.images import SHEET_MARK
from keras_radar.reports.figures import COLOURS, shortened
from keras_radar.reports.samples import (
    PAULI_KEY,
    RANGE_DB,
    decibels,
    draw_chip,
    draw_pauli_chip,
    range_axis,
)
from keras_radar.signal import amplitudes

MAX_CLASSES = 24
PER_SPLIT = 4

_MARK = {"Software": SHEET_MARK}


def draw(data: Dataset) -> Figure:
    """Draws a row per class, with training samples on the left and test samples on the right."""
    rows = dict(enumerate(data.class_names))
    if (data.test.y == UNKNOWN).any():
        rows[UNKNOWN] = UNKNOWN_NAME
    shown = list(rows)[:MAX_CLASSES]
    splits = {name: s for name, s in (("Training", data.train), ("Test", data.test)) if len(s)}
    # Sizes are in inches. A layout engine would take seconds over this many axes.
    width, height = (1.25, 1.25) if data.has_chips else (1.6, 0.85)
    left, top, bottom, gap = 1.6, 1.05, 0.55, 0.25
    size = (
        left + len(splits) * (PER_SPLIT * width + gap),
        top + len(shown) * height + bottom,
    )
    figure = Figure(figsize=size)

    def write(x: float, y: float, text: str, **style: object) -> None:
        figure.text(x / size[0], 1 - y / size[1], text, parse_math=False, va="center", **style)  # type: ignore[arg-type]

    part = f", the first {len(shown)} of {len(rows)} classes" * (len(shown) < len(rows))
    write(0.15, 0.25, data.title + part, fontsize=13, weight="bold")
    write(0.15, 0.55, _caption(data), fontsize=9, color="0.3")
    for row, label in enumerate(shown):
        name = shortened(rows[label])
        write(left - 0.35, top + (row + 0.5) * height, name, ha="right", fontsize=9)
    for side, (title, split) in enumerate(splits.items()):
        start = left + side * (PER_SPLIT * width + gap)
        write(start, top - 0.15, f"{title}: {len(split):,} samples", fontsize=10)
        for row, label in enumerate(shown):
            for column, sample in enumerate(_spread(split, label)):
                x, y = start + column * width, top + (row + 1) * height
                box = np.array([x, size[1] - y, width - 0.07, height - 0.07]) / (size * 2)
                axes = figure.add_axes(tuple(box))
                if data.has_chips:
                    (draw_chip if data.kind == "chip" else draw_pauli_chip)(axes, sample)
                    axes.set_axis_off()
                else:
                    _draw_profile(axes, data, sample, row == len(shown) - 1, column + side == 0)
    if not data.has_chips and (channels := data.test.x.shape[2]) > 1:
        names = data.polarisations or range(1, channels + 1)
        lines = figure.axes[0].lines
        figure.legend(lines, map(str, names), loc="upper right", ncols=4, frameon=False)
    return figure


def save(data: Dataset, path: Path) -> None:
    """Writes the sheet as PNG."""
    draw(data).savefig(path, format="png", dpi=110, metadata=_MARK)


def is_contact_sheet(path: Path) -> bool:
    """Tells whether `save` wrote this file."""
    try:
        with Image.open(path) as image:
            return _MARK.items() <= image.info.items()
    except OSError:
        return False


def _caption(data: Dataset) -> str:
    scale = f"from each sample's peak to {RANGE_DB} dB below it"
    if not data.has_chips:
        return f"Amplitude in dB, {scale}."
    shown = "Magnitude" + " over all channels" * (data.test.x.shape[3] > 1)
    shown = PAULI_KEY if data.kind == "polarimetric_chip" else shown
    side = data.geometry.radar_side or "bottom"
    return f"{shown}, {scale}.\nThe radar should be at the {side}, with shadows pointing away."


def _spread(split: Split, label: int) -> np.ndarray:
    members = np.flatnonzero(split.y == label)
    # Unequal steps, since equal ones would show the same azimuth at every elevation.
    places = len(members) * (np.arange(PER_SPLIT) * 1.2 + 0.1) / PER_SPLIT
    return split.x[members if len(members) <= PER_SPLIT else members[np.unique(places.astype(int))]]


def _draw_profile(
    axes: Axes, data: Dataset, sample: np.ndarray, at_bottom: bool, at_left: bool
) -> None:
    ranges, xlabel = range_axis(len(sample), data.range_m)
    axes.set_prop_cycle(color=COLOURS)
    axes.plot(ranges, decibels(np.square(amplitudes(sample[None])[0], dtype=float)), linewidth=0.6)
    axes.set(xlim=(ranges.min(), ranges.max()), ylim=(-RANGE_DB, 2))
    axes.set_yticks([-RANGE_DB / 2, 0] if at_left else [])
    axes.tick_params(labelsize=7, length=2)
    axes.spines[["top", "right"]].set_visible(False)
    if at_bottom:
        axes.set_xlabel(xlabel, fontsize=8)
    else:
        axes.set_xticks([])
