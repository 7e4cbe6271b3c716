"""A scene with a labelled box around each target."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from keras_radar.datasets.containers import UNKNOWN_NAME
from keras_radar.reports.figures import COLOURS, label, new_axes

PICTURE_PIXELS = 1500
"""The longer side of the picture of a large scene."""

_MOST_LABELS = 150
_NAMED, _UNKNOWN = COLOURS[7], COLOURS[5]


def detections_figure(
    cells: np.ndarray, cell: int, targets: Sequence[Mapping[str, Any]], name: str
) -> Figure:
    """Draws a scene in decibels, with its targets.

    Args:
        cells: The scene's amplitudes, averaged in squares. NaN, for no data, is left white.
        cell: The side of those squares, in pixels.
        targets: Rows of `detect`.
        name: The scene's file name.
    """
    rows, columns = np.multiply(cells.shape, cell)
    longer = np.clip(max(cells.shape) / 90, 6, PICTURE_PIXELS / 110)
    height, width = longer * np.array([rows, columns]) / max(rows, columns)
    figure, axes = new_axes(max(width, 5) + 1, max(height, 1) + 0.7)
    known = cells[cells > 0]
    low, usual, high = 20 * np.log10(np.percentile(known if known.size else 1, (1, 50, 99.9)))
    axes.imshow(
        20 * np.log10(np.maximum(cells, 10 ** (low / 20))),
        cmap="gray",
        vmin=min(low, usual - 6),
        vmax=max(high, usual + 15),
        extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
    )
    named = sum(target["label"] != UNKNOWN_NAME for target in targets)
    margin = max(rows, columns) / 250  # So that a box can be seen in a scene of any size.
    outlines, colours = [], []
    for target in targets:
        top, left = target["top"] - 0.5 - margin, target["left"] - 0.5 - margin
        bottom, right = target["bottom"] + 0.5 + margin, target["right"] + 0.5 + margin
        is_named = target["label"] != UNKNOWN_NAME
        outlines.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        colours.append(_NAMED if is_named else _UNKNOWN)
        if (named if is_named else len(targets)) <= _MOST_LABELS:
            is_high = top < rows / 25
            axes.annotate(
                label(target["label"]) + f" {target['probability']:.2f}" * is_named,
                ((left + right) / 2, min(bottom, rows - 1) if is_high else top),
                (0, -3 if is_high else 3),
                textcoords="offset points",
                ha="center",
                va="top" if is_high else "bottom",
                fontsize=8,
                color=colours[-1],
                bbox={"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1},
                in_layout=False,
            )
    axes.add_collection(PolyCollection(outlines, facecolors="none", edgecolors=colours), False)
    counts = f"{named:,} named (yellow), {len(targets) - named:,} unknown (blue)"
    axes.set_title(f"{label(name, 36)}: {counts}", fontsize=10)
    axes.set(xlabel="Column", ylabel="Row")
    return figure
