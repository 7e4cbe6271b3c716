"""`keras-radar reproduce`."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.models import start_for
from keras_radar.cli.options import JobsOption, SchedulerOption, SeedOption
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json, print_table
from keras_radar.cli.progress import progress_display


@with_data
def command(
    experiments: Annotated[
        list[str],
        typer.Argument(
            metavar="EXPERIMENT...", help="Names from `keras-radar list`, or itavit, lvit or all."
        ),
    ],
    data: DataChoice,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")],
    budget: Annotated[
        str, typer.Option(metavar="smoke|quick|paper", help="How long and how often to train.")
    ] = "quick",
    epochs: Annotated[
        int | None,
        typer.Option(metavar="N", help="How long to train every model. Default: the budget's."),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds for each model. Default: the budget's.")
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    train: Annotated[
        bool, typer.Option(help="Train the missing runs, or only draw those that are done.")
    ] = True,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Rerun the papers' tables and figures. Run it again to resume."""
    start_for(jobs=jobs)
    from keras_radar.experiments.reproducing import reproduce

    with progress_display() as progress:
        done = reproduce(
            experiments,
            out=out,
            budget=budget,
            epochs=epochs,
            repeats=repeats,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            train=train,
            overwrite=overwrite,
            progress=progress,
            **data.options,
        )
    if json:
        print_json(vars(done) | {"page": str(done.page)})
    else:
        for name, rows in done.tables.items():
            _print_tables(name, rows)
        for line in done.left_out:
            print(f"Missing: {line}")
        print(f"Page: {done.page}")
    if done.failures:
        raise typer.Exit(1)


def _print_tables(name: str, rows: list[dict[str, Any]]) -> None:
    """Prints an experiment's numbers, but for those by class, which are too many."""
    from keras_radar.experiments.catalogue import EXPERIMENTS, PAPER_DATA

    paper_data = PAPER_DATA[EXPERIMENTS[name].takes]
    brief = [row for row in rows if row["metric"] not in ("confusion", "class_accuracy")]
    for title, group in itertools.groupby(brief, lambda row: row["table"]):
        table = list(group)
        used = dict.fromkeys(row["dataset"] for row in table if " + " not in row["dataset"])
        print(f"{name}, on {' and '.join(used)}. {title}")
        lines = [
            [
                row["row"],
                row["column"],
                f"{row['value']:.2f}",
                "" if row["low"] is None else f"{row['low']:.2f} to {row['high']:.2f}",
                "" if row["paper"] is None else f"{row['paper']:.2f}",
            ]
            for row in table
        ]
        print_table(["", "", "Ours", "95% interval", f"Published, on {paper_data}"], lines)
        print()
