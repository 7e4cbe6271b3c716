"""`compare`: from models and datasets to a table with intervals and paired tests."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from keras_radar.datasets import Dataset
from keras_radar.datasets.few_shots import few_shot
from keras_radar.datasets.folds import make_folds
from keras_radar.errors import OptionError, TrainingError, check_choice, check_range
from keras_radar.files import csv_text
from keras_radar.models.blueprints import blueprint
from keras_radar.models.code import names_function
from keras_radar.recipes import Recipe
from keras_radar.reports.comparison import column_of, comparison_files
from keras_radar.runs.comparisons import Comparison, Row, comparison_rows, score_for_comparison
from keras_radar.runs.configuration import RunConfiguration
from keras_radar.runs.entrants import SHARED_RECIPES, Entrant
from keras_radar.runs.folders import claim_folder, settings_hash
from keras_radar.runs.plans import Plan, as_list, names_plan, read_plan
from keras_radar.runs.runner import run_trainings
from keras_radar.runs.sources import load_data
from keras_radar.runs.unlabelled import Unlabelled, UnlabelledSource, is_rest, read_unlabelled
from keras_radar.runs.workers import MAX_JOBS
from keras_radar.training.progress import logged_progress
from keras_radar.training.trainer import Progress

DEFAULT_REPEATS = 3


def compare(
    models: Any,
    data: Dataset | str | Sequence[Dataset | str] | None = None,
    *,
    out: str | os.PathLike[str],
    protocols: Sequence[str] | str | None = None,
    shots: Sequence[int | None] | int | None = None,
    unlabelled: UnlabelledSource | None = None,
    repeats: int | None = None,
    folds: int | None = None,
    recipe: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Trains several models on the same data, and writes their scores as tables and a page.

    Each model is trained for every protocol, number of shots and fold. The runs are stored under
    `out/runs`, where later calls find them: adding a model trains that model alone. Any argument
    that is given replaces a plan's own.

    Args:
        models: A list of what `train` takes, or a dict of those by label. A TOML plan may be among
            them, or stand alone.
        data: A dataset or its name, or several. By default the simulated one that fits.
        out: The output folder.
        protocols: The dataset's protocols to compare on. By default its own.
        shots: Numbers of training samples for each class, with `None` for all.
        unlabelled: Samples without labels that every model learns from, as in `train`.
        repeats: The models of each run, a seed each: by default 3, or 1 with folds.
        folds: Cross-validates in this many folds, which keep recordings whole.
        recipe: `"best"`, the default, or `"quick"`: one recipe and augmentation for every network.
            `"own"` gives each model its own best, and `"paper"` its paper's where it has one.
        epochs: Replaces the length of every network's training.
        seed: The first repeat's seed: by default 0. It also draws the folds.
        jobs: How many processes train at once.
        scheduler: The address of a Dask cluster, whose workers train instead.
        overwrite: Whether to remove first what keras-radar wrote in `out`, runs included.
        progress: Is told a task's name, the share of it that is done, and a note.
        **options: Options of `Recipe`, for every network; and arguments of `datasets.load`, such
            as `source`, with `data_seed` for its `seed`.
    """
    check_range("jobs", jobs, 1, MAX_JOBS, whole=True)
    given: dict[str, Any] = {
        "repeats": repeats,
        "folds": folds,
        "recipe": recipe,
        "epochs": epochs,
        "seed": seed,
        "unlabelled": unlabelled,
        "protocols": protocols and as_list(protocols),
        "shots": None if shots is None else as_list(shots),
    }
    plan = _plan(models, data, options, {k: v for k, v in given.items() if v is not None})
    planned: dict[tuple[str, str], tuple[Row, list[str]]] = {}
    runs: dict[str | None, RunConfiguration] = {}
    settings: dict[str | None, dict[str, Any]] = {}
    for row, fold, configuration, own in _runs(plan):
        stem = re.sub(r"[^a-z0-9]+", "-", configuration.model.name.lower())[:40]
        name = f"runs/{stem}-{settings_hash(own)}"
        names = planned.setdefault((row["model"], column_of(row)), (row, []))[1]
        if len(names) != fold:
            raise OptionError(
                f"{row['model']} on {column_of(row)} is in the comparison twice. Leave one out, or "
                'tell them apart: models by a dict such as {"small": first, "large": second} or by '
                "a plan's `label`, and datasets by that too, or by their `name`."
            )
        names.append(name)
        file, title = f"{name}/run.json", f"{row['model']} on {column_of(row)}"
        title += f", fold {fold + 1}" * bool(plan.folds)
        runs[file] = dataclasses.replace(configuration, record_file=file, title=title)
        settings[file] = own

    with claim_folder(out, "compare", {}, overwrite=overwrite) as folder:
        folder.check_unchanged(
            path.name for path in folder.files(["results.csv", "results.tex", "results.html"])
        )
        configurations = list(runs.values())
        score = functools.partial(score_for_comparison, settings)
        report = progress or logged_progress()
        done = run_trainings(
            configurations, score, folder, jobs=jobs, scheduler=scheduler, progress=report
        )
        failures = {configurations[index].title: one.reason for index, one in done if one.error}
        rows = comparison_rows(folder.path, list(planned.values()))
        if not rows:
            raise TrainingError("No run finished. {}: {}".format(*next(iter(failures.items()))))
        folder.write(
            {"results.csv": csv_text(rows)} | comparison_files(rows, _notes(plan), failures)
        )
    return Comparison(folder.path, rows, failures)


def check_shared_options(names: Iterable[str]) -> None:
    """Raises `OptionError` unless each is an option of the recipe, which every network has."""
    try:
        for name in names:
            check_choice("option for every network:", name, Recipe.option_names())
    except OptionError as error:
        raise OptionError(
            f"{error} A model's own options go in a plan file, as in "
            'models = [{ model = "sarnet", options = { width = 16 } }].'
        ) from None


