"""An audit's page."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from keras_radar.auditing.subject import Subject
from keras_radar.datasets import Dataset
from keras_radar.explanation.ground import replace_ground
from keras_radar.reports import audit_figures as figures
from keras_radar.reports.audit_figures import Check, accuracy_figure, sample_figure
from keras_radar.reports.embedding import embedding_figure
from keras_radar.reports.page import render

_LAWS = {"rayleigh": "Rayleigh", "lognormal": "Log-normal", "weibull": "Weibull", "k": "K"}
_ALTERING = {"background_replaced", "target_blanked"}
_SHIFTS = {"accuracy": "In range", "both_axes_accuracy": "On both axes"}
_ORDERS = {"explanation": "By the explanation", "power": "Strongest first", "random": "At random"}


def audit_report(record: Mapping[str, Any], data: Dataset, subject: Subject) -> str:
    """Returns the page, from the content of `audit.json` and the samples that it speaks of."""
    ran = {name: check for name, check in record["checks"].items() if check["status"] != "not_run"}
    drawers = _drawers(data, list(record["metrics"]["classes"]))
    mistakes = ran["mistakes"]["samples"]
    return render(
        "audit.html",
        record=record,
        ran=ran,
        figures={name: draw(ran[name]) for name, draw in drawers.items() if name in ran},
        examples=_examples(data, subject) if ran.keys() & _ALTERING else {},
        mistakes=[(m, sample_figure(data.test.x[m["position"]], data.range_m)) for m in mistakes],
        chips=data.has_chips,
    )


def _drawers(data: Dataset, class_names: list[str]) -> dict[str, Callable[[Check], Figure]]:
    unit = "pixels" if data.has_chips else "cells"

    def by_share(xlabel: str) -> Callable[[Check], Figure]:
        return lambda c: accuracy_figure([100 * s for s in c["share"]], c["accuracy"], xlabel)

    return {
        "azimuth_gap": figures.gap_figure,
        "background": figures.background_figure,
        "explanation_shares": figures.shares_figure,
        "deletion": lambda c: accuracy_figure(
            [100 * share for share in c["deleted"]],
            {_ORDERS[order]: curve for order, curve in c["probability"].items()},
            "Parts hidden (%)",
            "Probability of the original answer (%)",
        ),
        "noise": lambda c: accuracy_figure(
            c["snr_db"], c["accuracy"], "Signal-to-noise ratio (dB)"
        ),
        "clutter": lambda c: accuracy_figure(
            c["scr_db"],
            {_LAWS[law]: curve for law, curve in c["accuracy"].items()},
            "Signal-to-clutter ratio (dB)",
        ),
        "range_shift": lambda c: accuracy_figure(
            c["shift_cells"],
            {way: c[key] for key, way in _SHIFTS.items() if key in c},
            f"Shift ({unit})",
        ),
        "unknowns": figures.unknowns_figure,
        "replaced_pixels": by_share(f"{unit.capitalize()} replaced (%)"),
        "occlusion": by_share("Target hidden (%)"),
        "by_azimuth": figures.azimuth_figure,
        "calibration": figures.calibration_figure,
        "embedding": lambda c: embedding_figure(c["points"], c["labels"], class_names, data.title),
    }


def _examples(data: Dataset, subject: Subject) -> dict[str, Figure]:
    """Shows the alterations on the first sample, so that a poor mask can be seen."""
    y = subject.samples.y
    pair = [0, int(np.argmax(y != y[0]))]
    x, masks = subject.samples.x[pair], subject.masks[pair]
    return {
        "A test sample and its mask": sample_figure(x[0], data.range_m, masks[0]),
        "Another, of another class": sample_figure(x[1], data.range_m, masks[1]),
        "The first on the other's background": sample_figure(
            replace_ground(x, y[pair], masks)[0], data.range_m
        ),
        "The first with its target blanked": sample_figure(
            subject.blanked[0], data.range_m, like=x[0]
        ),
    }
