"""`keras-radar detect`."""

import collections
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import with_scene_layout
from keras_radar.cli.models import start_for
from keras_radar.cli.options import CodeOption, ModelArgument, RejectRateOption, UnknownFlag
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json_list, print_table
from keras_radar.cli.progress import progress_display

log = logging.getLogger(__name__)


@with_scene_layout
def command(
    model: ModelArgument,
    scenes: Annotated[
        list[Path],
        typer.Argument(metavar="SCENE...", help="TIFF, SICD, .npy or MAT files, or folders."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for tables and pictures.")],
    layout: dict[str, Any],
    false_alarm_rate: Annotated[
        float,
        typer.Option(metavar="R", help="The chance of a false alarm at each pixel of clutter."),
    ] = 1e-7,
    target_size: Annotated[
        int | None,
        typer.Option(
            metavar="PIXELS",
            help="The side of a square around a target and its shadow. Default: the model's crop.",
        ),
    ] = None,
    unknown: UnknownFlag = None,
    reject_rate: RejectRateOption = None,
    drop_unknown: Annotated[
        bool, typer.Option("--drop-unknown", help="Leave unknown targets out.")
    ] = False,
    overwrite: OverwriteFlag = False,
    code: CodeOption = None,
    json: JsonFlag = False,
) -> None:
    """Find and label the targets in whole SAR scenes."""
    start_for(model, code=code)
    from keras_radar.workflows.detecting import detect

    with progress_display() as progress:
        rows = detect(
            model,
            scenes,
            out=out,
            false_alarm_rate=false_alarm_rate,
            target_size=target_size,
            unknown=unknown,
            reject_rate=reject_rate,
            drop_unknown=drop_unknown,
            overwrite=overwrite,
            progress=progress,
            **layout,
        )
    if json:
        print_json_list(rows)
    elif rows:
        counts = collections.Counter(row["label"] for row in rows)
        print_table(["label", "targets"], counts.most_common())
    log.info("Targets found: %s. See %s.", f"{len(rows):,}", out / "detections.csv")
