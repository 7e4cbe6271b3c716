"""Whether a model's answers rest on the target, or on what lies around it."""

import contextlib
from collections.abc import Callable

import numpy as np
from scipy import stats

from keras_radar.auditing.findings import (
    MARGIN,
    CannotRun,
    Finding,
    Status,
    against_chance,
    finding,
    need_enough,
    need_two_classes,
)
from keras_radar.auditing.subject import Subject
from keras_radar.explanation.ground import draw_donors, replace_ground


def check_background_replaced(subject: Subject) -> Finding:
    """Scores the targets on another class's ground, against other ground of their own class."""
    return _confirmed(_replaced, subject)


def check_target_blanked(subject: Subject) -> Finding:
    """Scores the model on the ground alone."""
    return _confirmed(_blanked, subject)


def _confirmed(check: Callable[[Subject], Finding], subject: Subject) -> Finding:
    """Lets an alarm stand unless what the masks may have missed of the targets explains it."""
    result = check(subject)
    if result["status"] != "alarm" or subject.widest is subject:
        return result
    with contextlib.suppress(CannotRun):
        if (again := check(subject.widest))["status"] != "alarm":
            text = (
                "The model reads the cells beside the target, which may hold its shadow or weak "
                f"returns: with the masks as found, it scores {result['accuracy']:.1%} here. So "
                f"the middle two thirds of each profile were taken as target. {again['finding']}"
            )
            return again | {"status": "caution", "finding": text, "with_found_masks": result}
    return result


def _replaced(subject: Subject) -> Finding:
    x, y, masks = subject.samples.x, subject.samples.y, subject.masks
    need_two_classes(y)
    # A sample that is alone in its class would keep its own ground, which is no control.
    if not (paired := np.bincount(y)[y] > 1).any():
        raise CannotRun("It needs two test samples of one class, to compare with.")
    other, own = (
        subject.guesses(replace_ground(x, y, masks, seed=subject.seed, same_class=same))[paired]
        for same in (False, True)
    )
    truth, donated = y[paired], y[draw_donors(y, seed=subject.seed)][paired]
    unaltered, accuracy, control = (
        float(np.mean(answers == truth)) for answers in (subject.guesses(x)[paired], other, own)
    )
    lost = int(((own == truth) & (other != truth)).sum())
    changed = int(((own == truth) != (other == truth)).sum())
    falls = control - accuracy > MARGIN and stats.binomtest(lost, changed).pvalue < 0.05
    text = (
        f"On another class's background, accuracy goes from {unaltered:.1%} to "
        f"{accuracy:.1%}; on other background of the same class, to {control:.1%}."
    )
    status: Status = "passed"
    if falls:
        status, text = "alarm", f"The model reads the class from the background. {text}"
    elif unaltered - accuracy > MARGIN:
        status, text = "caution", f"{text} So a change of ground harms it, whatever the class."
    return finding(
        status,
        text,
        count=len(truth),
        unaltered=unaltered,
        accuracy=accuracy,
        same_class_accuracy=control,
        follows_background=float(np.mean(other == donated)),
    )


def _blanked(subject: Subject) -> Finding:
    blanked, y = subject.blanked, subject.samples.y
    need_two_classes(y)
    result = against_chance(subject.guesses(blanked), y)
    need_enough(result, len(y), "With the target blanked it")
    text = (
        f"With the target blanked it scores {result['accuracy']:.1%}, where chance is "
        f"{result['chance']:.1%}."
    )
    if result["above_chance"]:
        return finding("alarm", f"The model knows the class without the target. {text}", **result)
    return finding("passed", text, **result)
