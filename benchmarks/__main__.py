"""Runs us and the peers in turn, and writes a CSV file for each part."""

import csv
import importlib
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar import __version__
from keras_radar.cli.backend import has_gpu
from keras_radar.errors import KerasRadarError, check_choice
from keras_radar.files import csv_text, write_csv

# Features come first, while this process is small: a child's peak memory starts from its parent's.
PARTS = ("features", "training", "inference", "accuracy", "memory")
# The columns that tell a part's rows apart. Measuring some again keeps the file's others.
_KEYS = {"features": ("feature", "size", "backend", "interface"), "accuracy": ("job",)}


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
    hardware: Annotated[
        str, typer.Option(help="What the rows call this machine.")
    ] = platform.machine(),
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
            rows = importlib.import_module(f"benchmarks.{part}").measure(**options[part])
            stamped = (row | {"release": __version__, "hardware": hardware} for row in rows)
            print(csv_text(store(stamped, out / f"{part}_{device}.csv", _KEYS.get(part, ()))))
    except KerasRadarError as error:
        raise typer.BadParameter(str(error)) from error


def store(rows: Iterable[dict[str, Any]], path: Path, keys: Sequence[str]) -> list[dict[str, Any]]:
    """Writes rows as they come, and returns them. With `keys`, the file keeps its other rows."""
    lines = path.read_text("utf-8").splitlines() if keys and path.exists() else []
    table: dict[Any, Any] = {tuple(row[key] for key in keys): row for row in csv.DictReader(lines)}
    new = []
    for row in rows:
        new.append(row)
        table[tuple(str(row[key]) for key in keys) or len(new)] = row
        write_csv(path, list(table.values()))  # A part can take an hour.
    return new


if __name__ == "__main__":
    typer.run(main)
