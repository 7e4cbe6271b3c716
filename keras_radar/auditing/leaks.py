"""Test samples that the training split gives away: copies, near copies and neighbouring views."""

import collections
import functools
import itertools
import zlib

import numpy as np
from scipy import spatial

from keras_radar.auditing.baselines import MAX_QUERIES, MAX_WIDE_QUERIES, nearest
from keras_radar.auditing.findings import CannotRun, Finding, finding
from keras_radar.auditing.sampling import by_class
from keras_radar.datasets import UNKNOWN, Dataset, Split, speckle
from keras_radar.errors import DataError
from keras_radar.signal import amplitudes, centre

NEAR_CHIPS, NEAR_PROFILES = 0.9, 0.98
"""The correlation of fine detail from which two samples are almost the same."""
TWIN_DEG = 1.5
"""Two views of a target that are at most this far apart count as nearly the same."""

_DETAIL_CROP = 32
_NEAR_COPY_SHARE = 0.005
_RIVALS, _RIVAL_RATIO = 8, 4
_TWIN_SHARE = 0.25
_MAX_LISTED = 20


def sample_name(split: Split, position: int) -> str:
    """Names a sample by its file where that is known, else by its position in the split."""
    if "file" not in split.meta:
        return f"[{position}]"
    file = str(split.meta["file"][position])
    index = split.meta["index"][position] if "index" in split.meta else None
    alone = index is None or (index == 0 and (split.meta["file"] == file).sum() == 1)
    return file if alone else f"{file}[{index}]"


def copies(data: Dataset) -> list[tuple[int, int]]:
    """Returns the position of each test sample that is a training sample, and the latter's."""
    by_hash = collections.defaultdict(list)
    for position, sample in enumerate(data.train.x):
        by_hash[zlib.crc32(sample.tobytes())].append(position)
    pairs = []
    for position, sample in enumerate(data.test.x):
        for other in by_hash.get(zlib.crc32(sample.tobytes()), ()):
            if np.array_equal(sample, data.train.x[other]):
                pairs.append((position, other))
                break
    return pairs


def refuse_copies(data: Dataset) -> None:
    """Raises `DataError` if any test sample is also a training sample."""
    if pairs := copies(data):
        test, train = _named(data, pairs[:1])[0].values()
        raise DataError(
            f"{len(pairs):,} of the {len(data.test):,} test samples of {data.title} are also "
            f"training samples: test sample {test} equals training sample {train}. A score on "
            "them would mean nothing. Remove the copies from one split; "
            "keras_radar.auditing.copies(data) lists them."
        )


def check_duplicates(data: Dataset) -> Finding:
    """Looks for test samples that equal a training sample."""
    pairs = copies(data)
    text = f"{len(pairs):,} of {len(data.test):,} test samples are also training samples."
    return finding(
        "alarm" if pairs else "passed",
        text if pairs else "No test sample is also a training sample.",
        count=len(pairs),
        pairs=_named(data, pairs),
    )


def check_near_duplicates(data: Dataset) -> Finding:
    """Looks for training samples that came back in another grey scale, shifted or noisier."""
    if data.test.x.shape[1] < (2 if data.has_chips else 16):
        raise CannotRun("The samples have too few range cells, and so too little detail.")
    by_speckle = speckle.has_speckle(data.test.x)
    chosen = by_class(data.test.y, MAX_WIDE_QUERIES if by_speckle else MAX_QUERIES, unknown=True)
    near = NEAR_CHIPS if data.has_chips else NEAR_PROFILES
    if by_speckle:
        index, correlation, least = _by_speckle(data, chosen)
    else:
        index, best = nearest(data, chosen, _detail)
        correlation, least = best[:, 0], np.full(len(chosen), near)

    def unequal(marked: np.ndarray) -> list[tuple[int, int]]:
        found = zip(chosen[marked].tolist(), index[marked].tolist(), strict=True)
        return [(a, b) for a, b in found if not np.array_equal(data.test.x[a], data.train.x[b])]

    alike = unequal(correlation >= np.minimum(least, near))
    pairs = unequal(correlation > least) if by_speckle else alike and _singled_out(data, alike)
    of = f"{len(chosen):,} test samples" + " checked" * (len(chosen) < len(data.test))
    if pairs:
        text = f"{len(pairs):,} of {of} are near copies of a training sample, down to the noise."
    else:
        text = f"None of {of} is a near copy of a training sample."
    if len(alike) > len(pairs):
        text += (
            f" {len(alike) - len(pairs):,} are almost the same as several training samples at "
            "once: the data varies too little to test much."
        )
    many = len(pairs) >= _NEAR_COPY_SHARE * len(chosen)
    return finding(
        "alarm" if many else "caution" if alike else "passed",
        text,
        count=len(pairs),
        checked=len(chosen),
        threshold=float(least.min()),
        highest_correlation=float(correlation.max()),
        pairs=_named(data, pairs),
    )


