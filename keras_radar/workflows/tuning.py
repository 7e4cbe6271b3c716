"""`tune`: from a grid of options to a ranking of its points and a trained winner."""

import logging
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from keras_radar.errors import TrainingError, check_range
from keras_radar.files import csv_text, json_text, write_json
from keras_radar.models.blueprints import Trainable, blueprint
from keras_radar.reports.page import png_bytes
from keras_radar.reports.search import search_figure
from keras_radar.runs.configuration import configure
from keras_radar.runs.folders import (
    FORMAT_VERSION,
    OutputFolder,
    claim_folder,
    default_folder,
    read_record,
    settings_hash,
)
from keras_radar.runs.records import run_files
from keras_radar.runs.runner import groups_of, run_trainings
from keras_radar.runs.scoring import warn_if_guessing
from keras_radar.runs.sources import DataSource, load_data
from keras_radar.search import cluster
from keras_radar.search.grids import GridSource, describe
from keras_radar.search.oracle import GridOracle, Outcome, Schedule
from keras_radar.search.records import Search, ranking_rows
from keras_radar.search.trials import Trials, score_trial
from keras_radar.search.tuner import GridTuner
from keras_radar.training import devices
from keras_radar.training.progress import logged_progress
from keras_radar.training.trainer import Progress
from keras_radar.workflows.training import finish_run

log = logging.getLogger(__name__)

_Train = Callable[[int, Path], list[Outcome]]


