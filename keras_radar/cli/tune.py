"""`keras-radar tune`, which is also `python tuning/search.py`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.models import start_for
from keras_radar.cli.options import (
    NAME_HELP,
    EpochsOption,
    PrecisionOption,
    RecipeOption,
    SeedOption,
    SetOption,
    parse_settings,
)
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json, print_table
from keras_radar.cli.progress import progress_display
from keras_radar.cli.scores import print_run

if TYPE_CHECKING:
    from keras_radar.search.records import Search

_SHOWN = 10


@with_data
def command(
    data: DataChoice,
    name: Annotated[str, typer.Argument(metavar="NAME", help=NAME_HELP)] = "itavit",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The search's folder. Default: under runs/.")
    ] = None,
    grid: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.toml",
            help="A grid file, or a built-in grid's name. Default: the model's, small on a CPU.",
        ),
    ] = None,
    recipe: RecipeOption = "best",
    epochs: EpochsOption = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="How many models to train for each point of the grid.")
    ] = 1,
    seed: SeedOption = 0,
    holdout: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="The share of the training split that scores the trials."
        ),
    ] = 0.2,
    precision: PrecisionOption = "auto",
    settings: SetOption = None,
    wait_seconds: Annotated[
        float,
        typer.Option(
            metavar="S", help="In a distributed search, how long a worker waits for its chief."
        ),
    ] = 300,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Search a grid of options, and train and score the best. Run it again to resume."""
    options = parse_settings(settings, epochs)
    start_for(name, training=True)
    from keras_radar.models.blueprints import blueprint
    from keras_radar.workflows.tuning import tune

    model = blueprint(name)
    model.check_options(options)
    dataset = data.load(model.default_dataset)
    with progress_display() as progress:
        search = tune(
            model,
            dataset,
            out=out,
            grid=grid,
            recipe=recipe,
            repeats=repeats,
            seed=seed,
            holdout=holdout,
            precision=precision,
            wait_seconds=wait_seconds,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    if json and search:
        run, facts = search.run, ("dataset", "validation_count", "trials")
        test = {"accuracy": run.accuracy, "count": run.metrics["count"], "run": str(run.folder)}
        test["alarms"] = run.alarms
        print_json({fact: search.record[fact] for fact in facts} | {"best": search.best} | test)
    elif json:
        print_json({"trials": [], "best": None})
    elif search:
        _print_search(search)


def _print_search(search: "Search") -> None:
    """Prints the best trials, the winner and its test score."""
    from keras_radar.search.grids import describe

    completed = [trial for trial in search.trials if trial["score"] is not None]
    print_table(
        ["Trial", "Validation", "Values"],
        (
            [
                trial["trial"],
                f"{trial['score']:.2%}",
                describe({name: trial["values"].get(name) for name in search.record["varied"]}),
            ]
            for trial in completed[:_SHOWN]
        ),
    )
    failed = len(search.trials) - len(completed)
    print(f"\nTrials: {len(completed)} completed, {failed} failed")
    print(f"Winner: {describe(search.best['values'])}")
    print_run(search.run)
    print(f"Results: {search.folder / 'results.csv'}")
    print(f"Model: {search.folder}")
