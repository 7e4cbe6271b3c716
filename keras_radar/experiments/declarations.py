"""What an experiment is made of."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal


@dataclasses.dataclass(frozen=True)
class Setup:
    """A row of a paper's plan: a model under one condition, on whichever dataset is given.

    Attributes:
        model: A key of `models.MODELS`.
        condition: `"soc"`, `"eoc"` or `"soc_variants"`: see `data.CONDITIONS`.
        recipe: By default `"paper"` where the model has one, else `"best"`.
        snr_db: The ratio of added noise. By default the dataset's own noise stays.
        clutter: The law of that noise, or `None` for Gaussian noise.
        options: Arguments for the model.
    """

    model: str
    condition: str = "soc"
    recipe: str | None = None
    snr_db: float | None = None
    clutter: str | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)


@dataclasses.dataclass(frozen=True)
class Entry:
    """One number of a table: a metric, summed over weighted setups within each repeat.

    Attributes:
        row: Its row's label.
        column: Its column's label.
        setups: The weight of each setup. 1 and -1 give a difference on paired seeds.
        published: The paper's figure, in the table's unit, if its text gives one.
        metric: A key of `tables.UNITS`. `"class_accuracy"` stands for a column per class, and
            `"confusion"` for a whole matrix: their `published` is by class name.
    """

    row: str
    column: str
    setups: Mapping[Setup, float]
    published: float | Mapping[str, Any] | None = None
    metric: str = "accuracy"


@dataclasses.dataclass(frozen=True)
class Table:
    """Entries under a title. `rows` says what the rows are."""

    title: str
    rows: str
    entries: Sequence[Entry]


@dataclasses.dataclass(frozen=True)
class Experiment:
    """Some of a paper's tables and figures.

    Attributes:
        summary: One line on what it shows.
        source: Where it is in the paper.
        takes: The kind of data that it runs on.
        tables: Its numbers. They name every setup that it trains.
        figures: Its pictures, as keys of `figures.FIGURES`.
        note: What a reader must know to compare it with the paper.
    """

    summary: str
    source: str
    takes: Literal["profiles", "chips"]
    tables: Sequence[Table]
    figures: Sequence[str]
    note: str = ""

    @property
    def setups(self) -> list[Setup]:
        """Every setup, in order of appearance."""
        entries = (entry for table in self.tables for entry in table.entries)
        return list(dict.fromkeys(setup for entry in entries for setup in entry.setups))
