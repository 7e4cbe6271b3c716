"""`keras-radar train`."""

from pathlib import Path
from typing import Annotated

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
    UnlabelledOption,
    parse_settings,
)
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json
from keras_radar.cli.progress import progress_display
from keras_radar.cli.scores import print_run
from keras_radar.errors import DataError


@with_data
def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=NAME_HELP)],
    data: DataChoice,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run folder. Default: under runs/.")
    ] = None,
    recipe: RecipeOption = "best",
    epochs: EpochsOption = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="How many models to train, each with its own seed.")
    ] = 1,
    seed: SeedOption = 0,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Fine-tune this preset, file or run.")
    ] = None,
    unlabelled: UnlabelledOption = None,
    precision: PrecisionOption = "auto",
    settings: SetOption = None,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Train a model and score it. Run it again to resume."""
    options = parse_settings(settings, epochs)
    start_for(name, training=True)
    from keras_radar.models.blueprints import blueprint
    from keras_radar.runs.sources import TO_ADD_A_CLASS, is_stored, load_members, recorded_reading
    from keras_radar.workflows.training import train

    model = blueprint(name)
    model.check_options(options)
    defaults = recorded_reading(load_members(init)[0]) if init and is_stored(init) else {}
    try:
        dataset = data.load(model.default_dataset, defaults)
    except DataError as error:
        if init and "two classes" in str(error):
            error.args = (f"{error} {TO_ADD_A_CLASS}",)
        raise
    with progress_display() as progress:
        run = train(
            model,
            dataset,
            out=out,
            recipe=recipe,
            repeats=repeats,
            seed=seed,
            init=init,
            unlabelled=unlabelled or None,
            precision=precision,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    if not json:
        print_run(run)
        return
    result = run.metrics | run.record["training"]
    result["nearest_neighbour_accuracy"] = run.record["nearest_neighbour_accuracy"]
    result["unlabelled"] = run.record.get("unlabelled")
    paths = {"run": str(run.folder), "report": str(run.report)}
    print_json(result | {"alarms": run.alarms} | paths)
