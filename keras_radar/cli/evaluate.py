"""`keras-radar evaluate`."""

from typing import Annotated

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.models import model_and_data, start_for
from keras_radar.cli.options import CodeOption, ModelArgument
from keras_radar.cli.output import JsonFlag, print_json, print_table
from keras_radar.cli.scores import print_scores

_RATES = ("precision", "recall", "f1")
_RUNNING = ("accuracy", "probability")


@with_data
def command(
    model: ModelArgument,
    data: DataChoice,
    views: Annotated[
        int, typer.Option(metavar="N", help="Answer from N views of each target together.")
    ] = 1,
    keep_trained: Annotated[
        bool,
        typer.Option("--keep-trained", help="Also score samples that the model was trained on."),
    ] = False,
    code: CodeOption = None,
    json: JsonFlag = False,
) -> None:
    """Score a trained model on a dataset's test split."""
    start_for(model, code=code)
    from keras_radar.workflows.evaluating import evaluate

    metrics = evaluate(*model_and_data(model, data), views=views, keep_trained=keep_trained)
    if json:
        print_json(metrics)
        return
    print_scores(metrics)
    print()
    rows = [(name, row) for name, row in metrics["classes"].items() if row["count"]]
    print_table(
        ["class, by the ensemble" if "repeats" in metrics else "class", "samples", *_RATES],
        [
            [name, row["count"], *(f"{row[rate]:.2%}" for rate in _RATES)]
            for name, row in [*rows, ("average", metrics)]
        ],
    )
    if tracks := metrics.get("tracks"):
        print()
        print_table(
            ["samples so far", "recordings", "accuracy", "mean probability"],
            [
                [row["samples"], row["recordings"], *(f"{row[key]:.2%}" for key in _RUNNING)]
                for row in tracks["by_samples"]
            ],
        )
