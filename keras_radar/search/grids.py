"""Grids of options: reading their TOML files, and listing their points."""

import dataclasses
import itertools
import json
import math
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_radar.errors import OptionError, check_choice
from keras_radar.runs.toml_files import by_name, or_none, read_toml

MAX_POINTS = 10_000
MAX_VALUE_LENGTH = 200
MAX_FILE_KIB = 1024

Point = dict[str, Any]
"""One value for each option."""

_EXAMPLE = "a line [grid], then lists such as patch_size = [4, 6, 8]"


@dataclasses.dataclass(frozen=True)
class Grid:
    """The points to try.

    Attributes:
        tables: Lists of values, under the same names in every table. Each combination within a
            table is a point.
        source: What messages call the grid.
    """

    tables: list[dict[str, list[Any]]]
    source: str

    def points(self) -> list[Point]:
        """Returns each distinct point once, in the order written."""
        count = sum(math.prod(map(len, table.values())) for table in self.tables)
        if count > MAX_POINTS:
            shown = f"{count:,}" if count < 10**12 else f"about 1e{math.log10(count):.0f}"
            raise OptionError(
                f"{self.source} has {shown} points, but the limit is {MAX_POINTS:,}. Shorten its "
                "lists, or sample them with KerasTuner's RandomSearch and keras_radar.HyperModel."
            )
        points = [
            dict(zip(table, values, strict=True))
            for table in self.tables
            for values in itertools.product(*table.values())
        ]
        return list({identity(point): point for point in points}.values())

    def choices(self) -> dict[str, list[Any]]:
        """Returns all the values that each option takes."""
        choices = {}
        for name in self.tables[0]:
            # Variations share the lists that they leave as they are, so each is read once.
            lists = {id(table[name]): table[name] for table in self.tables}.values()
            choices[name] = list({identity(v): v for values in lists for v in values}.values())
        return choices

    def with_fixed(self, options: Mapping[str, Any]) -> "Grid":
        """Returns the grid with these options held at one value each."""
        fixed = _lists({name: [value] for name, value in options.items()}, "The options")
        # As in `Recipe.with_options`, an explicit length is not stretched on small data.
        dropped = ["min_steps"] if "epochs" in fixed else []
        kept = [{k: v for k, v in table.items() if k not in dropped} for table in self.tables]
        return Grid([table | fixed for table in kept], self.source)


GridSource = str | os.PathLike[str] | Mapping[str, Any]
"""A TOML file, the name of a grid that comes with the package, or a dict of lists."""


def identity(value: Any) -> str:
    """Returns a key that is the same for equal JSON values, such as 100 and 100.0."""
    return repr(json.loads(json.dumps(value), parse_int=float))


def describe(point: Mapping[str, Any]) -> str:
    """Returns a point as `--set` spells it."""
    return ", ".join(f"{name}={value}" for name, value in point.items())


def shipped_grids() -> dict[str, Path]:
    """Returns the grids that come with the package, by name."""
    # A wheel holds the checkout's tuning/ as keras_radar/grids/.
    package = Path(__file__).parents[1]
    folder = package / "grids" if (package / "grids").is_dir() else package.parent / "tuning"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_grid(source: GridSource) -> Grid:
    """Reads a grid. Whether a model has its options is not checked here.

    A file has a table `[grid]` of lists. Each `[[variation]]` adds the points of that table with
    some of its lists replaced.
    """
    if isinstance(source, Mapping):
        return Grid([_lists(source, "The grid")], "The grid")
    shipped, name = shipped_grids(), os.fspath(source)
    path = Path(source).expanduser()
    path = shipped[name] if name in shipped and not path.is_file() else path
    if not path.exists():
        raise OptionError(f"There is no grid {name!r}. Give a TOML file or: {', '.join(shipped)}.")
    document = read_toml(path, "a grid", MAX_FILE_KIB, _EXAMPLE)
    main, variations = document.pop("grid", None), document.pop("variation", [])
    if document or not main:
        found = f"has {next(iter(document))!r} outside [grid]" if document else "has no lists"
        raise OptionError(f"{name} {found}. Expected {_EXAMPLE}.")
    tables = [_lists(main, name)]
    for variation in variations if isinstance(variations, list) else [variations]:
        changes = _lists(variation, name)
        for option in changes:
            check_choice(f"option of [grid] in a [[variation]] of {name}:", option, tables[0])
        tables.append(tables[0] | changes)
    return Grid(tables, name)


def _lists(table: Any, source: str) -> dict[str, list[Any]]:
    lists = {}
    for name, given in by_name(table, source, _EXAMPLE).items():
        try:
            # NumPy's arrays and numbers have `tolist`; TOML's dates do not.
            values = json.loads(json.dumps(given, allow_nan=False, default=lambda v: v.tolist()))
        except (AttributeError, ValueError, RecursionError):
            values = []
        if values == [] or isinstance(values, dict):
            raise OptionError(
                f"{source}: {name} needs a list of finite numbers, texts or truth values, such as "
                f"[4, 6, 8], but is {reprlib.repr(given)}."
            )
        values = values if isinstance(values, list) else [values]
        if max(len(str(value)) for value in values) > MAX_VALUE_LENGTH:
            raise OptionError(
                f"{source}: a value of {name} is over the limit of {MAX_VALUE_LENGTH} characters. "
                "Look for a bracket too many."
            )
        lists[name] = list(map(or_none, values))
    return lists
