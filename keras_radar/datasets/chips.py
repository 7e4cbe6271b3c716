"""Bringing chips of different sizes to one."""

import warnings
from collections.abc import Sequence

import numpy as np

from keras_radar.datasets import store
from keras_radar.errors import DataError, DataWarning
from keras_radar.signal.chips import CHIP_SIDE, central


def common_size(chips: Sequence[np.ndarray], names: Sequence[str]) -> tuple[int, int]:
    """Returns the largest rows and columns, up to `CHIP_SIDE`, that all of `(..., r, c)` have."""
    sizes = np.minimum([chip.shape[-2:] for chip in chips], CHIP_SIDE)
    rows, columns = sizes.min(axis=0).tolist()
    if (sizes != (rows, columns)).any():
        warnings.warn(
            f"The chips differ in size, so all are cut to the central {rows} x {columns}. The "
            f"smallest is {names[sizes.min(axis=1).argmin()]}.",
            DataWarning,
            stacklevel=2,
        )
    return rows, columns


def stack_chips(chips: Sequence[np.ndarray], names: Sequence[str]) -> np.ndarray:
    """Returns magnitudes `(rows, columns)` of any sizes as float32 `(n, rows, columns, 1)`."""
    size = common_size(chips, names)
    x = store.allocate((len(chips), *size, 1))
    for index, chip in enumerate(chips):
        if chip.dtype.kind == "f" and not np.isfinite(chip).all():
            raise DataError(f"{names[index]} holds NaN or infinite pixels. Repair or remove it.")
        x[index, ..., 0] = central(chip, *size)
    return x
