"""Samples to classify, streamed from files and folders or given as an array."""

import dataclasses
import functools
import itertools
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keras_radar import signal
from keras_radar.datasets import portable
from keras_radar.datasets.containers import sample_kind
from keras_radar.datasets.custom import axes, chips, files, lists
from keras_radar.datasets.custom.labels import label_variables
from keras_radar.datasets.custom.options import (
    AbsentError,
    Expected,
    Options,
    as_flags,
    with_defaults,
)
from keras_radar.datasets.custom.sweeps import frequency_vectors
from keras_radar.datasets.custom.table import as_texts
from keras_radar.datasets.custom.values import Shape, root_of_span
from keras_radar.datasets.custom.variables import FILE_KINDS, Variables
from keras_radar.datasets.geometry import (
    check_spacing,
    depressions,
    each_to_geometry,
    size_at,
    with_stated,
)
from keras_radar.datasets.names import plain, role_of
from keras_radar.datasets.registry import VALUE_OPTIONS, Source, source_paths
from keras_radar.errors import DataError, DataWarning, OptionError, check_choice, check_range
from keras_radar.io.edges import is_axis
from keras_radar.io.tree import Entry, files_in
from keras_radar.signal.chips import CHIP_SIDE
from keras_radar.signal.geometry import Geometry, shape_at

_log = logging.getLogger(__name__)

Wanted = tuple[int | None, ...]

_CONVERTED = "as they were converted"
_FOR_ARRAYS = ("values", "frequencies", "window", "chip_size", *vars(Geometry()))


class _Read(NamedTuple):
    """The name of a file's samples, the samples, how they were read, and any recording of each."""

    name: str
    x: np.ndarray
    how: str
    recordings: Sequence[str] = ()


