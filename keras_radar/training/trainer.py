"""Trains several members by one recipe: groups, epochs, checkpoints and progress."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import Dataset, store
from keras_radar.keras_internals import all_layers
from keras_radar.models.base import RadarModel
from keras_radar.models.batching import check_input_shape, gives_logits, views_for
from keras_radar.models.state import State
from keras_radar.recipes import Recipe
from keras_radar.training import devices
from keras_radar.training.batches import Samples, epoch_batches, epoch_shape
from keras_radar.training.callbacks import EpochCallbacks, check_callbacks
from keras_radar.training.checkpoints import Checkpoint
from keras_radar.training.engines import Engine, FitEngine, Logs
from keras_radar.training.rare_classes import evened, rare_classes
from keras_radar.training.trainee import Trainee

log = logging.getLogger(__name__)

Progress = Callable[[str, float, str], None]
"""Is told a task's name, the share of it that is done, and a short note."""

Watch = Callable[[keras.Model], Mapping[str, Any]]
"""Measures a model during training. Its JSON values join that epoch's row of the history."""

VALIDATION_KEY = "pilot"
"""What stored checkpoints and `run.json` call the results on validation samples."""

CHECKPOINT_SECONDS = 10.0
MAX_GROUP_SIZE = 64

LONG_SECONDS = 45.0
"""A training that is expected to take longer says so first."""


@dataclasses.dataclass(frozen=True)
class Member:
    """One model to train.

    Attributes:
        model: Any Keras classifier. Members that train together differ only in their variables.
        seed: Fixes its batches and its augmentation.
        learning_rate: Its peak rate, if that is not the recipe's.
    """

    model: keras.Model
    seed: int = 0
    learning_rate: float | None = None


@dataclasses.dataclass(frozen=True)
class Validation:
    """Keeps validation samples out of a training, and scores the members on them meanwhile.

    Attributes:
        trained: The positions of the other samples, which it trains on.
        score: Measures a member. Its values go into the history, under `VALIDATION_KEY`.
        epochs: The epochs after which it does so.
    """

    trained: np.ndarray
    score: Watch
    epochs: Collection[int]


@dataclasses.dataclass(frozen=True)
class Training:
    """What `train_members` gives.

    Attributes:
        models: Each member's trained model.
        histories: Each member's metrics, a row per epoch. A member that diverged ends in NaN.
        samples: The samples seen by all members together.
        seconds: The time that their epochs took, after compilation.
        compile_seconds: The time that tracing and compiling took.
        precision: The dtype policy of the steps.
    """

    models: list[keras.Model]
    histories: list[list[dict[str, Any]]]
    samples: int
    seconds: float
    compile_seconds: float = 0.0
    precision: str = "float32"

    @property
    def diverged(self) -> list[bool]:
        """Whether each member's loss has stopped being finite."""
        return list(map(has_diverged, self.histories))


def has_diverged(history: Sequence[Mapping[str, Any]]) -> bool:
    """Tells whether a member's loss has stopped being finite."""
    return bool(history) and not math.isfinite(history[-1]["loss"])


