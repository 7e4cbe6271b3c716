"""One training with unlabelled samples: guessing their labels, then training on them too."""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.evaluation.calibration import limit_confidence, train_calibrated
from keras_radar.evaluation.metrics import wilson_interval
from keras_radar.runs.configuration import RunConfiguration
from keras_radar.training import Member, Training
from keras_radar.training.pseudo_labels import guess_labels, with_guesses


def train_with_unlabelled(
    members: Sequence[Member],
    configuration: RunConfiguration,
    data: Dataset,
    *,
    checkpoints: Path | None,
    **options: Any,
) -> tuple[Training, list[dict[str, Any] | None], TrainingRecord, dict[str, Any]]:
    """As `train_calibrated`, on the training split and the configuration's unlabelled samples.

    Returns:
        Its two results; the record of all samples, labelled or not; and JSON values: the `count`
        of unlabelled samples, how many were `left_out` for the test split's sake and `trained` on,
        and how many given labels were `checked` by spreading and came out `right`.
    """
    pool: Any = configuration.unlabelled
    recipe, samples, started = configuration.recipe, pool.beside(data), time.perf_counter()
    guesses = guess_labels(
        configuration.member(data),
        recipe,
        data,
        samples,
        checkpoints=checkpoints and checkpoints / "teacher",
        task="Guessing labels",
        **{name: options[name] for name in ("precision", "progress")},
    )
    seconds = time.perf_counter() - started
    taught = with_guesses(data, samples, guesses.labels, guesses.kept)
    done, calibrations = train_calibrated(
        members, recipe, taught, checkpoints=checkpoints, **options
    )

    trained = int(guesses.kept.sum())
    if guesses.checked:
        # Calibration takes the guesses for true, but a model that agrees with them is no more often
        # right than they are.
        wrong = (1 - wilson_interval(guesses.right, guesses.checked)[1]) * trained
        for model, found in zip(done.models, calibrations, strict=True):
            if found:
                found |= limit_confidence(model, taught.train, 1 - wrong / len(taught.train))
    # Without angles: with a wrong guess they would stand for a test sample of another class.
    meta = {name: values for name, values in samples.meta.items() if name == "group"}
    seen = dataclasses.replace(data, train=Split(samples.x, guesses.labels, meta, samples.clean))
    record = TrainingRecord.of(data).joined([TrainingRecord.of(seen)])
    summary = {"count": len(samples), "left_out": int((~pool.usable).sum()), "trained": trained}
    summary |= {"checked": guesses.checked, "right": guesses.right}
    return dataclasses.replace(done, seconds=done.seconds + seconds), calibrations, record, summary
