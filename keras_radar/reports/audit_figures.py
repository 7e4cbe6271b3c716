"""The figures of an audit, each from one check's numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from keras_radar.auditing.background import READERS
from keras_radar.auditing.leaks import TWIN_DEG
from keras_radar.explanation.segmentation import SHADOW, TARGET
from keras_radar.reports.figures import COLOURS, new_axes
from keras_radar.reports.samples import draw_chip, draw_span
from keras_radar.signal import is_chip, span

Check = Mapping[str, Any]

_SIZE = (4.2, 3.0)


def accuracy_figure(
    levels: Sequence[float],
    curves: Mapping[str, Sequence[float]] | Sequence[float],
    xlabel: str,
    ylabel: str = "Accuracy (%)",
) -> Figure:
    """Draws one curve of shares, or several by name, in per cent."""
    figure, axes = new_axes(*_SIZE)
    named = curves if isinstance(curves, Mapping) else {"": curves}
    for (name, values), marker in zip(named.items(), "os^Dv", strict=False):
        axes.plot(levels, np.multiply(values, 100), marker=marker, ms=4, label=name, clip_on=False)
    axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, 100))
    axes.grid(color="0.92")
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))
    if len(named) > 1:
        axes.legend(frameon=False, fontsize=8)
    return figure


def gap_figure(check: Check) -> Figure:
    """Draws how far test samples lie from the nearest training view."""
    figure, axes = new_axes(*_SIZE)
    kinds = {
        "azimuth_gap_counts": "Azimuth, at any elevation",
        "look_gap_counts": "Azimuth and elevation",
    }
    for (key, name), offset in zip(kinds.items(), (-0.2, 0.2), strict=True):
        axes.bar(np.arange(len(check[key])) + offset, check[key], 0.4, label=name)
    axes.axvline(TWIN_DEG, color="0.3", linestyle=":", label="Limit for nearly the same view")
    axes.set_xticks([0, 5, 10, 15, 20], ["0", "5", "10", "15", "20+"])
    axes.set(xlabel="Gap to the nearest training view (°)", ylabel="Test samples")
    axes.legend(frameon=False, fontsize=8)
    return figure


def background_figure(check: Check) -> Figure:
    """Draws what each way of reading the background scores, against chance."""
    figure, axes = new_axes(*_SIZE)
    readers = check["readers"]
    names = [READERS[name].replace(" in ", "\nin ").capitalize() for name in readers]
    accuracy, chance = ([100 * r[key] for r in readers.values()] for key in ("accuracy", "chance"))
    axes.barh(names, accuracy, 0.6)
    for row, value in enumerate(accuracy):
        axes.text(max(value, chance[row]) + 2, row, f"{value:.1f}", fontsize=8, va="center")
    axes.plot(chance, names, "|", color="black", markersize=24, markeredgewidth=2)
    axes.set(xlabel="Accuracy (%); | is chance", xlim=(0, 112))
    axes.tick_params(axis="y", labelsize=8)
    axes.invert_yaxis()
    return figure


def unknowns_figure(check: Check) -> Figure:
    """Draws how often the model answers "unknown", with a target and without."""
    figure, axes = new_axes(*_SIZE)
    shares = {"test samples": check["test_samples"]} | check["unknown"]
    names = [name.replace("_", " ").capitalize() for name in shares]
    colours = ["0.7", *[COLOURS[0]] * len(check["unknown"])]
    bars = axes.barh(names, [100 * share for share in shares.values()], 0.6, color=colours)
    axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
    axes.set(xlabel='Answered "unknown" (%)', xlim=(0, 115), xticks=range(0, 101, 20))
    axes.invert_yaxis()
    return figure


def shares_figure(check: Check) -> Figure:
    """Draws each region's share of the explanation beside its share of the area."""
    figure, axes = new_axes(*_SIZE)
    shares, places = check["shares"], np.arange(len(check["shares"]))
    kinds = {"weight": (f"Weight by {check['method']}", COLOURS[1]), "area": ("Area", "0.7")}
    for (key, (name, colour)), offset in zip(kinds.items(), (-0.2, 0.2), strict=True):
        values = [100 * share[key] for share in shares.values()]
        axes.bar(places + offset, values, 0.4, label=name, color=colour)
    axes.set_xticks(places, [name.capitalize() for name in shares])
    axes.set(ylabel="Share (%)", ylim=(0, 100))
    figure.legend(frameon=False, fontsize=8, ncols=2, loc="outside upper center")
    return figure


def azimuth_figure(check: Check) -> Figure:
    """Draws accuracy by sector of azimuth, as a polar plot. A sector with no samples is white."""
    figure = Figure(figsize=(_SIZE[0], 3.4), layout="constrained")
    axes = figure.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
    angles, width = np.radians(check["start_deg"]), np.radians(check["sector_deg"])
    heights = np.multiply(check["accuracy"], 100)
    axes.bar(angles, 100, width, align="edge", color="0.87", edgecolor="white")
    axes.bar(angles, heights, width, align="edge", color=COLOURS[5], edgecolor="white")
    axes.set_yticks([25, 50, 75, 100], ["25", "50", "75", "100%"], fontsize=8)
    axes.set(ylim=(0, 100), xlabel="Right (blue) and wrong (grey), by azimuth")
    return figure


def calibration_figure(check: Check) -> Figure:
    """Draws how often answers of each confidence are right. A point's area follows its count."""
    figure, axes = new_axes(*_SIZE)
    sizes = 8 + 200 * np.divide(check["count"], max(check["count"]))
    axes.plot([0, 100], [0, 100], color="0.6", linestyle=":", label="Perfect calibration")
    confidence, accuracy = (np.multiply(check[key], 100) for key in ("confidence", "accuracy"))
    axes.scatter(confidence, accuracy, sizes, color=COLOURS[0], alpha=0.8, clip_on=False)
    axes.set(xlabel="Top probability (%)", ylabel="Accuracy (%)", xlim=(0, 100), ylim=(0, 100))
    axes.legend(frameon=False, fontsize=8)
    return figure


def sample_figure(
    sample: np.ndarray,
    range_m: np.ndarray | None,
    mask: np.ndarray | None = None,
    like: np.ndarray | None = None,
) -> Figure:
    """Draws a chip or a profile, with any mask's target in orange and its shadow in blue.

    Decibels are against the peak of the sample, or of the one that it is to look `like`.
    """
    power = span((sample if like is None else like)[None])
    chip = is_chip(sample.shape)
    height = float(np.clip(0.6 + 1.8 * sample.shape[0] / sample.shape[1], 1.6, 3.2))
    figure, axes = new_axes(2.5, height) if chip else new_axes(3.2, 2.0)
    if not chip:
        ranges = draw_span(axes, sample, range_m, power.max())
        if mask is not None:
            limits = axes.get_ylim()
            axes.fill_between(ranges, *limits, mask == TARGET, color=COLOURS[1], alpha=0.25, lw=0)
        return figure
    # One glint would leave the ground, and so the shadow, black.
    draw_chip(axes, sample, np.quantile(power, 0.997))
    for value, colour in ((SHADOW, COLOURS[5]), (TARGET, COLOURS[1])):
        if mask is not None and (mask == value).any():
            axes.contour(mask == value, [0.5], colors=colour, linewidths=1)
    return figure
