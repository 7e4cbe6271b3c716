"""MSTAR: measured X-band SAR chips of military vehicles, released by AFRL and DARPA."""

import collections
from pathlib import Path

import numpy as np

from keras_radar.datasets import store
from keras_radar.datasets.chip_files import stack_chips, warn_of_differences
from keras_radar.datasets.containers import UNKNOWN, UNKNOWN_NAME, Dataset, Split
from keras_radar.datasets.mstar_catalogue import (
    GEOMETRY,
    PROTOCOLS,
    VEHICLES,
    Series,
    download_of,
    row_ranges_m,
)
from keras_radar.datasets.mstar_files import Chip, find_chips, is_scene
from keras_radar.errors import DataError
from keras_radar.io.phoenix import to_image
from keras_radar.signal import central

_URL = "https://www.sdms.afrl.af.mil/index.php?collection=mstar"


def load(
    source: list[Path], protocol: str, *, seed: int = 0, keep_complex: bool = False
) -> Dataset:
    """Loads a protocol's chips, in order of class, serial, depression and scene.

    Measured X-band chips in HH, with pixels of 0.2 m, cut to their central 128 x 128.

    Classes: 2S1, BMP2, BRDM2, BTR60, BTR70, D7, T62, T72, ZIL131 and ZSU234.

    Split: by depression and serial, as the literature has it. `soc` trains on 2,747 chips at 17
    degrees and tests on 2,425 at 15. docs/datasets/mstar.md lists the other protocols.

    Source: https://www.sdms.afrl.af.mil/index.php?collection=mstar, free with an account.

    Citation: Air Force Research Laboratory and DARPA, Moving and Stationary Target Acquisition and
    Recognition (MSTAR) public data.

    Args:
        source: Folders of discs, their zip files, tar archives or class folders.
        protocol: A key of `PROTOCOLS`.
        seed: Unused: no split is random.
        keep_complex: Adds `meta["complex_image"]`, complex64 `(n, rows, columns)`. It needs
            native chips.

    Returns:
        Magnitudes on the copy's own scale. `meta` has `file`, `target` (the class, also of an
        unknown), `serial`, `depression_deg` and `azimuth_deg` (NaN for images).
    """
    splits = dict(zip(("train", "test"), map(_in_order, PROTOCOLS[protocol]), strict=True))
    found = find_chips(source, splits["train"] + splits["test"], with_phase=keep_complex)
    _check_copy(found, ", ".join(map(str, source)), protocol)
    class_names = sorted({VEHICLES[serial].name for serial, _ in splits["train"]})

    chips = [chip for series in found.values() for chip in series.values()]
    sizes = list(map(len, found.values()))
    serials, depressions = zip(*found, strict=True)
    targets = [VEHICLES[serial].name for serial in serials]
    labels = [class_names.index(name) if name in class_names else UNKNOWN for name in targets]
    files = [chip.file for chip in chips]
    x = stack_chips([chip.magnitude for chip in chips], files)
    meta = {
        "file": np.array(files),
        "target": np.repeat(targets, sizes),
        "serial": np.repeat(serials, sizes),
        "depression_deg": np.repeat(np.array(depressions, np.float32), sizes),
        "azimuth_deg": np.array([chip.azimuth_deg for chip in chips], np.float32),
    }
    if keep_complex:
        meta["complex_image"] = _complex_images(chips, x.shape[1:3])
    whole = Split(x, np.repeat(np.array(labels, np.int32), sizes), meta)
    boundary = sum(sizes[: len(splits["train"])])
    return Dataset(
        whole.take(slice(boundary)),
        whole.take(slice(boundary, None)),
        class_names,
        name="mstar",
        protocol=protocol,
        range_m=row_ranges_m(x.shape[1]),
        published={split: _published(series, class_names) for split, series in splits.items()},
        geometry=GEOMETRY,
    )


def _in_order(series: list[Series]) -> list[Series]:
    return sorted(series, key=lambda one: (list(VEHICLES).index(one[0]), one[1]))


def _vehicle(serial: str) -> str:
    return f"{VEHICLES[serial].name} ({serial})"


def _published(series: list[Series], class_names: list[str]) -> dict[str, int]:
    counts: collections.Counter[str] = collections.Counter()
    for serial, depression in series:
        vehicle = VEHICLES[serial]
        name = vehicle.name if vehicle.name in class_names else UNKNOWN_NAME
        counts[name] += vehicle.counts[depression]
    return dict(counts)


def _check_copy(found: dict[Series, dict[str, Chip]], source: str, protocol: str) -> None:
    """Refuses a copy that can't supply the protocol, and warns of one that differs a little."""
    if missing := [series for series, chips in found.items() if not chips]:
        downloads = ", ".join(dict.fromkeys(map(download_of, missing)))
        by_depression = collections.defaultdict(list)
        for serial, depression in missing:
            by_depression[depression].append(_vehicle(serial))
        lack = "no chips of " + ", nor of ".join(
            f"{', '.join(names)} at {depression} degrees"
            for depression, names in by_depression.items()
        )
        if len(missing) == len(found):
            lack = (
                "none of its chips, neither native nor as images in the discs' folders or in "
                "train/CLASS and test/CLASS"
            )
        raise DataError(
            f"{source} can't supply MSTAR's {protocol} protocol: it has {lack}. Get {downloads} "
            f"from {_URL}, and give each download with --source."
        )
    differences = []
    first_seen: dict[tuple[str, str], Chip] = {}
    for (serial, depression), chips in found.items():
        published = VEHICLES[serial].counts[depression]
        count = (
            f"{_vehicle(serial)} at {depression} degrees has {len(chips)} chips, not {published}"
        )
        if len(chips) > 1.5 * published:
            raise DataError(
                f"In {source}, {count}, so other serials or augmented copies are mixed in. Put "
                f"each serial in a subfolder such as SN_{serial}, or load it as --dataset custom."
            )
        if len(chips) != published:
            excess = len(chips) - published
            differences.append(f"{count} ({abs(excess)} {'too many' if excess > 0 else 'missing'})")
        for scene in filter(is_scene, chips):
            if (other := first_seen.setdefault((serial, scene), chips[scene])) is not chips[scene]:
                raise DataError(
                    f"{other.file} and {chips[scene].file} are one chip, filed under two "
                    "depressions or splits. Remove the one that is misplaced."
                )
    warn_of_differences("MSTAR", differences)


def _complex_images(chips: list[Chip], size: tuple[int, ...]) -> np.ndarray:
    images = store.allocate((len(chips), *size), np.complex64)
    for index, chip in enumerate(chips):
        if chip.phase is None:
            raise DataError(
                f"Complex pixels and single looks need native chips, but {chip.file} is an image, "
                f"which has no phase. Get the native files from {_URL}."
            )
        images[index] = central(to_image(chip.magnitude, chip.phase), *size)
    return images
