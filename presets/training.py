"""Runs the plan's jobs, and scores each seed."""

import functools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import keras_radar
from keras_radar.files import write_csv, write_json
from keras_radar.runs.workers import run_tasks
from presets.plan import JOBS


def train_jobs(names: Sequence[str], copies: dict[str, Path], out: Path, jobs: int) -> bool:
    """Trains into a run folder each, and gathers `results.csv`. Tells whether all went well."""
    failed = False
    for wave in (False, True):
        chosen = [name for name in names if bool(JOBS[name].init) == wave]
        tasks = [functools.partial(_train, name, copies, out) for name in chosen]
        for index, (_, error) in run_tasks(tasks, jobs, lambda *_: None, {}):
            print(chosen[index], error or "done", file=sys.stderr)
            failed |= bool(error)
    files = [out / f"{name}.json" for name in JOBS]
    rows = [row for file in files if file.exists() for row in json.loads(file.read_bytes())]
    write_csv(out / "results.csv", rows)
    return not failed


def _train(name: str, copies: dict[str, Path], out: Path, report: object) -> None:
    job = JOBS[name]
    data, init = job.data.load(copies, for_training=True), job.init and out / job.init
    run = keras_radar.train(job.model, data, out=out / name, init=init, **job.options)
    training, rows = run.record["training"], []
    for test in job.tests or (job.data,):
        scored = data if test == job.data else test.load(copies)
        each = [keras_radar.evaluate(model, scored) for model in run.models]
        row: dict[str, Any] = {
            "job": name,
            "model": job.model,
            "recipe": run.record["settings"]["recipe"],
            "init": job.init,
            "trained_on": str(job.data),
            "tested_on": str(test),
            "count": each[0]["count"],
            "accuracy": round(np.mean([metrics["accuracy"] for metrics in each]), 5),
            "accuracies": " ".join(f"{metrics['accuracy']:.5f}" for metrics in each),
            "aurocs": " ".join(f"{m['unknown']['auroc']:.4f}" for m in each if "unknown" in m),
            **{fact: training[fact] for fact in ("epochs", "device", "precision")},
            "command": f"python -m presets train {name} --discs DIR --folders DIR",
        }
        rows.append(row)
    write_json(out / f"{name}.json", rows)
