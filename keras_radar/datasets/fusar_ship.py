"""FUSAR-Ship: Gaofen-3 chips of ships, labelled by their AIS messages."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_radar.datasets import chip_files
from keras_radar.datasets.chip_files import is_vessel_number, number, passed_over
from keras_radar.datasets.containers import Dataset
from keras_radar.datasets.splitting import first_alike, hold_out, joined
from keras_radar.errors import DataError
from keras_radar.io.images import IMAGE_SUFFIXES, read_image
from keras_radar.io.limits import reading
from keras_radar.io.tree import Entry, walk

URL = "https://emwlab.fudan.edu.cn/resources/"
PUBLISHED_COUNT = 5243

_LARGEST_SIDE = 512
_CATEGORIES = {
    *("cargo", "divevessel", "dredger", "fishing", "highspeedcraft", "lawenforce", "other"),
    *("passenger", "porttender", "reserved", "sar", "tanker", "tug", "unspecified", "wingingrnd"),
}
_NAME = re.compile(r"ship_c\d+s\d+n\d+", re.IGNORECASE)


def load(
    source: list[Path],
    protocol: str,
    *,
    seed: int = 0,
    chip_size: int | Sequence[int] = 384,
) -> Dataset:
    """Loads 8-bit chips with pixels of 1 to 2 m, cut so that the longest ships stay whole.

    Classes: the ships' categories, such as Cargo and Fishing, that five or more vessels have. A
    copy with one level of folders has those folders as its classes.

    Split: there is no official one, so a fifth of each class is drawn, in whole vessels.

    Source: https://emwlab.fudan.edu.cn/resources/

    Citation: Hou et al., Science China Information Sciences 63, 140303, 2020,
    doi:10.1007/s11432-019-2772-5.

    Args:
        source: `FUSAR_Ship1.0`, as a zip file or unpacked, with its `meta.csv`.
        protocol: `categories`, or `subcategories` for the finer classes.
        seed: Seeds the split.
        chip_size: The side, or the rows and columns, to pad or crop chips to.

    Returns:
        Grey levels as stored. `meta` has `file`, `length_m` (NaN where unknown) and `group`: the
        name of the vessel's first chip.
    """
    size, origin = chip_files.checked_size(chip_size), ", ".join(map(str, source))
    chips, rows, others = [], [], []
    for entry in walk(source):
        if (name := _NAME.match(entry.name)) and entry.suffix in IMAGE_SUFFIXES and entry.folders:
            chips.append((name[0].lower(), ("", *entry.folders)[-2:], entry.path))
        elif entry.name.lower() == "meta.csv":
            rows += _read_list(entry)
        else:
            others.append(entry.path)
    if not chips:
        raise DataError(
            f"{origin} has no chips with names such as Ship_C01S02N0001.tiff in class folders. Get "
            f"FUSAR_Ship1.0.zip from {URL}, and keep the files' names."
        )
    names, folders, files = zip(*sorted(chips), strict=True)
    labels, vessels = _labels(folders, protocol), _vessels(names, rows)
    lengths = {name: length for name, _, length in rows}
    differences = [f"it has {len(files):,} chips, not {PUBLISHED_COUNT:,}"]
    differences *= len(files) != PUBLISHED_COUNT
    if not (is_listed := bool(lengths.keys() & names)):
        differences.append("no meta.csv lists them, so two chips of one vessel may be split")
    chip_files.warn_of_differences("FUSAR-Ship", differences)
    class_names, rare = chip_files.common_classes(labels, vessels, origin, "vessels")
    kept = np.isin(labels, class_names)
    meta = {
        "file": np.array(files)[kept],
        "length_m": np.array([lengths.get(name, np.nan) for name in names], np.float32)[kept],
        "group": np.array(vessels)[kept],
    }
    x = chip_files.read_chips(source, meta["file"].tolist(), _read_chip, (*size, 1))
    whole = chip_files.labelled(x, np.array(labels)[kept].tolist(), class_names, meta)
    count = len(set(meta["group"].tolist()))
    return Dataset(
        *hold_out(whole, chip_files.TEST_FRACTION, seed=seed),
        class_names,
        name="fusar_ship",
        protocol=protocol,
        reading={
            "split": f"drawn with the seed {seed}",
            "groups": f"{count:,} vessels, by MMSI" if is_listed else "none: there is no meta.csv",
        },
        unused=rare + passed_over("Files that are no chips", others),
        options={"stored": {"largest_side": _LARGEST_SIDE}},
    )


def _read_chip(entry: Entry) -> np.ndarray:
    return np.atleast_3d(read_image(entry))[..., :1]


def _read_list(entry: Entry) -> list[tuple[str, str, float]]:
    """Returns the chip's name, the MMSI and the length in each row of `meta.csv`."""
    import pandas as pd

    with reading(entry.path, "a table"):
        text = io.StringIO(entry.read().decode("utf-8-sig", errors="replace"), newline=None)
        table = pd.read_csv(text, sep=None, engine="python", dtype=str, keep_default_na=False)
    table = table.rename(columns=lambda name: name.strip().lower()).fillna("")
    if "mmsi" not in table or not {"id", "path"} & {*table}:
        raise DataError(
            f"{entry.path} needs the columns mmsi and path, but has "
            f"{', '.join(map(str, table))}. Download it again."
        )
    return [
        (name[0].lower(), _mmsi(row["mmsi"]), number(row.get("length", "").replace(",", ".")))
        for row in table.to_dict("records")
        if (name := _NAME.search(f"{row.get('path')} {row.get('id')}"))
    ]


def _mmsi(text: str) -> str:
    """Drops what a spreadsheet puts between the thousands."""
    return re.sub(r"(?<=\d)[\s.,'](?=\d{3}(\D|$))", "", text)


def _labels(folders: Sequence[tuple[str, ...]], protocol: str) -> list[str]:
    """Reads `CATEGORY/SUBCATEGORY` folders, or those of a copy that has only one level."""
    has_two_levels = len({upper.lower() for upper, _ in folders} & _CATEGORIES) > 1
    return [
        (upper if protocol == "categories" else f"{upper} {lower}")
        if has_two_levels and upper.lower() in _CATEGORIES
        else lower
        for upper, lower in folders
    ]


def _vessels(names: Sequence[str], rows: list[tuple[str, str, float]]) -> list[str]:
    """Names each chip's vessel. A chip that matches several vessels ties them all together."""
    distinct, firsts, units = np.unique(names, return_index=True, return_inverse=True)
    places = dict(zip(distinct.tolist(), firsts.tolist(), strict=True))
    first_of: dict[float, int] = {}
    pairs = [
        (places[name], first_of.setdefault(number(mmsi), places[name]))
        for name, mmsi, _ in rows
        if name in places and is_vessel_number(mmsi)
    ]
    units = joined(units, np.array(pairs, int).reshape(-1, 2).T)
    return [names[at] for at in first_alike(units)]
