"""What `predict`, `explain` and `detect` share: samples read for a model, and rows of answers."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import read_inputs
from keras_radar.datasets.containers import UNKNOWN_NAME
from keras_radar.datasets.custom.inputs import read_array
from keras_radar.datasets.registry import Source
from keras_radar.errors import DataError
from keras_radar.evaluation.rejection import Answers
from keras_radar.layers.chips import check_chip_size
from keras_radar.models.batching import view_shape
from keras_radar.runs.sources import recorded_reading, training_dataset

log = logging.getLogger(__name__)

Batch = tuple[list[str], np.ndarray]
"""The names of some samples, and the samples."""


def read_for(
    model: keras.Model, paths: Source, *, from_chips: bool = False, **layout: Any
) -> Iterator[Batch]:
    """Reads files as batches of single views that fit the model. Options are `predict`'s."""
    from_chips = from_chips or training_dataset(model) == "mstar_hrrp"
    layout |= {"chips_as_profiles": from_chips, "defaults": recorded_reading(model)}
    for sources, x in read_inputs(paths, view_shape(model), **layout):
        try:
            check_chip_size(x.shape[1:], getattr(model, "crop_size", None) or 0)
        except DataError as error:
            raise DataError(f"{sources[0]}: {error}") from None
        yield sources, x


def array_for(model: keras.Model, x: np.ndarray, layout: dict[str, Any]) -> Batch:
    """Returns an array as the model takes it. Options that describe files are refused."""
    x = read_array(x, view_shape(model), recorded_reading(model), **layout)
    return [f"[{index}]" for index in range(len(x))], x


def log_training_data(model: keras.Model) -> None:
    """Says what the model was trained on, if it knows."""
    if trained_on := getattr(model, "trained_on", None):
        log.info("The model was trained on %s.", trained_on)


def answer_rows(
    class_names: Sequence[str], sources: Sequence[str], answers: Answers
) -> list[dict[str, Any]]:
    """Returns each sample's `source`, `label`, `probability` and `best_guess`."""
    scores = answers.probabilities
    columns = scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), answers.unknown
    return [
        {
            "source": source,
            "label": UNKNOWN_NAME if is_unknown else class_names[best],
            "probability": round(probability, 6),
            "best_guess": class_names[best],
        }
        for source, best, probability, is_unknown in zip(sources, *columns, strict=True)
    ]


def numbered_stem(index: int, name: str) -> str:
    """Returns an output file's stem, of letters and digits, so that no name can steer its path."""
    words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", name))
    return f"{index:04}-{words[-50:].strip('-')}"
