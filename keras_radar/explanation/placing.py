"""Where in each sample a model reads, which for a centring model follows the target."""

import keras
import numpy as np

from keras_radar.explanation.ground import grid_of


def offsets_of(model: keras.Model, x: np.ndarray) -> np.ndarray:
    """Returns how far from the middle the model finds each target: `(n, axes)`, or else zeros."""
    if not hasattr(model, "offsets"):
        return np.zeros((len(x), len(grid_of(x))), int)
    return model.offsets(x)


def rolled(x: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Shifts each sample or mask circularly by its own offsets, `(n, axes)`."""
    if not offsets.any():
        return x
    axes = tuple(range(offsets.shape[1]))
    return np.stack([np.roll(one, by, axes) for one, by in zip(x, offsets, strict=True)])


def placed(parts: np.ndarray, grid: tuple[int, ...], offsets: np.ndarray) -> np.ndarray:
    """Lays the numbered parts of what a model reads over each sample.

    Args:
        parts: The part of each cell of an aligned profile, or of each pixel of a crop.
        grid: The samples' `(cells,)` or `(rows, columns)`.
        offsets: What `offsets_of` gives.

    Returns:
        `(n, *grid)`, with -1 outside the crop.
    """
    whole = np.full(grid, -1, np.int16 if parts.max() < 2**15 else np.int32)
    corner = np.subtract(grid, parts.shape) // 2
    whole[tuple(map(slice, corner, corner + parts.shape))] = parts
    return rolled(np.broadcast_to(whole, (len(offsets), *grid)), offsets)
