"""ATRNet-STAR's protocols, and finding their files in the extracted download."""

import collections
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keras_radar.datasets.chip_files import labelled, passed_over, warn_of_differences
from keras_radar.datasets.containers import Dataset
from keras_radar.errors import DataError
from keras_radar.io import atrnet
from keras_radar.io.tree import Entry, walk
from keras_radar.io.xml_fields import read_fields

URL = "https://github.com/waterdisappear/ATRNet-STAR"

PROTOCOLS = {
    "soc": ("SOC_40classes", 68_091, 29_284),
    "soc50": ("SOC_50classes", 18_071, 17_603),
    "scene": ("EOC_scene", 19_584, 77_791),
    "depression": ("EOC_depression", 24_361, 73_014),
    "azimuth": ("EOC_azimuth", 18_636, 78_739),
    "band": ("EOC_band", 27_711, 27_763),
    "polarisation": ("EOC_polarization", 24_361, 73_014),
    "soc_quad": ("SOC_40classes", 17_003, 7_243),
    "scene_quad": ("EOC_scene", 4_896, 19_350),
    "depression_quad": ("EOC_depression", 5_557, 18_689),
    "azimuth_quad": ("EOC_azimuth", 4_650, 19_596),
    "band_quad": ("EOC_band", 6_918, 6_935),
}
"""Each protocol's folder, and its published numbers of training and test chips."""

_SETTING = re.compile(r"(soc_\d\d|eoc_[a-z]+)(classes)?", re.IGNORECASE)
_SPLIT = re.compile(r"train|test(_.+)?", re.IGNORECASE)


class Listing(NamedTuple):
    """A protocol's chips, before any is read. The training chips come first.

    Attributes:
        roots: The folders or archives to read them from.
        labels: Each chip's class.
        meta: Its `file`, `band`, `polarisation`, `depression_deg`, `azimuth_deg` and `scene`.
        boundary: The number of training chips.
        fields: The `class_names`, `simulated`, `reading` and `unused` of the `Dataset`.
    """

    roots: list[Path]
    labels: list[str]
    meta: dict[str, np.ndarray]
    boundary: int
    fields: dict[str, Any]

    def dataset(self, x: np.ndarray, meta: dict[str, np.ndarray], **fields: Any) -> Dataset:
        """Returns the dataset of samples that are in the chips' order, as many for each chip."""
        each = len(x) // len(self.labels)
        labels = np.repeat(self.labels, each).tolist()
        whole, boundary = (
            labelled(x, labels, self.fields["class_names"], meta),
            each * self.boundary,
        )
        train, test = whole.take(slice(boundary)), whole.take(slice(boundary, None))
        return Dataset(train, test, **self.fields, **fields)


