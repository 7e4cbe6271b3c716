"""`keras-radar predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import with_layout
from keras_radar.cli.models import start_for
from keras_radar.cli.options import CodeOption, ModelArgument
from keras_radar.cli.output import JsonFlag, print_json_list
from keras_radar.files import csv_text

UnknownFlag = Annotated[
    bool | None,
    typer.Option(
        "--unknown/--no-unknown",
        help='Answer "unknown" to samples unlike the training data, or always name a class.',
        show_default=False,
    ),
]
RejectRateOption = Annotated[
    float | None,
    typer.Option(metavar="R", help='The share of ordinary samples to call "unknown": 0.01.'),
]


@with_layout
def command(
    model: ModelArgument,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_FOLDER...", help="The samples to label.")
    ],
    layout: dict[str, Any],
    fuse: Annotated[
        bool, typer.Option("--fuse", help="All samples are views of one target: answer once.")
    ] = False,
    running: Annotated[
        bool, typer.Option("--running", help="Answer from all of a recording's samples so far.")
    ] = False,
    confidence: Annotated[
        float | None,
        typer.Option(metavar="P", help="With --running, the probability that decides: 0.95."),
    ] = None,
    unknown: UnknownFlag = None,
    reject_rate: RejectRateOption = None,
    from_chips: Annotated[
        bool,
        typer.Option("--from-chips", help="Turn SAR chips into profiles, as mstar_hrrp does."),
    ] = False,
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
