"""Which variable of a file holds the samples, and along which axis.

Every way to read the file is listed. One must be left, or the user is told what to choose.
"""

import dataclasses
import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from keras_radar.datasets import store
from keras_radar.datasets.custom import chips, sweeps
from keras_radar.datasets.custom.labels import as_labels
from keras_radar.datasets.custom.options import AbsentError, Options, as_list, listed
from keras_radar.datasets.custom.values import Shape, as_kind, in_channels, parts_in, standard_shape
from keras_radar.datasets.custom.variables import Variables, channel_of
from keras_radar.datasets.names import role_of, words
from keras_radar.errors import DataError
from keras_radar.io.edges import is_axis
from keras_radar.signal import Geometry, Sweep, is_chip

_SEVERAL = " For several as channels, give a,b. Name a test split's samples with --test-variable."
_OF_SAMPLES, _OF_CELLS = ("label", "group"), ("ranges", "frequencies")


class Reading(NamedTuple):
    """One way to read a file.

    Attributes:
        names: The variable of samples, or one per channel.
        axis: The axis that counts the samples, or `None` if the array is one sample.
        length: The number of samples.
        shape: The standard shape of one.
    """

    names: tuple[str, ...]
    axis: int | None
    length: int
    shape: Shape

    @property
    def is_chip(self) -> bool:
        return is_chip(self.shape)

    @property
    def oblongness(self) -> float:
        """How many times longer than wide a chip is, less one pixel. 1 for a profile."""
        return max(1, (max(self.shape[:2]) - 1) / min(self.shape[:2])) if self.is_chip else 1


class Samples(NamedTuple):
    """Samples as they were read.

    Attributes:
        x: The samples, of one of the kinds.
        said: What they were read from and as.
        used: The variables and facts that gave their frequencies or geometry.
        geometry: The spacing and side that chips now have.
        depression_deg: That of each chip or of all, which may be NaN.
        frequencies: The value of that option, if they were sweeps.
        sweep: The sweep whose range cells they then have.
    """

    x: np.ndarray
    said: dict[str, str]
    used: Collection[str] = ()
    geometry: Geometry = Geometry()
    depression_deg: np.ndarray | None = None
    frequencies: str | None = None
    sweep: Sweep | None = None


def sample_variables(variables: Variables, apart: Collection[str] = ()) -> list[tuple[str, ...]]:
    """Returns every variable, or set of channels, that could hold samples."""

    def could(name: str) -> bool:
        array = variables.arrays[name]
        if name in apart or array.dtype.kind not in "fiuc" or array.size < 2:
            return False
        must_differ = array.squeeze().ndim > 1 or role_of(name) == "label"
        return variables.form == "chip" or not must_differ or as_labels(array) is None

    return [names for names in variables.channel_sets() if could(names[0])]


def matrices(variables: Variables) -> list[tuple[str, ...]]:
    """Returns those of `sample_variables` that are more than vectors."""
    return [n for n in sample_variables(variables) if variables.arrays[n[0]].squeeze().ndim > 1]


