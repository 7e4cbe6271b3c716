"""What a command takes as MODEL and as DATA."""

import contextlib
import inspect
import logging
import os
import re
from pathlib import Path
from typing import Any, TypeAlias

import keras
import numpy as np

from keras_radar import auditing, datasets
from keras_radar.datasets.custom.chips import warn_of_unrecorded
from keras_radar.datasets.custom.options import Expected
from keras_radar.datasets.mstar_catalogue import GEOMETRY as MSTAR_GEOMETRY
from keras_radar.datasets.registry import TFDS_PREFIX, VALUE_OPTIONS
from keras_radar.datasets.training_record import conditions_of, reading_of
from keras_radar.errors import DataError, KerasRadarError, OptionError, OutputError
from keras_radar.models import PRESETS, RadarModel, from_preset
from keras_radar.models.batching import view_shape
from keras_radar.models.blueprints import Blueprint, blueprint, call_builder
from keras_radar.models.code import names_function
from keras_radar.models.ensemble import joined, members_of
from keras_radar.models.own import is_network, own_model, register_layers
from keras_radar.models.state import torch_modules
from keras_radar.models.storage import read_model
from keras_radar.runs.records import Run
from keras_radar.signal import Geometry, holds_pairs, is_chip
from keras_radar.signal.geometry import stretches

log = logging.getLogger(__name__)

ModelSource: TypeAlias = Any
"""A preset's name, a `.keras` file, a run folder, a `Run`, a trained Keras model or torch module,
or a function that returns one, also as `"FILE.py:FUNCTION"`."""

DataSource = datasets.Dataset | str | None
"""A dataset, the name of one that needs no files, or `None` for the simulated one that fits."""

TO_ADD_A_CLASS = (
    "To add a class to the --init model, give its old training data too: put the new class's "
    "folder beside the old ones."
)


def is_stored(source: ModelSource) -> bool:
    """Tells whether the model declares its own input, and so can be loaded before any data."""
    is_code = callable(source) or names_function(source)
    return hasattr(source, "input_shape") or not is_code


def load_members(source: ModelSource, data: datasets.Dataset | None = None) -> list[keras.Model]:
    """Returns the one model that `source` stands for, or each of a run's repeats.

    Args:
        source: See `ModelSource`.
        data: Gives a function its arguments, and a network that declares no input its shape.
    """
    if isinstance(source, Run):
        return source.models
    if isinstance(source, str) and source in PRESETS:
        return [from_preset(source)]
    if callable(source) or names_function(source):
        return members_of(_from_code(source, data and data.test.x.shape[1:], data))
    path = Path(source).expanduser()
    if not path.exists():
        raise DataError(
            f"There is no model {os.fspath(source)!r}. Give a .keras file, a run folder, "
            f"FILE.py:FUNCTION or a preset: {', '.join(PRESETS)}."
        )
    return Run.load(path).models if path.is_dir() else members_of(read_model(path))


def load_model(
    source: ModelSource, data: datasets.Dataset | None = None, shape: tuple[int, ...] | None = None
) -> keras.Model:
    """Returns the model that `source` stands for. A run's repeats come as an `Ensemble`.

    Without `data`, `shape` is that of the samples, if it is known.
    """
    if callable(source) or names_function(source):
        return _from_code(source, data.test.x.shape[1:] if data else shape, data)
    return joined(load_members(source))


def _from_code(source: Any, shape: Any, data: datasets.Dataset | None) -> keras.Model:
    if not is_network(source):
        source = _call(blueprint(source), shape, data)
    if isinstance(source, keras.Model):
        register_layers(source)
        if hasattr(source, "input_shape") and not torch_modules(source):
            return source
    # A network of the user's can say what it takes and knows by these two attributes.
    shape = (
        shape or getattr(source, "sample_shape", None) or getattr(source, "input_shape", [0])[1:]
    )
    if not shape:
        raise OptionError(
            f"The model {type(source).__name__} declares no input. Give it arrays or a dataset, or "
            "set its attribute sample_shape, such as (128, 128, 1)."
        )
    return own_model(source, shape, class_names=getattr(source, "class_names", None))


def _call(model: Blueprint, shape: Any, data: datasets.Dataset | None) -> Any:
    """Calls a function that returns a trained network, with the data's sizes if it takes them."""
    parameters = inspect.signature(model.make).parameters.values()
    if not any(one.default is one.empty and one.kind < one.VAR_POSITIONAL for one in parameters):
        return call_builder(Blueprint(model.name, lambda *_: model.make()), shape, 0, {})
    if data is None:
        raise OptionError(
            f"{model.name} needs input_shape and num_classes, which no dataset gives here. Give "
            "them defaults, or if it builds an untrained model, train it and give the run folder."
        )
    log.info("%s builds the model. Unless it loads weights too, that is untrained.", model.name)
    return call_builder(model, shape, len(data.class_names), {})


def starting_model(model: Blueprint, init: ModelSource, data: datasets.Dataset) -> RadarModel:
    """Returns the model of `--init`, after checking that `model` can go on from it."""
    start = load_members(init, data)[0]
    if not isinstance(start, RadarModel) or model.radar_class not in (None, type(start)):
        raise OptionError(
            f"--init is a {type(start).__name__}, but the model to train is {model.name}. Train "
            "the model that --init holds, or leave --init out. To go on from a plain Keras model, "
            "give it to `train` itself."
        )
    if model.radar_class and not start.trainable_variables:
        raise OptionError(f"{model.name} is fitted from scratch each time. Leave --init out.")
    known, names = start.class_names or [], [data.class_names[y] for y in np.unique(data.train.y)]
    if len(names) == 1 and known:
        raise DataError(
            f"The training split holds only {names[0]}, from which the model would forget "
            f"{', '.join(name for name in known if name != names[0])}. {TO_ADD_A_CLASS}"
        )
    if lost := [name for name in known if name not in names]:
        log.info("The data lacks %s, so the new model won't know them.", ", ".join(lost))
    return start


