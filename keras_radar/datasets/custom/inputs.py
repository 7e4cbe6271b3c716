"""Samples to classify, streamed from files and folders."""

import functools
import itertools
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets import portable
from keras_radar.datasets.containers import sample_kind
from keras_radar.datasets.custom import axes, files
from keras_radar.datasets.custom.labels import label_variables
from keras_radar.datasets.custom.options import AbsentError, Options, as_flags, with_defaults
from keras_radar.datasets.custom.values import Shape, chip_size, root_of_span
from keras_radar.datasets.custom.variables import FILE_KINDS, Variables
from keras_radar.datasets.names import role_of
from keras_radar.datasets.registry import VALUE_OPTIONS, Source, source_paths
from keras_radar.errors import DataError, DataWarning, check_choice, check_range
from keras_radar.io.tree import Entry, files_in
from keras_radar.signal.chips import CHIP_SIDE

_log = logging.getLogger(__name__)

_CONVERTED = "as they were converted"

Wanted = tuple[int | None, ...]
Named = tuple[str, np.ndarray, str]
"""The name of a file's samples, the samples, and how they were read."""


def read_inputs(
    paths: Source,
    sample_shape: Sequence[int | None],
    *,
    defaults: Mapping[str, Any] | None = None,
    chips_as_profiles: bool = False,
    batch_size: int = 256,
    **options: Any,
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Reads every sample in files, folders and archives, one file at a time.

    Args:
        paths: One path or several. They hold any files that `custom` reads; labels are ignored.
        sample_shape: The model's input shape: `(cells, 3, 2)`, `(cells, channels)` or
            `(None, None, channels)`.
        defaults: The options that the model's training files were read with.
        chips_as_profiles: Turns chips into the profiles of `mstar_hrrp` for a profile model.
        batch_size: The most samples in a batch.
        **options: `variable`, `sample_axis`, `polarisations`, `values`, `channels`, `chip_size`,
            `frequencies` and `window`, as for `custom`.

    Yields:
        The samples' names, such as `chip.png` or `profiles.npz[3]`, and the samples: finite,
        float32 and of one shape.
    """
    check_range("batch_size", batch_size, 1, whole=True)
    for name in options:
        check_choice("option", name, VALUE_OPTIONS)
    told: set[str] = set()

    def samples() -> Iterator[tuple[str, np.ndarray]]:
        for entry in itertools.chain.from_iterable(map(_entries, source_paths(paths))):
            read = functools.partial(_read, entry, tuple(sample_shape), chips_as_profiles)
            parts, inherited = with_defaults(read, options, defaults)
            for name, x, how in parts:
                shown = {key: inherited[key] for key in VALUE_OPTIONS if key in inherited}
                how += f"; from the model: {as_flags(shown)}" * bool(shown and how != _CONVERTED)
                if how not in told and len(told) < 3:
                    told.add(how)
                    _log.info("Read %s: %d of shape %s, %s.", name, len(x), x.shape[1:], how)
                for index, sample in enumerate(x):
                    yield (name if len(x) == 1 else f"{name}[{index}]"), sample

    for _, alike in itertools.groupby(samples(), key=lambda sample: sample[1].shape):
        while batch := list(itertools.islice(alike, batch_size)):
            yield [name for name, _ in batch], np.stack([x for _, x in batch], dtype=np.float32)


def _entries(path: Path) -> Iterator[Entry]:
    unused, found = files.Unused(), False
    previews = files.previews(list(files_in(path))) if path.is_dir() else set()
    unused.add("Pictures beside arrays of the same name", sorted(previews), warn=True)
    for entry in files.data_files([path], unused, lists=False):
        found = True
        if entry.path not in previews:
            yield entry
    if not found:
        raise DataError(f"{path} holds nothing to classify. Give {FILE_KINDS}.")


def _read(entry: Entry, wanted: Wanted, to_profile: bool, options: Options) -> list[Named]:
    file = files.read_file(entry, options)
    variables = file.variables
    if column := files.path_column(
        file
    ):  # In a folder, the files that it lists come by themselves.
        each = (
            [] if entry.folders else files.listed_files(file, column, [], options, files.Unused())
        )
        return [_fitted(one.variables, one.entry.path, wanted, to_profile, options) for one in each]
    is_labels = role_of(files.stem(entry)) in ("label", "names") and entry.folders
    if is_labels and not axes.matrices(variables) and label_variables(variables.arrays):
        return []
    if portable.HEADER in variables.arrays:
        data = portable.read(entry.path, variables.arrays)
        splits = {"x_train": data.train.x, "x_test": data.test.x}
        variables = Variables(entry.path, {name: x for name, x in splits.items() if len(x)}, "ours")
        options = Options(options.variable if "variable" not in options.inherited else None, 0)
    is_named = options.variable in list(variables.arrays) and "variable" not in options.inherited
    parts = [variables] if is_named else list(variables.by_split().values())
    name = entry.path + ":" * (len(parts) > 1)
    return [_fitted(part, name, wanted, to_profile, options) for part in parts]


def _fitted(
    variables: Variables, name: str, wanted: Wanted, to_profile: bool, options: Options
) -> Named:
    """Reads the samples that fit the model. A name that ends in a colon gets their variable's."""
    kind = sample_kind(wanted)
    to_profile = to_profile and kind != "chip"

    def fits(shape: Shape) -> bool:
        if sample_kind(shape) == "chip" == kind:
            return wanted[2] in (1, shape[2])
        if sample_kind(shape) == "chip" and to_profile:
            shape = (min(shape[0], CHIP_SIDE), 1)
        sides = zip(shape, wanted, strict=True)
        return sample_kind(shape) == kind and all(want in (None, side) for side, want in sides)

    if variables.form == "ours":
        key = variables.require(str(options.variable or next(iter(variables.arrays))), "variable")
        x, how = variables.arrays[key], _CONVERTED
        found = [axes.Reading((key,), 0, len(x), x.shape[1:])]
    else:
        variables = variables.prepared(options)
        apart = [own for text in options.apart if (own := variables.find(text))]
        found = axes.readings(variables, options, apart)
    if not (fitting := [one for one in found if fits(one.shape)]):
        likeliest = min(found, key=lambda one: one.oblongness)
        described = "chips" if kind == "chip" else f"{kind} profiles of shape {wanted}"
        remedy = "Give data like that it was trained on."
        if kind == "chip" and wanted[2] != 1:
            described, remedy = f"chips of {wanted[2]} channels", f"{remedy} --channels names them."
        elif likeliest.is_chip and fits((min(likeliest.shape[0], CHIP_SIDE), 1)):
            remedy += " `predict --from-chips` turns SAR chips into profiles."
        raise AbsentError(
            f"The model takes {described}, but {variables.origin} gives samples of shape "
            f"{likeliest.shape}. {variables.describe()} {remedy}",
            *("sample_axis", "labels", "groups", "variable"),
        )
    reading = axes.by_habit(fitting, variables, for_model=True)
    if variables.form != "ours":
        x, said, _ = axes.read_samples(variables, reading, options)
        how = f"{said['samples']}; values: {said['values']}; channels: {said['channels']}"
    if reading.is_chip:
        if x.shape[-1] > 1 and wanted[-1] == 1:
            _warn(
                "The model takes one channel, so the chips' channels become the root of their span."
            )
            x = root_of_span(x)
        if to_profile:
            x = signal.chip_to_profile(signal.centre(x, CHIP_SIDE).astype(np.float32))
        elif variables.form != "ours":
            size, remark = chip_size([x], options)
            x = signal.fit_chips(x, *size)
            if "--chip-size" in remark:
                _warn(
                    f"A bright target reaches past the {size[0]} x {size[1]} pixels that are read."
                )
    return name + reading.names[0] * name.endswith(":"), x, how


def _warn(message: str) -> None:
    """These name no file, so that Python shows each once, however many files there are."""
    warnings.warn(message, DataWarning, stacklevel=1)
