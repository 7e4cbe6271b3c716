"""An experiment's numbers, from its stored records alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from keras_radar.evaluation import mean_interval, wilson_interval
from keras_radar.experiments.declarations import Entry, Experiment, Setup
from keras_radar.experiments.flops import itavit_flops
from keras_radar.experiments.records import Record

Row = dict[str, Any]
Records = Mapping[Setup, Record]

UNITS = {
    **dict.fromkeys(("accuracy", "precision", "recall", "f1", "class_accuracy", "confusion"), "%"),
    "span_correlation": "",
    "mflops": "MFLOP",
}
"""The metrics, each with its unit."""


def table_rows(experiment: Experiment, records: Records) -> list[Row]:
    """Returns a row for each number whose setups all have a record."""
    rows = []
    for table in experiment.tables:
        for entry in table.entries:
            if all(setup in records for setup in entry.setups):
                used = [records[setup] for setup in entry.setups]
                setting = _setting(used)
                rows += [{"table": table.title} | row | setting for row in _numbers(entry, used)]
    return rows


def _numbers(entry: Entry, records: Sequence[Record]) -> Iterator[Row]:
    scores = records[0]["repeats"]
    confusions = np.array([repeat["confusion"] for repeat in scores])
    counts = confusions[0].sum(axis=1)
    if entry.metric not in ("confusion", "class_accuracy"):
        terms = zip(entry.setups.values(), records, strict=True)
        values = sum(weight * _values(record, entry.metric) for weight, record in terms)
        count = int(counts.sum()) if len(records) == 1 else None
        yield _row(entry, entry.row, entry.column, np.asarray(values), count, entry.published)
        return
    names = records[0]["class_names"]
    published = entry.published if isinstance(entry.published, Mapping) else {}
    for true in np.flatnonzero(counts):
        name, count = names[true], int(counts[true])
        shares = confusions[:, true] / count
        if entry.metric == "class_accuracy":
            yield _row(entry, entry.row, name, shares[:, true], count, published.get(name))
            continue
        for guess, values in zip(names, shares.T, strict=True):
            yield _row(entry, name, guess, values, count, published.get(name, {}).get(guess))


def _values(record: Record, metric: str) -> np.ndarray:
    if metric == "mflops":
        return np.array([itavit_flops(record["model_options"]) / 1e6])
    return np.array([repeat[metric] for repeat in record["repeats"]])


def _row(
    entry: Entry, row: str, column: str, values: np.ndarray, count: int | None, published: Any
) -> Row:
    unit = UNITS[entry.metric]
    interval, over = mean_interval(values.tolist()), "repeats"
    if not interval and count and entry.metric in ("accuracy", "class_accuracy", "confusion"):
        interval, over = wilson_interval(round(values[0] * count), count), "test samples"
    difference = min(entry.setups.values()) < 0
    if interval and unit == "%" and not difference:
        interval = np.clip(interval, 0, 1).tolist()
    scale = 100 if unit == "%" else 1
    low, high = [round(scale * end, 3) for end in interval] if interval else (None, None)
    return {
        "row": row,
        "column": column,
        "metric": entry.metric,
        "difference": difference,
        "unit": "points" if difference and unit == "%" else unit,
        "value": round(scale * float(values.mean()), 3),
        "low": low,
        "high": high,
        "interval_over": over if interval else None,
        "paper": published,
        "test_count": count,
    }


def _setting(records: Sequence[Record]) -> Row:
    """Says how the records were made. Where they differ, the values are joined."""
    each = [
        {key: record["settings"][key] for key in ("model", "recipe", "epochs", "repeats")}
        | {key: record[key] for key in ("dataset", "simulated")}
        | {key: record["settings"]["data"][key] for key in ("snr_db", "clutter")}
        | {key: record["training"][key] for key in ("hardware", "backend", "precision")}
        for record in records
    ]
    found = {key: list(dict.fromkeys(one[key] for one in each)) for key in each[0]}
    return {k: v[0] if len(v) == 1 else " + ".join(map(str, v)) for k, v in found.items()}
