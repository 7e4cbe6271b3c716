"""The one function that runs trainings. Every command that trains hands it configurations."""

import dataclasses
import functools
import gc
import logging
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import Dataset
from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.errors import KerasRadarError, OutputError, TrainingError
from keras_radar.evaluation.calibration import train_calibrated
from keras_radar.files import json_text
from keras_radar.models import RadarModel
from keras_radar.runs.configuration import RunConfiguration
from keras_radar.runs.folders import FORMAT_VERSION, OutputFolder, settings_hash
from keras_radar.runs.self_training import train_with_unlabelled
from keras_radar.runs.workers import holds_mapped_array, run_tasks
from keras_radar.training import devices
from keras_radar.training.trainer import MAX_GROUP_SIZE, Progress, Watch, has_diverged

log = logging.getLogger(__name__)

_OUT_OF_MEMORY = re.compile(
    r"MemoryError|resource_?exhausted|out ?of ?memory|allocate memory", re.I
)


@dataclasses.dataclass(frozen=True)
class Trained:
    """A configuration's models, as their training ends.

    Attributes:
        configuration: What was trained.
        data: Its dataset.
        models: Each repeat's model.
        histories: Each repeat's metrics, a row for each epoch.
        calibrations: What `train_calibrated` says of each.
        training: The device, the precision and the times, as JSON values.
        runner: A model of the same group that has been compiled, for `standing_in`.
        guesses: What `train_with_unlabelled` says of each draw of the labels, if it was called.
    """

    configuration: RunConfiguration
    data: Dataset
    models: list[RadarModel]
    histories: list[list[dict[str, Any]]]
    calibrations: list[dict[str, Any] | None]
    training: dict[str, Any]
    runner: RadarModel
    guesses: list[dict[str, Any]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What came of a configuration.

    Attributes:
        record: Its scores, as JSON values.
        files: Other files to store beside the record, by name.
        models: Its models, if they were trained in this process.
        error: Why it has no record.
    """

    record: dict[str, Any] = dataclasses.field(default_factory=dict)
    files: dict[str, str | bytes] = dataclasses.field(default_factory=dict)
    models: list[RadarModel] | None = None
    error: Exception | None = None

    @property
    def reason(self) -> str:
        """The error in words."""
        words = str if isinstance(self.error, KerasRadarError) else repr
        return words(self.error)[:1000]


Score = Callable[[Trained], Outcome]
"""Measures a configuration's models. Workers get a pickled copy of it."""


def groups_of(configurations: Sequence[RunConfiguration]) -> list[list[int]]:
    """Returns the positions of the configurations that train side by side, by group."""
    by_step: dict[Any, list[int]] = {}
    for index, configuration in enumerate(configurations):
        by_step.setdefault(configuration.step, []).append(index)
    groups = []
    for same in by_step.values():
        most = max(1, MAX_GROUP_SIZE // max(configurations[index].repeats for index in same))
        # Equal parts share a compiled step.
        groups += [part.tolist() for part in np.array_split(same, -(-len(same) // most))]
    return groups


def run_trainings(
    configurations: Sequence[RunConfiguration],
    score: Score,
    folder: OutputFolder | None = None,
    *,
    checkpoints: Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    watch: Callable[[RunConfiguration, Dataset], Watch | None] | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Iterator[tuple[int, Outcome]]:
    """Groups, trains, scores and stores configurations. One that fails stops no other.

    Args:
        configurations: What to train. Those whose `record_file` is in the folder are passed over.
        score: Gives each one's record and files.
        folder: Where those are stored, the record last.
        checkpoints: Where training goes on from. By default the folder's scratch folder.
        jobs: How many groups train at once, each in a process of its own. At 1 they train here.
        scheduler: The address of a Dask cluster, whose workers train them instead.
        progress: Is told a task's name, the share of it that is done, and a note.
        watch: Gives `train_members` its `watch`, for a group's first configuration.
        callbacks: Keras callbacks, for `train_members`.

    Yields:
        The position and the outcome of each configuration that was trained, as it ends.
    """
    root = checkpoints or (folder.scratch if folder else None)
    missing = [
        index
        for index, one in enumerate(configurations)
        if not (folder and one.record_file and (folder.path / one.record_file).exists())
    ]
    groups = [
        [missing[i] for i in group] for group in groups_of([configurations[i] for i in missing])
    ]
    if folder and len(configurations) > 1:
        count, left = len(configurations), len(missing)
        log.info("%d configurations: %d stored, %d to train.", count, count - left, left)
        if len(groups) > 1:
            log.info("They train in %d groups. An estimate of time covers one.", len(groups))
    samples = [(one.data, one.unlabelled) for one in configurations]
    if jobs > 1 and not scheduler and holds_mapped_array(samples):
        log.info("The data is too large to give each job a copy, so they run one at a time.")
        jobs = 1
    tasks, paths, shares = [], [], [0.0] * len(groups)
    for group in groups:
        own = [configurations[index] for index in group]
        names = [one.record_file or index for one, index in zip(own, group, strict=True)]
        paths.append(root and root.absolute() / settings_hash({keras.backend.backend(): names}))
        tasks.append(functools.partial(_run_group, own, score, paths[-1], watch, callbacks))

    def report(number: int, task: str, done: float, note: str) -> None:
        if progress and len(groups) == 1:
            progress(task, done, note)
        elif progress:
            shares[number] = max(shares[number], done * (task == "Training"))
            title = configurations[groups[number][0]].title
            progress("Training", sum(shares) / len(groups), f"{title}, {note}")

    for number, outcomes in run_tasks(tasks, jobs, scheduler, report):
        if isinstance(outcomes, Exception):
            outcomes = [Outcome(error=outcomes)] * len(groups[number])
        for index, outcome in zip(groups[number], outcomes, strict=True):
            if folder and (name := configurations[index].record_file) and not outcome.error:
                beside = {(Path(name).parent / k).as_posix(): v for k, v in outcome.files.items()}
                folder.write(beside | {name: json_text(outcome.record)})
            if folder and len(configurations) > 1:
                title = configurations[index].title
                log.info(
                    f"Failed: {title}. {outcome.reason}" if outcome.error else f"Trained {title}."
                )
            yield index, outcome
        if folder and (path := paths[number]) and not any(outcome.error for outcome in outcomes):
            shutil.rmtree(path, ignore_errors=True)
        if len(groups) > 1:
            report(number, "Training", 1, "done")


def _run_group(
    group: Sequence[RunConfiguration],
    score: Score,
    checkpoints: Path | None,
    watch: Any,
    callbacks: Any,
    progress: Progress | None,
) -> list[Outcome]:
    """Trains and scores a group. It is in a worker if there is no `progress`."""
    gc.collect()  # Keras' objects hold cycles, which would keep the last group on the device.
    try:
        trained = _train(group, watch, checkpoints, progress, callbacks=callbacks)
        outcomes = [_scored(one, score) for one in trained]
    except (OutputError, OSError):  # A full disk is no fault of these configurations.
        raise
    except Exception as error:  # Backends share no exception for running out of memory.
        log.debug("Training raised an error.", exc_info=True)
        if len(group) > 1:
            log.info("%d configurations failed together, so each is trained alone.", len(group))
            return [
                outcome
                for index, one in enumerate(group)
                for path in [checkpoints and checkpoints / f"alone-{index}"]
                for outcome in _run_group([one], score, path, watch, callbacks, progress)
            ]
        outcomes = [Outcome(error=_explained(error, group[0]))]
    if progress:
        return outcomes
    # Only plain values are sure to reach the parent.
    return [
        Outcome(one.record, one.files, None, one.error and TrainingError(one.reason))
        for one in outcomes
    ]


def _train(
    group: Sequence[RunConfiguration],
    watch: Any,
    checkpoints: Path | None,
    progress: Progress | None,
    **options: Any,
) -> list[Trained]:
    started, first, data = time.perf_counter(), group[0], group[0].dataset()
    options |= {"precision": first.precision, "watch": watch and watch(first, data)}
    by_data: dict[int, list[tuple[RunConfiguration, int]]] = {}
    subsets = max(group, key=lambda one: one.repeats).datasets(data)
    for one in group:
        for repeat in range(one.repeats):
            by_data.setdefault(subsets.index(subsets[repeat]), []).append((one, repeat))

    results: dict[tuple[RunConfiguration, int], tuple[Any, Any, Any]] = {}
    parts, guesses = [], []
    for part, (place, repeats) in enumerate(by_data.items()):
        options["progress"] = progress and functools.partial(_tell, progress, part, len(by_data))
        members = [one.member(subsets[place], repeat) for one, repeat in repeats]
        path = checkpoints and checkpoints / f"draw-{place}"
        if first.unlabelled:
            done, calibrations, record, summary = train_with_unlabelled(
                members, first, subsets[place], checkpoints=path, **options
            )
            guesses.append(summary)
        else:
            done, calibrations = train_calibrated(
                members, first.recipe, subsets[place], checkpoints=path, **options
            )
            record = TrainingRecord.of(subsets[place])
        for (one, _), member, model in zip(repeats, members, done.models, strict=True):
            model.training_record = one.training_record(record, member.model)
        each = zip(done.models, done.histories, calibrations, strict=True)
        results |= dict(zip(repeats, each, strict=True))
        parts.append(done)

    seconds = sum(done.seconds for done in parts)
    training = {
        "device": devices.describe_device(),
        "precision": parts[0].precision,
        "epochs": len(parts[0].histories[0]),
        "parameters": parts[0].models[0].count_params(),
        "members": len(results),
        "seconds": seconds,
        "compile_seconds": sum(done.compile_seconds for done in parts),
        "total_seconds": time.perf_counter() - started,
        "samples_per_second": sum(done.samples for done in parts) / seconds,
    }
    trained = []
    for one in group:
        own = zip(*(results[one, repeat] for repeat in range(one.repeats)), strict=True)
        models, histories, calibrations = map(list, own)
        trained.append(
            Trained(
                one, data, models, histories, calibrations, training, parts[0].models[0], guesses
            )
        )
    return trained


def _tell(progress: Progress, part: int, parts: int, task: str, done: float, note: str) -> None:
    progress(task, (part + done) / parts, note)


def _scored(trained: Trained, score: Score) -> Outcome:
    if lost := sum(map(has_diverged, trained.histories)):
        message = (
            f"Training diverged: the loss stopped being finite in {lost} of {len(trained.models)} "
            f"models. Set learning_rate below {trained.configuration.recipe.learning_rate}, or set "
            "clip_norm."
        )
        return Outcome(error=TrainingError(message))
    try:
        outcome = score(trained)
    except OutputError:
        raise
    except KerasRadarError as error:
        return Outcome(error=error)
    return Outcome(
        {"format_version": FORMAT_VERSION, **outcome.record}, outcome.files, trained.models
    )


def _explained(error: Exception, configuration: RunConfiguration) -> Exception:
    if not _OUT_OF_MEMORY.search(repr(error)):
        return error
    smaller = f"Set batch_size below {configuration.recipe.batch_size}, or give smaller sizes"
    advice = "Give less data" if configuration.model.is_classical else smaller
    explained = TrainingError(f"Memory ran out. {advice} or fewer repeats.")
    explained.__cause__ = error
    return explained
