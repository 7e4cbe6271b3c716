"""The plain figures of a training: its confusion matrix and its curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#f0e442")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""

_MAX_LABELLED = 40
_MAX_COUNTED = 20


def shortened(name: str, most: int = 22) -> str:
    """Returns a user's text cut to `most` characters, to fit a figure."""
    # Long names mostly differ at one end.
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def label(name: str, most: int = 22) -> str:
    """Returns a user's text cut to fit a figure, and never read as a formula."""
    return shortened(name, most).replace("$", r"\$")


def new_axes(width: float, height: float) -> tuple[Figure, Axes]:
    """Returns a figure of that size in inches, with one plain set of axes."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_prop_cycle(color=COLOURS)
    return figure, axes


def confusion_figure(
    confusion: Sequence[Sequence[float]], class_names: Sequence[str], title: str = ""
) -> Figure:
    """Draws counts with a row per true class, shaded by their share of the row."""
    counts, size = np.asarray(confusion), len(class_names)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.0 + 0.3 * size, 9.0)
    figure, axes = new_axes(side + 1, side)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    figure.colorbar(image, label="Share of the true class (%)", shrink=0.7)
    axes.set(xlabel="Predicted class", ylabel="True class")
    axes.set_title(title, fontsize=10, parse_math=False)
    if size <= _MAX_LABELLED:
        names = [label(name) for name in class_names]
        axes.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(size), names)
        axes.tick_params(labelsize=10 if size <= _MAX_COUNTED else 7)
    for row, column in np.argwhere(counts) if size <= _MAX_COUNTED else ():
        colour = "white" if shares[row, column] > 55 else "black"
        text = f"{counts[row, column]:.0f}"
        axes.text(column, row, text, color=colour, fontsize=8, ha="center", va="center")
    return figure


def curve_figure(
    lines: Mapping[str, Sequence[Sequence[Mapping[str, Any]]]],
    metrics: Mapping[str, str],
    ylabel: str,
) -> Figure:
    """Draws metrics by epoch.

    Args:
        lines: For each colour's name, the history of each repeat.
        metrics: For each colour's name, the metric to draw. Accuracies are shown in per cent.
        ylabel: The vertical axis' label.
    """
    figure, axes = new_axes(4.0, 3.0)
    for index, (name, histories) in enumerate(lines.items()):
        metric, colour = metrics[name], COLOURS[index % len(COLOURS)]
        scale = 100 if metric.endswith("accuracy") else 1
        for repeat, rows in enumerate(histories):
            points = [(row["epoch"], scale * row[metric]) for row in rows if metric in row]
            axes.plot(
                *zip(*points, strict=True),
                color=colour,
                linewidth=1.2,
                marker="." if len(points) <= 12 else "",
                label=None if repeat else name,
            )
    axes.set(xlabel="Epoch", ylabel=ylabel)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if len(lines) > 1:
        axes.legend(frameon=False, fontsize=8)
    return figure