def _by_speckle(data: Dataset, rows: np.ndarray) -> list[np.ndarray]:
    """Returns each test chip's likeliest original, their correlation, and what a copy's exceeds."""
    found = []
    for anchor in speckle.ANCHORS:
        index, best = nearest(data, rows, functools.partial(speckle.patterns, anchor=anchor))
        least = speckle.threshold(data.train.x, data.train.y, anchor)
        found.append(np.broadcast_arrays(index, best[:, 0], least))
    middle, peak = found
    better = peak[1] - peak[2] > middle[1] - middle[2]
    return [np.where(better, one, other) for one, other in zip(peak, middle, strict=True)]


def _detail(x: np.ndarray) -> np.ndarray:
    # Any two views of a class share an outline. Only copies share speckle and noise.
    return np.diff(np.sqrt(np.abs(amplitudes(centre(x, _DETAIL_CROP)))), axis=1)


def _singled_out(data: Dataset, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Keeps the pairs that are far closer than the test sample is to others of that class.

    With next to no noise, all the samples of a class can be alike without being copies.
    """
    test, train = np.transpose(pairs)
    distances = 1 - nearest(data, test, _detail, _RIVALS)[1]
    rival = np.clip(np.bincount(data.train.y)[data.train.y[train]], 2, _RIVALS) - 1
    alone = distances[np.arange(len(pairs)), rival] > _RIVAL_RATIO * distances[:, 0]
    return list(itertools.compress(pairs, alone))


def check_azimuth_gap(data: Dataset) -> Finding:
    """Measures the angle from each test sample to the nearest training view of its target."""
    both = data.train.meta.keys() & data.test.meta.keys()
    if "azimuth_deg" not in both:
        raise CannotRun("The samples have no azimuths. Give them as the variable azimuth_deg.")
    height = next((name for name in ("elevation_deg", "depression_deg") if name in both), "")

    def views(split: Split) -> dict[tuple[int, str], np.ndarray]:
        level = np.nan_to_num(split.meta.get(height, np.zeros(len(split))))
        angles = np.stack([split.meta["azimuth_deg"], level], axis=1).astype(float)
        serials = split.meta["serial"] if "serial" in both else np.zeros(len(split))
        found = collections.defaultdict(list)
        for position in np.flatnonzero(np.isfinite(angles[:, 0]) & (split.y != UNKNOWN)):
            found[split.y[position], serials[position]].append(position)
        # The second remainder catches a tiny negative angle, which the first rounds to 360.
        return {target: angles[positions] % 360 % 360 for target, positions in found.items()}

    train, test = views(data.train), views(data.test)
    if not (train and test):
        raise CannotRun("The samples' azimuths are unknown, as they are for images.")
    if not (shared := [target for target in test if target in train]):
        raise CannotRun("No vehicle of the test split is in the training split.")

    def gaps(axes: int) -> np.ndarray:
        trees = {key: spatial.KDTree(train[key][:, :axes], boxsize=360) for key in shared}
        return np.concatenate([trees[key].query(test[key][:, :axes])[0] for key in shared]).round(3)

    azimuth_gap, look_gap = gaps(1), gaps(2)
    twins = float((look_gap <= TWIN_DEG).sum() / sum(map(len, test.values())))
    text = (
        f"{twins:.0%} of the test samples have a training sample of the same target within "
        f"{TWIN_DEG}° (median {np.median(look_gap):.1f}°)."
    )
    advice = (
        " A model can score well here by memorising those. To test it on new angles, hold out "
        "sectors of azimuth."
    )
    edges = np.append(np.arange(21) - 0.5, np.inf)
    return finding(
        "alarm" if twins > _TWIN_SHARE else "passed",
        text + advice * (twins > _TWIN_SHARE),
        twin_share=twins,
        median_azimuth_gap_deg=float(np.median(azimuth_gap)),
        median_look_gap_deg=float(np.median(look_gap)),
        azimuth_gap_counts=np.histogram(azimuth_gap, edges)[0].tolist(),
        look_gap_counts=np.histogram(look_gap, edges)[0].tolist(),
    )


def _named(data: Dataset, pairs: list[tuple[int, int]]) -> list[dict[str, str]]:
    return [
        {"test": sample_name(data.test, test), "train": sample_name(data.train, train)}
        for test, train in pairs[:_MAX_LISTED]
    ]
