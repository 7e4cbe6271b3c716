"""`predict`: a label for each sample in files or an array."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from keras_radar.datasets.containers import check_samples
from keras_radar.datasets.registry import Source
from keras_radar.errors import OptionError
from keras_radar.evaluation.rejection import Answers, answer, unknown_rule
from keras_radar.evaluation.scoring import class_names_of, fuse_views
from keras_radar.models.batching import check_inputs, takes_views, view_shape
from keras_radar.runs.sources import ModelSource, load_model
from keras_radar.workflows.following import Follower
from keras_radar.workflows.samples import answer_rows, array_for, log_training_data, read_for

Answered = Iterator[tuple[list[str], Answers]]


def predict(
    model: ModelSource,
    inputs: Source | np.ndarray,
    *,
    fuse: bool = False,
    running: bool = False,
    confidence: float | None = None,
    unknown: bool | None = None,
    reject_rate: float | None = None,
    from_chips: bool = False,
    **layout: Any,
) -> list[dict[str, Any]]:
    """Labels samples.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run` or a Keras classifier.
        inputs: Files, folders or archives; or an array of samples. An array with an axis of views
            after the batch's gets one answer for each target.
        fuse: Whether all the samples are views of one target, to be given a single answer.
        running: Whether each answer rests on all the samples of its recording so far. A recording
            is a file, or a value of its recording variable; a folder of single samples; an array,
            or each target along an array's axis of views.
        confidence: The probability at which a running answer is decided. 0.95 by default.
        unknown: `False` always names a class. `True` lets a model of release 0.1.0, which has no
            other test for "unknown", answer so under its `threshold`.
        reject_rate: The share of ordinary samples to call "unknown". 0.01 by default.
        from_chips: Whether files of SAR chips are turned into profiles, as `mstar_hrrp` makes
            them. For a model trained on that dataset they always are.
        **layout: Options of `datasets.read_inputs`, such as `polarisations` and `values`. Files
            are read as the model's training files were, unless these say otherwise. An array is in
            the model's own form, unless they give its values, geometry or frequencies.

    Returns:
        Each answer's `source`; its `label`, which may be "unknown"; and the likeliest class, as
        `best_guess`, with its `probability`. Running answers also have their `recording`, its
        `samples` so far, and `decided_at`: that count when it first named a class at `confidence`.
    """
    layout |= {"from_chips": from_chips}
    batches = predict_in_batches(
        model,
        inputs,
        layout,
        fuse=fuse,
        running=running,
        confidence=confidence,
        unknown=unknown,
        reject_rate=reject_rate,
    )
    return [row for rows in batches for row in rows]


def predict_in_batches(
    source: ModelSource,
    inputs: Source | np.ndarray,
    layout: dict[str, Any],
    *,
    fuse: bool,
    running: bool,
    confidence: float | None,
    unknown: bool | None,
    reject_rate: float | None,
) -> Iterator[list[dict[str, Any]]]:
    """As `predict`, a batch at a time, so that memory doesn't grow with the number of files."""
    if running and fuse:
        raise OptionError("--running and --fuse are two ways to join samples. Give one.")
    if confidence is not None and not running:
        raise OptionError("--confidence decides a running answer. Give --running too.")
    model = load_model(source, shape=inputs.shape[1:] if isinstance(inputs, np.ndarray) else None)
    names = class_names_of(model)
    respond = functools.partial(answer, model, **unknown_rule(model, unknown, reject_rate))
    log_training_data(model)
    if not running:
        batches = _answers(model, respond, inputs, layout, fuse=fuse)
        for sources, found in _fused(batches) if fuse else batches:
            yield answer_rows(names, sources, found)
        return
    follow = Follower(model, confidence)
    if not isinstance(inputs, np.ndarray):
        layout = layout | {"recordings": follow.recordings}
    for sources, each in _answers(model, respond, inputs, layout, fuse=False, apart=True):
        found, facts = follow(sources, each)
        rows = answer_rows(names, sources, found)
        yield [row | more for row, more in zip(rows, facts, strict=True)]


def _answers(
    model: keras.Model,
    respond: Callable[..., Answers],
    inputs: Source | np.ndarray,
    layout: dict[str, Any],
    *,
    fuse: bool,
    apart: bool = False,
) -> Answered:
    """Answers each sample. The views in an array are joined, unless they are to stay `apart`."""

    def of_views(x: np.ndarray, one_target: bool, what: str = "The input") -> Answers:
        """A model of several views gets each with the next ones, or else with copies of it."""
        if not takes_views(model):
            return respond(check_inputs(model, x, what))
        check_samples(x, what)
        groups = (np.arange(len(x))[:, None] + one_target * np.arange(model.num_views)) % len(x)
        check_inputs(model, x[groups[:1]], what)
        return respond(x.astype(np.float32, copy=False), index=groups)

    if not isinstance(inputs, np.ndarray):
        for sources, x in read_for(model, inputs, **layout):
            yield sources, of_views(x, fuse, sources[0])
        return
    sources, inputs = array_for(model, inputs, layout)
    if inputs.ndim != 2 + len(view_shape(model)) or np.iscomplexobj(inputs):
        yield sources, of_views(inputs, fuse)
    elif apart:
        views = [f"{source}[{view}]" for source in sources for view in range(inputs.shape[1])]
        yield views, of_views(inputs.reshape(-1, *inputs.shape[2:]), False)
    elif takes_views(model):
        yield sources, respond(check_inputs(model, inputs))
    else:
        each, shape = of_views(inputs.reshape(-1, *inputs.shape[2:]), False), inputs.shape[:2]
        typicality = np.median(each.typicality.reshape(shape), axis=1)
        unknown = each.unknown.reshape(shape).mean(axis=1) > 0.5
        fused = fuse_views(each.probabilities.reshape(*shape, -1))
        yield sources, Answers(fused, typicality, unknown)


def _fused(batches: Answered) -> Answered:
    """Takes the geometric mean of all the views. The target is unknown if most of them are."""
    first, count, unknown, total, typicality = "", 0, 0, np.zeros(()), 0.0
    for sources, found in batches:
        first, count = first or sources[0], count + len(sources)
        unknown, typicality = unknown + found.unknown.sum(), typicality + found.typicality.sum()
        total = total + len(sources) * np.log(fuse_views(found.probabilities.astype(float)))
    fused = fuse_views(np.exp(total / count)[None, None])
    joined = Answers(fused, np.array([typicality / count]), np.array([unknown > count / 2]))
    yield [f"{count} views, from {first}"], joined
