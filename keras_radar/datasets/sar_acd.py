"""SAR-ACD: measured chips of six types of airliner, most of which are copies of one another."""

import re
from pathlib import Path

import numpy as np

from keras_radar import signal
from keras_radar.datasets import speckle
from keras_radar.datasets.chip_files import (
    TEST_FRACTION,
    common_classes,
    labelled,
    passed_over,
    warn_of_differences,
)
from keras_radar.datasets.containers import Dataset
from keras_radar.datasets.copies import equal_pairs
from keras_radar.datasets.splitting import draw, joined
from keras_radar.errors import DataError
from keras_radar.io.images import IMAGE_SUFFIXES, read_image
from keras_radar.io.tree import walk
from keras_radar.signal.chips import CHIP_SIDE

COUNTS = {
    "A220": 464,
    "A320321": 510,
    "A330": 512,
    "ARJ21": 514,
    "Boeing737": 528,
    "Boeing787": 504,
}
URL = "https://github.com/AICyberTeam/SAR-ACD"


def load(source: list[Path], protocol: str, *, seed: int = 0) -> Dataset:
    """Loads 8-bit HH chips of parked aircraft, padded or cropped to 128 x 128.

    Classes: A220, A320321, A330, ARJ21, Boeing737 and Boeing787.

    Split: there is no official one, so a fifth of each class is drawn. The 3,032 files show about
    300 images, each in several grey scales and cut in several ways.

    Source: https://github.com/AICyberTeam/SAR-ACD, opened for research.

    Citation: Sun, Lv, Wang and Fu, IEEE Transactions on Geoscience and Remote Sensing 60, 2022,
    doi:10.1109/TGRS.2022.3166174.

    Args:
        source: The class folders, or an archive of them.
        protocol: `copy_free` keeps an image and all its copies in one split. `random` keeps only
            identical files together, and so tests on copies of training images.
        seed: Seeds the split.

    Returns:
        Grey levels as stored. `meta` has `file`, and under `copy_free` `group`: the first file
        that shows the same image.
    """
    origin, by_key = ", ".join(map(str, source)), {name.lower(): name for name in COUNTS}
    found, others = {}, []
    for entry in walk(source):
        folder = re.sub(r"[\W_]", "", "".join(entry.folders[-1:]).lower())
        if folder in by_key and entry.suffix in IMAGE_SUFFIXES:
            if (chip := read_image(entry)).ndim != 2 or chip.dtype.kind != "u":
                raise DataError(f"{entry.path} is no grey picture, as SAR-ACD's are. Remove it.")
            found[by_key[folder], entry.name, entry.path] = chip[None, ..., None]
        else:
            others.append(entry.path)
    if not found:
        raise DataError(
            f"{origin} has no images in folders named {', '.join(COUNTS)}. Get SAR-ACD from {URL}."
        )
    keys = sorted(found)
    labels, names, files = zip(*keys, strict=True)
    differences = [
        f"{name} has {labels.count(name)} chips, not {count}"
        for name, count in COUNTS.items()
        if labels.count(name) != count
    ]
    warn_of_differences("SAR-ACD", differences)
    fitted = [signal.fit_chips(found[key], CHIP_SIDE, CHIP_SIDE) for key in keys]
    x = np.concatenate(fitted, dtype=np.float32)
    units, meta = joined(np.arange(len(x)), equal_pairs(x)), {"file": np.array(files)}
    if protocol == "copy_free":
        units = _images(x, units)
        firsts = np.unique(units, return_index=True)[1]
        meta["group"] = np.array([f"{labels[at]}-{names[at]}" for at in firsts])[units]
    class_names, rare = common_classes(labels, units.tolist(), origin, "images")
    kept = np.isin(labels, class_names)
    meta = {name: values[kept] for name, values in meta.items()}
    whole = labelled(x[kept] if rare else x, np.array(labels)[kept].tolist(), class_names, meta)
    held = draw(units[kept], whole.y, TEST_FRACTION, seed)
    together = "copies of one image" if protocol == "copy_free" else "identical files"
    return Dataset(
        whole.take(~held),
        whole.take(held),
        class_names,
        name="sar_acd",
        protocol=protocol,
        reading={
            "split": f"drawn with the seed {seed}",
            "groups": f"{len(np.unique(units[kept])):,} sets of {together}",
        },
        unused=rare + passed_over("Files that are no images in its class folders", others),
    )


def _images(x: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Numbers the images that the chips show. Some stand under two classes."""
    units = joined(units, speckle.speckle_pairs(x, np.zeros(len(x), int)))
    # Of each set, the brightest copy has lost the least speckle to its 8 bits.
    brightest_first = np.argsort(-np.median(signal.centre(x, 32), axis=(1, 2, 3)), kind="stable")
    tried = brightest_first[np.unique(units[brightest_first], return_index=True)[1]]
    return joined(units, tried[speckle.shifted_pairs(x[tried])])
