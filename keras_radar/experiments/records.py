"""Training cells, and measuring all that tables and figures need of them. No weights are kept."""

import math
import platform
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_radar import models
from keras_radar.auditing.baselines import unit_vectors
from keras_radar.auditing.embedding import tsne
from keras_radar.datasets import Dataset
from keras_radar.errors import TrainingError
from keras_radar.evaluation import score
from keras_radar.experiments.cells import VARIABLE, Cell
from keras_radar.explanation.attention import spread_over_input
from keras_radar.layers import PatchSpan
from keras_radar.models import RadarModel
from keras_radar.models.batching import predict_batches, views_for
from keras_radar.runs.folders import FORMAT_VERSION
from keras_radar.signal import centre, span
from keras_radar.training import Member, devices, train_members
from keras_radar.training.trainer import Progress

Record = dict[str, Any]

_SCORES = ("accuracy", "precision", "recall", "f1", "confusion", "span_correlation")
_CURVES = ("loss", "accuracy", "attention_loss", "test_accuracy")
_EXAMPLES = 4
_CURVE_POINTS = 40
_STAGES = (0.1, 0.3, 1.0)
_BATCH_BYTES = 2**22


def train_cells(cells: Sequence[Cell], checkpoints: Path, progress: Progress) -> list[Record]:
    """Trains cells of one family side by side, on the same seeds, and returns their records."""
    started = time.perf_counter()
    settings, data = cells[0].settings, cells[0].data.load()
    keeps, repeats = settings["keeps"], settings["repeats"]
    members = [
        Member(models.create(settings["model"], data, seed=seed, **cell.recipe.model_options), seed)
        for cell in cells
        for seed in range(settings["seed"], settings["seed"] + repeats)
    ]
    tester = _Tester(members[0].model, data, examples="examples" in keeps)

    def watch(model: RadarModel) -> dict[str, Any]:
        scores = tester.scores(tester.outputs(model))
        return {"test_accuracy": scores["accuracy"], "confusion": scores["confusion"]}

    untrained = watch(members[0].model) if "stages" in keeps else None
    done = train_members(
        members,
        cells[0].recipe,
        data,
        checkpoints=checkpoints,
        watch=watch if "curves" in keeps else None,
        progress=progress,
    )
    if any(done.diverged):
        raise TrainingError(f"The loss stopped being finite in {sum(done.diverged)} models.")

    records = []
    for cell, start in zip(cells, range(0, len(members), repeats), strict=True):
        own = done.models[start : start + repeats]
        histories = done.histories[start : start + repeats]
        outputs = [tester.outputs(model) for model in own]
        record = {
            "format_version": FORMAT_VERSION,
            "settings": cell.settings,
            "model_options": own[0].options,
            "dataset": data.title,
            "simulated": data.simulated,
            "class_names": list(data.class_names),
            "repeats": [tester.scores(output) for output in outputs],
        }
        if "curves" in keeps:
            record["curve"] = _mean_curve(histories)
        if untrained:
            record["stages"] = _stages([{"epoch": 0, **untrained}, *histories[0]])
        if "curves" in keeps and data.kind != "chip":
            record["profiles"] = _profiles(data, own[0], outputs[0])
        if "examples" in keeps and VARIABLE not in cell.settings["model_options"]:
            index, points = tsne(outputs[0]["embedding"], seed=settings["seed"])
            record["tsne"] = {"points": _rounded(points, 3), "y": data.test.y[index].tolist()}
        records.append(record)
    training = {
        "hardware": devices.accelerator() or f"CPU ({platform.machine()})",
        "backend": keras.backend.backend(),
        "precision": done.precision,
        "members": len(members),
        "seconds": round(done.seconds, 2),
        "compile_seconds": round(done.compile_seconds, 2),
        "total_seconds": round(time.perf_counter() - started, 2),
    }
    return [record | {"training": training} for record in records]


class _Tester:
    """Runs the test split through any of a family's models, with one compilation."""

    def __init__(self, runner: RadarModel, data: Dataset, *, examples: bool) -> None:
        self.runner, self.data, self.x = runner, data, data.test.x
        self.names = ("probabilities", "embedding", "attention") if examples else ("probabilities",)
        self.views = views_for(runner, data.test)
        if size := runner.crop_size:
            self.x = centre(self.x, size)
        # Processes that share a GPU wait their turn at every batch, so batches are few.
        batches = math.ceil(max(self.x.nbytes / _BATCH_BYTES, len(self.x) / 1024))
        self.batch_size = math.ceil(len(self.x) / batches)
        if examples:
            by_patch = PatchSpan(runner.options["patch_size"])(self.x)
            self.span = unit_vectors(keras.ops.convert_to_numpy(by_patch))

    def outputs(self, model: RadarModel) -> dict[str, np.ndarray]:
        """Returns the model's outputs. The runner's own weights are left as they were."""
        own = self.runner.get_weights() if model is not self.runner else None
        # Fitting may give a model of other sizes, which must run by itself.
        if own is None or [w.shape for w in own] != [tuple(w.shape) for w in model.weights]:
            return predict_batches(model.probe(*self.names), self.x, self.views, self.batch_size)
        self.runner.set_weights(model.get_weights())
        outputs = self.outputs(self.runner)
        self.runner.set_weights(own)
        return outputs

    def scores(self, outputs: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """Returns one repeat's scores."""
        scores = score(outputs["probabilities"], self.data.test.y, self.data.class_names)
        if "attention" in outputs:
            products = unit_vectors(outputs["attention"]) * self.span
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
        profiles["attention"] = _rounded(spread_over_input(model, outputs["attention"][index]), 3)
    return profiles
