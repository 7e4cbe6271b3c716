"""Attention drawn over a profile's span, or over a chip."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from keras_radar.reports.figures import COLOURS, new_axes
from keras_radar.reports.samples import draw_chip, draw_span

_TINT = LinearSegmentedColormap.from_list("tint", [(COLOURS[1], 0.0), (COLOURS[1], 0.45)])


def draw_tint(axes: Axes, weights: np.ndarray, top: float | None = None) -> AxesImage:
    """Tints a chip orange, from clear at a weight of 0 to full at `top` or the largest."""
    return axes.imshow(weights, cmap=_TINT, vmin=0, vmax=top or max(weights.max(), 1e-30))


def profile_attention_figure(
    profile: np.ndarray,
    attention: Mapping[str, np.ndarray],
    range_m: np.ndarray | None,
    title: str,
) -> Figure:
    """Draws one profile's span, with named attentions `(cells,)` over it."""
    figure, axes = new_axes(4.2, 2.6)
    ranges = draw_span(axes, profile, range_m)
    axes.set_ylabel(axes.get_ylabel().replace(")", ", grey)"))
    axes.set_title(title, fontsize=10)
    over = axes.twinx()
    for colour, (name, weights) in zip(COLOURS, attention.items(), strict=False):
        over.step(ranges, weights, where="mid", color=colour, linewidth=1.4, label=name)
    over.set_ylim(bottom=0)
    over.set_ylabel("Attention per patch")
    over.spines["top"].set_visible(False)
    if len(attention) > 1:
        figure.legend(frameon=False, fontsize=8, loc="outside lower center", ncols=len(attention))
    return figure


def chip_attention_figure(chip: np.ndarray, attention: np.ndarray, title: str) -> Figure:
    """Draws a chip in decibels, tinted by an attention for each of its pixels."""
    figure, axes = new_axes(2.6, 2.7)
    draw_chip(axes, chip)
    draw_tint(axes, attention)
    axes.set_title(title, fontsize=10)
    return figure
