"""Writing experiments' CSV files, figures and page, from the stored records alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from keras_radar.experiments.catalogue import EXPERIMENTS, PAPER_DATA
from keras_radar.experiments.configurations import Planned
from keras_radar.experiments.declarations import Setup, Table
from keras_radar.experiments.figures import draw
from keras_radar.experiments.tables import Row, table_rows
from keras_radar.files import csv_text
from keras_radar.reports.page import png_bytes, render
from keras_radar.reports.results import labels
from keras_radar.runs.folders import OutputFolder, read_record

Plans = Mapping[str, Mapping[Setup, Planned]]
"""Each experiment's run configurations."""

_PAPERS_OWN = ("afrl_hrrp", "mstar")
_TRAINING = ("model", "recipe", "epochs", "repeats", "hardware", "backend", "precision")


def publish(
    plans: Plans, folder: OutputFolder, title: str, run: Mapping[str, str], left_out: Sequence[str]
) -> tuple[dict[str, list[Row]], Path]:
    """Writes the results that the folder's records give. Returns each CSV's rows, and the page.

    Args:
        plans: The experiments.
        folder: Where the records are, and where to write.
        title: How the page's file name begins.
        run: The `budget` and the `command`, which every row carries.
        left_out: What the page must say is missing.
    """
    tables, sections = {}, []
    for name, plan in plans.items():
        experiment = EXPERIMENTS[name]
        paths = {setup: folder.path / one.file for setup, one in plan.items()}
        records = {setup: read_record(path, _use) for setup, path in paths.items() if path.exists()}
        dataset = next(iter(plan.values())).settings["data"]["name"]
        rows = [{"experiment": name, **row, **run} for row in table_rows(experiment, records)]
        if rows:
            folder.write({f"{name}.{dataset}.csv": csv_text(rows)})
        figures = []
        for kind, (description, figure) in draw(experiment, rows, records).items():
            figures.append((description, png := png_bytes(figure), figure.get_figwidth()))
            folder.write({f"figures/{name}.{dataset}.{kind}.png": png})
        tables[name], simulated = rows, any(record["simulated"] for record in records.values())
        facts = (record["settings"] | record["training"] for record in records.values())
        section = {
            "name": name,
            "dataset": dataset,
            "simulated": simulated,
            "paper_data": PAPER_DATA[experiment.takes],
            "papers_own": not simulated and _is_papers_data(plan),
            "tables": [pivot for table in experiment.tables if (pivot := _pivot(table, rows))],
            "figures": figures,
            "training": dict.fromkeys(tuple(one[key] for key in _TRAINING) for one in facts),
        }
        sections.append(vars(experiment) | section)
    datasets = labels(sections, "dataset")
    page = folder.file(f"{title}.{'+'.join(datasets)}.html")
    simulated = any(section["simulated"] for section in sections)
    values = {"sections": sections, "datasets": datasets, "simulated": simulated, **run}
    folder.write({page.name: render("reproduction.html", left_out=left_out, **values)})
    return tables, page


def _use(record: Mapping[str, Any]) -> object:
    facts = record["settings"] | record["training"]
    return [facts[key] for key in _TRAINING], [one["confusion"] for one in record["repeats"]]


def _is_papers_data(plan: Mapping[Setup, Planned]) -> bool:
    """Tells whether all have the paper's dataset, its standard split and all its samples."""
    return all(
        data["name"] in _PAPERS_OWN
        and data["protocol"] == setup.condition
        and not (data["per_class"] or data["options"].get("shots"))
        for setup, one in plan.items()
        for data in [one.settings["data"]]
    )


def _pivot(table: Table, rows: Sequence[Row]) -> dict[str, Any] | None:
    """Lays a table's numbers out by row and column."""
    if not (own := [row for row in rows if row["table"] == table.title]):
        return None
    grid: dict[str, dict[str, Row]] = {}
    for row in own:
        grid.setdefault(row["row"], {})[row["column"]] = row
    return {
        "title": table.title,
        "corner": table.rows,
        "columns": labels(own, "column"),
        "rows": grid,
        "wide": own[0]["metric"] in ("confusion", "class_accuracy"),
        "datasets": [name for name in labels(own, "dataset") if " + " not in name],
    }
