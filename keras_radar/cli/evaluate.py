"""`keras-radar evaluate`."""

from typing import Annotated

import typer

from keras_radar.cli.backend import start_keras
from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.options import ModelArgument
from keras_radar.cli.output import JsonFlag, print_json, print_table
from keras_radar.cli.scores import print_scores

_RATES = ("precision", "recall", "f1")


@with_data
def command(
    model: ModelArgument,
    data: DataChoice,
    views: Annotated[
        int, typer.Option(metavar="N", help="Fuse N looks at a target into each answer.")
    ] = 1,
    json: JsonFlag = False,
) -> None:
    """Score a trained model on a dataset's test split."""
    start_keras()
    from keras_radar.runs.records import load_model
    from keras_radar.runs.sources import simulated_for
    from keras_radar.workflows.evaluating import evaluate

    loaded = load_model(model)
    metrics = evaluate(loaded, data.load(simulated_for(loaded)), views=views)
    if json:
        print_json(metrics)
        return
    print_scores(metrics)
    print()
    rows = [(name, row) for name, row in metrics["classes"].items() if row["count"]]
    print_table(
        ["class", "samples", *_RATES],
        [
            [name, row["count"], *(f"{row[rate]:.2%}" for rate in _RATES)]
            for name, row in [*rows, ("average", metrics)]
        ],
    )
