"""Finding bright targets in a scene at a constant false-alarm rate (CFAR).

Amplitudes are averaged in square cells. A cell is a hit if it stands out of the ring of cells
around it by Student's t, so both the level and the spread of the clutter are measured in place.
The clutter is taken to be speckle, of any number of looks, at one level across the ring.
"""

import dataclasses
import itertools

import numpy as np
from scipy import ndimage, sparse, spatial, special

from keras_radar.errors import check_range

FALSE_ALARM_RATE = 1e-7
"""The false alarms for each pixel of clutter, by default."""
TARGET_SIZE = 64
"""The side of a square that holds one of MSTAR's vehicles and its shadow, in pixels."""
SMALLEST_SCENE = 16
"""The fewest rows and columns that leave a ring of clutter around a target."""

_EXPONENT = 0.6  # This power of a mean of speckle amplitudes has no skew, and is nearly normal.
_RING_CELLS = 6
_FEWEST_CELLS = 12
_LEAST_SPREAD = 0.003  # Of the level. Rounding is all the spread that a flat picture has.
_GAP_CELLS = 2.3
_SPECK = 5  # Times fainter than its neighbour, summed over its cells.
_TILE_CELLS = 512


def cell_means(amplitudes: np.ndarray, side: int) -> np.ndarray:
    """Averages `(rows, columns)` in whole squares. One with over an eighth of NaN gives NaN."""

    def sums(x: np.ndarray) -> np.ndarray:
        rows, columns = x.shape[0] // side, x.shape[1] // side
        x = x[: rows * side, : columns * side].reshape(rows, side, -1).sum(1, np.float32)
        return x.reshape(rows, columns, side) @ np.ones(side, np.float32)

    means = sums(amplitudes) / side**2
    if np.isnan(means).any():
        known = ~np.isnan(amplitudes)
        counts = sums(known)
        counts[8 * counts < 7 * side**2] = np.nan  # Fewer pixels would vary more than the ring.
        means = sums(np.where(known, amplitudes, 0)) / counts
    return means


@dataclasses.dataclass(frozen=True)
class Targets:
    """What a detector found, in the scene's pixels, from the top down.

    Attributes:
        centres: `(n, 2)`: the row and column of each target's centre of brightness.
        boxes: `(n, 4)`: the first row and column of its bright cells, and the last.
        contrast_db: `(n,)`: how far its brightest cell is above the clutter.
    """

    centres: np.ndarray
    boxes: np.ndarray
    contrast_db: np.ndarray


