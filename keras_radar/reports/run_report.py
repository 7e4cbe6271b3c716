"""A run's `report.html`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from keras_radar.datasets import Dataset
from keras_radar.evaluation.rejection import REJECT_RATE, held_out_count
from keras_radar.explanation.attention import has_attention, spread_over_input
from keras_radar.explanation.placing import rolled
from keras_radar.models import OwnModel, RadarModel
from keras_radar.reports.attention import chip_attention_figure, profile_attention_figure
from keras_radar.reports.figures import confusion_figure, curve_figure, label
from keras_radar.reports.page import render
from keras_radar.signal import centre

Histories = Sequence[Sequence[Mapping[str, Any]]]

MAX_EXAMPLES = 12
"""The most classes whose attention is shown."""


def run_report(
    record: Mapping[str, Any], histories: Histories, model: RadarModel, data: Dataset
) -> str:
    """Returns the page, from the content of `run.json`, the histories and the first model."""
    metrics, settings, training = record["metrics"], record["settings"], record["training"]
    return render(
        "run.html",
        record=record,
        model_name=model.name if isinstance(model, OwnModel) else type(model).__name__,
        confusion=confusion_figure(metrics["confusion"], list(metrics["classes"]), data.title),
        curves=_curves(histories, (record["pilot"] or {}).get("history")),
        attention=_attention(model, data) if has_attention(model) else [],
        chips=data.has_chips,
        centres=model.centring is not None,
        held_out=0 if metrics["rejected"] is None else held_out_count(model),
        reject_rate=REJECT_RATE,
        settings={
            "Data": f"{data.title}, {len(data.train):,} training samples; {_listed(data.options)}",
            "Model": f"{model.count_params():,} weights; {_listed(settings['model_options'])}",
            "Recipe": f"{settings['recipe']}; {_listed(settings['recipe_options'])}",
            **({"Geometry": data.geometry} if data.geometry.known else {}),
            "Seed": settings["seed"],
            "Training": f"{training['device']}, {training['precision']}, "
            f"{training['seconds']:,.0f} s, {training['samples_per_second']:,.0f} samples a second",
            "Versions": _listed(record["versions"]),
            "Fingerprint": data.fingerprint[:16],
        },
    )


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _curves(histories: Histories, pilot: Sequence[Mapping[str, Any]] | None) -> dict[str, Figure]:
    shown = {"accuracy": "Training accuracy (%)", "loss": "Training loss"}
    shown["attention_loss"] = "Attention loss, unweighted"
    curves = {
        ylabel: curve_figure({"": histories}, {"": metric}, ylabel)
        for metric, ylabel in shown.items()
        if histories[0] and metric in histories[0][0]
    }
    if pilot:
        metrics = {"Training": "accuracy", "Validation": "validation_accuracy"}
        lines = {name: [pilot] for name in metrics}
        curves["Validation accuracy"] = curve_figure(lines, metrics, "Accuracy (%)")
    return curves


def _attention(model: RadarModel, data: Dataset) -> list[Figure]:
    labels = np.unique(data.test.y[data.test.y >= 0])[:MAX_EXAMPLES]
    members = [np.flatnonzero(data.test.y == y) for y in labels]
    x = data.test.x[[indices[len(indices) // 3] for indices in members]]
    maps = spread_over_input(model, model.attention(x))
    if size := model.crop_size:
        x = centre(model.centred(x), size)
    else:
        maps = rolled(maps, model.offsets(x))
    figures = []
    for y, sample, weights in zip(labels, x, maps, strict=True):
        title = label(data.class_names[y])
        if size:
            figures.append(chip_attention_figure(sample, weights, title))
        else:
            figures.append(profile_attention_figure(sample, {"": weights}, data.range_m, title))
    return figures
