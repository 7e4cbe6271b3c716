"""Any of the user's files as named arrays."""

import dataclasses
import itertools
import re
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from keras_radar import io
from keras_radar.datasets.custom.options import (
    VARIABLE_NAMES,
    AbsentError,
    Options,
    as_list,
    listed,
)
from keras_radar.datasets.custom.values import from_polar
from keras_radar.datasets.names import plain, role_of, split_of, words
from keras_radar.errors import DataError, DataWarning
from keras_radar.io import sample
from keras_radar.io.edges import part_edges, places
from keras_radar.io.geotiff import tiff_facts
from keras_radar.io.images import IMAGE_SUFFIXES
from keras_radar.io.phoenix import NATIVE_SUFFIX
from keras_radar.io.tables import TABLE_SUFFIXES, VALUES
from keras_radar.io.tree import Entry

FILE_KINDS = ".npz, .npy, .mat, HDF5, CSV, JPEG, PNG, BMP or TIFF files, or native MSTAR chips"

_PAIRS = [("re", "im"), ("real", "imag"), ("real", "imaginary"), ("r", "i"), ("i", "q")]
_SIZES, _PHASES = ("mag", "magnitude", "amp", "amplitude", "abs", "db"), ("phase", "deg")
_PAIRS += itertools.product(_SIZES, _PHASES)
_PART_WORDS = "|".join(sorted({word for pair in _PAIRS for word in pair}, key=len, reverse=True))
_PART = re.compile(
    rf"((?<![a-zA-Z])|(?<=[a-z])(?=[A-Z]))(?i:({_PART_WORDS})(?![a-z])(\W*_?(db|deg|rad)\W*)?)"
)
_CHANNEL = re.compile(r"(?<![a-z])s?([hv]{2})(?![a-z])", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Variables:
    """Arrays by name.

    Attributes:
        origin: The file or files that they come from.
        arrays: The arrays.
        form: `"chip"` for a file that is one chip, else `"table"`, `"matlab"` or `"numpy"`, which
            differ in the axis that samples usually lie along.
        left_out: The variables that can't be read, each with the reason.
        header: What a file that is one chip says beside its pixels.
    """

    origin: str
    arrays: dict[str, np.ndarray]
    form: str = "numpy"
    left_out: dict[str, str] = dataclasses.field(default_factory=dict)
    header: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def describe(self) -> str:
        """Lists the variables with their shapes, for messages."""
        kinds = {n: "text" if a.dtype.kind == "U" else a.dtype.name for n, a in self.arrays.items()}
        each = (f"{name} {array.shape} {kinds[name]}" for name, array in self.arrays.items())
        reasons = "".join(f" {reason}" for reason in self.left_out.values())
        return f"Its variables are: {listed(each, '; ', 20) or 'none'}.{reasons}"

    def find(self, name: str) -> str | None:
        """Returns the variable meant by `name`, which may omit a struct, a split or capitals."""
        for form in (str, plain, lambda text: plain(text.rpartition(".")[2])):
            if len(matches := [own for own in self.arrays if form(own) == form(name)]) == 1:
                return matches[0]
        return None

    def require(self, name: str, option: str) -> str:
        """Does what `find` does for an option's value, which must be there."""
        if (found := self.find(name)) is None:
            message = f"{self.origin} has no variable {name!r} (--{option}). {self.describe()}"
            raise AbsentError(message, option)
        return found

    def only(self, names: Collection[str]) -> "Variables":
        """Returns some of the variables."""
        arrays = {name: array for name, array in self.arrays.items() if name in names}
        return dataclasses.replace(self, arrays=arrays)

    def by_split(self) -> dict[str | None, "Variables"]:
        """Parts variables such as `x_train` and `x_test`. Those of no split go to each."""
        splits = {name: split_of(name) for name in self.arrays}
        if not any(splits[name] and a.squeeze().ndim > 1 for name, a in self.arrays.items()):
            return {None: self}  # Such as `n_train` and `test_idx`, which hold no samples.
        parted = {plain(name) for name, split in splits.items() if split}
        # `x` is the training split beside `x_test` alone, and the whole beside `x_train` too.
        twin = "whole" if "train" in splits.values() else "train"
        splits |= {n: twin for n, split in splits.items() if not split and plain(n) in parted}
        named = [split for split in ("train", "val", "test") if split in splits.values()]
        if len(named) < 2:
            return {None: self}
        return {s: self.only([name for name in splits if splits[name] in (s, None)]) for s in named}

    def channel_sets(self) -> list[tuple[str, ...]]:
        """Returns each variable alone, but such as `hh`, `hv` and `vv` together and in order."""
        sets: dict[object, dict[str, str]] = {}
        for name, array in self.arrays.items():
            key = (without_channel(name), array.shape) if channel_of(name) else name
            sets.setdefault(key, {})[channel_of(name)] = name
        return [tuple(names[channel] for channel in sorted(names)) for names in sets.values()]

    def joined(self, options: Options) -> "Variables":
        """Makes one complex `x` of `x_re` and `x_im`, `I` and `Q`, or `magnitude` and `phase`."""
        arrays, kept = dict(self.arrays), as_list(options.variable) + options.apart
        parts: dict[tuple[str, tuple[int, ...]], dict[str, str]] = {}
        for name, array in arrays.items():
            if (match := _PART.search(name)) and array.dtype.kind in "fiu" and name not in kept:
                stem = _PART.sub("", name, count=1).replace("()", "").strip(" _.") or VALUES
                parts.setdefault((stem, array.shape), {})[match[2].lower()] = name
        for (stem, _), names in parts.items():
            pair = next((pair for pair in _PAIRS if set(pair) <= set(names)), None)
            if pair and stem not in arrays:
                first, second = (arrays.pop(names[part]) for part in pair)
                values = "db" if "db" in words(names[pair[0]].lower()) else options.values
                is_polar = pair[1] in _PHASES
                arrays[stem] = (
                    from_polar(first, second, values) if is_polar else first + 1j * second
                )
        return dataclasses.replace(self, arrays=arrays)

    def prepared(self, options: Options) -> "Variables":
        """Joins complex parts, and parts what is no sample from the edges of a lone matrix."""
        if self.form == "chip":
            return self
        arrays = self.joined(options).arrays
        matrices = [n for n, a in arrays.items() if a.ndim == 2 and min(a.shape) > 1]
        matrices = [name for name in matrices if arrays[name].dtype.kind in "fiuc"]
        matrices = [name for name in matrices if role_of(name) != "label" or len(matrices) == 1]
        matrices = [name for name in matrices if name == options.variable] or matrices
        if self.form != "table" and len(matrices) == 1:
            asked = [name for name in options.apart if places(name, 9999) and name not in arrays]
            labelled = any(role_of(name) == "label" for name in arrays)
            arrays |= part_edges(matrices[0], arrays[matrices[0]], asked, labelled=labelled)
        return dataclasses.replace(self, arrays=arrays)


def read_variables(entry: Entry, options: Options) -> Variables:
    """Reads a file of any known kind."""
    left_out: dict[str, str] = {}
    header: Mapping[str, Any] = {}
    if entry.suffix == ".png" and (name := sample.parse_name(entry.name)):
        form, arrays = "chip", {VALUES: io.read_sample(entry)}
        header = sample.GEOMETRY | {"depression_deg": name.elevation_deg}
    elif entry.suffix in IMAGE_SUFFIXES:
        colours = len(as_list(options.channels or options.polarisations)) == 3
        form, arrays = "chip", {VALUES: io.read_image(entry, colours=colours)}
        header = tiff_facts(entry) if entry.suffix in (".tif", ".tiff") else {}
    elif NATIVE_SUFFIX.fullmatch(entry.suffix):
        chip = io.read_mstar(entry)
        form, arrays, header = "chip", {VALUES: chip.magnitude}, chip.header
    elif entry.suffix in TABLE_SUFFIXES:
        form, arrays = "table", io.read_csv(entry, options.apart)
    elif entry.suffix == ".npy":
        form, arrays = "numpy", {VALUES: io.read_npy(entry)}
    elif entry.suffix == ".npz":
        form, arrays = "numpy", io.read_npz(entry, left_out=left_out)
        for reason in left_out.values():
            warnings.warn(f"{reason} It is left out.", DataWarning, stacklevel=1)
    elif entry.suffix in (".h5", ".hdf5"):
        form, arrays = "numpy", io.read_hdf5(entry)
    elif entry.suffix == ".mat":
        stack = options.labels != VARIABLE_NAMES
        form, arrays = "matlab", io.read_mat(entry, stack_matrices=stack, left_out=left_out)
        if np.ndim(arrays.get(sample.IMAGE_VARIABLE, 0)) == 2:
            header = sample.geometry_in(arrays)
            form, arrays = "chip", {VALUES: arrays[sample.IMAGE_VARIABLE].T}
    else:
        raise DataError(f"Can't tell from its suffix what {entry.path} is. Give {FILE_KINDS}.")
    usable = {name: array for name, array in arrays.items() if array.dtype.kind in "Ubiufc"}
    return Variables(entry.path, usable, form, left_out, header)


def channel_of(name: str) -> str:
    """Returns the polarisation in a name, in lower case, or an empty text."""
    return match[1].lower() if (match := _CHANNEL.search(name)) else ""


def without_channel(name: str) -> str:
    """Returns what `car_hh` and `car_vv` share."""
    return _CHANNEL.sub("", name)
