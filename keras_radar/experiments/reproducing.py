"""`reproduce`: from experiments' names to their tables, figures and page."""

import dataclasses
import functools
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.datasets import DATASETS
from keras_radar.datasets.registry import source_paths
from keras_radar.errors import DataError, OptionError, check_choice, check_range
from keras_radar.experiments import data as experiment_data
from keras_radar.experiments.budgets import BUDGETS, Budget
from keras_radar.experiments.catalogue import experiments_named
from keras_radar.experiments.configurations import Planned, plan_setup
from keras_radar.experiments.data import PATH_OPTIONS, DataSpec
from keras_radar.experiments.declarations import Experiment, Setup
from keras_radar.experiments.publishing import Plans, publish
from keras_radar.experiments.records import measure, watch_test
from keras_radar.experiments.tables import Row
from keras_radar.runs.folders import claim_folder
from keras_radar.runs.limits import MAX_REPEATS, MAX_SEED
from keras_radar.runs.runner import run_trainings
from keras_radar.runs.workers import MAX_JOBS
from keras_radar.training.trainer import Progress

_SIMULATED = {"profiles": "sim_hrrp", "chips": "sim_sar"}
_SMOKE_AZIMUTH_STEP_DEG = 60.0


@dataclasses.dataclass(frozen=True)
class Reproduction:
    """What `reproduce` gives.

    Attributes:
        tables: The rows of each experiment's CSV file, by the experiment's name.
        page: The HTML page.
        left_out: What the data could not supply, and each configuration not trained, in words.
        failures: Why each configuration that failed did so.
    """

    tables: dict[str, list[Row]]
    page: Path
    left_out: list[str]
    failures: dict[str, str]


def reproduce(
    experiments: str | Sequence[str],
    dataset: str | None = None,
    *,
    out: str | os.PathLike[str],
    budget: str = "quick",
    epochs: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    train: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
    **data_options: Any,
) -> Reproduction:
    """Reruns experiments of the papers, and writes their CSV files, figures and one page.

    Each configuration is trained once and stored under `out/records`, where later calls find it.

    Args:
        experiments: The name of an experiment or a group, or several.
        dataset: A dataset's name. By default the simulated one that fits each experiment.
        out: The output folder.
        budget: `"smoke"`, `"quick"` or `"paper"`.
        epochs: Replaces the budget's length, for every model.
        repeats: Replaces the budget's repeats.
        seed: The first repeat's seed.
        jobs: How many processes train at once.
        scheduler: The address of a Dask cluster, whose workers train instead.
        train: Whether to train what `out` lacks. If not, only what it holds is drawn.
        overwrite: Whether to remove first what keras-radar wrote in `out`, records included.
        progress: Is told a task's name, the share of it that is done, and a note.
        **data_options: Arguments of `datasets.load`, such as `source`, with `data_seed` for its
            `seed`. A `protocol` takes the place of `soc`.
    """
    names = [experiments] if isinstance(experiments, str) else list(dict.fromkeys(experiments))
    chosen, effort = experiments_named(names), _budget(budget, epochs, repeats)
    check_range("seed", seed, 0, MAX_SEED, whole=True)
    check_range("jobs", jobs, 1, MAX_JOBS, whole=True)
    if overwrite and not train:
        raise OptionError("--overwrite removes the records that --no-train draws. Leave one out.")
    given = {"budget": budget, "epochs": epochs, "repeats": repeats, "seed": seed or None}
    command = _command(names, {"dataset": dataset} | given, data_options)
    try:
        plans, left_out = _plan(chosen, dataset, data_options, effort, seed)
        with claim_folder(out, "reproduce", {}, overwrite=overwrite) as folder:
            planned = {one.file: one for plan in plans.values() for one in plan.values()}
            configurations = [one.configuration for one in planned.values()]
            settings: Any = {file: one.settings for file, one in planned.items()}
            done = run_trainings(
                configurations if train else [],
                functools.partial(measure, settings),
                folder,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
                watch=functools.partial(watch_test, settings),
            )
            failures = {configurations[i].title: one.reason for i, one in done if one.error}
            missing = [
                one.configuration.title
                for one in planned.values()
                if not (folder.path / one.file).exists()
            ]
            left_out += [f"{title}: {failures.get(title, 'not trained.')}" for title in missing]
            run = {"budget": budget, "command": command}
            tables, page = publish(plans, folder, "+".join(names), run, left_out)
    finally:
        experiment_data.read.cache_clear()
    return Reproduction(tables, page, left_out, failures)


