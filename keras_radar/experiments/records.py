"""Measuring all that the papers' tables and figures need. No weights are kept."""

import math
import platform
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np

from keras_radar.auditing.embedding import tsne
from keras_radar.datasets import Dataset
from keras_radar.evaluation import score
from keras_radar.explanation.attention import spread_over_input
from keras_radar.explanation.placing import rolled
from keras_radar.layers import PatchSpan
from keras_radar.models import RadarModel
from keras_radar.models.batching import predict_batches, views_for
from keras_radar.models.state import standing_in
from keras_radar.runs.configuration import RunConfiguration
from keras_radar.runs.runner import Outcome, Trained
from keras_radar.signal import span
from keras_radar.signal.power import unit_vectors
from keras_radar.training import devices
from keras_radar.training.trainer import Watch

Settings = Mapping[str | None, dict[str, Any]]
"""Each configuration's `Planned.settings`, by its record's file."""

Record = dict[str, Any]

_SCORES = ("accuracy", "precision", "recall", "f1", "confusion", "span_correlation")
_CURVES = ("loss", "accuracy", "attention_loss", "test_accuracy")
_EXAMPLES = 4
_CURVE_POINTS = 40
_STAGES = (0.1, 0.3, 1.0)


def watch_test(settings: Settings, configuration: RunConfiguration, data: Dataset) -> Watch | None:
    """Returns what measures the curves of the papers' figures. Nothing is chosen by them."""

    def watch(model: RadarModel) -> dict[str, Any]:
        scores = _scores(model, data, _outputs(model, model, data))
        return {"test_accuracy": scores["accuracy"], "confusion": scores["confusion"]}

    return watch if "curves" in settings[configuration.record_file]["keeps"] else None


def measure(all_settings: Settings, trained: Trained) -> Outcome:
    """Returns a configuration's record."""
    settings, data = all_settings[trained.configuration.record_file], trained.data
    keeps, first = settings["keeps"], trained.models[0]
    more = ("embedding", "attention") if "examples" in keeps else ()
    outputs = [_outputs(trained.runner, model, data, *more) for model in trained.models]
    hardware = devices.accelerator() or f"CPU ({platform.machine()})"
    record = {
        "settings": settings,
        "model_options": first.options,
        "dataset": data.title,
        "simulated": data.simulated,
        "class_names": list(data.class_names),
        "repeats": [_scores(first, data, output) for output in outputs],
        "training": trained.training | {"hardware": hardware, "backend": keras.backend.backend()},
    }
    if "curves" in keeps:
        record["curve"] = _mean_curve(trained.histories)
    if "stages" in keeps:
        untrained = _outputs(trained.runner, trained.configuration.member(data).model, data)
        record["stages"] = _stages(
            [{"epoch": 0, **_scores(first, data, untrained)}, *trained.histories[0]]
        )
    if "curves" in keeps and not data.has_chips:
        record["profiles"] = _profiles(data, first, outputs[0])
    if "examples" in keeps and not settings["model_options"]:
        index, points = tsne(outputs[0]["embedding"], seed=settings["seed"])
        record["tsne"] = {"points": _rounded(points, 3), "y": data.test.y[index].tolist()}
    return Outcome(record)


def _outputs(runner: RadarModel, model: RadarModel, data: Dataset, *more: str) -> Any:
    with standing_in(runner, model) as compiled:
        probe = compiled.probe("probabilities", *more)
        return predict_batches(probe, data.test.x, views_for(model, data.test))


def _scores(model: RadarModel, data: Dataset, outputs: Mapping[str, np.ndarray]) -> dict[str, Any]:
    scores = score(outputs["probabilities"], data.test.y, data.class_names)
    if "attention" in outputs:
        aligned = model.centred(data.test.x)
        by_patch = keras.ops.convert_to_numpy(PatchSpan(model.options["patch_size"])(aligned))
        products = unit_vectors(outputs["attention"]) * unit_vectors(by_patch)
        scores["span_correlation"] = float(products.sum(axis=1).mean())
    return {name: scores[name] for name in _SCORES if name in scores}


def _rounded(values: Any, digits: int = 4) -> Any:
    """Returns nested lists with so many significant digits."""
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values).tolist()


def _mean_curve(histories: Sequence[Sequence[Mapping[str, Any]]]) -> list[dict[str, float]]:
    """Averages the repeats, at the watched epochs and at others that crowd toward the first."""
    shown = set(np.square(np.linspace(1, len(histories[0]) ** 0.5, _CURVE_POINTS)).round())
    return [
        {
            name: _rounded(np.mean([row[name] for row in rows]))
            for name in rows[0]
            if name in _CURVES
        }
        | {"epoch": rows[0]["epoch"]}
        for rows in zip(*histories, strict=True)
        if rows[0]["epoch"] in shown or "test_accuracy" in rows[0]
    ]


def _stages(history: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    watched = [row for row in history if "confusion" in row]
    places = sorted({0, *(math.ceil(share * (len(watched) - 1)) for share in _STAGES)})
    return [{name: watched[place][name] for name in ("epoch", "confusion")} for place in places]


def _profiles(data: Dataset, model: RadarModel, outputs: Mapping[str, np.ndarray]) -> Record:
    """Returns evenly spaced test profiles as the root of their span, with what else is known."""
    test, count = data.test, _EXAMPLES if "attention" in outputs else 1
    known = np.flatnonzero(test.y >= 0)
    index = known[((np.arange(count) + 0.37) * len(known) / count).astype(int)]
    profiles = {
        "y": test.y[index].tolist(),
        "range_m": None if data.range_m is None else _rounded(data.range_m),
    }
    for name, x in {"amplitude": test.x, "clean": test.clean}.items():
        if x is not None:
            profiles[name] = _rounded(np.sqrt(span(x[index])), 3)
    if "attention" in outputs:
        aligned = spread_over_input(model, outputs["attention"][index])
        profiles["attention"] = _rounded(rolled(aligned, model.offsets(test.x[index])), 3)
    return profiles
