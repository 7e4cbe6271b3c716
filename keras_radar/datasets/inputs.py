"""Samples to classify, streamed from files and folders."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from keras_radar import signal
from keras_radar.datasets import portable
from keras_radar.datasets.containers import sample_kind
from keras_radar.datasets.layouts import Layout, SampleAxis, standardise
from keras_radar.datasets.readings import Shape, unlabelled_reading
from keras_radar.datasets.registry import Source, source_paths
from keras_radar.datasets.variables import FILE_KINDS, Variables, data_files, read_variables
from keras_radar.errors import DataError, check_range
from keras_radar.signal.chips import CHIP_SIDE


def read_inputs(
    paths: Source,
    sample_shape: Sequence[int | None],
    *,
    variable: str | Sequence[str] | None = None,
    sample_axis: SampleAxis = None,
    polarisations: str | Sequence[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    chips_as_profiles: bool = False,
    batch_size: int = 256,
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Reads every sample in files, folders and archives, one file at a time.

    Args:
        paths: One path or several. They hold any files that `custom` reads; labels are ignored.
        sample_shape: The model's input shape: `(cells, 3, 2)`, `(cells, channels)` or
            `(None, None, 1)`.
        variable: The variable of samples, or one per channel, where a file has several.
        sample_axis: The axis that counts the samples, or `"none"` for one sample to a file.
        polarisations: The channels' order, if it is not the usual one.
        defaults: The options that the model's training files were read with.
        chips_as_profiles: Turns chips into the profiles of `mstar_hrrp` for a profile model.
        batch_size: The most samples in a batch.

    Yields:
        The samples' names, such as `chip.png` or `profiles.npz[3]`, and the samples: finite,
        float32 and of one shape. Chips are cut to their central 128 x 128.
    """
    check_range("batch_size", batch_size, 1, whole=True)
    layout = Layout(variable, sample_axis, polarisations or (defaults or {}).get("polarisations"))
    samples = _samples(paths, tuple(sample_shape), layout, chips_as_profiles)
    for _, alike in itertools.groupby(samples, key=lambda sample: sample[1].shape):
        while batch := list(itertools.islice(alike, batch_size)):
            yield [name for name, _ in batch], np.stack([x for _, x in batch])


def _samples(
    paths: Source, wanted: tuple[int | None, ...], layout: Layout, chips_as_profiles: bool
) -> Iterator[tuple[str, np.ndarray]]:
    kind = sample_kind(wanted)
    to_profile = chips_as_profiles and kind != "chip"
    described = "chips" if kind == "chip" else f"{kind} profiles of shape {wanted}"

    def fits(shape: Shape) -> bool:
        if to_profile and sample_kind(shape) == "chip":
            shape = (min(shape[0], CHIP_SIDE), 1)
        sides = zip(shape, wanted, strict=True)
        return sample_kind(shape) == kind and all(want in (None, side) for side, want in sides)

    for path in source_paths(paths):
        found = False
        for entry in data_files([path]):
            found = True
            parts = _parts(read_variables(entry), layout)
            for variables, own_layout in parts:
                reading = unlabelled_reading(variables, own_layout, (), fits, described)
                name = f"{entry.path}:{reading.names[0]}" if len(parts) > 1 else entry.path
                x = standardise(reading.batch(variables), name, own_layout.channels)
                if to_profile and sample_kind(x.shape[1:]) == "chip":
                    x = signal.chip_to_profile(x)
                for index, sample in enumerate(x):
                    yield (name if len(x) == 1 else f"{name}[{index}]"), sample
        if not found:
            raise DataError(f"{path} holds nothing to classify. Give {FILE_KINDS}.")


def _parts(variables: Variables, layout: Layout) -> list[tuple[Variables, Layout]]:
    """Returns each split of a file that has several, unless the user named one variable."""
    if portable.is_portable(variables):
        data = portable.read(variables)
        splits = {"x_train": data.train.x, "x_test": data.test.x}
        arrays = {name: x for name, x in splits.items() if len(x)}
        variables, layout = Variables(variables.origin, arrays), Layout(layout.variable, 0)
    if isinstance(layout.variable, str) and layout.variable in variables.arrays:
        return [(variables, layout)]
    return [(part, layout) for part in variables.by_side().values()]