def train_members(
    members: Sequence[Member],
    recipe: Recipe,
    data: Dataset,
    *,
    checkpoints: Path | None = None,
    watch: Watch | None = None,
    watch_points: int = 10,
    precision: str = "auto",
    group_size: int | None = None,
    progress: Progress | None = None,
    task: str = "Training",
    callbacks: Sequence[keras.callbacks.Callback] = (),
    validation: Validation | None = None,
) -> Training:
    """Trains the members on `data.train`: side by side on JAX, else in turn through `fit`.

    Args:
        members: The models, which are changed in place.
        recipe: How to train them. Its `model_options` and calibration are the caller's to apply.
        data: The dataset. Its test split is not read.
        checkpoints: A folder that belongs to this very call. Training goes on from what it holds.
        watch: Called on each member at `watch_points` evenly spaced epochs, the last among them.
        watch_points: How often.
        precision: `"float32"`, `"mixed_bfloat16"`, or `"auto"` for the faster on this device.
            It applies to the zoo's models during the steps; they are float32 models afterwards.
        group_size: The most members to train at once. Groups are also made to fit memory.
        progress: Told after each epoch.
        task: The name that `progress` is told.
        callbacks: Keras callbacks, told of each epoch. With any, members train in turn, and the
            epochs are numbered on from one member to the next.
        validation: Keeps samples out of the training, to measure the members on them.
    """
    devices.check_precision(precision)
    check_callbacks(callbacks)
    model, count = members[0].model, len(data.train)
    views = views_for(model, data.train)
    x = recipe.samples(data, getattr(model, "crop_size", None), getattr(model, "centring", None))
    samples = Samples(store.as_float32(x), data.train.y.astype(np.int32), views)
    example, _ = samples.gather(np.arange(1))
    check_input_shape(model, example.shape[1:])
    if not model.trainable_variables:
        started = time.perf_counter()
        models = [_finished(member, recipe, data) for member in members]
        seconds = time.perf_counter() - started
        return Training(models, [[] for _ in members], count * len(members), seconds)

    started = time.perf_counter()
    twin = _twin(model, precision)
    evens = recipe.class_weight in ("auto", "balanced") and len(rare_classes(data.train.y)) > 0
    unweighted = recipe.with_options(class_weight=None) if evens else recipe
    among = np.arange(count) if validation is None else validation.trained
    among = evened(among, data.train.y) if evens else among
    trainee = Trainee(twin, unweighted, data, from_logits=gives_logits(model, example))
    states = [trainee.first_state(member.model, member.seed) for member in members]
    engine = _engine(trainee, samples)
    # On a CPU, one member already keeps the cores busy. On a GPU, `vmap` slows 2-D convolutions.
    together = devices.accelerator() and not _convolves(model, 2)
    limit = 1 if callbacks else group_size or (MAX_GROUP_SIZE if together else devices.count())
    size = math.ceil(len(members) / math.ceil(len(members) / limit))
    shape = epoch_shape(count, recipe.batch_size)
    size = engine.prepare(size, *shape)
    compile_seconds = time.perf_counter() - started

    epochs = recipe.epochs_for(count)
    points = range(1, watch_points + 1) if watch else ()
    watched = {math.ceil(epochs * point / watch_points) for point in points}

    def measure(epoch: int, state: State, first: State) -> Mapping[str, Any]:
        # One model stands in for every member, so that `watch` compiles once.
        trainee.copy_state_to(model, state, first)
        values = dict(watch(model)) if watch and epoch in watched else {}
        if validation and epoch in validation.epochs:
            values[VALIDATION_KEY] = validation.score(model)
        return values

    measured, told = watched.union(validation.epochs if validation else ()), False
    groups = []
    listeners = EpochCallbacks(callbacks, model, epochs * len(members)) if callbacks else None
    for start in range(0, len(members), size):
        group = members[start : start + size]
        path = checkpoints and checkpoints / f"members-{start}-{start + len(group) - 1}.npz"
        firsts = states[start : start + size]
        fresh = Checkpoint(firsts, [[] for _ in group])
        groups.append(Checkpoint.load(path, like=fresh) if path and path.exists() else fresh)
        job = _Job(group, firsts, recipe, count, among, measured, measure, path, bool(callbacks))
        begun = len(groups[-1].histories[0])
        left = epochs * math.ceil((len(members) - start) / size) - begun
        if not told and left > 1:
            told = _tell_time(task, len(members), left, engine.time_epoch(*shape))
        for rows in _run_epochs(engine, job, groups[-1]):
            seconds = groups[-1].seconds / (begun + 1)
            told = told or _tell_time(task, len(members), left - 1, seconds)
            if progress:
                epoch, loss = rows[0]["epoch"], np.mean([row["loss"] for row in rows])
                done = (start + len(group) * epoch / epochs) / len(members)
                progress(task, done, f"epoch {epoch}/{epochs}, loss {loss:.3f}")
            if listeners:
                trainee.copy_state_to(model, groups[-1].states[0], firsts[0])
                stop = listeners.end_epoch(start * epochs + rows[0]["epoch"] - 1, rows[0])
                engine.load(groups[-1].states)
                if stop:
                    break

    last_states = [state for done in groups for state in done.states]
    for member, state, first in zip(members, last_states, states, strict=True):
        trainee.copy_state_to(member.model, state, first)
    if listeners:
        listeners.end()
    histories = [rows for done in groups for rows in done.histories]
    return Training(
        [
            member.model if has_diverged(rows) else _finished(member, recipe, data)
            for member, rows in zip(members, histories, strict=True)
        ],
        histories,
        samples=count * sum(map(len, histories)),
        seconds=sum(done.seconds for done in groups),
        compile_seconds=compile_seconds,
        precision=twin.dtype_policy.name,
    )


