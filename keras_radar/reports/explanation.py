"""The picture that `explain` makes of one sample.

Its margins are fixed, in inches: Matplotlib's own layout would double the time of each picture.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from keras_radar.reports.attention import draw_tint
from keras_radar.reports.figures import COLOURS
from keras_radar.reports.samples import (
    PAULI_KEY,
    RANGE_DB,
    decibels,
    draw_chip,
    draw_pauli_chip,
    draw_span,
)

Arrays = Mapping[str, np.ndarray]

# Pauli's usual blue, red and green, in shades that colour-blind readers can tell apart.
_PAULI = {
    "Surface, HH+VV": COLOURS[0],
    "Double bounce, HH-VV": COLOURS[3],
    "Cross-polar, HV": COLOURS[2],
}
_MAX_HEAD_TILES = 16
_MAX_HEAD_LABELS = 24


def explanation_figure(arrays: Arrays, method: str, title: str, note: str) -> Figure:
    """Draws the arrays that `explain` saves for a sample, under a title and a line of notes."""
    scale = (
        "Fall in log-odds if hidden"
        if method == "occlusion"
        else f"{method.capitalize()} per patch"
    )
    figure = (_chip if arrays["weights"].ndim == 2 else _profile)(arrays, scale)
    if not arrays["weights"].any():
        note += " Hiding one part at a time never changes the answer's odds."
    edge = 0.08 / figure.get_figheight()
    figure.suptitle(title, y=1 - edge, fontsize=11, weight="bold", parse_math=False)
    figure.supxlabel(note, y=edge, fontsize=8, color="0.3", parse_math=False)
    return figure


def _margins(
    figure: Figure, left: float, bottom: float, right: float, top: float
) -> dict[str, Any]:
    """Turns inches from each edge into the arguments of a grid."""
    width, height = figure.get_size_inches()
    across = {"left": left / width, "right": 1 - right / width}
    return across | {"bottom": bottom / height, "top": 1 - top / height}


def _head_names(heads: np.ndarray) -> list[str]:
    return [f"Layer {layer + 1}, head {head + 1}" for layer, head in np.ndindex(heads.shape[:2])]


def _profile(arrays: Arrays, scale: str) -> Figure:
    profile, heads = arrays["sample"], arrays.get("heads")
    names = [] if heads is None else _head_names(heads)
    heights = [2.2, 1.3, *([min(0.4 + 0.2 * len(names), 5)] if names else [])]
    figure = Figure(figsize=(7.8, sum(heights) + 1.6))
    margins = _margins(figure, 1.2, 0.75, 0.95 if names else 0.3, 0.6) | {"hspace": 0.08}
    top, middle, *bottom = figure.subplots(
        len(heights), sharex=True, height_ratios=heights, gridspec_kw=margins
    )
    ranges = draw_span(top, profile, arrays.get("range_m"))
    if "pauli" in arrays:
        _draw_pauli(top, ranges, arrays["pauli"])
    middle.fill_between(ranges, arrays["weights"], step="mid", color=COLOURS[1], linewidth=0)
    middle.set_ylabel(scale.replace(" per", "\nper").replace(" log-odds ", " log-odds\n"))
    for axes in (top, middle):
        axes.spines[["top", "right"]].set_visible(False)
    for axes in bottom if heads is not None else ():
        rows = arrays["heads"].reshape(len(names), -1)
        image = axes.pcolormesh(ranges, range(len(rows)), rows, cmap="cividis", vmin=0)
        step = -(-len(names) // _MAX_HEAD_LABELS)
        axes.set_yticks(range(0, len(names), step), names[::step], fontsize=8)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        figure.colorbar(image, axes.inset_axes((1.015, 0, 0.025, 1)), label="Attention")
    xlabel = top.get_xlabel()
    top.set_xlabel("")
    [middle, *bottom][-1].set_xlabel(xlabel)
    return figure


def _draw_pauli(axes: Axes, ranges: np.ndarray, pauli: np.ndarray) -> None:
    """Divides the height of each cell's span among the three powers."""
    power = np.square(pauli.T, dtype=float)
    span = power.sum(axis=0)
    heights = power / np.maximum(span, 1e-300) * (decibels(span) + RANGE_DB)
    tops = heights.cumsum(axis=0) - RANGE_DB
    axes.collections[0].remove()
    for (name, colour), top, height in zip(_PAULI.items(), tops, heights, strict=True):
        axes.fill_between(ranges, top - height, top, step="mid", color=colour, lw=0, label=name)
    axes.legend(frameon=False, fontsize=8, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 0.98))


def _chip(arrays: Arrays, scale: str) -> Figure:
    chip, heads = arrays["sample"], arrays.get("heads")
    names = [] if heads is None else _head_names(heads)[-_MAX_HEAD_TILES:]
    lines = -(-len(names) // 4)
    figure = Figure(figsize=(9.0, 4.2 + 2.05 * lines))
    margins = _margins(figure, 0.75, 0.85 + 2.05 * lines, 1.1, 0.7)
    plain, tinted = figure.subplots(1, 2, gridspec_kw=margins | {"wspace": 0.6})
    beside, key = (1.04, 0, 0.05, 1), ""
    if "pauli" in arrays:
        draw_pauli_chip(plain, chip)
        key = f"\n{PAULI_KEY}"
    else:
        image = draw_chip(plain, chip)
        figure.colorbar(image, plain.inset_axes(beside), label=str(image.get_label()))
    plain.set_title(f"The chip{key}", fontsize=9)
    if not (read := arrays["parts"] >= 0).all():
        plain.contour(read, [0.5], colors=COLOURS[1], linewidths=0.8)
    tint = _draw_read(tinted, arrays, arrays["weights"])
    bar = figure.colorbar(tint, tinted.inset_axes(beside), label=scale)
    bar.ax.set_facecolor("0.2")
    tinted.set_title("What the model reads", fontsize=9)
    if heads is not None:
        margins = _margins(figure, 0.4, 0.35, 0.4, 4.25)
        tiles = figure.add_gridspec(lines, min(len(names), 4), hspace=0.18, wspace=0.1, **margins)
        shown = heads.reshape(-1, *chip.shape[:2])[-len(names) :]
        for index, (name, weights) in enumerate(zip(names, shown, strict=True)):
            axes = figure.add_subplot(tiles[index])
            _draw_read(axes, arrays, weights, shown.max())
            axes.set_axis_off()
            axes.set_title(name, fontsize=8)
    return figure


def _draw_read(
    axes: Axes, arrays: Arrays, weights: np.ndarray, top: float | None = None
) -> AxesImage:
    """Draws the model's crop, tinted, at the chip's own pixel numbers. It may wrap past an edge."""
    offset = arrays["offset"]
    chip, parts, weights = (
        np.roll(each, -offset, (0, 1)) for each in (arrays["sample"], arrays["parts"], weights)
    )
    (rows, columns), (down, right) = np.nonzero(parts >= 0), offset - 0.5
    images = draw_chip(axes, chip), draw_tint(axes, weights, top)
    for image in images:
        image.set_extent((right, right + chip.shape[1], down + chip.shape[0], down))
    axes.set_xlim(right + columns.min(), right + columns.max() + 1)
    axes.set_ylim(down + rows.max() + 1, down + rows.min())
    return images[1]
