"""The `inspect` command."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.datasets.containers import UNKNOWN, UNKNOWN_NAME, Dataset, Split
from keras_radar.datasets.training_record import conditions_of
from keras_radar.errors import OptionError, OutputError
from keras_radar.files import write_whole

_FACTS = ("depression_deg", "elevation_deg", "serial")
_MOST_VALUES = 20


def inspect(
    data: Dataset, *, plot: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Counts a dataset's samples per split and class.

    Args:
        data: The dataset.
        plot: A `.png` file to draw a contact sheet into: a few samples of each class and split.
        overwrite: Has no effect: an earlier contact sheet is always replaced, and nothing else is.

    Returns:
        JSON values: `dataset`, `protocol`, `simulated`, `kind`, `shape` (also as `sample_shape`),
        `class_names`, `geometry`, `cell_m`, `snr_db`, `clutter`, `fingerprint`, `reading`, `unused`
        and `splits`. Each split has its `count`, its `classes` and their `published` counts (or
        `None`), and the serials and angles in it.
    """
    if plot is not None:
        _draw(data, Path(plot).expanduser())
    splits = {"train": data.train, "test": data.test}
    shape, count = data.test.x.shape[1:], len(data.train) + len(data.test)
    return {
        "dataset": data.name,
        "protocol": data.protocol,
        "simulated": data.simulated,
        "kind": data.kind,
        "shape": list(shape),
        "sample_shape": list(shape),
        "class_names": list(data.class_names),
        "geometry": vars(data.geometry),
        "cell_m": None if data.has_chips else conditions_of(data)["cell_m"],
        "snr_db": data.snr_db,
        "clutter": data.clutter,
        "fingerprint": data.fingerprint,
        "reading": {"samples": f"{count:,} of shape {shape}", "split": data.protocol}
        | data.reading,
        "unused": list(data.unused),
        "splits": {name: _describe(data, name, split) for name, split in splits.items()},
    }


def _describe(data: Dataset, name: str, split: Split) -> dict[str, Any]:
    labels, counts = np.unique(split.y, return_counts=True)
    names = [UNKNOWN_NAME if label == UNKNOWN else data.class_names[label] for label in labels]
    facts = {fact: np.unique(split.meta[fact]) for fact in _FACTS if fact in split.meta}
    azimuths = split.meta.get("azimuth_deg", np.empty(0))
    return {
        "count": len(split),
        "classes": dict(zip(names, counts.tolist(), strict=True)),
        "published": (data.published or {}).get(name),
        "with_azimuth": int(np.isfinite(azimuths).sum()),
        **({"groups": len(np.unique(split.meta["group"]))} if "group" in split.meta else {}),
        **{
            fact: (values[np.isfinite(values)] if values.dtype.kind == "f" else values).tolist()
            for fact, values in facts.items()
            if len(values) <= _MOST_VALUES
        },
    }


def _draw(data: Dataset, path: Path) -> None:
    from keras_radar.reports import contact_sheet  # Matplotlib is slow to import.

    if path.suffix.lower() != ".png":
        raise OptionError(f"--plot must name a .png file, but is {path}.")
    if path.exists() and not contact_sheet.is_contact_sheet(path):
        raise OutputError(f"{path} exists, and `inspect` did not draw it. Give another name.")
    with write_whole(path) as partial:
        contact_sheet.save(data, partial)
