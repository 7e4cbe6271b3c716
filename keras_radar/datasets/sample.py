"""AFRL's SAMPLE set: measured MSTAR chips, each paired with a synthetic one."""

from pathlib import Path

import numpy as np

from keras_radar.datasets.chip_files import labelled, stack_chips, warn_of_differences
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.datasets.mstar_catalogue import GEOMETRY, row_ranges_m
from keras_radar.errors import DataError
from keras_radar.io.sample import SampleName, is_decibel, parse_name, read_sample
from keras_radar.io.tree import walk

CLASS_NAMES = ("2s1", "bmp2", "btr70", "m1", "m2", "m35", "m548", "m60", "t72", "zsu23")
_COUNTS = {
    "train": (116, 55, 43, 78, 75, 76, 75, 116, 56, 116),
    "test": (58, 52, 49, 51, 53, 53, 53, 60, 52, 58),
}
_URL = "https://github.com/benjaminlewis-afrl/SAMPLE_dataset_public"

_Chips = dict[SampleName, tuple[str, np.ndarray]]


def load(source: list[Path], protocol: str, *, seed: int = 0) -> Dataset:
    """Loads chips at 14 to 16 degrees for training, and measured ones at 17 for the test.

    Classes: 2s1, bmp2, btr70, m1, m2, m35, m548, m60, t72 and zsu23. A copy may hold only some.

    Split: the usual one, of 806 training and 539 test chips. The measured chips are MSTAR's.

    Source: https://github.com/benjaminlewis-afrl/SAMPLE_dataset_public

    Citation: Lewis et al., Proc. SPIE 10987, 109870H, 2019, doi:10.1117/12.2523460.

    Args:
        source: The repository, its zip file, or its `mat_files` or `png_images/qpm` folder.
        protocol: `synthetic_to_measured` trains on the synthetic chips, `measured` on the measured.
        seed: Unused: no split is random.

    Returns:
        Linear magnitudes with range along the rows. `meta` has `file`, `serial`, `azimuth_deg`,
        `depression_deg` and `measured`.
    """
    found = _find(source, train_on_measured=protocol == "measured")
    held = {name.target for chips in found.values() for name in chips}
    names = [target for target in CLASS_NAMES if target in held]
    if len(names) < 2:
        raise DataError(
            f"Two or more of SAMPLE's classes are needed, but {', '.join(map(str, source))} has "
            f"{f'only {names[0]}' if names else 'none'}. Get mat_files or png_images/qpm from "
            f"{_URL}, and keep the files' names."
        )
    published = {
        split: {target: counts[CLASS_NAMES.index(target)] for target in names}
        for split, counts in _COUNTS.items()
    }
    differences, reading = [], {}
    if lacking := [target for target in CLASS_NAMES if target not in held]:
        reading["labels"] = f"{len(names)} of SAMPLE's 10 classes, without {', '.join(lacking)}"
        differences.append(f"it has {reading['labels']}, so its scores are not comparable")
    for split, chips in found.items():
        targets = [name.target for name in chips]
        if missing := [target for target in names if target not in targets]:
            kind = "real" if split == "test" or protocol == "measured" else "synth"
            raise DataError(
                f"{', '.join(map(str, source))} can't supply SAMPLE's {protocol} protocol: its "
                f"{split} split has no {kind} chips of {', '.join(missing)}. Get mat_files or "
                f"png_images/qpm from {_URL}, and keep the files' names."
                + " For measured chips alone, give --protocol measured."
                * (kind == "synth")
            )
        differences += [
            f"{target} has {targets.count(target)} {split} chips, not {count}"
            for target, count in published[split].items()
            if targets.count(target) != count
        ]
    warn_of_differences("SAMPLE", differences)
    train, test = (_split(chips, names) for chips in found.values())
    return Dataset(
        train,
        test,
        names,
        name="sample",
        protocol=protocol,
        range_m=row_ranges_m(train.x.shape[1]),
        published=published,
        reading=reading,
        geometry=GEOMETRY,
    )


def _find(source: list[Path], *, train_on_measured: bool) -> dict[str, _Chips]:
    """Reads each chip once: from its MAT file if there is one."""
    found: dict[str, _Chips] = {"train": {}, "test": {}}
    for entry in walk(source):
        name = parse_name(entry.name)
        if not name or name.target not in CLASS_NAMES or is_decibel(entry):
            continue
        if name.elevation_deg == 17 and name.measured:
            chips = found["test"]
        elif 14 <= name.elevation_deg <= 16 and name.measured == train_on_measured:
            chips = found["train"]
        else:
            continue
        if name not in chips or entry.suffix == ".mat":
            chips[name] = entry.path, np.abs(read_sample(entry)).astype(np.float32)
    return found


def _split(chips: _Chips, class_names: list[str]) -> Split:
    names = sorted(chips)
    files, images = zip(*(chips[name] for name in names), strict=True)
    meta = {
        "file": np.array(files),
        "serial": np.array([name.serial for name in names]),
        "azimuth_deg": np.array([name.azimuth_deg for name in names], np.float32),
        "depression_deg": np.array([name.elevation_deg for name in names], np.float32),
        "measured": np.array([name.measured for name in names]),
    }
    return labelled(stack_chips(images, files), [name.target for name in names], class_names, meta)
