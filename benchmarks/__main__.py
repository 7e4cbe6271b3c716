"""Runs us and the peers in turn, and writes a CSV file for each part."""

import importlib
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.backend import has_gpu
from keras_radar.errors import KerasRadarError, check_choice
from keras_radar.files import csv_text, write_csv

# Features come first, while this process is small: a child's peak memory starts from its parent's.
PARTS = ("features", "training", "inference", "accuracy", "memory")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for the files.")] = Path("runs/benchmarks"),
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A feature or an accuracy job to time.")
    ] = None,
    small: Annotated[bool, typer.Option("--small", help="Leave large inputs out.")] = False,
    mstar: Annotated[Path | None, typer.Option(exists=True, help="The MSTAR discs.")] = None,
    folders: Annotated[
        Path | None, typer.Option(exists=True, help="MSTAR's class folders, for accuracy.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="The runs of each accuracy job.")] = 3,
) -> None:
    """Time keras-radar beside its peers. Leave the machine otherwise idle."""
    gpu, parts = has_gpu(), parts or list(PARTS[: 1 if only else None])
    options: dict[str, dict[str, Any]] = {
        "features": {"names": only or (), "small": small, "mstar": mstar},
        "training": {"gpu": gpu},
        "inference": {},
        "memory": {},
        "accuracy": {"names": only or (), "seeds": seeds, "discs": mstar, "folders": folders},
    }
    try:
        for part in parts:
            check_choice("part", part, PARTS)
        for part in sorted(parts, key=PARTS.index):
            device = "gpu" if gpu and part in ("training", "accuracy") else "cpu"
            rows = []
            for row in importlib.import_module(f"benchmarks.{part}").measure(**options[part]):
                rows.append(row)
                write_csv(out / f"{part}_{device}.csv", rows)  # A part can take an hour.
            print(csv_text(rows))
    except KerasRadarError as error:
        raise typer.BadParameter(str(error)) from error


if __name__ == "__main__":
    typer.run(main)
