"""A whole dataset in one `.npz` file, which plain NumPy reads too."""

import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np

from keras_radar.datasets.containers import Dataset, Split
from keras_radar.errors import DataError
from keras_radar.io.limits import reading
from keras_radar.io.memory import is_large
from keras_radar.io.tree import Entry, File
from keras_radar.signal import Geometry

FORMAT_VERSION = 1
HEADER = "keras_radar"
"""The array that only a converted file has."""

_PADDING_FIELD = 0xD935  # The number that other aligning tools give their extra field.


def write(data: Dataset, path: Path) -> None:
    """Writes `x_train`, `y_train`, `x_test`, `y_test`, `class_names` and all else in `data`."""
    origin = data.options.get("converted_from") or {
        "name": data.name,
        "protocol": data.protocol,
        "options": data.options,
    }
    header = {
        "format_version": FORMAT_VERSION,
        "converted_from": origin,
        "simulated": data.simulated,
        "snr_db": None if data.snr_db is None else float(data.snr_db),
        "clutter": data.clutter,
        "published": data.published,
        "geometry": data.geometry.known,
    }
    arrays = {HEADER: json.dumps(header), "class_names": data.class_names, "range_m": data.range_m}
    for key, split in (("train", data.train), ("test", data.test)):
        arrays |= {f"x_{key}": split.x, f"y_{key}": split.y, f"clean_{key}": split.clean}
        arrays |= {f"meta_{key}.{name}": values for name, values in split.meta.items()}
    # NumPy's own writer compresses at a level that takes many times as long, for little gain.
    packs = not is_large(data.train.x.nbytes + data.test.x.nbytes) and _packs_well(data.test.x)
    method = zipfile.ZIP_DEFLATED if packs else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as zipped:
        for name, values in arrays.items():
            if values is not None:
                array = np.asarray(values)
                info = f"{name}.npy" if packs else _aligned(f"{name}.npy", zipped.start_dir)
                with zipped.open(info, "w", force_zip64=True) as member:
                    plain = array.astype(str) if array.dtype.hasobject else array
                    np.lib.format.write_array(member, plain, allow_pickle=False)


def _aligned(name: str, start: int) -> zipfile.ZipInfo:
    """Pads the header of a member at `start`, so that its array can be mapped where it lies."""
    info = zipfile.ZipInfo(name)
    info.CRC = 0
    padding = -(start + len(info.FileHeader(zip64=True)) + 4) % np.lib.format.ARRAY_ALIGN
    info.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    return info


def _packs_well(x: np.ndarray) -> bool:
    """Grey levels pack to a quarter. Measured floats lose a tenth, in ten times the time."""
    some = x[:: max(1, len(x) // 16)].tobytes()
    return 2 * len(zlib.compress(some, 1)) < len(some)


def is_converted(path: File) -> bool:
    """Tells whether `write` made this file."""
    try:
        with reading("", ""), Entry.of(path).open() as file, zipfile.ZipFile(file) as zipped:
            return f"{HEADER}.npy" in zipped.namelist()
    except DataError:
        return False


def read(origin: str, arrays: dict[str, np.ndarray]) -> Dataset:
    """Returns the dataset that `write` was given, under the name `custom`."""
    with reading(origin, "a converted dataset"):
        header = json.loads(arrays[HEADER].item())
        if (version := header.get("format_version")) != FORMAT_VERSION:
            found = "no format version" if version is None else f"format version {version}"
            is_newer = isinstance(version, int) and version > FORMAT_VERSION
            raise DataError(
                f"{origin} has {found}, but this keras-radar reads version "
                f"{FORMAT_VERSION}. {'Upgrade keras-radar' if is_newer else 'Convert it again'}."
            )
        source, range_m = header["converted_from"], arrays.get("range_m")
        kinds = source["name"], source["options"], header["published"] or {}
        is_axis = range_m is None or (range_m.ndim == 1 and range_m.dtype.kind in "fiu")
        if list(map(type, kinds)) != [str, dict, dict] or not is_axis:
            raise ValueError("its header or range_m was changed")
        return Dataset(
            _split(arrays, "train"),
            _split(arrays, "test"),
            arrays["class_names"].astype(str).ravel().tolist(),
            protocol="given" if len(arrays["y_train"]) else "test_only",
            range_m=range_m,
            geometry=Geometry(**header.get("geometry", {})),
            options={"converted_from": source},
            reading={"samples": "as they were converted, with their labels, split and groups"},
            **{key: header[key] for key in ("simulated", "snr_db", "clutter", "published")},
        )


def _split(arrays: dict[str, np.ndarray], split: str) -> Split:
    prefix = f"meta_{split}."
    meta = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    return Split(arrays[f"x_{split}"], arrays[f"y_{split}"], meta, arrays.get(f"clean_{split}"))
