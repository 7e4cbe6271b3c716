"""`keras-radar predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import with_layout
from keras_radar.cli.models import start_for
from keras_radar.cli.options import (
    CodeOption,
    FromChipsFlag,
    ModelArgument,
    RejectRateOption,
    UnknownFlag,
)
from keras_radar.cli.output import JsonFlag, print_json_list
from keras_radar.files import csv_text


@with_layout
def command(
    model: ModelArgument,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_FOLDER...", help="The samples to label.")
    ],
    layout: dict[str, Any],
    fuse: Annotated[
        bool,
        typer.Option("--fuse", help="Treat all samples as views of one target, and answer once."),
    ] = False,
    running: Annotated[
        bool,
        typer.Option(
            "--running", help="After each sample, answer from all of its recording so far."
        ),
    ] = False,
    confidence: Annotated[
        float | None,
        typer.Option(
            metavar="P",
            help="The probability at which a running answer counts as decided. Default: 0.95.",
        ),
    ] = None,
    unknown: UnknownFlag = None,
    reject_rate: RejectRateOption = None,
    from_chips: FromChipsFlag = False,
    code: CodeOption = None,
    json: JsonFlag = False,
) -> None:
    """Label samples, as CSV on standard output."""
    start_for(model, code=code)
    from keras_radar.workflows.predicting import predict_in_batches

    layout |= {"from_chips": from_chips}
    batches = predict_in_batches(
        model,
        inputs,
        layout,
        fuse=fuse,
        running=running,
        confidence=confidence,
        unknown=unknown,
        reject_rate=reject_rate,
    )
    if json:
        print_json_list(row for rows in batches for row in rows)
        return
    for index, rows in enumerate(batches):
        print(csv_text(rows, header=index == 0), end="", flush=True)
