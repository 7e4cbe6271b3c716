"""The checks that need no model. They are quick enough for every training."""

import functools
from collections.abc import Callable

import numpy as np

from keras_radar.auditing import leaks
from keras_radar.auditing.background import check_background
from keras_radar.auditing.findings import (
    CannotRun,
    Finding,
    finding,
    need_training_split,
    run_checks,
)
from keras_radar.datasets import Dataset
from keras_radar.evaluation.metrics import commonest_share


def check_data(data: Dataset, masks: np.ndarray | None = None) -> dict[str, Finding]:
    """Looks for leaks between the splits, unequal classes, and a class told by the background.

    Args:
        data: The dataset.
        masks: Typical masks of its samples, 0 on the ground. By default they are found.

    Returns:
        Each check's `status`, `finding` and numbers, as JSON values.
    """

    def across_splits(check: Callable[[Dataset], Finding]) -> Finding:
        need_training_split(data)
        return check(data)

    checks: dict[str, Callable[[Dataset], Finding]] = {
        "duplicates": leaks.check_duplicates,
        "near_duplicates": leaks.check_near_duplicates,
        "azimuth_gap": leaks.check_azimuth_gap,
        "background": functools.partial(check_background, masks=masks),
    }
    guarded = {name: functools.partial(across_splits, check) for name, check in checks.items()}
    return run_checks(guarded | {"class_balance": functools.partial(check_balance, data)})


def check_balance(data: Dataset) -> Finding:
    """Counts the classes, and scores the best answer that ignores the input."""
    size = len(data.class_names)
    train, test = (np.bincount(s.y[s.y >= 0], minlength=size) for s in (data.train, data.test))
    if not test.any():
        raise CannotRun("No test sample belongs to a known class.")
    share, tested = float(commonest_share(data.test.y)), test[test > 0]
    text = f"Always answering '{data.class_names[test.argmax()]}' scores {share:.1%}."
    if untested := len(tested) < size:
        text += f" Only {len(tested)} of the {size} classes have test samples."
    if unequal := train.max() > 3 * train.min() or tested.max() > 3 * tested.min():
        text += " A class has over three times the samples of another: read the recall by class."
    return finding(
        "alarm" if share >= 0.8 else "caution" if untested or unequal else "passed",
        text,
        majority_share=share,
        classes={
            name: {"train": int(train[i]), "test": int(test[i])}
            for i, name in enumerate(data.class_names)
        },
    )
