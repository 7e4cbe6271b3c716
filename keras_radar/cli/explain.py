"""`keras-radar explain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import with_layout
from keras_radar.cli.models import start_for
from keras_radar.cli.options import CodeOption, FromChipsFlag, ModelArgument
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json
from keras_radar.cli.progress import progress_display
from keras_radar.files import csv_text


@with_layout
def command(
    model: ModelArgument,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_FOLDER...", help="The samples to explain.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for pictures and arrays.")],
    layout: dict[str, Any],
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Explain only the first N samples.")
    ] = None,
    cell_m: Annotated[
        float | None, typer.Option(metavar="METRES", help="The length of a profile's range cell.")
    ] = None,
    from_chips: FromChipsFlag = False,
    overwrite: OverwriteFlag = False,
    code: CodeOption = None,
    json: JsonFlag = False,
) -> None:
    """Draw where a model looks in each sample."""
    start_for(model, code=code)
    from keras_radar.workflows.explaining import explain

    with progress_display() as progress:
        options = {"limit": limit, "cell_m": cell_m, "from_chips": from_chips, **layout}
        rows = explain(model, inputs, out=out, overwrite=overwrite, progress=progress, **options)
    if json:
        print_json(rows)
    else:
        print(csv_text(rows), end="")
