"""Running any Keras classifier on arrays: checked, in bounded batches of few distinct sizes."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import scipy

from keras_radar.datasets.containers import Split, check_samples
from keras_radar.datasets.views import view_indices
from keras_radar.errors import DataError
from keras_radar.layers import Calibration
from keras_radar.layers.chips import check_chip_size
from keras_radar.models.state import standing_in
from keras_radar.signal.power import is_chip

# Short batches are padded to one of these sizes, since each new size costs a compilation.
_BATCH_SIZES = (8, 128)


def takes_views(model: keras.Model) -> bool:
    """Tells whether the model's input has an axis of `num_views` after the batch's."""
    return hasattr(model, "num_views")


def view_shape(model: keras.Model) -> tuple[Any, ...]:
    """Returns the shape of one sample that the model takes, without any axis of views."""
    return tuple(model.input_shape[1 + takes_views(model) :])


def views_for(model: keras.Model, split: Split) -> np.ndarray | None:
    """Returns the positions of each sample's views, or `None` for a model of single views."""
    return view_indices(split, model.num_views) if takes_views(model) else None


def single_views(model: keras.Model, count: int) -> np.ndarray:
    """Returns the index that feeds a model single views. One of several views gets copies."""
    index = np.arange(count)
    return index[:, None].repeat(model.num_views, axis=1) if takes_views(model) else index


def check_input_shape(model: keras.Model, shape: tuple[int | None, ...]) -> None:
    """Raises `DataError` unless the model takes samples of this shape."""
    expected = tuple(model.input_shape[1:])
    if expected[-1] == 1 and len(shape) == len(expected) - 1:
        shape = (*shape, 1)  # Keras adds a missing last axis of 1.
    if len(shape) != len(expected) or any(
        None not in (found, size) and found != size
        for found, size in zip(shape, expected, strict=True)
    ):
        if expected[-3:] == (None, None, 1) and is_chip(shape[takes_views(model) :]):
            raise DataError(
                f"The model {model.name} takes chips of one channel, but these have shape {shape}. "
                "Give --channels span, which joins them, or build a model with channels=."
            )
        wanted = ", ".join("any" if size is None else str(size) for size in expected)
        own = getattr(model, "trained_on", None) or "its training data"
        raise DataError(
            f"The model {model.name} takes samples of shape ({wanted}), but these have shape "
            f"{shape}. Give it data like {own} (with --dataset and --source), or build a model for "
            "these (profile models take input_shape=). keras_radar.signal.to_pairs converts "
            "complex profiles."
        )
    if size := getattr(model, "crop_size", None):
        check_chip_size(shape[takes_views(model) :], size)


def check_inputs(model: keras.Model, x: Any, what: str = "The input") -> np.ndarray:
    """Returns `x` as float32, after checking its values and that it fits the model."""
    x = np.asarray(x)
    if not np.iscomplexobj(x):
        check_input_shape(model, x.shape[1:])
    if x.ndim == len(model.input_shape) - 1:
        x = x[..., None]
    check_samples(x.reshape(-1, *x.shape[2:]) if takes_views(model) else x, what)
    return x.astype(np.float32, copy=False)


def predict_batches(
    model: keras.Model, x: np.ndarray, index: np.ndarray | None = None, size: int | None = None
) -> Any:
    """Returns the model's outputs, as float32 arrays in the outputs' own structure.

    The input is `x`, or `x[index]` gathered a batch at a time. `size` fixes the batches'.
    """
    index = np.arange(len(x)) if index is None else index
    count = len(index)
    size = size or next((size for size in _BATCH_SIZES if size >= count), _BATCH_SIZES[-1])
    outputs = [
        model.predict_on_batch(x[index[np.minimum(np.arange(start, start + size), count - 1)]])
        for start in range(0, count, size)
    ]
    return keras.tree.map_structure(
        lambda *parts: np.concatenate(parts)[:count].astype(np.float32, copy=False), *outputs
    )


def are_probabilities(scores: np.ndarray) -> bool:
    """Tells whether each row of scores sums to 1, with none negative."""
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1, atol=1e-2))


def gives_logits(model: keras.Model, example: np.ndarray) -> bool:
    """Tells whether the model lacks a final softmax, trying it on `example` if need be."""
    if isinstance(model.layers[-1], Calibration):
        return model.layers[-1].activation is None
    return not are_probabilities(predict_batches(model, example))


def probabilities(model: keras.Model, x: np.ndarray, index: np.ndarray | None = None) -> np.ndarray:
    """Returns `(n, classes)` for checked samples, whether the model ends in a softmax or not."""
    return as_probabilities(model, predict_batches(model, x, index))


def as_probabilities(model: keras.Model, scores: np.ndarray) -> np.ndarray:
    """Checks the model's output, and takes its softmax if the model has not."""
    if not np.isfinite(scores).all():
        raise DataError(f"The model {model.name} gives NaN on finite samples. Train it again.")
    return scores if are_probabilities(scores) else scipy.special.softmax(scores, axis=-1)


def member_outputs(
    members: Sequence[keras.Model],
    names: Sequence[str],
    x: np.ndarray,
    index: np.ndarray | None = None,
) -> list[Any]:
    """Returns each member's `probe` of these names, or with none its output.

    Repeats of one model share the first one's compilation.
    """
    results = []
    for member in members:
        with standing_in(members[0], member) as model:
            results.append(predict_batches(model.probe(*names) if names else model, x, index))
    return results


def split_outputs(
    model: keras.Model, names: Sequence[str], split: Split, rows: np.ndarray | None = None
) -> Any:
    """Returns the model's `probe` of these names on a split, or on some `rows` of it."""
    views, rows = views_for(model, split), np.arange(len(split)) if rows is None else rows
    return predict_batches(model.probe(*names), split.x, rows if views is None else views[rows])


def member_probabilities(
    members: Sequence[keras.Model], x: np.ndarray, index: np.ndarray | None = None
) -> np.ndarray:
    """Returns `(members, n, classes)`."""
    return np.stack(
        [as_probabilities(members[0], s) for s in member_outputs(members, (), x, index)]
    )
