"""The samples of `--unlabelled`: reading them, and keeping the test split out of them."""

import dataclasses
import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from keras_radar import signal
from keras_radar.auditing.baselines import nearest
from keras_radar.datasets import UNKNOWN, Dataset, Split, read_inputs, speckle, store
from keras_radar.datasets.containers import check_samples
from keras_radar.datasets.copies import near_pairs
from keras_radar.datasets.custom.recordings import recording_in_path
from keras_radar.datasets.geometry import at_geometry, training_geometry
from keras_radar.datasets.splitting import first_alike
from keras_radar.errors import DataError, OptionError
from keras_radar.layers.centring import shifted, target_offsets
from keras_radar.runs.sources import reading_like

log = logging.getLogger(__name__)

REST = "rest"
"""Stands for the training samples that `--shots` left out."""

UnlabelledSource: TypeAlias = (
    str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | np.ndarray | Split
)
"""`"rest"`, one path or several, an array of samples, or a `Split` whose labels are ignored."""

_QUERIES = 5000
# Of `_clipped_steps`: different MSTAR chips stay under it, and most renderings of one exceed it.
_LEAST_CORRELATION = 0.55


@dataclasses.dataclass(frozen=True, eq=False)
class Unlabelled:
    """Samples without labels, checked against a dataset's test split.

    Attributes:
        samples: The samples, or `None` for the dataset's whole training split.
        usable: Marks those that are not test samples, their near copies or of their recordings.
        fingerprint: A hash of the usable samples and their recordings.
    """

    samples: Split | None
    usable: np.ndarray
    fingerprint: str

    @classmethod
    def of(cls, samples: Split | None, data: Dataset) -> "Unlabelled":
        """Checks what `read_unlabelled` gave against the test split."""
        split = _or_pool(samples, data)
        usable = ~_from_test_split(split, data)
        if not usable.all():
            what = "test samples, their near copies or of their recordings"
            found = f"{(~usable).sum():,} of the {len(usable):,} unlabelled samples are {what}"
            if not usable.any():
                raise DataError(
                    f"{found}, which leaves none to learn from. Give --unlabelled other samples. A "
                    "file that names no recordings counts as one."
                )
            log.info("%s. They are left out.", found)
        digest = hashlib.sha256(_digests(split.x)[usable].tobytes())
        if "group" in split.meta:  # Which samples belong together matters, and not a file's path.
            digest.update(first_alike(split.meta["group"]).tobytes())
        return cls(samples, usable, digest.hexdigest()[:16])

    def beside(self, data: Dataset) -> Split:
        """Returns the usable samples that have no label in this draw of the training split."""
        split = _or_pool(self.samples, data)
        meta = {k: v for k, v in split.meta.items() if k == "group" or k.endswith("_deg")}
        blind = Split(split.x, np.full(len(split), UNKNOWN, np.int32), meta, split.clean)
        return blind.take(self.left_by(data))

    def left_by(self, data: Dataset) -> np.ndarray:
        """Marks the samples that `beside` returns."""
        digests = _digests(_or_pool(self.samples, data).x)
        return self.usable & ~np.isin(digests, _digests(data.train.x))


def is_rest(source: Any) -> bool:
    """Tells whether the source is the word `rest`, alone or in a list."""
    alone = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    return isinstance(alone, str) and alone == REST


def read_unlabelled(source: UnlabelledSource, data: Dataset) -> Split | None:
    """Returns the samples in the shape of the dataset's, or `None` for `"rest"`."""
    if is_rest(source):
        return None
    shape, meta = data.train.x.shape[1:], dict[str, np.ndarray]()
    if isinstance(source, Split | np.ndarray):
        x, meta = (source.x, source.meta) if isinstance(source, Split) else (source, meta)
        x = x[..., None] if shape[-1] == 1 and x.ndim == len(shape) else x
        check_samples(x, "unlabelled")
        x = x if x.shape[1:] == shape else store.apply(functools.partial(_fitted, data=data), x)
        return Split(store.as_float32(x), np.full(len(x), UNKNOWN, np.int32), meta)
    paths: Any = source if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(one, str | os.PathLike) and one != REST for one in paths):
        raise OptionError(
            "--unlabelled takes rest alone, or files and folders. In Python it also takes one "
            "NumPy array of samples."
        )

    wanted = (None, None, *shape[2:]) if data.has_chips else shape
    reading, recordings, names, parts = reading_like(data), dict[str, str](), [], []
    options: dict[str, Any] = {"chips_as_profiles": "mstar_hrrp" in data.name}
    for own, x in read_inputs(paths, wanted, defaults=reading, recordings=recordings, **options):
        names += own
        parts.append(_fitted(x, data))
    if not names:
        raise DataError("--unlabelled holds no samples. Give files like the labelled ones.")
    if "group" in data.test.meta:
        meta["group"] = np.array(
            [recordings.get(n) or recording_in_path(n, reading) for n in names]
        )
    return Split(store.concatenate(parts), np.full(len(names), UNKNOWN, np.int32), meta)