def _budget(name: str, epochs: int | None, repeats: int | None) -> Budget:
    check_choice("budget", name, BUDGETS)
    budget = BUDGETS[name]
    if epochs is not None:
        check_range("epochs", epochs, 1, whole=True)
        budget = dataclasses.replace(budget, epochs=dict.fromkeys(_SIMULATED, epochs))
    if repeats is not None:
        check_range("repeats", repeats, 1, MAX_REPEATS, whole=True)
        budget = dataclasses.replace(budget, repeats=repeats)
    return budget


def _plan(
    experiments: Mapping[str, Experiment],
    dataset: str | None,
    options: Mapping[str, Any],
    budget: Budget,
    seed: int,
) -> tuple[Plans, list[str]]:
    """Returns each experiment's run configurations, and what the data can't supply."""
    plans: dict[str, dict[Setup, Planned]] = {}
    left_out: dict[str, None] = {}
    for name, experiment in experiments.items():
        spec = _data_spec(dataset, experiment.takes, options, budget)
        if spec.read().has_chips != (experiment.takes == "chips"):
            left_out[f"{name} takes {experiment.takes}, which {spec.name} does not hold."] = None
            continue
        plans[name], lacking = {}, set()
        for setup in experiment.setups:
            try:
                if setup.condition not in lacking:
                    plans[name][setup] = plan_setup(setup, spec, budget, seed)
            except DataError as error:
                # Only a condition other than `soc` can fail to load, and once is enough.
                lacking |= {setup.condition} - {"soc"}
                part = setup.condition if setup.condition in lacking else "some rows"
                line = f"{name} goes without {part}: {error}"
                for key in PATH_OPTIONS:
                    for path in json.loads(spec.options).get(key, ()):
                        line = line.replace(path, "DIR")  # The page is made to be shared.
                left_out[line] = None
    if not plans:
        fitting = [name for name, spec in DATASETS.items() if experiment.takes in spec.gives]
        raise DataError(f"{next(iter(left_out))} Choose --dataset from: {', '.join(fitting)}.")
    return plans, list(left_out)


def _data_spec(name: str | None, takes: str, given: Mapping[str, Any], budget: Budget) -> DataSpec:
    if not isinstance(name, str) and (name is not None or "source" in given):
        raise OptionError(
            f"Name the data with --dataset ({', '.join(DATASETS)}): each condition loads its own."
        )
    name, options = name or _SIMULATED[takes], dict(given)
    options["seed"], protocol = options.pop("data_seed", 0), options.pop("protocol", None)
    if budget.per_class and name in _SIMULATED.values():
        options.setdefault("azimuth_step_deg", _SMOKE_AZIMUTH_STEP_DEG)
    for key in options.keys() & PATH_OPTIONS:
        options[key] = [str(path.absolute()) for path in source_paths(options[key])]
    as_json = json.dumps(options, default=lambda value: np.asarray(value).tolist())
    return DataSpec(name, as_json, budget.per_class, protocol)


def _command(names: Sequence[str], given: Mapping[str, Any], data: Mapping[str, Any]) -> str:
    """Returns the command that gives the same numbers, with DIR for each path."""
    options = {key: value for key, value in given.items() if value is not None}
    options |= {key: "DIR" if key in PATH_OPTIONS else value for key, value in data.items()}
    words = ["keras-radar", "reproduce", *names]
    for key, value in (options | {"out": "DIR"}).items():
        text = "none" if value is None else ",".join(map(str, np.ravel(value)))
        words += [f"--{key.replace('_', '-')}", text]
    return shlex.join(words)