def readings(variables: Variables, options: Options, apart: Collection[str] = ()) -> list[Reading]:
    """Lists the ways to read a file that the options leave open. `apart` holds no samples."""
    wanted = "none" if variables.form == "chip" else options.sample_axis
    if options.variable is None or variables.form == "chip":
        candidates = sample_variables(variables, apart)
    else:
        candidates = [tuple(variables.require(n, "variable") for n in as_list(options.variable))]
    found = []
    for names in candidates:
        arrays = [variables.arrays[name] for name in names]
        if len({array.shape for array in arrays}) > 1:
            raise DataError(
                f"The channels {', '.join(names)} of {variables.origin} must have one shape. "
                f"{variables.describe()}"
            )
        if any(array.dtype.kind == "U" or array.size == 0 or array.ndim > 8 for array in arrays):
            continue
        sides, rank = arrays[0].shape + (len(names),) * (len(names) > 1), arrays[0].ndim
        axes: list[int | None] = [None, *(axis for axis in range(rank) if sides[axis] > 1)]
        if wanted is not None:
            axes = [None] if wanted == "none" else [wanted % rank] if -rank <= wanted < rank else []
        for axis in axes:
            rest = sides if axis is None else sides[:axis] + sides[axis + 1 :]
            is_complex = any(map(np.iscomplexobj, arrays))
            if shape := standard_shape(rest, is_complex, _with_channels(names, options)):
                found.append(Reading(names, axis, 1 if axis is None else sides[axis], shape))
    if not found:
        along = "" if options.sample_axis is None else f" with --sample-axis {options.sample_axis}"
        raise AbsentError(
            f"{variables.origin} holds no samples{along}. A sample is a profile of 5 or more cells "
            "or a chip, in up to four channels, and complex values may be pairs. "
            f"{variables.describe()}",
            "sample_axis",
        )
    if options.frequencies not in (None, "none"):
        counts = [a.size for a in sweeps.frequency_vectors(variables, options).values()]
        found = prefer(found, lambda one: not one.is_chip)
        found = prefer(found, lambda one: one.shape[0] in counts)
    return found


def by_convention(
    found: list[Reading], variables: Variables, *, for_model: bool = False
) -> Reading:
    """Chooses a reading by how such files are usually saved, where no labels point to an axis."""
    arrays = variables.arrays
    if len(found) == 1:
        return found[0]
    counts = [max(a.shape) for n, a in arrays.items() if role_of(n) in _OF_SAMPLES and a.size > 1]
    cells = [a.size for n, a in arrays.items() if role_of(n) in _OF_CELLS and is_axis(a)]
    found = prefer(found, lambda one: one.length in counts)
    found = prefer(found, lambda one: not is_axis(arrays[one.names[0]]))
    # Beside a matrix, a vector is a window, a mean or the like.
    found = prefer(found, lambda one: arrays[one.names[0]].squeeze().ndim > 1)
    found = prefer(found, lambda one: one.oblongness <= 2)
    if not any(one.is_chip and one.oblongness == 1 for one in found):
        found = prefer(found, lambda one: one.shape[0] in cells)
    # Unnamed, a rising line beside many may be their ranges or the times that they were taken at.
    lines = [
        a for name, a in arrays.items() if name.endswith(" 0") and is_axis(a) and (a % 1).any()
    ]
    if len({one.names for one in found}) > 1 or (
        lines and all(one.axis is not None for one in found)
    ):
        return the_one(found, variables)
    whole = next((one for one in found if one.axis is None), None)
    rows = [one for one in found if one.axis == 0]
    if variables.form == "table" and rows and (for_model or not (whole and whole.is_chip)):
        found = rows
    elif whole and whole.is_chip and rows and rows[0].shape[:2] == whole.shape[:2]:
        # A stack of two to four chips, or one chip's channels: only a last axis of 1 tells.
        found = rows if arrays[whole.names[0]].shape[-1] == 1 else [whole, *rows]
    elif whole:  # An oblong matrix, or any table, may be many profiles just as well.
        is_open = whole.is_chip and (whole.oblongness > 1 or variables.form == "table")
        found = found if is_open else [whole]
    else:
        found = prefer(found, lambda one: one.oblongness == 1)
        if variables.form != "matlab" and len({one.shape for one in found}) == len(found):
            found = prefer(found, lambda one: one in rows)
    return the_one(found, variables)


def prefer(found: list[Reading], test: Callable[[Reading], bool]) -> list[Reading]:
    """Keeps the readings that pass a test, if any do."""
    return [one for one in found if test(one)] or found


