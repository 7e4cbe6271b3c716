"""The user's own profiles or chips.

`load` goes through these steps, each in a module:

1. `paths` finds the files (with `files`, `patterns` and `lists`), and reads each as `variables`.
2. `gathering` joins files that belong together, and parts those that hold several splits.
3. `parts` gives each variable its use. `axes` chooses the samples, and `values`, `chips` and
   `sweeps` bring them to the form that models take.
4. `assembly` makes the splits, from a `table` of the samples' facts and with `shapes` made equal.

`inputs` reads samples without labels, for a trained model.
"""

import dataclasses
import logging
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from keras_radar.datasets import portable, store
from keras_radar.datasets.containers import Dataset
from keras_radar.datasets.custom.assembly import assemble
from keras_radar.datasets.custom.files import File, Unused
from keras_radar.datasets.custom.gathering import gather
from keras_radar.datasets.custom.options import (
    Names,
    Options,
    SampleAxis,
    as_flags,
    as_list,
    check_names,
    listed,
    with_defaults,
)
from keras_radar.datasets.custom.parts import Part, read_part
from keras_radar.datasets.custom.paths import find
from keras_radar.datasets.custom.shapes import to_agree
from keras_radar.datasets.geometry import with_stated
from keras_radar.datasets.names import split_of
from keras_radar.datasets.registry import LABEL_OPTIONS, VALUE_OPTIONS, Source, source_paths
from keras_radar.errors import DataError, OptionError, check_range

_log = logging.getLogger(__name__)


def load(
    source: list[Path],
    protocol: str,
    *,
    seed: int = 0,
    defaults: Mapping[str, Any] | None = None,
    variable: Names = None,
    sample_axis: SampleAxis = None,
    polarisations: Names = None,
    values: str | None = None,
    channels: Names = None,
    chip_size: int | Sequence[int] | None = None,
    frequencies: str | None = None,
    window: str | None = None,
    pixel_m: float | Sequence[float] | None = None,
    radar_side: str | None = None,
    depression_deg: float | None = None,
    labels: str | None = None,
    groups: str | None = None,
    pattern: str | None = None,
    split: str | None = None,
    test_source: Source = None,
    test_variable: Names = None,
    test_labels: str | None = None,
    test_fraction: float | None = None,
) -> Dataset:
    """Loads arrays with their labels, class folders, or a file that `convert` wrote.

    What the files leave open is an error that names the option to give.

    Args:
        source: Files, folders or archives.
        protocol: `given` takes the files' own split, `stratified` draws one from all the samples,
            and `auto` is `given` if there is one. `test_only` leaves the training split empty.
        seed: Seeds a drawn split.
        defaults: A model's options, which stand in for those not given.
        variable: The variable of samples, or one per channel.
        sample_axis: The axis that counts the samples, or `"none"` for one sample to a file.
        polarisations: The channels' order, if not HH, HV, VV or HH, HV, VH, VV.
        values: What real numbers are: `amplitude`, `power` or `db`.
        channels: What the planes are: polarisations, `re,im` or `magnitude,phase`. `span` makes
            one channel of a chip's several.
        chip_size: The side, or the rows and columns, to pad or crop chips to.
        frequencies: The variable of frequencies, if the samples are sweeps; their ends, as in
            `9e9:10e9`; or `none`.
        window: The weighting of sweeps: `none`, `hann`, `hamming`, `blackman` or `taylor`.
        pixel_m: The spacing of a chip's rows and columns, where its file doesn't state it.
        radar_side: Likewise, the edge that faces the radar.
        depression_deg: Likewise, the depression of a slant-plane image.
        labels: The variable of labels; a column's place, or `0:3` for one-hot ones; or
            `file-names`, `folder-names` or `variable-names` where those name the classes.
        groups: The variable of recordings, `file`, `folder` or `none`.
        pattern: What the parts of a path mean, as in `{split}/{label}/{group}_*.png`.
        split: The test samples: a folder's name, or `NAME=VALUE` of a variable; or `none`.
        test_source: The test split's files, whatever their names.
        test_variable: As `variable`, for the test split.
        test_labels: As `labels`, for the test split.
        test_fraction: The share that a drawn split holds out. 0.2 by default.

    Returns:
        The dataset, whose `reading` and `unused` account for everything in the source.
    """
    given = {
        name: value for name, value in locals().items() if name in VALUE_OPTIONS + LABEL_OPTIONS
    }
    for_test = {"variable": test_variable, "labels": test_labels}
    for_test = {name: value for name, value in for_test.items() if value is not None}
    check_names("test_variable", test_variable)
    if test_fraction is not None:
        check_range("test_fraction", test_fraction, 0.001, 0.999)
    origin = listed(source)

    def read(options: Options) -> Dataset:
        if test_source is not None or protocol in ("stratified", "test_only"):
            options = dataclasses.replace(options, split=None if test_source else "none")
        unused, test_options = Unused(), dataclasses.replace(options, **for_test)  # type: ignore[arg-type]
        files, said = find(source, options, unused)
        if any(portable.HEADER in getattr(file.content, "arrays", ()) for file in files):
            own = [value for name, value in given.items() if name not in options.geometry.known]
            others = [*own, *for_test, test_source, test_fraction, *files[1:]]
            if protocol not in ("auto", "given") or any(one is not None for one in others):
                raise OptionError(
                    f"{origin} holds a converted dataset, whose split is fixed. Give that file "
                    "alone, with no protocol or other option of custom."
                )
            data = portable.read(origin, files[0].variables.arrays)
            return with_stated(data, options.given_geometry)
        files = gather(files, options, unused, [] if test_source else as_list(test_variable))
        if test_source is not None:
            classes = {
                str(f.facts["label"]) for f in files if "label" in f.facts and not test_labels
            }
            held, _ = find(source_paths(test_source), test_options, unused, classes)
            files = _with_test_files(files, gather(held, test_options, unused, []), unused)
            said["split"] = "--test-source"
        parts = _read_parts(files, options, test_options, unused)
        if expected := to_agree(parts, options.expected):
            options = dataclasses.replace(options, expected=expected)
            test_options = dataclasses.replace(test_options, expected=expected)
            parts = _read_parts(files, options, test_options, unused)
        del files  # Frees the arrays as they were stored.
        return assemble(parts, origin, options, protocol, test_fraction, seed, said, unused)

    data, inherited = with_defaults(read, given, defaults)
    if inherited and "converted_from" not in data.options:
        data.options.update(inherited | data.options)
        data.reading["from the model"] = as_flags(inherited)
    lines = [f"{key.capitalize()}: {text}" for key, text in data.reading.items()]
    if data.unused:
        lines.append(f"Unused: {textwrap.shorten('; '.join(data.unused), 200, placeholder=' ...')}")
    _log.info("Read %s\n  %s", origin, "\n  ".join(lines))
    return data


