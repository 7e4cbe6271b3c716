"""`keras-radar compare`."""

from pathlib import Path
from typing import Annotated

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.models import start_for
from keras_radar.cli.options import (
    EpochsOption,
    JobsOption,
    SchedulerOption,
    UnlabelledOption,
    parse_settings,
)
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json, print_table
from keras_radar.cli.progress import progress_display
from keras_radar.errors import OptionError


@with_data
def command(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...", help="Models from `keras-radar list`, FILE.py:FUNCTION or PLAN.toml."
        ),
    ],
    data: DataChoice,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")],
    protocols: Annotated[
        str | None, typer.Option(metavar="A,B", help="The dataset's protocols to compare on.")
    ] = None,
    shots: Annotated[
        str | None,
        typer.Option(metavar="5,10,all", help="Train on this many samples of each class, in turn."),
    ] = None,
    unlabelled: UnlabelledOption = None,
    repeats: Annotated[
        int | None,
        typer.Option(metavar="N", help="Seeds for each model. Default: 3, or 1 with --folds."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Cross-validate, keeping recordings whole.")
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="best|quick|own|paper",
            help="best (the default) and quick train every network alike. own and paper give each "
            "its own recipe, or its paper's.",
        ),
    ] = None,
    epochs: EpochsOption = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The first seed. Default: 0.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A recipe option for every network."),
    ] = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Train several models on the same data, and rank them. Run it again to resume."""
    counts = shots and [None if word.lower() == "all" else _count(word) for word in _words(shots)]
    options = parse_settings(settings, epochs)
    start_for(*names, training=True, jobs=jobs)
    from keras_radar.reports.comparison import column_of
    from keras_radar.workflows.comparing import check_shared_options, compare

    check_shared_options(options)
    with progress_display() as progress:
        done = compare(
            names,
            out=out,
            protocols=_words(protocols) if protocols else None,
            shots=counts or None,
            unlabelled=unlabelled or None,
            repeats=repeats,
            folds=folds,
            recipe=recipe,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            **options,
            **data.options,
        )
    if json:
        print_json({"rows": done.rows, "failures": done.failures, "page": str(done.page)})
    else:
        for title in dict.fromkeys(map(column_of, done.rows)):
            own = [row for row in done.rows if column_of(row) == title]
            print(f"{title}: {own[0]['count']:,} test samples")
            print_table(
                ["Model", "Accuracy", "95% interval", "p-value", "Parameters", "Seconds"],
                map(_line, sorted(own, key=lambda row: -row["accuracy"])),
            )
            print(f"Alarm: {own[0]['alarms']}\n" if own[0]["alarms"] else "")
        for title, reason in done.failures.items():
            print(f"Missing: {title}. {reason}")
        print(f"Page: {done.page}")
    if done.failures:
        raise typer.Exit(1)


def _line(row: dict) -> list[str]:
    p_value = "best" if row["best"] else "" if row["p_value"] is None else f"{row['p_value']:.2g}"
    scores = f"{row['accuracy']:.2%}", f"{row['low']:.1%} to {row['high']:.1%}", p_value
    return [row["model"], *scores, f"{row['parameters']:,}", f"{row['seconds']:.1f}"]


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _count(word: str) -> int:
    if not word.isdecimal():
        raise OptionError(f"--shots needs whole numbers or all, as in 5,10,all, but has {word!r}.")
    return int(word)