def _fitted(x: np.ndarray, data: Dataset) -> np.ndarray:
    shape = data.train.x.shape[1:]
    if data.has_chips and signal.is_chip(x.shape[1:]):
        x = signal.fit_chips(x, *shape[:2])
    if x.shape[1:] != shape:
        raise DataError(
            f"The unlabelled samples have shape {x.shape[1:]}, but those of {data.title} have "
            f"shape {shape}. Give samples like the labelled ones."
        )
    return x


def _or_pool(samples: Split | None, data: Dataset) -> Split:
    if (split := samples or data.pool) is None:
        raise OptionError(
            "--unlabelled rest means the training samples that --shots leaves out. Give --shots "
            "too, or give --unlabelled the path of other samples."
        )
    return split


def _digests(x: np.ndarray) -> np.ndarray:
    """Returns a hash of each sample."""
    each = (hashlib.sha256(sample.astype(np.float32).tobytes()).digest()[:8] for sample in x)
    return np.frombuffer(b"".join(each), np.uint64)


def _from_test_split(split: Split, data: Dataset) -> np.ndarray:
    """Marks test samples, their near copies, and the recordings of either."""
    test = data.test
    found = np.isin(_digests(split.x), _digests(test.x)) | _near_copies(split.x, test)
    if split is not data.pool and speckle.has_speckle(split.x):
        found |= _other_renderings(split.x, test.x)
    # Files that state their geometry were brought to that of the training chips.
    if (brought := at_geometry(data, training_geometry(data)).test) is not test:
        found |= _near_copies(split.x, dataclasses.replace(brought, x=_fitted(brought.x, data)))
    if "group" not in split.meta:
        return found
    groups = split.meta["group"].astype(str)
    names = np.unique(test.meta.get("group", [])).astype(str).tolist()
    if split is not data.pool:  # A labelled recording's folder lies in that of its class.
        names += [re.split(r"[/\\]", name)[-1].removesuffix(".0") for name in names]
    return np.isin(groups, names + groups[found].tolist())


def _near_copies(x: np.ndarray, test: Split) -> np.ndarray:
    found = np.zeros(len(x), bool)
    if speckle.has_speckle(x):
        for anchor in speckle.ANCHORS:
            least = speckle.threshold(test.x, test.y, anchor)
            patterns = functools.partial(speckle.patterns, anchor=anchor)
            found |= _correlations(x, test.x, patterns) > least
        return found
    # Centring makes a shifted copy the same to the model.
    joined = store.concatenate([test.x, x])
    labels = np.concatenate([test.y, np.full(len(x), test.y.max() + 1)])
    for samples in (joined, store.apply(lambda some: shifted(some, target_offsets(some)), joined)):
        first, second = np.sort(near_pairs(samples, labels), axis=0) - len(test)
        found[second[(first < 0) & (second >= 0)]] = True
    return found


def _other_renderings(x: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Marks test chips whose speckle a dark or coarse rendering has kept on the target alone."""
    usual = _correlations(test[:: len(test) // 200 + 1], test, _clipped_steps, rank=2).clip(0)
    least = max(_LEAST_CORRELATION, (1 + 4 * np.quantile(usual, 0.9)) / 5)
    return _correlations(x, test, _clipped_steps) > least


def _clipped_steps(x: np.ndarray) -> np.ndarray:
    """Returns the steps along range in a chip's middle, clipped as a bright rendering is."""
    pixels = signal.amplitudes(signal.centre(x, 32))
    return np.diff(np.minimum(pixels, np.quantile(pixels, 0.9, (1, 2, 3), keepdims=True)), axis=1)


def _correlations(
    x: np.ndarray, known: np.ndarray, features: Callable[[np.ndarray], np.ndarray], rank: int = 1
) -> np.ndarray:
    """Returns each sample's highest correlation with a known one, or that of a later rank."""
    train, test = (Split(one, np.zeros(len(one), np.int32)) for one in (known, x))
    both, parts = Dataset(train, test, ["any"]), 1 + len(x) // _QUERIES
    rows = np.array_split(np.arange(len(x)), parts)
    return np.concatenate([nearest(both, some, features, rank)[1][:, -1] for some in rows])