def check_apart(source: ModelSource | None, out: str | os.PathLike[str] | None) -> None:
    """Raises `OutputError` if `out` is the model's own run, which `--overwrite` would delete."""
    path = source.folder if isinstance(source, Run) else source
    if out is None or not isinstance(path, str | os.PathLike):
        return
    model, folder = (Path(place).expanduser().resolve() for place in (path, out))
    if model.exists() and model.is_relative_to(folder) and (folder / "run.json").exists():
        raise OutputError(f"{out} holds the model that is read. Give --out another folder.")


def load_data(source: DataSource, default: str, *, for_training: bool = False) -> datasets.Dataset:
    """Returns the dataset that `source` stands for."""
    data = source if isinstance(source, datasets.Dataset) else datasets.load(source or default)
    if for_training and not len(data.train):
        raise DataError(f"{data.title} has no training samples. Choose another --protocol.")
    if for_training:
        auditing.refuse_copies(data)
    return data


def load_with_data(
    source: ModelSource, data: DataSource
) -> tuple[list[keras.Model], datasets.Dataset]:
    """Returns a trained model's members, and a dataset that is read as its training data was."""
    members = load_members(source) if is_stored(source) else []
    model = members[0] if members else None
    if trained_on := getattr(model, "trained_on", None):
        log.info("The model was trained on %s.", trained_on)
    if not isinstance(data, datasets.Dataset):
        name = data or simulated_for(model)
        data = datasets.load(name, **recorded_options(model, name))
    data = read_again(data, recorded_reading(model))
    if model is not None and data.has_chips:
        warn_of_unrecorded(data.options, recorded_geometry(model))
    return members or load_members(source, data), data


def read_again(data: datasets.Dataset, reading: dict[str, Any]) -> datasets.Dataset:
    """Reads the user's files again if they were read without what a model recorded."""
    options = {name: value for name, value in data.options.items() if name != "stored"}
    from_files = data.name == "custom" and "source" in options and "converted_from" not in options
    lacks = (reading.keys() & VALUE_OPTIONS) - options.keys()
    if not (from_files and (lacks or _differs(data, reading.get("expected") or Expected()))):
        return data
    options["protocol"] = data.protocol
    # The size that the reader chose by itself gives way to the model's.
    unsized = {name: value for name, value in options.items() if name != "chip_size"}
    for given in [unsized] + [options] * (options != unsized):
        with contextlib.suppress(KerasRadarError):
            # A dataset that was changed after its loading is the user's own work.
            if datasets.load("custom", **given).fingerprint == data.fingerprint:
                return datasets.load("custom", **given, defaults=reading)
    return data


def _differs(data: datasets.Dataset, expected: Expected) -> bool:
    """Tells whether the reader would give the model another kind, spacing or band."""
    sweep = conditions_of(data).get("sweep")
    return bool(
        (holds_pairs(data.test.x.shape[1:]) and not expected.keeps_phase)
        or stretches(data.geometry, Geometry(expected.geometry.pixel_m)) != (1, 1)
        or (sweep and expected.cell_m and sweep != expected.sweep)
    )


def recorded_options(model: keras.Model | None, dataset: str | None) -> dict[str, Any]:
    """Returns the protocol, seed and such of the model's training data, if it is this dataset."""
    record = getattr(model, "training_record", None)
    return dict(record.options) if record and record.dataset == (dataset or "custom") else {}


def recorded_reading(model: keras.Model | None) -> dict[str, Any]:
    """Returns the options that the model's training files were read with, and what it expects."""
    if model is None:
        return {}
    record = getattr(model, "training_record", None)
    shape = view_shape(model) if isinstance(model.input_shape, tuple) else None
    known = (
        (record.largest_side, record.cell_m, record.sweep, record.polarisations) if record else ()
    )
    expected = Expected(shape, recorded_geometry(model), *known)
    return (record.reading if record else {}) | {"expected": expected}


def reading_like(data: datasets.Dataset) -> dict[str, Any]:
    """As `recorded_reading`, for a model that is yet to be trained on this dataset."""
    return reading_of(data) | {"expected": Expected(data.train.x.shape[1:], **conditions_of(data))}


def recorded_geometry(model: keras.Model | None) -> Geometry:
    """Returns what is known of the geometry at which the model takes its chips."""
    record = getattr(model, "training_record", None)
    geometry = record.geometry if record else Geometry()
    # Models from before the geometry was recorded still name their dataset.
    is_mstar = training_dataset(model) in ("mstar", "sample")
    return geometry.filled(MSTAR_GEOMETRY) if is_mstar else geometry


def simulated_for(model: keras.Model | None) -> str:
    """Returns the name of the simulated dataset that fits a model."""
    shape: Any = getattr(model, "input_shape", ())[1:]
    return "sim_sar" if is_chip(shape) else "sim_hrrp"


def training_dataset(model: keras.Model | None) -> str:
    """Returns the name of the dataset that a model was trained on, or of which that is a build."""
    title = getattr(model, "trained_on", None) or ""
    return re.split("[ ,/]", title.removeprefix(TFDS_PREFIX))[0]