def the_one(found: list[Reading], variables: Variables) -> Reading:
    """Returns the only reading, or asks for the option that leaves one."""
    questions = {
        "--variable": [shlex.quote(",".join(one.names)) for one in found],
        "--sample-axis": [f"{r.axis} ({r.length} of shape {r.shape})".lower() for r in found],
    }
    for option, answers in questions.items():
        if len(set(answers)) > 1:
            raise DataError(
                f"{variables.origin} can be read in several ways. {variables.describe()} Choose "
                f"with {option}: {listed(answers, ' or ')}.{_SEVERAL * (option == '--variable')}"
            )
    return found[0]


def read_samples(
    variables: Variables, reading: Reading, options: Options, facts: Mapping[str, Any]
) -> Samples:
    """Returns the samples of a reading as models take them. `facts` are from a path or list."""
    names, label = reading.names, ",".join(reading.names)
    arrays = [variables.arrays[name] for name in names]
    array = arrays[0]
    if len(arrays) > 1:
        planes = store.allocate((*array.shape, len(arrays)), np.result_type(*arrays))
        array = np.stack(arrays, axis=-1, out=planes)
    what = f"{label} in {variables.origin}" if len(variables.arrays) > 1 else variables.origin
    options = _with_channels(names, options)
    if options.values is None and "db" in words(label.lower()) and not np.iscomplexobj(array):
        raise DataError(f"{what} is named for decibels. Give --values db, or --values amplitude.")
    if variables.form == "table" and reading.axis is None:
        _check_one_sweep(variables, reading)
    batch = array[None] if reading.axis is None else np.moveaxis(array, reading.axis, 0)
    x, said = in_channels(batch, what, options)
    along = "one to a file" if reading.axis is None else f"along axis {reading.axis}"
    said["samples"] = along if len(variables.arrays) == 1 else f"in {label}, {along}"
    samples = Samples(x, said)
    with np.errstate(over="ignore", invalid="ignore"):  # `as_kind` reports these.
        # Chips are resampled, and sweeps compressed, while they still have their phase.
        if reading.is_chip:
            stated = {**variables.arrays, **variables.header, **facts}
            source, angles, used = chips.stated_geometry(stated, variables.origin, options)
            x, geometry = chips.resampled(x, source, options.expected)
            if source.known:
                said["geometry"] = f"{source}" + f", brought to {geometry}" * (geometry != source)
            samples = Samples(
                x, said, used, geometry, angles if len(angles) in (1, len(x)) else None
            )
        elif found := sweeps.find_sweep(x, variables, options):
            x, sweep, said["sweeps"] = sweeps.compressed(x, found[1], options.expected, what)
            said["values"] = "real" if found[1].is_real else said["values"]
            samples = Samples(x, said, found[:1], frequencies=found[0], sweep=sweep)
    return samples._replace(x=as_kind(x, what, said, options))


def _with_channels(names: tuple[str, ...], options: Options) -> Options:
    """Variables that are the channels say what they are, where their names can."""
    if len(names) == 1:
        return options
    stated = list(map(channel_of, names))
    if all(stated) and len(set(stated)) == len(names):
        is_kept = parts_in(as_list(options.channels)) or options.is_span
        channels = options.channels if is_kept else stated
        return dataclasses.replace(options, polarisations=None, channels=channels)
    if options.channels or options.polarisations:
        return options
    numbers = list("1234"[: len(names)])
    return dataclasses.replace(options, channels=parts_in(names, strict=False) or numbers)


def long_table(variables: Variables) -> DataError:
    """Returns the error for a table that spreads a sample over many rows."""
    return DataError(
        f"{variables.origin} has a row for each range cell or frequency, but a table must have one "
        "for each sample, with its values in numbered columns such as cell_0 and cell_1. Pivot "
        f"it. {variables.describe()}"
    )


def _check_one_sweep(variables: Variables, reading: Reading) -> None:
    """Several samples below each other show in a range column that starts again."""
    for name, column in variables.arrays.items():
        if name not in reading.names and column.ndim == 1 and column.dtype.kind in "fiu":
            starts = np.flatnonzero(column == column[0])
            if len(starts) > 1 and is_axis(column[: starts[1]]):
                raise long_table(variables)
