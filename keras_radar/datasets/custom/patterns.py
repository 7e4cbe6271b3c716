"""Matching paths with a `--pattern` such as `{split}/{label}/{group}_*.png`.

One regular expression would do it, but in time that grows exponentially with the wildcards.
"""

import functools
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from keras_radar.errors import OptionError, quoted
from keras_radar.io.tree import Entry

MAX_WILDCARDS = 50


class _Step(NamedTuple):
    """A wildcard or a part in braces, and the plain text after it.

    Attributes:
        run: Matches the most that it may stand for.
        least: The fewest characters that it stands for.
        is_lazy: Whether it takes the shortest text that fits, or else the longest.
        name: The name in its braces.
        text: Matches the plain text.
    """

    run: re.Pattern[str]
    least: int
    is_lazy: bool
    name: str
    text: re.Pattern[str]


_WILDCARD = re.compile(r"(\{\w+\}|\*\*/?|[*?#])")
_RUNS = {"**/": ".*", "**": ".*", "?": "[^/]?", "#": r"\d*"}


def match(pattern: str, entry: Entry) -> dict[str, str] | None:
    """Returns the parts in braces, by name, if a pattern fits the end of a file's path.

    The source folder's own name counts only where it must.
    """
    if pattern == "*":
        return {}
    for folders in (entry.folders[1:], entry.folders or Path(entry.path).parent.parts):
        path = unicodedata.normalize("NFC", "/".join((*folders, entry.name)))
        if (parts := _parts(_steps(pattern), path)) is not None:
            return parts
    return None


@functools.lru_cache(16)
def _steps(pattern: str) -> tuple[_Step, ...]:
    plain = unicodedata.normalize("NFC", pattern).replace("\\", "/").removeprefix("./")
    _, *pieces = _WILDCARD.split(f"**/{plain}")
    steps = []
    for wildcard, text in zip(pieces[::2], pieces[1::2], strict=True):
        name, is_folders = wildcard[1:-1] * (wildcard[0] == "{"), wildcard == "**/"
        run = re.compile(_RUNS.get(wildcard, "[^/]*"), re.DOTALL)
        after = re.compile("(?<![^/])" * is_folders + re.escape(text), re.IGNORECASE)
        steps.append(_Step(run, int(wildcard[0] != "*"), bool(name) or is_folders, name, after))
    names = [step.name for step in steps if step.name]
    if len(steps) > MAX_WILDCARDS + 1 or len(set(names)) < len(names):
        raise OptionError(
            f"--pattern is {quoted(pattern)}, but must name each part once and have at most "
            f"{MAX_WILDCARDS} wildcards, as in '{{split}}/{{label}}/{{group}}_*.png'."
        )
    return tuple(steps)


def _parts(steps: tuple[_Step, ...], path: str) -> dict[str, str] | None:
    """Backtracks as a regular expression does, but tries no end of a step twice."""
    tried: list[set[int]] = [set() for _ in steps]

    def rest(number: int, start: int) -> dict[str, str] | None:
        if number == len(steps):
            return {} if start == len(path) else None
        run, least, is_lazy, name, text = steps[number]
        ends = range(start + least, run.match(path, start).end() + 1)  # type: ignore[union-attr]
        for end in ends if is_lazy else ends[::-1]:
            if end not in tried[number] and (after := text.match(path, end)):
                tried[number].add(end)
                if (parts := rest(number + 1, after.end())) is not None:
                    return {name: path[start:end], **parts} if name else parts
        return None

    return rest(0, 0)