def list_chips(source: list[Path], protocol: str) -> Listing:
    """Finds each chip of a key of `PROTOCOLS` once, and checks the counts."""
    setting, *published = PROTOCOLS[protocol]
    origin, is_quad = ", ".join(map(str, source)), protocol.endswith("_quad")
    roots = [found for root in source for found in _folders_of(setting, root) or [root]]
    chips: dict[tuple[str, str, str], Entry] = {}
    notes: dict[tuple[str, str], tuple[str, str]] = {}
    others = collections.defaultdict(list)
    for entry in walk(roots):
        folder, split, label = ("", "", "", *entry.folders)[-3:]
        stem = entry.name.rpartition(".")[0]
        if _key(folder) != _key(setting) or not _SPLIT.fullmatch(split):
            others["Files outside the protocol's splits"].append(entry.path)
        elif entry.suffix == ".xml":
            if (label, stem) not in notes:
                note = read_fields(entry.read(1 << 16))
                notes[label, stem] = note.get("scene_name", ""), note.get("platform", "")
        elif (form := _is_quad(entry)) is not is_quad:
            others["Files of other kinds" if form is None else "Chips of the other form"].append(
                entry.path
            )
        elif chips.setdefault((split[:5].lower().strip("_"), label, stem), entry) is not entry:
            others["Repeats, as test_* folders are of test"].append(entry.path)
    keys = sorted(chips, key=lambda key: (key[0] == "test", key))
    counts = [sum(key[0] == split for key in keys) for split in ("train", "test")]
    if not all(counts):
        tree = "Slant_Range/Complex_Float_Quad" if is_quad else "Ground_Range/Amplitude_8bit"
        other = protocol.removesuffix("_quad") if is_quad else f"{protocol}_quad"
        has_other = others["Chips of the other form"] and other in PROTOCOLS
        raise DataError(
            f"{origin} has no {'quad-pol MAT' if is_quad else '8-bit TIFF'} files in {setting}/"
            f"{'test' if counts[0] else 'train'}/TYPE. Extract the 7z volumes of {tree} from "
            f"{URL}, and keep the folders' names."
            + f" The chips that it has are those of --dataset atrnet --protocol {other}."
            * bool(has_other)
        )
    class_names = _checked_classes(chips, origin)
    scenes, platforms = zip(*(notes.get(key[1:], ("", "")) for key in keys), strict=True)
    simulated = atrnet.SIMULATED in platforms
    said = "{:,} training and {:,} test chips".format(*counts)
    said += ", as published" if counts == published else ", not {:,} and {:,}".format(*published)
    if counts != published and not simulated:
        warn_of_differences(f"ATRNet-STAR's {setting}", [f"it has {said}"])
    looks = zip(*(atrnet.parse_name(chips[key].name) for key in keys), strict=True)
    meta = {"file": np.array([chips[key].path for key in keys])}
    meta |= {
        name: np.array(values, np.float32 if name.endswith("_deg") else str)
        for name, values in zip(atrnet.Look._fields, looks, strict=True)
    }
    meta["scene"] = np.array(scenes)
    fields = {
        "class_names": class_names,
        "simulated": simulated,
        "reading": {"split": f"given by {setting}: {said}"},
        "unused": [line for what, paths in others.items() for line in passed_over(what, paths)],
    }
    return Listing(roots, [key[1] for key in keys], meta, counts[0], fields)


def _key(folder: str) -> str | None:
    """Returns what `SOC_40classes` and `soc_40` share."""
    return match[1].lower() if (match := _SETTING.fullmatch(folder)) else None


def _folders_of(setting: str, root: Path, depth: int = 4) -> list[Path]:
    """Finds a protocol's folders without a walk through the million files of the others."""
    if not root.is_dir() or root.name.startswith("."):
        return []
    if _key(root.name) or not depth:
        return [root] * (_key(root.name) == _key(setting))
    try:
        below = sorted(root.iterdir())
    except OSError:
        return []
    return [found for folder in below for found in _folders_of(setting, folder, depth - 1)]


def _is_quad(entry: Entry) -> bool | None:
    """Tells a quad-pol chip from an 8-bit one in ground range. Any other file gives `None`."""
    if entry.suffix == ".mat":
        return atrnet.parse_name(entry.name).polarisation == atrnet.QUAD or None
    is_slant = "slant_range" in re.split(r"[/\\]", entry.path.lower())[-6:]
    return False if entry.suffix in (".tif", ".tiff") and not is_slant else None


def _checked_classes(chips: dict[tuple[str, str, str], Entry], origin: str) -> list[str]:
    names = {label for split, label, _ in chips if split == "train"}
    for (split, label, stem), entry in chips.items():
        if label not in names:
            raise DataError(
                f"{origin} has test chips of {label}, such as {entry.path}, but no training chips. "
                "Extract all the 7z volumes again."
            )
        if split == "test" and (twin := chips.get(("train", label, stem))):
            raise DataError(
                f"{twin.path} and {entry.path} are one chip in both splits. Extract the protocol's "
                "folder again, into an empty one."
            )
    return sorted(names)
