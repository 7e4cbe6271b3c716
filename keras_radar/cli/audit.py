"""`keras-radar audit`."""

from pathlib import Path
from typing import Annotated

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.models import model_and_data, start_for
from keras_radar.cli.options import CodeOption, ModelArgument
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json, print_table
from keras_radar.cli.progress import progress_display


@with_data
def command(
    model: ModelArgument,
    data: DataChoice,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the page and JSON.")],
    masks: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Your own masks of the test samples: 0 ground, 1 target, 2 shadow.",
        ),
    ] = None,
    samples: Annotated[
        int, typer.Option(metavar="N", help="How many test samples to alter and explain.")
    ] = 500,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds their choice and the alterations.")
    ] = 0,
    overwrite: OverwriteFlag = False,
    code: CodeOption = None,
    json: JsonFlag = False,
) -> None:
    """Check what a model's score rests on, and say whether to trust it."""
    start_for(model, code=code)
    from keras_radar.runs.sources import check_apart
    from keras_radar.workflows.auditing import PAGE, audit

    check_apart(model, out)
    loaded, dataset = model_and_data(model, data)
    with progress_display() as progress:
        record = audit(
            loaded,
            dataset,
            out=out,
            masks=masks,
            samples=samples,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    if json:
        print_json(record)
        return
    print(*record["summary"], "", sep="\n")
    print_table(
        ["check", "status", "finding"],
        [
            [name.replace("_", " "), check["status"].replace("_", " "), check["finding"]]
            for name, check in record["checks"].items()
        ],
    )
    print(f"\nVerdict: {record['verdict'].replace('_', ' ')}")
    print(f"Report: {out / PAGE}")
