"""Text tables, as spreadsheets, pandas, MATLAB and network analysers write them."""

import collections
import csv
import io
import itertools
import re
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from keras_radar.errors import DataError, DataWarning
from keras_radar.io.edges import part_edges, places
from keras_radar.io.limits import MAX_COLUMNS, MAX_TEXT_CELL, reading
from keras_radar.io.tree import Entry, File

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat"})
LABEL_WORDS = frozenset({"y", "label", "labels", "class", "classes", "target", "targets"})
"""A variable or column with one of these words in its name holds labels."""

VALUES = "values"
"""The variable made of the columns that have no name, or only a number."""

_HEAD_ROWS = 64
_TITLES = LABEL_WORDS - {"y"} | {"file", "filename", "path", "image", "id", "split"}
_MARKER = r"\s*([!%]+|//|#+(?![#\d]|N/A|[A-Z/0]+[!?]))"  # Not #1, nor a spreadsheet's #DIV/0!
_COMMENT = re.compile(rf"{_MARKER}|\s*(BEGIN( \w+)?|END)\s*$".encode())
_OPEN_QUOTE = re.compile(rb'(^|[\s,;|])"([^"]|"")*$')
_FILLED = re.compile(rb'[^\s,;|"]')
_INDEX = re.compile(r"(?:(?<![^\W_])-)?\d+(?:[.,]\d+)?(?:e[-+]\d+)?")
_NUMERIC = re.compile(r"\W*(\d[\d\Weij]*|nan|inf)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


def read_csv(path: File, apart: Collection[str] = ()) -> dict[str, np.ndarray]:
    """Reads a UTF-8 table, parted by commas, semicolons, tabs, bars or spaces.

    Titles, comment lines, empty rows and a last row of totals are passed over, and a header is
    optional. Numbers may be complex (`1+2j`, `1+2i`), and have decimal commas where commas don't
    part the columns.

    Args:
        path: The file.
        apart: Columns to keep as variables of their own: names, or places such as `-1` and `0:3`.

    Returns:
        Numbered columns (`cell_0`, `cell_1`...) in order of number, as one `(rows, columns)`
        variable per stem, with a further axis for a second number (`ch1_0`). Each other column is
        `(rows,)`. Without a header: `VALUES`, and `column N` for each column of text, of whole
        numbers at the edge of fractional ones, or of evenly rising ranges.
    """
    entry = Entry.of(path)
    with reading(entry.path, "a table"):
        lines = _lines(entry)
        filled = [at for at, line in enumerate(lines) if _FILLED.search(line)]
        body = [at for at in filled if not _COMMENT.match(lines[at])]
        if not body:
            raise DataError(f"{entry.path} is empty. Give a table with one sample in each row.")
        delimiter = _delimiter([lines[at] for at in body[:_HEAD_ROWS]])

        def cells(at: int) -> list[str]:
            return _cells(entry.path, lines[at].decode(), delimiter)

        head = list(map(cells, body[:_HEAD_ROWS]))
        start = _first_sample(head)
        comments = [cells(at) for at in sorted({*filled[: filled.index(body[start])]} - {*body})]
        header, head, body = _header(head, start, comments), head[start:], body[start:]
        if len(body) > 1 and _SUMMARY.fullmatch(title := cells(body[-1])[0]):
            message = f"Line {body.pop() + 1} of {entry.path}, {title!r}, is no sample"
            warnings.warn(f"{message}, so it is left out.", DataWarning, stacklevel=2)
        names, blocks = _plan_columns(entry.path, header, head, apart)
        numeric = sorted(int(column) for block in blocks.values() for column in block.flat)
        texts = sorted({*range(len(names))} - {*numeric})
        try:
            table = _parse([lines[at] for at in body], delimiter, len(names), texts)
        except (ValueError, Warning):  # Complex numbers, decimal commas, or a fault to name.
            table = _parse_cells(entry.path, {at + 1: cells(at) for at in body}, names, numeric)
        arrays = {}
        labelled = bool(header) and not LABEL_WORDS.isdisjoint(map(str.lower, names))
        for name, block in blocks.items():
            is_all = block.tolist() == numeric
            arrays[name] = table[0] if is_all else table[0][:, np.searchsorted(numeric, block)]
            if block.ndim == 1 and name not in apart and len(blocks.keys() - apart) == 1:
                arrays |= part_edges(name, arrays[name], labelled=labelled, columns=block)
        for at, column in zip(texts, table[1], strict=True):
            arrays[names[at]] = _column(f"Column {at} of {entry.path}", column)
        return arrays


def as_numbers(column: np.ndarray) -> np.ndarray:
    """Returns a column's real numbers, with NaN for each cell that holds none, such as `n/a`."""
    if column.dtype.kind in "fiu":
        return column
    texts, index = np.unique(column.astype(str), return_inverse=True)
    numbers = map(_number, texts.tolist())
    return np.array([np.nan if n is None or n.imag else n.real for n in numbers])[index]


def _lines(entry: Entry) -> list[bytes]:
    """Returns the rows. One whose quoted cell holds line breaks is followed by empty ones."""
    content = entry.read()
    try:
        lines = (
            content if content.isascii() else content.decode("utf-8-sig").encode()
        ).splitlines()
    except UnicodeDecodeError:
        raise DataError(f"{entry.path} is not UTF-8 text. Save the table as UTF-8.") from None
    odd = [at for at, line in enumerate(lines) if line.count(b'"') % 2] if b'"' in content else []
    for start, end in itertools.pairwise(odd):
        if _OPEN_QUOTE.search(lines[start]) and not _COMMENT.match(lines[start]):
            lines[start : end + 1] = [b"\n".join(lines[start : end + 1])] + [b""] * (end - start)
    return lines


def _delimiter(lines: list[bytes]) -> str:
    bare = [re.sub(r'"[^"]*"', "", line.decode()) for line in lines]
    return next((d for d in "\t;|," if 2 * sum(d in line for line in bare) > len(bare)), " ")


def _cells(name: str, line: str, delimiter: str) -> list[str]:
    line = re.sub(f"^{_MARKER}", "", line)
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    while row and not row[-1].strip():
        row.pop()
    if len(row) > MAX_COLUMNS:
        raise DataError(f"{name} has over {MAX_COLUMNS:,} columns. Give each sample a row.")
    return [cell.strip() for cell in row]


def _number(cell: str) -> complex | None:
    text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if text[-1:] in ("i", "j"):
        text = text[:-1].replace(" ", "") + "j" if any(map(str.isdigit, text)) else ""
    try:
        return None if "_" in text else complex(text)
    except ValueError:
        return None


def _first_sample(head: list[list[str]]) -> int:
    """Returns how many rows are titles and header."""
    numbers = [[n.real for n in map(_number, row[:999]) if n is not None] for row in head[:16]]
    most = max(map(len, numbers))
    start = next(
        at for at, row in enumerate(numbers) if 2 * len(row) >= min(most, len(head[at]) + 1)
    )
    while start and _is_like(head[start - 1], head[start:]):
        start -= 1
    if start + 1 == len(numbers):
        return start
    named = not _TITLES.isdisjoint(map(str.lower, head[start]))
    steps = np.sign(np.diff(numbers[start]))  # A header may give each cell's range.
    is_numbered = _counts_up(head[start]) > _counts_up(head[start + 1])
    return start + (is_numbered or (named and (not most or abs(steps.sum()) == len(steps) > 3)))


def _is_like(row: list[str], samples: list[list[str]]) -> bool:
    """Tells a sample that lacks numbers from a header: its text is like that of the rows below."""

    def form(cell: str) -> str:
        return re.sub(r"\d+", "0", cell.rpartition(".")[2] if _number(cell) is None else "")

    forms, width = list(map(form, row)), len(samples[0])
    is_numbered = sum("0" in own for own in forms) > 4
    if is_numbered or not width / 2 < len(row) <= width or _TITLES & {*map(str.lower, row)}:
        return False
    return any(
        own not in ("", "y") and own in (form(other[at]) for other in samples if at < len(other))
        for at, own in enumerate(forms[:8])
    )


def _header(head: list[list[str]], start: int, comments: list[list[str]]) -> list[str]:
    width = max(map(len, head[start:]))
    rows = [row for row in head[:start] if len(row) == width]
    rows.sort(key=lambda row: _TITLES.isdisjoint(map(str.lower, row)))  # Not units or groups.
    comments = [row for row in comments if len(row) == width]
    rows += [r for r in comments[::-1] if _counts_up(r) or _number(r[width // 2]) is None]
    header = next(iter(rows + [row for row in head[:start] if 2 * len(row) > width]), [])
    # R gives the column of row numbers no place in the header.
    return [""] * (len(header) == width - 1 and _counts_up([r[0] for r in head[start:]])) + header


def _counts_up(cells: list[str]) -> bool:
    """Tells whether cells count from 0 or 1, as pandas numbers rows and nameless columns."""
    numbers = [cell for cell in cells if _number(cell) is not None]
    counting = [str(number) for number in range(len(numbers) + 1)]
    return len(numbers) > 1 and numbers in (counting[:-1], counting[1:])


def _plan_columns(
    name: str, header: list[str], head: list[list[str]], apart: Collection[str]
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Returns each column's name, and the columns of each variable that has several."""
    width = len(header) or collections.Counter(map(len, head)).most_common(1)[0][0]
    asked = {at: text for text in apart for at in places(text.removeprefix("column "), width)}
    asked |= {
        at: text for text in apart for at, t in enumerate(header) if t.lower() == text.lower()
    }
    names: dict[str, None] = {}
    stems: dict[str, list[Any]] = collections.defaultdict(list)
    sizes = collections.Counter(asked.values())
    for at, title in enumerate(header or [""] * width):
        title = asked.get(at, title)
        names[title if title and title not in names else f"column {at}"] = None
        filled = [row[at] for row in head[:16] if at < len(row) and row[at]]
        # One word among numbers is a fault to report, and a word in most rows makes a label.
        numeric = 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in filled) > len(filled)
        if sizes[title] > 1:
            stems[title].append(((float(at),), at))
        elif at not in asked and (_INDEX.search(title) if header else numeric):
            numbers = [float(text.replace(",", ".")) for text in _INDEX.findall(title)] or [at]
            stems[_INDEX.sub("", title).strip(" _-.()[]") or VALUES].append((tuple(numbers), at))
    blocks = {}
    for stem, columns in stems.items():
        if len(columns) > 2 or not header or stem in sizes:
            # Sorting by name, as some tools do, puts cell_10 before cell_2.
            indices, order = zip(*sorted(columns), strict=True)
            count = len({numbers[:-1] for numbers in indices})
            if len(order) % count:
                raise DataError(f"The columns {stem} of {name} form channels of unequal length.")
            blocks[stem] = np.reshape(order, (count, -1) if 1 < count < len(order) else -1)
    return list(names), blocks


def _parse(lines: list[bytes], delimiter: str, width: int, texts: list[int]) -> tuple[Any, Any]:
    """Returns the numeric columns as one matrix, and the cells of each other column."""
    import pandas as pd  # It takes longer to import than most files take to load.

    padding = f"{delimiter} ".encode()
    text = io.BytesIO(b"\n".join([line.rstrip(padding) for line in lines]))
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        table = pd.read_csv(
            text,
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(width),
            index_col=False,
            dtype=dict.fromkeys(range(width), float) | dict.fromkeys(texts, object),
            na_filter=False,
            skipinitialspace=True,
        )
    return table.drop(columns=texts).to_numpy(float), [table[at].tolist() for at in texts]


def _parse_cells(
    name: str, rows: dict[int, list[str]], names: list[str], numeric: list[int]
) -> tuple[Any, Any]:
    """Does what `_parse` does for the numbers that pandas refuses, or names the line at fault."""
    table = np.empty((len(rows), len(numeric)), complex)
    for index, (line, row) in enumerate(rows.items()):
        if not max(numeric, default=0) < len(row) <= len(names):
            raise DataError(
                f"Line {line} of {name} has {len(row)} values, but the table has {len(names)} "
                "columns. Give every sample the same length, and remove notes and totals."
            )
        if None in (numbers := [_number(row[at]) for at in numeric]):
            at = numeric[numbers.index(None)]
            raise DataError(
                f"Line {line} of {name} should have a number in column {at} (counted from 0), but "
                f"has {row[at][:40]!r}. Write numbers plainly, without units or thousands "
                "separators. Remove the row if it is faulty, or give --labels if it holds labels."
            )
        table[index] = numbers
        row += [""] * (len(names) - len(row))
    commas = [row[at] for row in rows.values() for at in numeric if "," in row[at]]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        raise DataError(
            f"In {name}, the comma in {commas[0]!r} may mark decimals or thousands. Save the "
            "numbers with decimal points and no thousands separator."
        )
    texts = [[row[at] for row in rows.values()] for at in sorted({*range(len(names))} - {*numeric})]
    return table if table.imag.any() else table.real, texts


def _column(what: str, cells: list[str]) -> np.ndarray:
    distinct: dict[str, int] = {}
    index = [distinct.setdefault(cell, len(distinct)) for cell in cells]
    texts = [cell.strip() for cell in distinct]
    if len(longest := max(texts, key=len)) > MAX_TEXT_CELL:  # Every cell would take that room.
        raise DataError(
            f"{what} (counted from 0) has a cell of over {MAX_TEXT_CELL:,} characters: "
            f"{longest[:40]!r}... Close its quotation marks, or shorten it."
        )
    if None in (numbers := list(map(_number, texts))):
        return np.array(texts)[index]
    values = np.array(numbers)
    return (values if values.imag.any() else values.real)[index]
