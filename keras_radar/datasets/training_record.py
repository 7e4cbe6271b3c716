"""What a model was trained on, as hashes, and recognising those samples in other data."""

import dataclasses
import functools
import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.datasets.geometry import at_geometry, training_geometry
from keras_radar.datasets.registry import LABEL_OPTIONS, TFDS_PREFIX, VALUE_OPTIONS

FORMAT_VERSION = 2

_BITS = 256
"""The length of a sketch. Unrelated samples differ in half of the bits, and copies in few."""
_MAX_DISTANCE = 48  # A correlation of 0.83.
_MARGIN = 20
_DETAIL_CROP, _MIN_DETAIL = 32, 24
_BLOCK = 512
# In these, a class and the angles say which sample it is, whatever its noise, ground or band.
_KNOWN_BY_ANGLES = ("sim_hrrp", "sim_sar", "afrl_hrrp")
_ANGLES = ("azimuth_deg", "elevation_deg", "depression_deg")
_RECORDED = (
    *("seed", "snr_db", "clutter", "looks", "azimuth_step_deg", "elevations_deg"),
    *("center_frequency_hz", "bandwidth_hz"),
)


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingRecord:
    """The samples and recordings that a model has seen, and how its files were read.

    Attributes:
        hashes: uint64 hashes of each sample's values, and of its angles where those identify it.
        sketches: uint8 `(n, 32)`: the signs of fixed projections of each sample's fine detail.
        recordings: For each sketch, a uint64 hash of its recording's name and class, or 0.
        dataset: The name of the dataset.
        options: Its protocol, seed and other options that name no file.
        reading: The options that said what the user's files hold, such as `polarisations`.
        complete: Whether all is known. It is not after starting from a model without a record.
        geometry: That of its chips, as the model takes them.
        largest_side: The longest side of its chips, before any was cut.
        cell_m: The size of its profiles' range cells, where known.
        sweep: The frequencies and window that its profiles were made from, if they were.
        polarisations: Those of its channels, where known.
    """

    hashes: np.ndarray
    sketches: np.ndarray
    recordings: np.ndarray
    dataset: str = ""
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    reading: dict[str, Any] = dataclasses.field(default_factory=dict)
    complete: bool = True
    geometry: signal.Geometry = dataclasses.field(default_factory=signal.Geometry)
    largest_side: int | None = None
    cell_m: float | None = None
    sweep: signal.Sweep | None = None
    polarisations: list[str] | None = None

    @classmethod
    def of(cls, data: Dataset) -> "TrainingRecord":
        """Returns the record of a dataset's training split."""
        options = {key: data.options[key] for key in _RECORDED if key in data.options}
        return cls(
            np.unique(_hashes(data, data.train)),
            _sketches(data.train),
            _recordings(data, data.train),
            data.name,
            options | ({} if data.name == "custom" else {"protocol": data.protocol}),
            reading_of(data),
            **conditions_of(data),
        )

    def joined(self, others: Iterable["TrainingRecord | None"]) -> "TrainingRecord":
        """Returns this record with the samples of others, where `None` is an unknown one."""
        given = [self, *others]
        known = list({id(record): record for record in given if record}.values())
        rows = np.concatenate(
            [np.c_[one.sketches, one.recordings[:, None].view(np.uint8)] for one in known]
        )
        rows = np.unique(rows, axis=0)
        return dataclasses.replace(
            self,
            hashes=np.unique(np.concatenate([record.hashes for record in known])),
            sketches=rows[:, :-8],
            recordings=rows[:, -8:].copy().view(np.uint64)[:, 0],
            complete=all(record and record.complete for record in given),
        )

    def recognise(self, data: Dataset) -> np.ndarray:
        """Marks each test sample that was trained on, or whose recording was.

        It may have been trained on as it is, or as it is once brought to the model's geometry.
        """
        seen, brought = self._recognise(data), at_geometry(data, self.geometry)
        return seen if brought is data else seen | self._recognise(brought)

    def _recognise(self, data: Dataset) -> np.ndarray:
        test, train = data.test, data.train
        sketches = _sketches(test)
        seen = self._knows(data, test, sketches)
        if "group" not in test.meta:
            return seen
        groups = test.meta["group"]
        known = set(groups[seen].tolist()) | self._named_recordings(data, sketches)
        if "group" in train.meta and (shared := np.isin(train.meta["group"], groups)).any():
            rest = train.take(shared)
            known.update(rest.meta["group"][self._knows(data, rest, _sketches(rest))].tolist())
        return np.isin(groups, list(known))

    def _knows(self, data: Dataset, split: Split, sketches: np.ndarray) -> np.ndarray:
        seen: Any = np.isin(_hashes(data, split), self.hashes[self.hashes > 0]).any(axis=1)
        own = self.sketches[self.sketches.any(axis=1)]
        if len(own) >= 3 and not _known_by_angles(data, split):
            rows = np.flatnonzero(~seen & sketches.any(axis=1))
            seen[rows] = _are_copies(sketches[rows].tobytes(), own.tobytes())
        return seen

    def _named_recordings(self, data: Dataset, sketches: np.ndarray) -> set[Any]:
        """Returns the test recordings that have the name and class of a trained one."""
        hashes, known = _recordings(data, data.test), set()
        own = _signs(self.sketches)
        for recording in np.intersect1d(hashes, self.recordings):
            rows, same = np.flatnonzero(hashes == recording), self.recordings == recording
            name = data.test.meta["group"][rows[0]].item()
            # Every campaign has a recording 3, so such a name counts only if the samples agree.
            if re.fullmatch(r"\D*\d{1,4}(\.\w+)?", _last_part(name)) and not same.all():
                distances = _distances(sketches[rows[:: len(rows) // 16 + 1]], own)
                lead = distances[:, ~same].min(axis=1) - distances[:, same].min(axis=1)
                if np.median(lead) < _MARGIN / 2:
                    continue
            known.add(name)
        return known

    def save(self, path: Path) -> None:
        """Writes it as a `.npz` file."""
        arrays = {name: value for name, value in vars(self).items() if hasattr(value, "shape")}
        rest = {name: value for name, value in vars(self).items() if name not in arrays}
        header = json.dumps({"format_version": FORMAT_VERSION, **rest}, default=vars)
        np.savez_compressed(path, header=header, **arrays)

    @classmethod
    def load(cls, path: Path) -> "TrainingRecord":
        """Reads what `save` wrote."""
        with np.load(path, allow_pickle=False) as file:
            header = json.loads(file["header"].item())
            if header.pop("format_version") > FORMAT_VERSION:
                raise ValueError("Its training record is of a newer format. Upgrade keras-radar.")
            for name, kind in (("geometry", signal.Geometry), ("sweep", signal.Sweep)):
                header |= {name: kind(**header[name])} if header.get(name) else {}
            return cls(file["hashes"], file["sketches"], file["recordings"], **header)


def conditions_of(data: Dataset) -> dict[str, Any]:
    """Returns the attributes of a `TrainingRecord` from `geometry` on."""
    stored, known = _origin(data)[1].get("stored", {}), {"polarisations": data.polarisations}
    if data.has_chips:
        side = max(*data.train.x.shape[1:3], stored.get("largest_side", 0))
        return {**known, "geometry": training_geometry(data), "largest_side": side}
    steps = np.diff([] if data.range_m is None else data.range_m)
    return {
        **known,
        "cell_m": float(abs(steps.mean())) if len(steps) else None,
        "sweep": signal.Sweep(**stored["sweep"]) if "sweep" in stored else None,
    }


def reading_of(data: Dataset) -> dict[str, Any]:
    """Returns the options that said what the user's files hold, but for any that is a path."""
    name, given = _origin(data)
    options = {key: given.get(key) for key in (*VALUE_OPTIONS, *LABEL_OPTIONS) if name == "custom"}
    return {
        key: value
        for key, value in options.items()
        if value is not None and not os.path.isabs(str(value))  # noqa: PTH117 (Path's can raise)
    }


def _origin(data: Dataset) -> tuple[str, dict[str, Any]]:
    """Returns the dataset's name and options before any conversion or TFDS build."""
    origin = data.options.get("converted_from") or {"name": data.name, "options": data.options}
    return origin["name"].removeprefix(TFDS_PREFIX), origin["options"]


def _known_by_angles(data: Dataset, split: Split) -> bool:
    return _origin(data)[0] in _KNOWN_BY_ANGLES and "azimuth_deg" in split.meta


def _hash(content: Any) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def _hashes(data: Dataset, split: Split) -> np.ndarray:
    """Returns `(n, k)`: all that identifies each sample exactly. A blank sample has only 0."""
    columns = [
        [_hash(sample.astype(np.float32).tobytes()) if sample.any() else 0 for sample in x]
        for x in (split.x, split.clean)
        if x is not None
    ]
    if split.clean is not None:  # A template that most of a class share identifies no sample.
        _, each, counts = np.unique(
            np.array(columns[1], "u8"), return_inverse=True, return_counts=True
        )
        shared = counts[each] > np.maximum(np.bincount(split.y + 1)[split.y + 1] / 2, 2)
        columns[1] = [0 if drop else value for value, drop in zip(columns[1], shared, strict=True)]
    if _known_by_angles(data, split):
        angles = zip(*(split.meta[name] for name in _ANGLES if name in split.meta), strict=True)
        looks = (
            [_origin(data)[0], data.class_names[y], *(f"{angle:.3f}" for angle in own)]
            for y, own in zip(split.y, angles, strict=True)
        )
        columns.append([_hash(" ".join(look).encode()) for look in looks])
    return np.array(columns, np.uint64).T


def _sketches(split: Split) -> np.ndarray:
    """Returns each sample's sketch, or zeros where it has too little detail."""
    sketches = np.zeros((len(split), _BITS // 8), np.uint8)
    if not len(split):
        return sketches
    if (size := _detail(split.x[:1]).shape[1]) >= _MIN_DETAIL:
        # A hash gives the same projections with every version of NumPy.
        random = np.frombuffer(hashlib.shake_128(b"keras-radar").digest(size * _BITS // 8), "u1")
        projections = _signs(random.reshape(size, -1))
        middles = signal.centre(split.x, _DETAIL_CROP)
        for rows in _blocks(np.arange(len(split))):
            sketches[rows] = np.packbits(_detail(middles[rows]) @ projections > 0, axis=1)
    return sketches


def _detail(x: np.ndarray) -> np.ndarray:
    # Any two samples of a class share an outline. Only copies share the speckle on it.
    roots = np.sqrt(np.abs(signal.amplitudes(signal.centre(x, _DETAIL_CROP))), dtype=np.float32)
    return np.diff(roots, axis=1).reshape(len(x), -1)


def _last_part(name: Any) -> str:
    """Returns a recording's name without the folders of a file, which differ between machines."""
    return re.split(r"[/\\]", str(name))[-1].removesuffix(".0")


def _recordings(data: Dataset, split: Split) -> np.ndarray:
    if "group" not in split.meta:
        return np.zeros(len(split), np.uint64)
    pairs = list(zip(split.meta["group"].tolist(), split.y.tolist(), strict=True))
    hashes = {
        (name, y): _hash(ascii((_last_part(name), data.class_names[y])).encode())
        for name, y in set(pairs)
    }
    return np.array([hashes[pair] for pair in pairs], np.uint64)


def _signs(sketches: np.ndarray) -> np.ndarray:
    return np.unpackbits(sketches, axis=1).astype(np.float32) * 2 - 1


def _distances(sketches: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Returns the number of bits in which each sketch differs from each row of `_signs`."""
    return (_BITS - _signs(sketches) @ signs.T) / 2


@functools.lru_cache(4)  # It compares every pair, and each model of a comparison asks the same.
def _are_copies(sketches: bytes, originals: bytes) -> np.ndarray:
    """Tells which sketches are those of a copy of one of the originals."""
    new, old = (
        np.frombuffer(one, np.uint8).reshape(-1, _BITS // 8) for one in (sketches, originals)
    )
    signs, found = _signs(old), np.zeros(len(new), bool)
    products = np.empty((_BLOCK, len(old)), np.float32)
    for rows in _blocks(np.arange(len(new))):
        block = np.matmul(_signs(new[rows]), signs.T, out=products[: len(rows)])
        near = block.max(axis=1) >= _BITS - 2 * _MAX_DISTANCE
        nearest, _, third = np.partition((_BITS - block[near]) / 2, (0, 1, 2))[:, :3].T
        # A copy is far closer to its original, and to one more copy, than to any other sample.
        found[rows[near]] = 2 * nearest + _MARGIN < third
    return found


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
