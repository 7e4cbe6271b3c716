"""`predict`: a label for each sample in files or an array."""

import logging
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import read_inputs
from keras_radar.datasets.containers import UNKNOWN_NAME, check_samples
from keras_radar.datasets.registry import Source
from keras_radar.errors import DataError, OptionError
from keras_radar.evaluation.scoring import class_count, fuse_views
from keras_radar.layers.chips import check_chip_size
from keras_radar.models.batching import check_inputs, probabilities, takes_views
from keras_radar.runs.sources import ModelSource, load_model, recorded_reading, training_dataset
from keras_radar.signal import to_amplitudes

log = logging.getLogger(__name__)

Batches = Iterator[tuple[list[str], np.ndarray]]


def predict(
    model: ModelSource,
    inputs: Source | np.ndarray,
    *,
    fuse: bool = False,
    unknown: bool = False,
    from_chips: bool = False,
    **layout: Any,
) -> list[dict[str, Any]]:
    """Labels samples.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run` or a Keras classifier.
        inputs: Files, folders or archives; or an array of samples. An array with an axis of views
            after the batch's gets one answer for each target.
        fuse: Whether all the samples are views of one target, to be given a single answer.
        unknown: Whether to answer "unknown" under the threshold set on validation data.
        from_chips: Whether files of SAR chips are turned into profiles, as `mstar_hrrp` makes
            them. For a model trained on that dataset they always are.
        **layout: Options of `datasets.read_inputs`, such as `polarisations` and `values`. Files
            are read as the model's training files were, unless these say otherwise.

    Returns:
        The `source`, `label` and `probability` of each answer.
    """
    batches = predict_in_batches(model, inputs, fuse, unknown, {**layout, "from_chips": from_chips})
    return [row for rows in batches for row in rows]


def predict_in_batches(
    source: ModelSource,
    inputs: Source | np.ndarray,
    fuse: bool,
    unknown: bool,
    layout: dict[str, Any],
) -> Iterator[list[dict[str, Any]]]:
    """As `predict`, a batch at a time, so that memory doesn't grow with the number of files."""
    model = load_model(source, shape=inputs.shape[1:] if isinstance(inputs, np.ndarray) else None)
    names = getattr(model, "class_names", None) or list(map(str, range(class_count(model))))
    threshold = getattr(model, "threshold", 0.0) if unknown else 0.0
    if unknown and not threshold:
        raise OptionError(
            "--unknown needs a threshold set on validation data, and this model has none. Train "
            "it with the best recipe, or with validation_fraction above 0."
        )
    if trained_on := getattr(model, "trained_on", None):
        log.info("The model was trained on %s.", trained_on)
    batches = _predictions(model, inputs, fuse, layout)
    for sources, scores in _fused(batches) if fuse else batches:
        yield [
            {
                "source": name,
                "label": names[row.argmax()] if row.max() >= threshold else UNKNOWN_NAME,
                "probability": round(float(row.max()), 6),
            }
            for name, row in zip(sources, scores, strict=True)
        ]


def read_for(
    model: keras.Model, paths: Source, *, from_chips: bool = False, **layout: Any
) -> Batches:
    """Reads files as named batches of single looks that fit the model. Options are `predict`'s."""
    shape = model.input_shape[2:] if takes_views(model) else model.input_shape[1:]
    from_chips = from_chips or training_dataset(model) == "mstar_hrrp"
    layout |= {"chips_as_profiles": from_chips, "defaults": recorded_reading(model)}
    for sources, x in read_inputs(paths, shape, **layout):
        try:
            check_chip_size(x.shape[1:], getattr(model, "crop_size", None) or 0)
        except DataError as error:
            raise DataError(f"{sources[0]}: {error}") from None
        yield sources, x


def array_for(x: np.ndarray, layout: dict[str, Any]) -> np.ndarray:
    """Returns an array as amplitudes. Options that describe files are refused."""
    if others := [name for name, value in layout.items() if value and name != "values"]:
        raise OptionError(
            f"{others[0]} says how to read files, but the input is an array. Leave it out, and "
            "give the array in the shape that the model takes."
        )
    return to_amplitudes(x, layout.get("values"))


def _predictions(
    model: keras.Model, inputs: Source | np.ndarray, fuse: bool, layout: dict[str, Any]
) -> Batches:
    if not isinstance(inputs, np.ndarray):
        for sources, x in read_for(model, inputs, **layout):
            yield sources, _view_probabilities(model, x, fuse, sources[0])
        return
    inputs, sources = array_for(inputs, layout), [f"[{index}]" for index in range(len(inputs))]
    single_rank = len(model.input_shape) - takes_views(model)
    if inputs.ndim == single_rank + 1 and not np.iscomplexobj(inputs):
        if takes_views(model):
            yield sources, probabilities(model, check_inputs(model, inputs))
        else:
            looks = _view_probabilities(model, inputs.reshape(-1, *inputs.shape[2:]), False)
            yield sources, fuse_views(looks.reshape(*inputs.shape[:2], -1))
    else:
        yield sources, _view_probabilities(model, inputs, fuse)


def _view_probabilities(
    model: keras.Model, x: np.ndarray, one_target: bool, what: str = "The input"
) -> np.ndarray:
    """A model of several views gets each look with the next ones, or else with copies of it."""
    if not takes_views(model):
        return probabilities(model, check_inputs(model, x, what))
    check_samples(x, what)
    groups = (np.arange(len(x))[:, None] + one_target * np.arange(model.num_views)) % len(x)
    check_inputs(model, x[groups[:1]], what)
    return probabilities(model, x.astype(np.float32, copy=False), groups)


def _fused(batches: Batches) -> Batches:
    """The geometric mean of all the views is that of each batch's, weighted by its size."""
    first, count, total = "", 0, np.zeros(())
    for sources, scores in batches:
        first, count = first or sources[0], count + len(scores)
        total = total + len(scores) * np.log(fuse_views(scores.astype(float)))
    yield [f"{count} views, from {first}"], fuse_views(np.exp(total / count)[None, None])