def _plan(models: Any, data: Any, options: dict[str, Any], given: dict[str, Any]) -> Plan:
    """Joins any plan file with the arguments."""
    labelled = (
        models.items() if isinstance(models, Mapping) else [(None, m) for m in as_list(models)]
    )
    files = [model for _, model in labelled if names_plan(model)]
    if len(files) > 1:
        raise OptionError(f"Give one plan, not {len(files)}. Its [[data]] tables can be several.")
    code = [model for _, model in labelled if names_function(model)]
    plan = read_plan(files[0], code) if files else Plan()
    planned = [one.model for one in plan.models if one.model in code]
    entrants = [*plan.models]
    entrants += [
        Entrant(model=model, label=label)
        for label, model in labelled
        if not (names_plan(model) or model in planned)
    ]
    if not entrants:
        raise OptionError("There is nothing to compare. Name models from `keras-radar list`.")
    training = {name: options.pop(name) for name in Recipe.option_names() if name in options}
    check_shared_options(plan.options)
    chosen = plan.data if data is None else as_list(data)
    chosen = [{"dataset": one} if isinstance(one, str) else one for one in chosen or [{}]]
    if options and any(isinstance(one, Dataset) for one in chosen):
        check_choice("option of a recipe:", next(iter(options)), Recipe.option_names())
    chosen = [one if isinstance(one, Dataset) else {**one, **options} for one in chosen]
    entrants = [dataclasses.replace(one, model=blueprint(one.model)) for one in entrants]
    plan = dataclasses.replace(
        plan, models=entrants, data=chosen, options={**plan.options, **training}, **given
    )
    check_choice("recipe", plan.recipe, (*SHARED_RECIPES, "own", "paper"))
    repeats = (1 if plan.folds else DEFAULT_REPEATS) if plan.repeats is None else plan.repeats
    return dataclasses.replace(plan, repeats=repeats)


def _runs(plan: Plan) -> Iterator[tuple[Row, int, RunConfiguration, dict[str, Any]]]:
    """Yields each run's row of the table, its fold, its checked configuration and its settings."""
    # No samples are held out, since calibration would change no accuracy.
    options = {"validation_fraction": 0.0, **plan.shared_options}
    zoo = [one.model for one in plan.models if one.model.radar_class or one.model.input_shape]
    default, checked = (zoo or [plan.models[0].model])[0].default_dataset, set()
    for title, whole in plan.datasets(default):
        whole = load_data(whole, default, for_training=True)
        folds: list[Any] = (
            [whole] if plan.folds is None else make_folds(whole, plan.folds, plan.seed)
        )
        counts = plan.shots or [whole.options.get("shots")]
        samples = None if plan.unlabelled is None else read_unlabelled(plan.unlabelled, whole)
        checked_pools: dict[int, Unlabelled] = {}
        for shots in counts:
            for number, fold in enumerate(folds):
                make = functools.partial(_subset, fold, shots)
                data, pool = make(), None
                # With all labels there is no rest, and the row shows what the others fall short of.
                if plan.unlabelled is not None and (samples or shots or not any(counts)):
                    pool = checked_pools.get(number) or Unlabelled.of(samples, data)
                    checked_pools[number] = pool
                for index, entrant in enumerate(plan.models):
                    one = entrant.configure(
                        data,
                        plan.recipe,
                        options,
                        repeats=plan.repeats,
                        seed=plan.seed,
                        unlabelled=pool,
                    )
                    if (key := (index, data.train.x.shape[1:])) not in checked:
                        checked.add(key)
                        one.check(data)
                    row = {"model": entrant.label or one.model.name, "dataset": title}
                    row |= {"protocol": data.protocol, "shots": shots}  # type: ignore[dict-item]
                    yield row, number, dataclasses.replace(one, data=make), one.settings(data)


def _subset(source: Dataset | Callable[[], Dataset], shots: int | None) -> Dataset:
    data = source() if callable(source) else source
    if shots is None:
        return dataclasses.replace(data, train=data.pool or data.train, pool=None)
    return few_shot(data, shots, data.options.get("seed", 0))


def _notes(plan: Plan) -> list[str]:
    """Says in sentences how the models were trained."""
    seeds = "one seed" if plan.repeats == 1 else f"the mean of {plan.repeats} seeds"
    notes = [f"Each score is {seeds}" + (f", over {plan.folds} folds." if plan.folds else ".")]
    if any(plan.shots) and plan.repeats != 1:
        notes.append("With few shots, each seed draws its own training samples.")
    if plan.unlabelled is not None:
        which = "the other training samples" if is_rest(plan.unlabelled) else "further samples"
        notes.append(f"The models also learn from {which}, without labels.")
    if plan.recipe in SHARED_RECIPES:
        apart = [
            one.label or one.model.name
            for one in plan.models
            if one.recipe or one.options.keys() & Recipe.option_names()
        ]
        but = f", except {', '.join(apart)}" * bool(apart)
        notes.append(f"All networks have the same recipe ({plan.recipe}) and augmentation{but}.")
    else:
        notes.append(
            "Each network has its own recipe"
            + (": its paper's, if it has one." if plan.recipe == "paper" else ".")
        )
    changes = {"every network": plan.shared_options}
    changes |= {one.label or one.model.name: dict(one.options) for one in plan.models}
    for whose, options in changes.items():
        if options:
            values = (
                f"{key}={getattr(value, '__name__', value)}" for key, value in options.items()
            )
            notes.append(f"Options of {whose}: {', '.join(values)}.")
    return notes
