"""The figures of the papers' experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from keras_radar.reports.figures import COLOURS, label, new_axes
from keras_radar.reports.samples import decibels, draw_span

Rows = Sequence[Mapping[str, Any]]
"""Numbers, each with its `row`, `column`, `value`, `low`, `high` and `paper`."""

Curve = tuple[Sequence[float], Sequence[float]]


def labels(rows: Rows, key: str) -> list[str]:
    """Returns the distinct values of `key`, in order."""
    return list(dict.fromkeys(row[key] for row in rows))


def error_bars(rows: Rows, key: str = "value") -> np.ndarray:
    """Returns how far each row's interval reaches below and above its value of `key`."""
    return np.array(
        [
            [0 if row[end] is None else abs(row[end] - row[key]) for row in rows]
            for end in ("low", "high")
        ]
    )


def _titled(figure: Figure, title: str, legend_columns: int = 0) -> Figure:
    figure.suptitle(title, fontsize=10, parse_math=False)
    if legend_columns:
        figure.legend(loc="outside lower center", ncols=legend_columns, frameon=False, fontsize=8)
    return figure


def interval_figure(rows: Rows, xlabel: str, title: str, paper: str) -> Figure:
    """Draws each number with its interval, and the published one, called `paper`, beside it."""
    names, columns = labels(rows, "row"), labels(rows, "column")
    figure, axes = new_axes(6.8, 1.5 + len(names) * (0.2 + 0.1 * len(columns)))
    for index, column in enumerate(columns):
        own, colour = [row for row in rows if row["column"] == column], COLOURS[index]
        y = np.array([names.index(row["row"]) for row in own])
        y = y + 0.3 * (index - (len(columns) - 1) / 2)
        name = column if len(columns) > 1 else "Ours"
        values = [row["value"] for row in own]
        style: dict[str, Any] = {"color": colour, "ms": 5}
        axes.errorbar(
            values, y, xerr=error_bars(own), fmt="o", label=f"{name}, 95% interval", **style
        )
        published = np.array([row["paper"] for row in own], float)
        axes.plot(published, y, "D", mfc="none", **style)
    if any(row["paper"] is not None for row in rows):
        axes.plot([], [], "D", mfc="none", color="0.3", ms=5, label=paper)
    if all(row["unit"] == "points" for row in rows):
        axes.axvline(0, color="0.3", linewidth=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.set_yticks(np.arange(len(names)) - 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(axis="y", which="minor", color="0.9")
    axes.set(xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
    return _titled(figure, title, 3)


def cost_figure(accuracies: Rows, costs: Rows, title: str) -> Figure:
    """Draws accuracy and cost against the patch size, which is each number's `row`."""
    figure, axes = new_axes(5.6, 3.6)
    sizes, second = labels(accuracies, "row"), axes.twinx()
    values = [row["value"] for row in accuracies]
    axes.errorbar(sizes, values, error_bars(accuracies), fmt="o-", label="Accuracy, 95% interval")
    second.plot(sizes, [row["value"] for row in costs], "s--", color=COLOURS[1], label="Cost")
    axes.set(xlabel="Patch size (cells)", ylabel="Accuracy (%)")
    second.set(ylabel="MFLOPs per profile", ylim=(0, None))
    second.spines["top"].set_visible(False)
    return _titled(figure, title, 2)


def class_figure(rows: Rows, title: str) -> Figure:
    """Draws accuracies in per cent as a grid, with a row per method and a column per class."""
    names, columns = labels(rows, "row"), labels(rows, "column")
    values = np.reshape([row["value"] for row in rows], (len(names), len(columns)))
    figure, axes = new_axes(min(3.6 + 0.5 * len(columns), 14), 1.8 + 0.35 * len(names))
    lowest = min(values.min(), 95)
    image = axes.imshow(values, cmap="Blues", vmin=lowest, vmax=100, aspect="auto")
    figure.colorbar(image, label="Accuracy (%)")
    axes.set_yticks(range(len(names)), names)
    if len(columns) <= 20:
        ticks = range(len(columns)), [label(name) for name in columns]
        axes.set_xticks(*ticks, rotation=45, ha="right", rotation_mode="anchor")
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if value > 0.45 * lowest + 55 else "black"
            axes.text(column, row, f"{value:.1f}", c=colour, size=8, ha="center", va="center")
    return _titled(figure, title)


def paired_curves_figure(
    curves: Mapping[str, Mapping[str, Curve]], ylabel: str, title: str, *, log: bool = False
) -> Figure:
    """Draws curves by epoch, with a colour for each pair: one solid, the other dashed."""
    figure, axes = new_axes(5.6, 4.0)
    styles: dict[str, str] = {}
    for colour, (name, pair) in zip(COLOURS, curves.items(), strict=False):
        axes.plot([], [], color=colour, linewidth=4, label=name)
        for variant, curve in pair.items():
            style = styles.setdefault(variant, "--" if styles else "-")
            axes.plot(*curve, style, color=colour, linewidth=1.3, marker="." * (len(curve[0]) < 3))
    for variant, style in styles.items():
        axes.plot([], [], style, color="0.3", linewidth=1.3, label=variant)
    axes.set(xlabel="Epoch", ylabel=ylabel, yscale="log" if log else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return _titled(figure, title, 4)


def clutter_figure(
    clean: np.ndarray, cluttered: np.ndarray, range_m: Sequence[float] | None, title: str
) -> Figure:
    """Draws a profile's span before and after clutter was added, from its root `(cells,)`."""
    figure, axes = new_axes(4.2, 2.8)
    peak = float(max(clean.max(), cluttered.max())) ** 2
    ranges = draw_span(axes, clean[:, None], range_m, peak)
    axes.collections[0].set_label("Clean")
    axes.plot(ranges, decibels(np.square(cluttered), peak), linewidth=1, label="In clutter")
    return _titled(figure, title, 2)
