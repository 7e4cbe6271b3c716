"""A comparison's page, figures and LaTeX table, from the rows of its CSV file."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from keras_radar.reports.figures import COLOURS, label, new_axes
from keras_radar.reports.page import png_bytes, render
from keras_radar.reports.results import error_bars, labels

Rows = Sequence[Mapping[str, Any]]

SIGNIFICANT = 0.05

_COLUMNS_OF_A_TABLE = 3
_MARKERS = "os^Dv<>"
_LATEX = {char: f"\\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# Outside a document this makes one, so the file compiles by itself and can be input too.
_OPENING = r"""% Needs \usepackage{booktabs}. \input it, or compile it by itself.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\EndOfResults{}
\else
  \documentclass{article}\usepackage{booktabs}\def\EndOfResults{\end{document}}
  \begin{document}
\fi"""


def column_of(row: Mapping[str, Any]) -> str:
    """Returns what a row's model was trained on, in words."""
    return row["dataset"] + (f", {row['shots']} shots" if row["shots"] else "")


def comparison_files(
    rows: Rows, notes: Sequence[str], failures: Mapping[str, str]
) -> dict[str, str | bytes]:
    """Returns `results.html`, `results.tex`, and each figure as PNG and PDF, by their names."""
    columns: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        columns.setdefault(column_of(row), []).append(row)
    files: dict[str, str | bytes] = {}
    shown = []
    for name, description, figure in _figures(rows, columns):
        with mpl.rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default, Type 3.
            figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        files |= {f"figures/{name}.png": png_bytes(figure), f"figures/{name}.pdf": pdf.getvalue()}
        shown.append((name.partition("-")[0], description, files[f"figures/{name}.png"]))
    values = {"columns": columns, "figures": shown, "notes": notes, "failures": failures}
    page = render("comparison.html", rows=rows, significant=SIGNIFICANT, **values)
    return files | {"results.tex": _latex(rows, columns, notes), "results.html": page}


def _figures(rows: Rows, columns: Mapping[str, Rows]) -> Iterator[tuple[str, str, Figure]]:
    names = labels(rows, "model")

    def style(name: str) -> dict[str, Any]:
        index = names.index(name)
        look = {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}
        return look | {"ms": 4, "linewidth": 1.3}

    def finished(figure: Figure, title: str, lines: Mapping[str, Any]) -> Figure:
        figure.suptitle(label(title, 60), fontsize=10)
        if lines:
            keys = [*lines.values()], [label(name) for name in lines]
            figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
        return figure

    for number, (title, own) in enumerate(columns.items(), 1):
        figure, axes = new_axes(4.6, 1.2 + 0.3 * len(own))
        for y, row in enumerate(own):
            bars = 100 * error_bars([row], "accuracy")
            axes.errorbar(100 * row["accuracy"], y, xerr=bars, **style(row["model"]))
        axes.set_yticks(range(len(own)), [label(row["model"]) for row in own])
        axes.set(xlabel="Accuracy (%), with its 95% interval", ylim=(len(own) - 0.5, -0.5))
        yield f"accuracy-{number}", f"Accuracy on {title}", finished(figure, title, {})

        if ratios := [key for key in own[0] if key.startswith("accuracy_at_")]:
            figure, axes = new_axes(4.6, 3.4)
            snr_db = [float(key.split("_")[2]) for key in ratios]
            lines: dict[str, Any] = {
                row["model"]: axes.plot(
                    snr_db, [100 * row[key] for key in ratios], **style(row["model"])
                )[0]
                for row in own
            }
            axes.set(xlabel="Signal-to-noise ratio (dB)", ylabel="Accuracy (%)")
            yield f"noise-{number}", f"Accuracy in noise on {title}", finished(figure, title, lines)

    for number, title in enumerate(labels(rows, "dataset"), 1):
        same = [row for row in rows if row["dataset"] == title]
        shots = sorted({row["shots"] for row in same}, key=lambda count: count or np.inf)
        if len(shots) > 1:
            figure, axes = new_axes(4.6, 3.4)
            lines = {}
            for place, name in enumerate(models := labels(same, "model")):
                own = sorted(
                    (row for row in same if row["model"] == name),
                    key=lambda row: shots.index(row["shots"]),
                )
                x = [shots.index(row["shots"]) + 0.04 * (place - len(models) / 2) for row in own]
                accuracies = [100 * row["accuracy"] for row in own]
                bars = 100 * error_bars(own, "accuracy")
                lines[name] = axes.errorbar(x, accuracies, bars, **style(name))
            axes.set_xticks(range(len(shots)), [str(count or "all") for count in shots])
            axes.set(xlabel="Training samples of each class", ylabel="Accuracy (%)")
            yield f"shots-{number}", f"Accuracy by shots on {title}", finished(figure, title, lines)


def _escaped(text: str) -> str:
    # The braces keep a leading [ or * from being read as part of the line break before it.
    return (
        "{" + "".join(_LATEX.get(char, char) for char in re.sub(r"[\x00-\x20]+", " ", text)) + "}"
    )


def _latex(rows: Rows, columns: Mapping[str, Rows], notes: Sequence[str]) -> str:
    def cell(row: Mapping[str, Any] | None) -> str:
        if row is None:
            return "--"
        value = f"{100 * row['accuracy']:.2f}"
        worse = row["p_value"] is not None and row["p_value"] < SIGNIFICANT
        value = rf"\textbf{{{value}}}" if row["best"] else value + r"$^\dagger$" * worse
        return rf"{value} {{\scriptsize [{100 * row['low']:.1f}, {100 * row['high']:.1f}]}}"

    caption = (
        r"Accuracy (\%) with its 95\% interval. The best is in bold, and $\dagger$ marks a score "
        rf"that is lower at $p < {SIGNIFICANT}$ (paired tests, Holm's correction). "
    ) + " ".join(map(_escaped, notes))
    lines, titles = [_OPENING], list(columns)
    for start in range(0, len(titles), _COLUMNS_OF_A_TABLE):
        own = titles[start : start + _COLUMNS_OF_A_TABLE]
        # A title is set in lines, so that the table fits the page.
        heads = [r"\\".join(map(_escaped, re.split(r", | (?=\()", title))) for title in own]
        # The starred form spans a page of two columns.
        kind, number = "table" + "*" * (len(own) > 1), start // _COLUMNS_OF_A_TABLE + 1
        alarm = " The checks of the data raise an alarm: see the comparison's page."
        alarm *= any(row.get("alarms") for title in own for row in columns[title])
        lines += [rf"\begin{{{kind}}}", r"\centering\small", rf"\caption{{{caption}{alarm}}}"]
        lines += [rf"\label{{tab:results-{number}}}\smallskip"]
        lines += [rf"\begin{{tabular}}{{l{'c' * len(own)}}}", r"\toprule"]
        lines += [
            " & ".join(["Model", *(rf"\shortstack{{{head}}}" for head in heads)]) + r" \\",
            r"\midrule",
        ]
        for name in labels(rows, "model"):
            found = [
                next((row for row in columns[title] if row["model"] == name), None) for title in own
            ]
            lines.append(" & ".join([_escaped(name), *map(cell, found)]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}", rf"\end{{{kind}}}"]
    return "\n".join([*lines, r"\EndOfResults", ""])
