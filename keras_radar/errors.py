"""The package's exceptions.

A message names the file or argument, what was expected, what was found, and what to do.
"""

import contextlib
import difflib
import math
import numbers
import re
import shlex
import sys
from collections.abc import Collection
from typing import Any


class KerasRadarError(ValueError):
    """A fault in the user's input. The command line prints it and exits with 2."""


class DataError(KerasRadarError):
    """A file or array is missing, damaged, ambiguous or of the wrong shape."""


class OptionError(KerasRadarError):
    """An argument has a name or value that is not allowed."""


class OutputError(KerasRadarError):
    """An output can't be written without losing other work, or a stored one can't be read."""


class TrainingError(KerasRadarError):
    """Training gave no usable model."""


class ExportError(KerasRadarError):
    """A format can't hold the model, or the exported model gives other results than Keras."""


class MissingExtraError(KerasRadarError):
    """An optional package is needed and not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        from importlib import metadata  # It would slow `--help` down.

        # The packages are named, since keras-radar itself is in no index that pip could ask.
        marker = f'; extra == "{extra}"'
        installed = metadata.distributions(name="keras-radar")
        needs = [line for found in installed for line in found.requires or ()]
        packages = sorted({line.removesuffix(marker) for line in needs if line.endswith(marker)})
        command = shlex.join(
            [sys.executable, "-m", "pip", "install", *(packages or [f".[{extra}]"])]
        )
        super().__init__(f"{purpose} needs keras-radar's [{extra}] extra. Run: {command}")


class DataWarning(UserWarning):
    """The work goes on, but the data or a result is not quite what the user would expect."""


def quoted(value: object) -> str:
    """Returns a value's `repr` for a message, cut short if it is very long."""
    return text if len(text := repr(value)) <= 200 else f"{text[:200]}..."


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Raises `OptionError`, naming the nearest choice, unless `value` is one of `choices`."""
    if isinstance(value, str) and value in choices:
        return
    nearest = difflib.get_close_matches(str(value)[:200].lower(), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise OptionError(f"Unknown {what} {quoted(value)}.{hint} Choose from: {', '.join(choices)}.")


def check_flag(name: str, value: object) -> None:
    """Raises `OptionError` unless `value` is `True` or `False`."""
    if not isinstance(value, bool):
        raise OptionError(f"{name} must be true or false, but is {quoted(value)}.")


def check_range(
    name: str, value: object, low: float, high: float = float("inf"), *, whole: bool = False
) -> None:
    """Raises `OptionError` unless `value` is a finite number from `low` to `high`."""
    kind = numbers.Integral if whole else numbers.Real
    number: Any = value if isinstance(value, kind) and not isinstance(value, bool) else math.nan
    with contextlib.suppress(OverflowError):  # A whole number can be too large for a float.
        if math.isfinite(number) and low <= float(number) <= high:
            return
    limits = f"of at least {low}" if math.isinf(high) else f"from {low} to {high}"
    raise OptionError(
        f"{name} must be a {'whole ' * whole}number {limits}, but is {quoted(value)}."
    )


def first_line(error: BaseException) -> str:
    """Returns the start of another library's error, to be quoted in a message of ours."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", str(error)).splitlines()]
    # Keras puts a line before the cause for each layer that an error passes through.
    causes = [line for line in lines if line and not line.startswith("Exception encountered")]
    return (causes[0][:300].rstrip(".") if causes else type(error).__name__) + "."