def tune(
    name: Trainable = "itavit",
    data: DataSource = None,
    *,
    out: str | os.PathLike[str] | None = None,
    grid: GridSource | None = None,
    recipe: str = "best",
    epochs: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    holdout: float = 0.2,
    precision: str = "auto",
    wait_seconds: float = 300,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Search | None:
    """Ranks a grid's points by validation accuracy, then trains the winner and tests it.

    Called again with the same arguments, it goes on from its last checkpoint, or returns the
    finished search. KerasTuner's environment variables make it a chief or a worker.

    Args:
        name: What to train, as `train` takes it.
        data: A dataset. By default the simulated one that fits the model.
        out: The search's folder. By default one under `runs/`, named after the settings.
        grid: A TOML file, the name of a grid that comes with the package, or a dict of lists. By
            default the model's own, which is a small one on a CPU.
        recipe: The recipe that the points change.
        epochs: Replaces the length of every trial, and of the winner's training.
        repeats: How many models to train for each point, and for the winner.
        seed: The first repeat's seed. It also chooses the validation samples.
        holdout: The share of the training split that scores the trials.
        precision: `"float32"`, `"mixed_bfloat16"`, or `"auto"` for the faster on this device.
        wait_seconds: How long a worker waits for its chief to answer.
        overwrite: Whether to replace what keras-radar wrote in `out` before.
        progress: Is told a task's name, the share of it that is done, and a note. By default
            these are logged, at `INFO`.
        **options: Model or recipe options to hold at one value, whatever the grid says.

    Returns:
        The search, or `None` in a worker.
    """
    check_range("wait_seconds", wait_seconds, 1, 10**6)
    devices.check_precision(precision)
    role = cluster.role_from_environment()
    model = blueprint(name)
    data = load_data(data, model.default_dataset, for_training=True)
    trials = Trials(model, data, recipe, seed, holdout)
    chosen = trials.grid(grid, options if epochs is None else {**options, "epochs": epochs})
    points = chosen.points()
    log.info(
        "%d trials of %s on %s, each scored on %s samples held out of the training split.",
        *(len(points), model.name, data.title, f"{len(trials.data.test):,}"),
    )
    shared: dict[str, Any] = {"repeats": repeats, "precision": precision}
    base = configure(model, data, recipe, {}, seed=seed, **shared)
    configurations = trials.checked(points, chosen.source, **shared)
    settings = base.settings(data) | {
        "grid": [list(table.items()) for table in chosen.tables],
        "validation": trials.data.fingerprint,
    }
    schedule = Schedule(settings_hash(settings), points, groups_of(configurations))
    varied = [option for option, values in chosen.choices().items() if len(values) > 1]
    report = progress or logged_progress()

    def train_group(group: int, checkpoints: Path) -> list[Outcome]:
        def overall(task: str, done: float, note: str) -> None:
            report("Trials", (group + done) / len(schedule.groups), note)

        own = [configurations[point] for point in schedule.groups[group]]
        done = dict(run_trainings(own, score_trial, checkpoints=checkpoints, progress=overall))
        return [
            {"score": None, "error": one.reason}
            if one.error
            else {name: one.record[name] for name in ("score", "accuracies")}
            for _, one in sorted(done.items())
        ]

    if role and not role.is_chief:
        _work(role, schedule, train_group, wait_seconds)
        return None
    out = default_folder(f"tune-{model.name}", data, settings) if out is None else out
    with claim_folder(out, "tune", settings, overwrite=overwrite) as folder:
        # Naming the files now finds a clash with the user's own before any training.
        folder.files(["results.csv", "results.png", *run_files(repeats)])
        if not folder.file("search.json").exists():
            record = {
                "format_version": FORMAT_VERSION,
                "settings": settings,
                "dataset": data.title,
                "validation_count": len(trials.data.test),
                "varied": varied,
                "trials": _run_trials(role, schedule, train_group, folder, varied),
            }
            # A run that is here already may be another winner's.
            folder.file("run.json").unlink(missing_ok=True)
            _write_ranking(record, folder)
        search = Search.load(folder.path)
        warn_if_guessing("The best trial", search.best["score"], trials.data.test)
        del trials.data, configurations[:]  # They hold a copy of the training split.
        log.info("The winner is trial %d.", search.best["trial"])
        values = dict(search.best["values"])
        first_seed = values.pop("seed", seed)
        winner = configure(
            model, data, recipe, values, seed=first_seed, record_file="run.json", **shared
        )
        search.run = finish_run(winner, winner.settings(data), folder, report)
        return search


def _run_trials(
    role: cluster.Role | None,
    schedule: Schedule,
    train_group: _Train,
    folder: OutputFolder,
    varied: list[str],
) -> list[dict[str, Any]]:
    """Gives every point an outcome, here or through workers, and returns them best first."""
    stored, total = folder.scratch / "trials", len(schedule.points)
    outcomes = {
        point: read_record(path, lambda one: one["outcome"]["score"])["outcome"]
        for point in range(total)
        if (path := stored / f"{point}.json").exists()
    }
    log.info(
        "Searching in %s%s", folder.path, f": {len(outcomes)} trials are done" * bool(outcomes)
    )

    def record(point: int, outcome: Outcome) -> None:
        write_json(stored / f"{point}.json", {"format_version": FORMAT_VERSION, "outcome": outcome})
        outcomes[point] = outcome
        values = describe({name: schedule.points[point][name] for name in varied})
        result = f"failed. {outcome['error']}" if "error" in outcome else f"{outcome['score']:.2%}"
        log.info("Trial %d of %d%s: %s", point + 1, total, values and f" ({values})", result)

    if role and len(outcomes) < total:
        cluster.serve(role, schedule, outcomes, record)
    elif not role:
        GridTuner(GridOracle(schedule, outcomes, record), train_group, folder.scratch).search()
    ranked = [{"trial": i + 1, "values": schedule.points[i], **outcomes[i]} for i in range(total)]
    return sorted(ranked, key=lambda trial: 1 if trial["score"] is None else -trial["score"])


def _work(role: cluster.Role, schedule: Schedule, train_group: _Train, wait: float) -> None:
    # Workers may share --out with the chief, so their checkpoints go to the user's cache.
    settings = {"search": schedule.search, "worker": role.name, "chief": role.address}
    path = platformdirs.user_cache_path("keras-radar") / "workers" / settings_hash(settings)
    with claim_folder(path, "tune", settings) as folder:
        oracle = GridOracle(schedule, (), lambda point, outcome: None)
        cluster.work(role, GridTuner(oracle, train_group, folder.scratch, role.name), oracle, wait)
    shutil.rmtree(path, ignore_errors=True)
    log.info("The chief has no more trials. It writes the results.")


def _write_ranking(record: Mapping[str, Any], folder: OutputFolder) -> None:
    """Writes the table, the plot and `search.json`. Raises `TrainingError` if nothing completed."""
    rows = ranking_rows(record)
    folder.write({"results.csv": csv_text(rows)})
    if rows[0]["error"]:
        # The cause may lie outside the grid, so the same command starts afresh.
        folder.clear_scratch()
        raise TrainingError(
            f"None of the {len(rows)} trials completed: {folder.path / 'results.csv'} has the "
            f"reasons. The first: {rows[0]['error']}"
        )
    folder.write(
        {"results.png": png_bytes(search_figure(record)), "search.json": json_text(record)}
    )