def _tell_time(task: str, members: int, epochs: int, epoch_seconds: float | None) -> bool:
    """Logs the expected time if it is long, and returns whether it was known."""
    if epoch_seconds is None:
        return False
    if (seconds := epochs * epoch_seconds) > LONG_SECONDS:
        which = "this model" if members == 1 else f"these {members} models"
        amount = f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{seconds / 60:.0f} min"
        log.info("%s will take about %s for %s.", task, amount, which)
    return True


def _finished(member: Member, recipe: Recipe, data: Dataset) -> keras.Model:
    """Returns the member's model after whatever it fits without gradient steps."""
    model, train = member.model, data.train
    if (weights := recipe.class_weights(data)) is not None:
        train = dataclasses.replace(train, meta=train.meta | {"weight": weights[train.y]})
    return model.finish(train, member.seed) if isinstance(model, RadarModel) else model


def _twin(model: keras.Model, precision: str) -> keras.Model:
    """Returns the model, or a copy of it that computes in `precision`."""
    precision = devices.fast_precision() if precision == "auto" else precision
    if not getattr(model, "network_key", None) or model.dtype_policy.name == precision:
        return model
    twin = model.with_options(dtype=precision)
    for ours, theirs in zip(twin.variables, model.variables, strict=True):
        ours.trainable = theirs.trainable
    for ours, theirs in zip(twin.layers, model.layers, strict=True):
        if not theirs.trainable:
            ours.trainable = False
    return twin


def _convolves(model: keras.Model, least_axes: int = 1) -> bool:
    """Tells whether a layer slides a kernel along at least so many axes."""
    sizes = (getattr(layer, "kernel_size", None) for layer in all_layers(model))
    return any(isinstance(size, tuple) and len(size) >= least_axes for size in sizes)


def _engine(trainee: Trainee, samples: Samples) -> Engine:
    # Inside a scan, XLA's CPU compiler runs a convolution's gradient dozens of times slower.
    if (
        keras.backend.backend() == "jax"
        and samples.x.nbytes < devices.device_memory_bytes() / 2
        and (devices.accelerator() or not _convolves(trainee.model))
    ):
        from keras_radar.training.side_by_side import SideBySideEngine

        return SideBySideEngine(trainee, samples)
    return FitEngine(trainee, samples)


@dataclasses.dataclass(frozen=True)
class _Job:
    """What `_run_epochs` needs to train one group of members."""

    group: Sequence[Member]
    firsts: Sequence[State]
    recipe: Recipe
    count: int
    among: np.ndarray
    watched: set[int]
    measure: Callable[[int, State, State], Mapping[str, Any]]
    path: Path | None
    pauses: bool


def _run_epochs(engine: Engine, job: _Job, done: Checkpoint) -> Iterator[list[dict[str, Any]]]:
    """Brings `done` to the last epoch, and yields each epoch's rows."""
    recipe, epochs = job.recipe, job.recipe.epochs_for(job.count)
    steps, _ = epoch_shape(job.count, recipe.batch_size)
    factors = recipe.rate_factors(epochs * steps).reshape(epochs, steps)
    peaks = [
        recipe.learning_rate if m.learning_rate is None else m.learning_rate for m in job.group
    ]

    def start(epoch: int) -> Callable[[], Logs]:
        batches = [
            epoch_batches(job.count, recipe.batch_size, m.seed, epoch, job.among) for m in job.group
        ]
        return engine.run_epoch(np.stack(batches), np.outer(peaks, factors[epoch - 1]))

    def due() -> bool:
        return job.path is not None and time.perf_counter() - saved > CHECKPOINT_SECONDS

    engine.load(done.states)
    epoch, saved, clock = len(done.histories[0]), time.perf_counter(), time.perf_counter()
    running = None
    while epoch < epochs and not all(map(has_diverged, done.histories)):
        epoch += 1
        wait = running or start(epoch)
        pause = job.pauses or due() or epoch == epochs or epoch in job.watched
        # The next epoch is queued before this one is awaited, so that a GPU never waits for us.
        running = start(epoch + 1) if engine.runs_ahead and not pause else None
        rows = [{"epoch": epoch, **logs} for logs in wait()]
        for history, row in zip(done.histories, rows, strict=True):
            history.append(row)
        done.seconds += time.perf_counter() - clock
        clock = time.perf_counter()
        if not running and (pause or due()):
            done.states = engine.states()
            for state, first, row in zip(done.states, job.firsts, rows, strict=True):
                if epoch in job.watched and math.isfinite(row["loss"]):
                    row.update(job.measure(epoch, state, first))
            if epoch in job.watched:  # The model that was measured can be the one in training.
                engine.load(done.states)
            if job.path:
                done.save(job.path)
            saved = clock = time.perf_counter()
        yield rows