def _split_of(file: File) -> str | None:
    return split_of(str(file.facts.get("split")))


def _with_test_files(files: list[File], held: list[File], unused: Unused) -> list[File]:
    """The test files may lie inside the source, and either may hold both splits."""
    tested = {Path(file.entry.path).absolute() for file in held}
    apart = [file for file in files if Path(file.entry.path).absolute() not in tested] or files
    train = [file for file in apart if _split_of(file) != "test"] or apart
    test = [file for file in held if _split_of(file) != "train"] or held
    kept = set(map(id, train + test))
    others = [file.entry.path for file in apart + held if id(file) not in kept]
    unused.add("Samples named for the other split", others, warn=True)
    splits = [(file, "train") for file in train] + [(file, "test") for file in test]
    return [file._replace(facts=file.facts | {"split": split}) for file, split in splits]


def _read_parts(
    files: list[File], options: Options, for_test: Options, unused: Unused
) -> list[Part]:
    """Reads the files, those of the test split last."""
    splits = set(map(_split_of, files))
    test = "" if len(splits) < 2 else "test" if "test" in splits else "val"
    if for_test != options and test not in splits:
        raise OptionError(
            f"{files[0].entry.path} has no test split for --test-variable or --test-labels to "
            "describe. Name its samples with --test-variable, or give --test-source. "
            f"{files[0].variables.describe()}"
        )
    shelf = store.Shelf()

    def read(file: File, options: Options) -> Part:
        part = read_part(file, options, unused)
        return part._replace(samples=part.samples._replace(x=shelf.keep(part.samples.x)))

    parts = [read(file, options) for file in files if _split_of(file) != test]
    try:
        return parts + [read(f, for_test) for f in files if _split_of(f) == test]
    except DataError as error:
        error.args = (re.sub(r"with --(variable|labels)", r"with --test-\1", str(error)),)
        raise
