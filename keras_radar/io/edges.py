"""The labels, row numbers and range axes that lie along the edges of a matrix of samples."""

import re
from collections.abc import Sequence

import numpy as np

_DEPTH = 64  # The most lines at one edge that are looked at.


def places(text: str, count: int) -> range:
    """Returns the places among `count` that `2`, `-1`, `0:3` or `-3:` means, if it is such."""
    if re.fullmatch(r"-?\d{1,9}", text):
        return range(count)[int(text) : int(text) + 1 or None]
    if ends := re.fullmatch(r"(-?\d{1,9})?:(-?\d{1,9})?", text):
        return range(count)[int(ends[1] or 0) : int(ends[2] or count)]
    return range(0)


def one_hot_width(lines: np.ndarray) -> int:
    """Returns how many of the first columns have a single 1 in each row between them, or 0."""
    total = np.zeros(len(lines))
    for width, line in enumerate(lines.T, 1):
        if not ((line == 0) | (line == 1)).all():
            break
        if ((total := total + line.real) == 1).all():
            return width if width > 1 else 0
    return 0


def is_axis(line: np.ndarray) -> bool:
    """Tells whether a vector only rises or only falls, as ranges do and no profile does."""
    if line.dtype.kind not in "fiu" or line.size < 5 or line.size != max(line.shape):
        return False
    before, after = line.ravel()[:-1], line.ravel()[1:]
    return bool((before < after).all() or (before > after).all())


def part_edges(
    name: str,
    matrix: np.ndarray,
    asked: Sequence[str] = (),
    *,
    labelled: bool = False,
    columns: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Returns a matrix without the columns or rows that are no samples, and each of those.

    Args:
        name: The matrix's.
        matrix: Its values.
        asked: The places of lines to part in any case, which name them.
        labelled: Whether the labels lie elsewhere. Then only an axis is looked for.
        columns: The columns' places in their table. A table's rows are never parted.
    """
    views = {"column": matrix, "row": matrix.T} if columns is None else {"column": matrix}

    def variety(kind: str) -> float:
        lines = views[kind][:, places(asked[0], views[kind].shape[1])]
        return len(np.unique(lines)) / lines.size if lines.size else 2

    for kind in [min(views, key=variety)] if asked else views:
        view = views[kind]
        every = np.arange(view.shape[1])
        cut = {text: list(places(text, len(every))) for text in asked}
        found = [] if labelled or len(view) < (5 if columns is None else 3) else _labels_in(view)
        taken = [at for lines in cut.values() for at in lines]
        inner = np.setdiff1d(every, found + taken)
        for edge, beside in [inner[:2], inner[:-3:-1]] if len(inner) > 1 else ():
            found += [edge] * (_is_even(view[:, edge]) and not is_axis(view[:, beside].real))
        numbers = every if columns is None else columns
        cut |= {f"{kind} {numbers[at]}": [at] for at in sorted({*found} - {*taken})}
        parted = {key: np.real_if_close(view[:, at].squeeze()) for key, at in cut.items() if at}
        if parted:
            kept = np.setdiff1d(every, found + taken)
            is_run = len(kept) and np.ptp(kept) < len(kept)  # Then it needs no copy.
            rest = view[:, kept[0] : kept[-1] + 1] if is_run else view[:, kept]
            return {name: rest if kind == "column" else rest.T, **parted}
    return {name: matrix}


def _is_even(line: np.ndarray) -> bool:
    if not is_axis(line.real):
        return False
    steps = np.diff(line.real.astype(float))
    return bool(np.ptp(steps) < abs(steps.mean()) / 2)


def _labels_in(matrix: np.ndarray) -> list[int]:
    """Finds one-hot columns, and columns of differing whole numbers beside fractions."""
    some = matrix[:_DEPTH]
    fractions = (some != np.round(some.real)).any(axis=0) if some.dtype.kind in "fc" else []
    found: list[int] = []
    for order in (np.arange(matrix.shape[1]), np.arange(matrix.shape[1])[::-1]):
        lines = matrix[:, :: 1 if order[0] == 0 else -1][:, :_DEPTH]
        count = one_hot_width(lines)
        while 2 * sum(fractions) > len(order) and count < lines.shape[1]:
            line = lines[:, count]
            if (line != np.round(line.real)).any() or (line == line[0]).all():
                break
            count += 1
        found += order[:count].tolist()
    rest = np.delete(some, found, axis=1)
    return found if rest.shape[1] > 4 and not np.isin(rest, (0, 1)).all() else []
