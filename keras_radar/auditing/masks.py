"""Masks that the user brings, matched to the test samples."""

import collections
import dataclasses
import os
import re
from pathlib import Path, PureWindowsPath

import numpy as np

from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.geometry import at_geometry
from keras_radar.errors import DataError
from keras_radar.explanation.ground import grid_of
from keras_radar.explanation.segmentation import GROUND, SHADOW, TARGET
from keras_radar.io.numpy_files import read_npy, read_npz
from keras_radar.signal import Geometry, central

MaskSource = str | os.PathLike[str] | np.ndarray

_AT_ONCE = 128


def masks_for(source: MaskSource, data: Dataset) -> dict[int, np.ndarray]:
    """Returns the mask of each test sample that has one, by its position.

    Args:
        source: An array, a `.npy` file, or a `.npz` file with the array `masks`. It has a mask for
            each test sample in order; or the file also has `names`, each `CLASS/FILE`. A mask is 0
            on the ground, 1 on the target and 2 on its shadow. Larger masks are cut as chips are.
        data: The dataset.
    """
    origin, arrays = _read(source)
    masks, grid = arrays["masks"], grid_of(data.test.x)
    if masks.ndim == len(grid) + 2 and masks.shape[-1] == 1:
        masks = masks[..., 0]
    if masks.ndim == 3 and len(grid) == 2:
        masks = central(masks, *grid)
    if masks.shape[1:] != grid or masks.dtype.kind not in "biuf":
        raise DataError(
            f"{origin} must hold numbers of shape (masks, {', '.join(map(str, grid))}), like the "
            f"samples, but has {arrays['masks'].dtype} of shape {arrays['masks'].shape}."
        )
    names = arrays.get("names")
    if len(masks) != (len(data.test) if names is None else names.size):
        need = f"{len(data.test):,} test samples" if names is None else f"{names.size:,} names"
        raise DataError(
            f"{origin} has {len(masks):,} masks for {need}. Give one for each test sample in "
            "order, or one for each entry of an array `names` of CLASS/FILE."
        )
    rows = dict(enumerate(range(len(masks)))) if names is None else _by_name(names, data)
    if not rows:
        raise DataError(f"None of the names in {origin} is the CLASS/FILE of a test sample.")
    used = masks[list(rows.values())]
    if len(odd := used[(used != GROUND) & (used != TARGET) & (used != SHADOW)]):
        raise DataError(
            f"{origin} holds the value {odd[0]}. Use 0 for ground, 1 for target and 2 for shadow."
        )
    return dict(zip(rows, used.astype(np.uint8), strict=True))


def masks_at(
    masks: dict[int, np.ndarray], data: Dataset, target: Geometry
) -> dict[int, np.ndarray]:
    """Turns and resamples masks, by test position, as `at_geometry` does their chips."""
    if not (data.has_chips and target.known):
        return masks
    brought: dict[int, np.ndarray] = {}
    positions = list(masks)
    for start in range(0, len(positions), _AT_ONCE):
        rows = positions[start : start + _AT_ONCE]
        planes = np.eye(3, dtype=np.float32)[np.stack([masks[row] for row in rows])]
        meta = {name: values[rows] for name, values in data.test.meta.items()}
        split = Split(planes, np.zeros(len(rows), np.int32), meta)
        moved = at_geometry(dataclasses.replace(data, train=split, test=split), target).test.x
        brought.update(zip(rows, moved.argmax(axis=-1).astype(np.uint8), strict=True))
    return brought


def _read(source: MaskSource) -> tuple[str, dict[str, np.ndarray]]:
    if isinstance(source, np.ndarray):
        return "The array of masks", {"masks": source}
    path = Path(source).expanduser()
    arrays = {"masks": read_npy(path)} if path.suffix.lower() == ".npy" else read_npz(path)
    arrays = {name.lower(): array for name, array in arrays.items()}
    if "masks" not in arrays:
        raise DataError(f"{path} needs an array `masks`, but has: {', '.join(arrays)}.")
    return str(path), arrays


def _by_name(names: np.ndarray, data: Dataset) -> dict[int, int]:
    """Copies of a dataset differ in letter case, in `_` and `-`, and in what follows a dot.

    Windows' paths take either kind of slash.
    """

    def key(class_name: str, file: str) -> tuple[str, str]:
        return re.sub(r"[\W_]", "", class_name.lower()), file.lower().partition(".")[0]

    known = collections.defaultdict(list)
    for row, name in enumerate(map(PureWindowsPath, names.astype(str).ravel())):
        known[key(name.parent.name, name.name)].append((row, name.name.lower()))
    rows = {}
    for position, path in enumerate(data.test.meta.get("file", ())):
        file, label = PureWindowsPath(path).name.lower(), data.test.y[position]
        found = known.get(key(data.class_names[label], file), []) if label >= 0 else []
        if len(found) > 1:
            found = [(row, name) for row, name in found if f"{file}.".startswith(f"{name}.")]
        if len(found) == 1:
            rows[position] = found[0][0]
    return rows
