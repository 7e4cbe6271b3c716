"""Whether the background alone tells the class, with no model."""

from collections.abc import Callable

import numpy as np

from keras_radar.auditing.baselines import MAX_WIDE_QUERIES, nearest
from keras_radar.auditing.findings import (
    CannotRun,
    Finding,
    against_chance,
    finding,
    need_enough,
    need_two_classes,
)
from keras_radar.auditing.sampling import by_class, evenly, in_blocks
from keras_radar.datasets import Dataset
from keras_radar.errors import DataError
from keras_radar.explanation.ground import BLANKED_MARGIN, widened
from keras_radar.explanation.segmentation import segment, upright_turns
from keras_radar.signal import amplitudes, span
from keras_radar.signal.power import unit_vectors

MAX_PIXELS = 2500
"""The most pixels or cells of the ground that nearest neighbour compares."""
CORNER_SHARE = 3 / 16
"""The side of a corner, as a share of the chip's: 24 of 128 pixels."""

READERS = {
    "neighbour": "nearest neighbour",
    "corners": "nearest neighbour in the four corners",
    "class_mean": "the nearest class mean",
    "level": "the mean level",
}
"""The ways in which a class is read from the background."""

_SEGMENTED = 100
_PER_CLASS_MEAN = 100
_LEAST_GROUND = 8


def common_ground(data: Dataset, masks: np.ndarray | None = None) -> np.ndarray:
    """Marks the pixels or cells that are ground in nearly every sample.

    One region serves all samples, since a region cut around each target would show its outline.
    """
    if masks is None:
        try:
            masks = segment(
                data.train.x[by_class(data.train.y, _SEGMENTED)], data.geometry.radar_side
            )
        except DataError as error:
            raise CannotRun(str(error)) from error
    ground = ~widened((masks > 0).mean(axis=0)[None] > 0.02, BLANKED_MARGIN)[0]
    # The middle stays out even if no target was found there, and so does the path of a shadow.
    upright = (
        np.rot90(ground, upright_turns(data.geometry.radar_side)) if data.has_chips else ground
    )
    *rows, columns = (slice(side // 4, side - side // 4) for side in upright.shape)
    upright[(*(slice(row.stop) for row in rows), columns)] = False
    return ground


def check_background(data: Dataset, masks: np.ndarray | None = None) -> Finding:
    """Tries to read the class from the background alone, in each of the ways of `READERS`."""
    rows = by_class(data.test.y, MAX_WIDE_QUERIES)
    need_two_classes(data.test.y[rows])
    ground = common_ground(data, masks)
    if ground.sum() < _LEAST_GROUND:
        raise CannotRun("The targets fill the samples, or lie all over them: no ground is shared.")
    guesses = _by_neighbour(data, rows, ground) | _by_class_mean(data, rows, ground)
    readers = {name: against_chance(guess, data.test.y[rows]) for name, guess in guesses.items()}
    telling = [name for name, reader in readers.items() if reader["above_chance"]]
    name = max(telling or readers, key=lambda name: readers[name]["accuracy"])
    best = readers[name]
    need_enough(best, len(rows), "The background alone")

    text = f"{best['accuracy']:.1%} by {READERS[name]}, where chance is {best['chance']:.1%}."
    values = {"count": len(rows), "ground_share": float(ground.mean()), "readers": readers}
    if not telling:
        return finding("passed", f"The background alone tells little: at best {text}", **values)
    if telling == ["level"] and _scaled_alike(data):
        text = (
            f"The background scores {text} Each sample is scaled to one size, so that level may "
            "only mirror the target's strength."
        )
        return finding("caution", text, **values)
    text = f"The background alone gives the class away in this data, with no model: {text}"
    if name != "corners" and "corners" in telling:
        text += f" The four corners alone score {readers['corners']['accuracy']:.1%}."
    return finding("alarm", text, **values)


def _values_at(ground: np.ndarray, where: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Returns what takes a batch's amplitudes at flat positions of its grid, as `(n, values)`."""

    def values(x: np.ndarray) -> np.ndarray:
        flat = x.reshape(len(x), ground.size, *x.shape[1 + ground.ndim :])
        return amplitudes(flat.take(where, axis=1)).reshape(len(x), -1)

    return values


def _by_neighbour(data: Dataset, rows: np.ndarray, ground: np.ndarray) -> dict[str, np.ndarray]:
    regions = {"neighbour": ground}
    if data.has_chips:
        edges = (abs(np.arange(n) - (n - 1) / 2) > (0.5 - CORNER_SHARE) * n for n in ground.shape)
        regions["corners"] = ground & np.outer(*edges)
    guesses = {}
    for name, region in regions.items():
        if len(where := evenly(np.flatnonzero(region), MAX_PIXELS)) >= _LEAST_GROUND:
            guesses[name] = data.train.y[nearest(data, rows, _values_at(ground, where))[0]]
    return guesses


def _by_class_mean(data: Dataset, rows: np.ndarray, ground: np.ndarray) -> dict[str, np.ndarray]:
    values, train = _values_at(ground, np.flatnonzero(ground)), data.train
    labels, means, levels = np.unique(train.y), [], []
    for label in labels:
        members = values(train.x[evenly(np.flatnonzero(train.y == label), _PER_CLASS_MEAN)])
        means.append(unit_vectors(members).mean(axis=0))
        levels.append(_log_level(members).mean())
    patterns = unit_vectors(np.array(means))

    def guess(x: np.ndarray) -> np.ndarray:
        found = values(x)
        by_pattern = (unit_vectors(found) @ patterns.T).argmax(axis=1)
        return np.c_[by_pattern, abs(_log_level(found)[:, None] - levels).argmin(axis=1)]

    by_pattern, by_level = labels[in_blocks(guess, data.test.x, rows).T]
    # Noise that the dataset adds follows each target's power, so its level is no fault.
    return {"class_mean": by_pattern} | ({"level": by_level} if data.snr_db is None else {})


def _log_level(values: np.ndarray) -> np.ndarray:
    return np.log(np.abs(values).mean(axis=1, dtype=float) + 1e-300)


def _scaled_alike(data: Dataset) -> bool:
    """Tells whether the samples were brought to one peak, one sum or one energy."""
    x = data.train.x[by_class(data.train.y, _SEGMENTED)]
    flat, power = (values.reshape(len(x), -1) for values in (amplitudes(x), span(x)))
    sizes = flat.max(axis=1), flat.sum(axis=1), power.max(axis=1), power.sum(axis=1)
    return any(np.ptp(size) <= 1e-3 * size.max() for size in sizes)
