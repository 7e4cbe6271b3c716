"""An experiment's figures, from its numbers and its stored records alone."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.figure import Figure

from keras_radar.experiments.catalogue import PAPER_DATA
from keras_radar.experiments.declarations import Experiment, Table
from keras_radar.experiments.itavit import WITH, WITHOUT
from keras_radar.experiments.records import Record
from keras_radar.experiments.tables import Records, Row
from keras_radar.reports import results
from keras_radar.reports.attention import profile_attention_figure
from keras_radar.reports.embedding import embedding_figure
from keras_radar.reports.figures import confusion_figure, label

Figures = Iterator[tuple[str, Figure]]
"""Each figure, after what it shows in words."""


@dataclasses.dataclass(frozen=True)
class _Results:
    experiment: Experiment
    rows: list[Row]
    records: Records

    @property
    def data(self) -> str:
        """The dataset's name, for figures that span its protocols."""
        record = next(iter(self.records.values()))
        return record["settings"]["data"]["name"] + " (simulated)" * record["simulated"]

    def select(self, **wanted: str) -> list[Row]:
        return [row for row in self.rows if wanted.items() <= row.items()]

    def by_row(self, table: Table) -> dict[str, dict[str, Record]]:
        """Returns the records of a table's single setups, by row and column."""
        found: dict[str, dict[str, Record]] = {}
        for entry in table.entries:
            setup, *others = entry.setups
            if not others and setup in self.records:
                found.setdefault(entry.row, {})[entry.column] = self.records[setup]
        return found

    def first_of_rows(self) -> dict[str, Record]:
        """Returns a record for each row of the first table."""
        rows = self.by_row(self.experiment.tables[0])
        return {name: next(iter(columns.values())) for name, columns in rows.items()}

    def intervals(self, unit: str, xlabel: str) -> Figures:
        for table in self.experiment.tables:
            rows = self.select(table=table.title, metric="accuracy", unit=unit)
            if rows := [row for row in rows if row["column"] != "Average"]:
                paper = f"Published, on {PAPER_DATA[self.experiment.takes]}"
                title = f"{table.title}\n{self.data}"
                yield table.title, results.interval_figure(rows, xlabel, title, paper)


def _confusion(done: _Results) -> Figures:
    for name, record in done.first_of_rows().items():
        counts = np.sum([repeat["confusion"] for repeat in record["repeats"]], axis=0)
        title = f"{name}, summed over {len(record['repeats'])} repeats\n{record['dataset']}"
        yield "Confusion matrix", confusion_figure(counts, record["class_names"], title)


def _stages(done: _Results) -> Figures:
    for name, record in list(done.first_of_rows().items())[:1]:
        for stage in record["stages"]:
            when = f"after epoch {stage['epoch']}" if stage["epoch"] else "untrained"
            title = f"{name}'s first repeat, {when}\n{record['dataset']}"
            figure = confusion_figure(stage["confusion"], record["class_names"], title)
            yield f"Confusion matrix, {when}", figure


def _tsne(done: _Results) -> Figures:
    for name, record in done.first_of_rows().items():
        title = f"Test samples by the features of {name}'s first repeat\n{record['dataset']}"
        names = record["class_names"]
        yield "t-SNE", embedding_figure(**record["tsne"], class_names=names, title=title)


def _cost(done: _Results) -> Figures:
    rows = done.select(metric="accuracy"), done.select(metric="mflops")
    yield "Accuracy and cost by patch size", results.cost_figure(*rows, rows[0][0]["dataset"])


def _classes(done: _Results) -> Figures:
    rows = done.select(metric="class_accuracy")
    yield "Accuracy by class", results.class_figure(rows, rows[0]["dataset"])


def _paired_curves(
    rows: dict[str, dict[str, Record]], metric: str, ylabel: str, scale: float = 1
) -> Figures:
    curves: dict[str, dict[str, results.Curve]] = {name: {} for name in rows}
    for name, columns in rows.items():
        for column, record in columns.items():
            points = [row for row in record["curve"] if metric in row]
            epochs, values = ([row[key] for row in points] for key in ("epoch", metric))
            curves[name][column] = epochs, [scale * value for value in values]
            title = f"Mean of {len(record['repeats'])} repeats, {record['dataset']}"
    if curves:
        figure = results.paired_curves_figure(curves, ylabel, title, log=scale == 1)
        yield f"{ylabel} by epoch", figure


def _curves(done: _Results) -> Figures:
    for table in done.experiment.tables:
        yield from _paired_curves(done.by_row(table), "test_accuracy", "Test accuracy (%)", 100)


def _attention_loss(done: _Results) -> Figures:
    least_noise = dict(list(done.by_row(done.experiment.tables[0]).items())[-1:])
    yield from _paired_curves(least_noise, "attention_loss", "Attention loss, unweighted")


def _clutter(done: _Results) -> Figures:
    for law, record in done.first_of_rows().items():
        profiles = record["profiles"]
        clean, noisy = np.array([profiles["clean"][0], profiles["amplitude"][0]])
        title = f"{law} clutter, {record['dataset']}"
        yield f"{law} clutter", results.clutter_figure(clean, noisy, profiles["range_m"], title)


def _attention(done: _Results) -> Figures:
    pair = done.by_row(done.experiment.tables[0])["Accuracy"]
    record = pair.get(WITH) or pair[WITHOUT]
    profiles = record["profiles"]
    range_m = profiles["range_m"] and np.array(profiles["range_m"])
    for index, y in enumerate(profiles["y"]):
        attention = {name: one["profiles"]["attention"][index] for name, one in pair.items()}
        title = f"{label(record['class_names'][y])}, {record['dataset']}"
        profile = np.array(profiles["amplitude"][index])[:, None]
        yield "Attention over a span", profile_attention_figure(profile, attention, range_m, title)


FIGURES: dict[str, Callable[[_Results], Figures]] = {
    "accuracy": lambda done: done.intervals("%", "Accuracy (%)"),
    "difference": lambda done: done.intervals("points", "Gain in accuracy (points)"),
    "confusion": _confusion,
    "stages": _stages,
    "tsne": _tsne,
    "cost": _cost,
    "classes": _classes,
    "curves": _curves,
    "attention-loss": _attention_loss,
    "clutter": _clutter,
    "attention": _attention,
}


def draw(
    experiment: Experiment, rows: list[Row], records: Records
) -> dict[str, tuple[str, Figure]]:
    """Returns each figure that the records allow, with its description, by a short name."""
    done = _Results(experiment, rows, records)
    return {
        kind + (f"-{number}" if number > 1 else ""): figure
        for kind in (experiment.figures if rows else ())
        for number, figure in enumerate(FIGURES[kind](done), 1)
    }
