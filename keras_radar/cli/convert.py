"""`keras-radar convert`."""

from pathlib import Path
from typing import Annotated

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json


@with_data
def command(
    data: DataChoice,
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="The file to write.")],
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Save a dataset as one .npz file, which --source reads."""
    from keras_radar.workflows.converting import check_destination, convert
    from keras_radar.workflows.inspecting import inspect

    check_destination(out, overwrite=overwrite)  # Loading can take minutes.
    dataset = data.load("sim_hrrp")
    path = convert(dataset, out, overwrite=overwrite)
    if json:
        print_json({"path": str(path), **inspect(dataset)})
    else:
        counts = f"{len(dataset.train)} training and {len(dataset.test)} test samples"
        print(f"Wrote {counts} of {dataset.title} to {path}")