@dataclasses.dataclass(frozen=True)
class Cfar:
    """A two-parameter CFAR detector for one scene.

    Attributes:
        shape: The scene's rows and columns.
        target_size: The side of a square that holds a target and its shadow, in pixels. Cells are
            an eighth of it, and the ring begins outside it.
        false_alarm_rate: The false alarms to expect for each pixel of clutter.
    """

    shape: tuple[int, int]
    target_size: float = TARGET_SIZE
    false_alarm_rate: float = FALSE_ALARM_RATE

    def __post_init__(self) -> None:
        check_range("target_size", self.target_size, 4, 4096)
        check_range("false_alarm_rate", self.false_alarm_rate, 1e-15, 1e-3)
        check_range("The scene's shorter side", min(self.shape), SMALLEST_SCENE)

    @property
    def _size(self) -> float:
        return min(self.target_size, max(self.shape) / 2)  # A small scene must leave a ring.

    @property
    def cell(self) -> int:
        """The side of a cell, in pixels."""
        return max(min(round(self._size / 8), min(self.shape) // 2), 2)

    def __call__(self, amplitudes: np.ndarray) -> Targets:
        """Finds the targets in amplitudes that are in memory. NaN marks a pixel without data."""
        return self.targets(cell_means(amplitudes, self.cell))

    def targets(self, cells: np.ndarray) -> Targets:
        """Finds the targets in the scene's `cell_means`. A cell of 0 or NaN has no data."""
        guard = max(round(0.6 * self._size / self.cell), 1)
        # A cell's test reads its ring, and whether a cell counts there depends on its own ring.
        reach, found = 2 * (guard + _RING_CELLS) + 1, []
        for corner in itertools.product(*(range(0, side, _TILE_CELLS) for side in cells.shape)):
            top, left = first = np.maximum(np.subtract(corner, reach), 0)
            bottom, right = np.add(corner, _TILE_CELLS + reach)
            places, levels = self._hits(cells[top:bottom, left:right], guard, first)
            own = ((places - corner) // _TILE_CELLS == 0).all(axis=1)
            found.append((places[own], levels[own]))
        places, levels = map(np.concatenate, zip(*found, strict=True))
        return self._joined(places, cells[tuple(places.T)] / levels)

    def _hits(self, cells: np.ndarray, guard: int, first: np.ndarray) -> tuple[np.ndarray, ...]:
        """Returns the places of a tile's hits in the scene, and the clutter's level at each."""

        def summed(values: np.ndarray, radius: int) -> np.ndarray:
            side = 2 * radius + 1
            return ndimage.uniform_filter(values, side, float, "constant") * side**2

        outer, valid = guard + _RING_CELLS, (cells > 0) & (cells < np.inf)
        x = np.where(valid, cells, 0).astype(float) ** _EXPONENT
        with np.errstate(divide="ignore", invalid="ignore"):
            # Other targets in the ring would hide this one. Speckle never comes near this limit.
            limit = (1 + 3 / self.cell) * summed(x, outer) / summed(valid, outer)
            clutter = valid & (x < limit)
            count, total, squares = (
                summed(values, outer) - summed(values, guard)
                for values in (clutter, clutter * x, clutter * x * x)
            )
            count, level = np.rint(count).astype(int), total / count
            variance = (squares - total * level) / (count - 1)
            spread = np.sqrt(np.maximum(variance, (_LEAST_SPREAD * level) ** 2))
            counts = np.arange(count.max() + 1)
            rate = min(self.false_alarm_rate * self.cell**2, 0.05)
            factors = -special.stdtrit(counts - 1, rate) * np.sqrt(1 + 1 / counts)
            hits = valid & (count >= _FEWEST_CELLS) & (x > level + factors[count] * spread)
        return np.argwhere(hits) + first, level[hits] ** (1 / _EXPONENT)

    def _joined(self, places: np.ndarray, contrasts: np.ndarray) -> Targets:
        """Makes one target of hits that are close, whichever tiles they came from."""
        pairs = spatial.KDTree(places).query_pairs(_GAP_CELLS, output_type="ndarray")
        ties = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (len(places),) * 2)
        count, target = sparse.csgraph.connected_components(ties, directed=False)
        first, last = places * self.cell, (places + 1) * self.cell - 1
        boxes, peaks = np.tile([*self.shape, 0, 0], (count, 1)), np.zeros(count)
        np.minimum.at(boxes[:, :2], target, first)
        np.maximum.at(boxes[:, 2:], target, last)
        np.maximum.at(peaks, target, contrasts)
        weights = np.log(contrasts)  # Or one glint would pull the centre to itself.
        sums = [np.bincount(target, weights * along, count) for along in (first + last).T / 2]
        masses = np.bincount(target, weights, count)
        centres = np.stack(sums, axis=1) / masses[:, None]
        # A speck beside a target is its sidelobe or a loose part, and would be named as it is.
        pairs = spatial.KDTree(centres).query_pairs(
            0.75 * self._size, np.inf, output_type="ndarray"
        )
        specks = pairs[_SPECK * masses[pairs] < masses[pairs[:, ::-1]]]
        order = np.lexsort(centres.T[::-1].round())
        order = order[~np.isin(order, specks)]
        return Targets(centres[order], boxes[order], 20 * np.log10(peaks[order]))
