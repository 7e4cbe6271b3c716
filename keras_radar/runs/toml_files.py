"""Reading plans and grids as TOML, within limits, and with their keys in any spelling."""

import re
import reprlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_radar.errors import OptionError
from keras_radar.io.limits import reading

MAX_KEYS = 100

# The parser's cost grows with the square of a dotted key's length, and of a number's.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_TOO_LONG = re.compile(rf"(?:{_KEY_PART}){{20}}|\b\w{{2000}}")


def read_toml(path: Path, kind: str, limit_kib: int, example: str) -> dict[str, Any]:
    """Returns a file's top table, as `by_name` does.

    Args:
        path: The file.
        kind: What messages call such a file.
        limit_kib: The most that it may hold.
        example: What messages say is expected.
    """
    with reading(path, kind), path.open("rb") as file:
        content = file.read(1024 * limit_kib + 1)
    if len(content) > 1024 * limit_kib:
        limit = f"{limit_kib // 1024} MiB" if limit_kib >= 1024 else f"{limit_kib} KiB"
        raise OptionError(f"{path} is over the limit of {limit} for {kind}. Expected {example}.")
    try:
        if long := _TOO_LONG.search(text := content.decode("utf-8-sig")):
            raise ValueError(f"the key or number at {reprlib.repr(long[0])} is too long")
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise OptionError(f"{path} is not TOML in UTF-8: {error}. Expected {example}.") from error
    return by_name(document, str(path))


def by_name(table: Any, source: str, example: str = "NAME = VALUE") -> dict[str, Any]:
    """Returns a table under the options' own names, however its keys are spelled."""
    if not isinstance(table, Mapping):
        found = reprlib.repr(table)
        raise OptionError(f"{source} has {found} in place of a table. Expected {example}.")
    if len(table) > MAX_KEYS:
        raise OptionError(f"{source} has {len(table):,} names, but the limit is {MAX_KEYS}.")
    named = {}
    for key, value in table.items():
        name = str(key).strip().lower().replace("-", "_")
        name = "attention_weight" if name == "lambda" else name
        if name in named:
            raise OptionError(f"{source} gives {name} twice, once as {key!r}. Join the two.")
        named[name] = value
    return named


def or_none(value: Any) -> Any:
    """Returns `None` for the word `none`, since TOML has no null, and any other value as it is."""
    return None if isinstance(value, str) and value.lower() == "none" else value
