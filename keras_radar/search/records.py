"""Search folders: the ranking of a grid's points, beside the winner's run."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.errors import DataError, OutputError
from keras_radar.reports.notebook import embedded
from keras_radar.runs.folders import read_record
from keras_radar.runs.records import Run


@dataclasses.dataclass
class Search:
    """A search whose trials are finished.

    Attributes:
        folder: Where it is stored. It is also the winner's run folder.
        record: The content of `search.json`.
    """

    folder: Path
    record: dict[str, Any] = dataclasses.field(repr=False)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Search":
        """Opens a search folder."""
        folder = Path(folder).expanduser()
        if not (folder / "search.json").exists():
            raise DataError(
                f"{folder} holds no finished search: search.json is missing. If the search was "
                "stopped, give the same command again to finish it."
            )
        search = cls(folder, read_record(folder / "search.json", ranking_rows))
        if not search.trials or search.best["score"] is None:
            raise OutputError(f"{folder / 'search.json'} is damaged: it has no winner. Delete it.")
        return search

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame(ranking_rows(self.record)).dropna(axis=1, how="all")
        winner = embedded(self.folder / "report.html") or ""
        return table.to_html(index=False, na_rep="", max_rows=20) + winner

    def __fspath__(self) -> str:
        """Lets the search stand for its winner wherever a model is taken."""
        return str(self.folder)

    @property
    def trials(self) -> list[dict[str, Any]]:
        """Each point's `"values"` and validation `"score"`, best first. Failures score `None`."""
        return self.record["trials"]

    @property
    def best(self) -> dict[str, Any]:
        """The winning trial. Of equal scores, the first in the grid wins."""
        return self.trials[0]

    @functools.cached_property
    def run(self) -> Run:
        """The winner, trained again on the whole training split and scored on the test split."""
        return Run.load(self.folder)


def ranking_rows(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns the rows of `results.csv`, from the content of `search.json`."""
    rows = []
    for rank, trial in enumerate(record["trials"], start=1):
        each = trial.get("accuracies", [])
        rows.append(
            {
                "rank": rank if each else None,
                "trial": trial["trial"],
                **trial["values"],
                "validation_accuracy": trial["score"],
                "validation_std": float(np.std(each, ddof=1)) if len(each) > 1 else None,
                "validation_count": record["validation_count"],
                "dataset": record["dataset"],
                "error": trial.get("error"),
            }
        )
    return rows
