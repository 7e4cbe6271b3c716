"""The graph that joins each sample to those that look most like it, with no model.

Views of one target from neighbouring angles are far more alike than views of two targets, so each
class forms chains. The ground is hidden first: it would join samples by where they were recorded.
"""

import math

import numpy as np
from scipy import fft, ndimage, sparse

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.layers.base import by_peak, magnitudes
from keras_radar.layers.centring import shifted, target_offsets
from keras_radar.layers.chips import by_ground_level
from keras_radar.signal.power import unit_vectors

NEIGHBOURS = 5
CANDIDATES = 24
"""How many samples each of two rough similarities proposes for the search over all shifts."""

_CHIP_SIDE, _PROFILE_CELLS = 64, 512
_ONE_SIDED = 0.1
"""The weight of a link that only one of its two samples chose, against one that both did."""


def outlines(x: np.ndarray, crop_size: int | None = None) -> np.ndarray:
    """Returns what is compared: the centred and smoothed target, `(n, channels, *grid)`.

    Args:
        x: Chips or profiles.
        crop_size: The side of a square that holds a chip's target.
    """
    x = by_peak(x).astype(np.float32)
    if is_chip := signal.is_chip(x.shape[1:]):
        side = min(max(crop_size or 0, _CHIP_SIDE), *x.shape[1:3])
        crops = shifted(x, target_offsets(x, side), (side, side))
        planes = _target_and_shadow(magnitudes(crops))[:, None]
    else:
        planes = np.moveaxis(np.abs(signal.amplitudes(shifted(x, target_offsets(x)))), -1, 1) ** 0.3
    grid = tuple(range(2, planes.ndim))
    step = math.ceil(planes.shape[2] / (_CHIP_SIDE if is_chip else _PROFILE_CELLS))
    planes = ndimage.gaussian_filter(planes, 0.7 * step, axes=grid)
    planes = planes[(..., *[slice(None, None, step)] * len(grid))]
    planes = planes - planes.mean(axis=grid, keepdims=True)
    return unit_vectors(planes, centred=False).reshape(planes.shape)


def _target_and_shadow(pixels: np.ndarray) -> np.ndarray:
    """Returns logarithmic pixels where a patch is brighter or darker than the ground, else 0."""
    pixels = by_ground_level(pixels)
    local = ndimage.uniform_filter(np.minimum(pixels, 4), 7, axes=(1, 2))
    apart = ndimage.uniform_filter(((local > 1.9) | (local < 0.7)).astype("f4"), 5, axes=(1, 2))
    return np.where(apart > 0.2, np.log((pixels + 0.5) / 1.6), 0)


def neighbour_graph(planes: np.ndarray) -> sparse.csr_array:
    """Returns the symmetric weights `(n, n)` between two or more `outlines`.

    Two samples are as alike as they correlate at their best shift.
    """
    count, grid = len(planes), planes.shape[2:]
    spectra = store.apply(lambda some: fft.rfftn(some, grid), planes)
    # The spectrum's moduli find samples that the centring has put in different places.
    index = _candidates([np.sqrt(np.abs(spectra)), planes])
    similarity = np.stack(
        [
            fft.irfftn((own.conj() * spectra[row]).sum(1), grid).reshape(len(row), -1).max(axis=1)
            for own, row in zip(spectra, index, strict=True)
        ]
    )
    # A hub is near to many samples, and would tie the classes together (Conneau et al., 2018).
    hubness = np.sort(similarity, axis=1)[:, -2 * NEIGHBOURS :].mean(axis=1)
    order = np.argsort(hubness[index] / 2 - similarity, axis=1, kind="stable")[:, :NEIGHBOURS]
    rows, ranks = np.indices(order.shape).reshape(2, -1)
    columns = np.take_along_axis(index, order, axis=1).ravel()
    chosen = sparse.csr_array((1 / (1 + ranks), (rows, columns)), shape=(count, count))
    mutual = chosen.multiply(chosen.T).sqrt()
    return sparse.csr_array(_ONE_SIDED * (chosen + chosen.T) / 2 + (1 - _ONE_SIDED) * mutual)


def _candidates(features: list[np.ndarray]) -> np.ndarray:
    """Returns for each sample the distinct others that correlate best in each of the features."""
    count = len(features[0])
    taken = np.arange(count)[:, None]
    for values in features:
        if not (wanted := min(CANDIDATES, count - taken.shape[1])):
            break
        rows, found = unit_vectors(values - values.mean(axis=0), centred=False), []
        for block in np.array_split(np.arange(count), 1 + count // 512):
            distances = -rows[block] @ rows.T
            np.put_along_axis(distances, taken[block], np.inf, axis=1)
            found.append(np.argpartition(distances, wanted - 1, axis=1)[:, :wanted].copy())
        taken = np.hstack([taken, np.concatenate(found)])
    return taken[:, 1:]