def read_inputs(
    paths: Source,
    sample_shape: Sequence[int | None],
    *,
    defaults: Mapping[str, Any] | None = None,
    chips_as_profiles: bool = False,
    batch_size: int = 256,
    recordings: dict[str, str] | None = None,
    **options: Any,
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Reads every sample in files, folders and archives, one file at a time.

    Args:
        paths: One path or several. They hold any files that `custom` reads; labels are ignored.
        sample_shape: The model's input shape, such as `(cells, 3, 2)` or `(None, None, channels)`.
        defaults: The options that the model's training files were read with, and its geometry or
            sweep, as `runs.sources.recorded_reading` gives them.
        chips_as_profiles: Turns chips into the profiles of `mstar_hrrp` for a profile model.
        batch_size: The most samples in a batch.
        recordings: Gets the recording of each sample whose file has a variable for it, by name.
        **options: `variable`, `sample_axis`, `polarisations`, `values`, `channels`, `chip_size`,
            `frequencies`, `window`, `pixel_m`, `radar_side` and `depression_deg`, as for `custom`.

    Yields:
        The samples' names, such as `chip.png` or `profiles.npz[3]`, and the samples: finite,
        float32 and of one shape.
    """
    check_range("batch_size", batch_size, 1, whole=True)
    for name in options:
        check_choice("option", name, VALUE_OPTIONS)
    told: set[str] = set()
    defaults = _for_model(defaults, sample_shape, options, to_profile=chips_as_profiles)

    def samples() -> Iterator[tuple[str, np.ndarray]]:
        for entry in itertools.chain.from_iterable(map(_entries, source_paths(paths))):
            read = functools.partial(_read, entry, chips_as_profiles)
            parts, inherited = with_defaults(read, options, defaults)
            for name, x, how, groups in parts:
                shown = {key: inherited[key] for key in VALUE_OPTIONS if key in inherited}
                how += f"; as in training: {as_flags(shown)}" * bool(shown and how != _CONVERTED)
                if how not in told and len(told) < 3:
                    told.add(how)
                    _log.info(
                        "Read %s, and any others like it: %d of shape %s, %s.",
                        name,
                        len(x),
                        x.shape[1:],
                        how,
                    )
                names = [name] if len(x) == 1 else [f"{name}[{index}]" for index in range(len(x))]
                if recordings is not None:
                    recordings.update(zip(names, groups, strict=False))
                yield from zip(names, x, strict=True)

    for _, alike in itertools.groupby(samples(), key=lambda sample: sample[1].shape):
        while batch := list(itertools.islice(alike, batch_size)):
            yield [name for name, _ in batch], np.stack([x for _, x in batch], dtype=np.float32)


def read_array(
    x: np.ndarray, sample_shape: Sequence[int | None], defaults: Mapping[str, Any], **options: Any
) -> np.ndarray:
    """Returns an array of samples as a model takes them.

    The array is taken to be in the model's own form, but for what `options` say. Complex or real
    sweeps `(n, frequencies, channels)` become profiles.

    Args:
        x: The samples, with the batch's axis first.
        sample_shape: As for `read_inputs`.
        defaults: Likewise.
        **options: `values`, `chip_size`, the geometry, `window`, and `frequencies`, which may be
            their array.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if others := [name for name, value in options.items() if name not in _FOR_ARRAYS and value]:
        raise OptionError(
            f"{others[0]} says how to read files, but the input is an array. Leave it out, and "
            "give the array in the shape that the model takes."
        )
    options = {name: value for name, value in options.items() if name in _FOR_ARRAYS}
    defaults, arrays = _for_model(defaults, sample_shape, options), {"x": x}
    expected = defaults["expected"]
    if np.ndim(options.get("frequencies", "")):
        arrays["frequencies"], options["frequencies"] = (
            np.asarray(options["frequencies"]),
            "frequencies",
        )
    is_raw = expected.sweep and (np.iscomplexobj(x) or x.shape[1:2] != expected.shape[:1])
    if is_raw or options.get("frequencies", "none") != "none":
        kept = {name: defaults.get(name) for name in ("frequencies", "window", "expected")}
        kept |= {name: defaults.get(name) for name in ("channels", "polarisations") if x.ndim > 2}
        read = functools.partial(_fitted, Variables("The array", arrays), "", False, {})
        return with_defaults(read, options | {"variable": "x", "sample_axis": 0}, kept)[0].x
    given, x = Options(**options, expected=expected), signal.to_amplitudes(x, options.get("values"))
    has_chips = signal.is_chip(expected.shape)
    given.check_fit("the array", has_chips=has_chips, has_sweeps=False)
    x = x[..., None] if expected.shape[-1] == 1 and x.ndim == len(expected.shape) else x
    rank = len(expected.shape)
    if (
        not has_chips
        or x.ndim not in (rank + 1, rank + 2)
        or x.dtype.kind not in "fiu"
        or not x.size
    ):
        return x  # The model's own check says what is wrong with it.
    flat = _as_stored(x.reshape(-1, *x.shape[-rank:]), "The array", given.geometry, np.nan, given)
    return flat.reshape(*x.shape[:-rank], *flat.shape[1:])


def _for_model(
    defaults: Mapping[str, Any] | None,
    shape: Sequence[int | None],
    options: Mapping[str, Any],
    *,
    to_profile: bool = False,
) -> dict[str, Any]:
    """Returns the defaults, with all that is known of what the model takes."""
    expected = (defaults or {}).get("expected") or Expected()
    expected = dataclasses.replace(expected, shape=tuple(shape))
    if to_profile and not signal.is_chip(shape):  # Each row becomes a range cell.
        pixel_m = (expected.cell_m, expected.cell_m) if expected.cell_m else None
        expected = dataclasses.replace(expected, geometry=Geometry(pixel_m, "bottom"))
    if to_profile or signal.is_chip(shape):
        chips.warn_of_unrecorded(options, expected.geometry)
    return {**(defaults or {}), "expected": expected}


def _entries(path: Path) -> Iterator[Entry]:
    unused, found = files.Unused(), False
    previews = files.previews(list(files_in(path)) if path.is_dir() else [], unused)
    for entry in files.data_files([path], unused, lists=False):
        found = True
        if entry.path not in previews:
            yield entry
    if not found:
        raise DataError(f"{path} holds nothing to classify. Give {FILE_KINDS}.")


def _read(entry: Entry, to_profile: bool, options: Options) -> list[_Read]:
    file = files.read_file(entry, options)
    variables = file.variables
    if column := lists.path_column(file):
        if entry.folders:  # In a folder, the files that it lists come by themselves.
            return []
        each = lists.listed_files(file, column, [], options, files.Unused())
        return [_fitted(f.variables, f.entry.path, to_profile, f.facts, options) for f in each]
    is_labels = role_of(files.stem(entry)) in ("label", "names", "frequencies") and entry.folders
    if is_labels and not axes.matrices(variables) and not _has_samples(variables):
        return []
    if portable.HEADER in variables.arrays:
        return _converted(variables, to_profile, options)
    is_named = options.variable in list(variables.arrays) and options.is_given("variable")
    parts = [variables] if is_named else list(variables.by_split().values())
    name = entry.path + ":" * (len(parts) > 1)
    return [_fitted(part, name, to_profile, {}, options) for part in parts]


def _has_samples(variables: Variables) -> bool:
    return not (label_variables(variables.arrays) or all(map(is_axis, variables.arrays.values())))


def _converted(variables: Variables, to_profile: bool, options: Options) -> list[_Read]:
    """Reads a converted dataset's splits, which only the model's geometry changes."""
    origin = variables.origin
    data = with_stated(portable.read(origin, variables.arrays), options.given_geometry)
    splits = {name: s for name, s in (("x_train", data.train), ("x_test", data.test)) if len(s)}
    variables = Variables(origin, {name: split.x for name, split in splits.items()})
    if options.is_given("variable"):
        key = variables.require(str(options.variable), "variable")
        splits = {key: splits[key]}
    found, wanted = [], options.expected.shape or ()
    for key, split in splits.items():
        x = split.x if options.expected.keeps_phase else signal.amplitudes(split.x)
        if not _fits(x.shape[1:], wanted, to_profile):
            raise _misfit(split.x.shape[1:], wanted, variables)
        if data.has_chips:
            x = _as_stored(x, origin, data.geometry, depressions(data, split), options)
            x = _as_wanted(x, wanted)
        groups = as_texts(split.meta["group"]).tolist() if "group" in split.meta else ()
        found.append(_Read(f"{origin}:{key}" if len(splits) > 1 else origin, x, _CONVERTED, groups))
    return found


def _as_stored(
    x: np.ndarray, origin: str, source: Geometry, angles: Any, options: Options
) -> np.ndarray:
    """Brings chips that are already of a kind to the model's geometry. Only the user cuts them."""
    target = options.expected.geometry
    check_spacing(source, target, origin)
    angles = angles if source.depression_deg is None else source.depression_deg
    size = size_at(x.shape[1:], source, target)
    chips.refuse_scene(size, origin, options)
    x = each_to_geometry(x, source, angles, target, size)
    return chips.of_one_size([x], options)[0][0] if options.is_given("chip_size") else x


def _fitted(
    variables: Variables, name: str, to_profile: bool, facts: Mapping[str, Any], options: Options
) -> _Read:
    """Reads the samples that fit the model. A name that ends in a colon gets their variable's."""
    variables = variables.prepared(options)
    wanted, target = options.expected.shape or (), options.expected.geometry
    apart = [own for text in options.apart if (own := variables.find(text))]
    found = axes.readings(variables, options, apart)
    counts = [vector.size for vector in frequency_vectors(variables, options).values()]
    counts += [options.expected.sweep.count] if options.expected.sweep else []

    def may_be_sweeps(one: axes.Reading) -> bool:
        has_frequencies = options.band or one.shape[0] in counts
        return bool(has_frequencies and not one.is_chip and one.shape[1] == wanted[1])

    fitting = [one for one in found if _fits(one.shape, wanted, to_profile) or may_be_sweeps(one)]
    if not fitting:
        raise _misfit(min(found, key=lambda one: one.oblongness).shape, wanted, variables)
    reading = axes.by_convention(fitting, variables, for_model=True)
    if reading.is_chip:  # Before the pixels are resampled, which would take long.
        stated = {**variables.arrays, **variables.header, **facts}
        source = chips.stated_geometry(stated, variables.origin, options)[0]
        check_spacing(source, target, variables.origin)
        chips.refuse_scene(shape_at(reading.shape, source, target), variables.origin, options)
    read = axes.read_samples(variables, reading, options, facts)
    x, said, angles = read.x, read.said, read.depression_deg
    options.check_fit(variables.origin, has_chips=reading.is_chip, has_sweeps=bool(read.sweep))
    if reading.is_chip:
        if signal.is_chip(wanted):
            (x,), remark = chips.of_one_size([x], options)
            if "--chip-size" in remark:
                size = f"{x.shape[1]} x {x.shape[2]}"
                _warn(
                    f"A bright target reaches past the {size} pixels that are read. To keep it "
                    "whole, train with a larger --chip-size."
                )
        if angles is not None and np.isfinite(angles).any():
            before, x = x, each_to_geometry(x, read.geometry, angles, target, x.shape[1:3])
            if x is not before:
                said["depression"] = f"brought to the model's {target.depression_deg:g} degrees"
        x = _as_wanted(x, wanted)
    if not _fits(x.shape[1:], wanted, False):
        raise _misfit(x.shape[1:], wanted, variables)
    how = [said.pop("samples"), *(f"{key}: {text}" for key, text in said.items())]
    name += reading.names[0] * name.endswith(":")
    return _Read(
        name, x, "; ".join(how), _recordings({**variables.arrays, **facts}, len(x), options)
    )


def _recordings(facts: Mapping[str, Any], count: int, options: Options) -> list[str]:
    """Returns each sample's value of the variable that is named, or called, the recordings."""
    named = [name for name in facts if plain(name) == plain(options.groups or "")]
    for name in named + [name for name in facts if role_of(name) == "group"]:
        if np.size(facts[name]) in (1, count):
            return np.broadcast_to(as_texts(np.ravel(facts[name])), count).tolist()
    return []


def _fits(shape: Shape, wanted: Wanted, to_profile: bool) -> bool:
    if signal.is_chip(shape) and signal.is_chip(wanted):
        return wanted[2:] in ((1,), shape[2:])
    if signal.is_chip(shape) and to_profile:
        return wanted[1:] == (1,)
    return shape[1:] == wanted[1:] and wanted[0] in (None, shape[0])


def _as_wanted(x: np.ndarray, wanted: Wanted) -> np.ndarray:
    """Makes one channel of chips, or their profiles, for a model that takes those."""
    if x.shape[-1] > 1 and wanted[-1] == 1:
        _warn("The model takes one channel, so the chips' channels become the root of their span.")
        x = root_of_span(x)
    if signal.is_chip(wanted):
        return x
    return signal.chip_to_profile(signal.centre(x, CHIP_SIDE).astype(np.float32))


def _misfit(shape: Shape, wanted: Wanted, variables: Variables) -> AbsentError:
    kind, remedy = sample_kind(wanted).replace("_", " "), "Give data like that it was trained on."
    described = f"{kind}s" if signal.is_chip(wanted) else f"{kind} profiles of shape {wanted}"
    if kind == "chip" and wanted[2] != 1:
        described, remedy = f"chips of {wanted[2]} channels", f"{remedy} --channels names them."
    elif signal.is_chip(shape) and wanted == (min(shape[0], CHIP_SIDE), 1):
        remedy += " `predict --from-chips` turns SAR chips into profiles."
    elif not signal.is_chip(wanted) and any(map(np.iscomplexobj, variables.arrays.values())):
        remedy += " For sweeps, give --frequencies with their variable, or as FIRST:LAST."
    return AbsentError(
        f"The model takes {described}, but {variables.origin} gives samples of shape {shape}. "
        f"{variables.describe()} {remedy}",
        *("sample_axis", "labels", "groups", "variable"),
    )


def _warn(message: str) -> None:
    """These name no file, so that Python shows each once, however many files there are."""
    warnings.warn(message, DataWarning, stacklevel=1)
