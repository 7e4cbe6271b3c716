"""The verdict that an audit draws from its checks."""

from collections.abc import Mapping
from typing import Any

from keras_radar.auditing.findings import Finding, alarms

ADVICE = {
    "untrustworthy": "Don't take it as a measure of target recognition.",
    "doubtful": "Use it with care: this test shows less than it seems to.",
    "inconclusive": "No check raised an alarm, but too little could be checked to vouch for it.",
    "no_fault_found": "No check raised an alarm.",
}
"""The verdicts, from the worst, and what each means for the score."""

# With an alarm from one of these the score is wrong, and without them it can't be vouched for.
_DECISIVE = {
    "duplicates": "Copies were not looked for.",
    "near_duplicates": "Near copies were not looked for.",
    "background_replaced": "The model's use of the background is not settled.",
    "target_blanked": "The model's use of the background is not settled.",
}
_ON_MASKS = ("target_blanked", "background_replaced")
_ON_BACKGROUND = ("background", *_ON_MASKS)
# A caution from these says something about the model, and nothing about its score.
_BESIDE_THE_SCORE = ("deletion", "calibration")


def verdict(
    metrics: Mapping[str, Any],
    checks: Mapping[str, Finding],
    *,
    other_training: bool = False,
    found_masks: bool = False,
) -> tuple[str, list[str]]:
    """Returns a key of `ADVICE`, and the same in sentences.

    Args:
        metrics: The model's scores.
        checks: Every check's result.
        other_training: Whether the model may have seen other samples than the training split's.
        found_masks: Whether any mask came from segmentation.
    """
    raised, left_out = alarms(checks), metrics["left_out"]
    skipped = [name for name, check in checks.items() if check["status"] == "not_run"]
    # One reason often stops several checks, and is given once.
    gaps = {checks[name]["finding"]: _DECISIVE[name] for name in skipped[::-1] if name in _DECISIVE}
    if raised:
        outcome = "untrustworthy" if raised.keys() & _DECISIVE else "doubtful"
    else:
        outcome = "inconclusive" if gaps or other_training else "no_fault_found"

    low, high = metrics["interval"]
    sentences = [
        f"The model scores {metrics['accuracy']:.1%} on {metrics['count']:,} test samples "
        f"(95% interval {low:.1%} to {high:.1%}). {ADVICE[outcome]}",
        *(text for name, text in raised.items() if name not in _ON_BACKGROUND),
        *_about_background(checks, found_masks),
    ]
    if recordings := metrics.get("recordings"):
        sentences.append(f"The interval counts the test split's {recordings:,} recordings.")
    if left_out is None:
        sentences.append(
            "The model has no complete record of its training samples, so it can't be checked "
            "whether it has seen these test samples."
        )
    elif left_out:
        sentences.append(
            f"The model was trained on {left_out:,} more samples of this test split, or on their "
            "recordings. They are left out of the score and of every check."
        )
    sentences += [f"{gap} {reason}" for reason, gap in reversed(gaps.items())]
    sentences += [
        check["finding"]
        for name, check in checks.items()
        if check["status"] == "caution" and name not in (*_BESIDE_THE_SCORE, *_ON_BACKGROUND)
    ]
    if views := metrics.get("views"):
        sentences.append(f"Each answer uses {views['count']} views, drawn {views['drawn']}.")
    if skipped:
        sentences.append(f"{len(skipped)} of the {len(checks)} checks could not be run.")
    if metrics["simulated"]:
        sentences.append("The data is simulated, so none of this is certain for measured data.")
    return outcome, sentences


def _about_background(checks: Mapping[str, Finding], found_masks: bool) -> list[str]:
    """Says in one paragraph what the data's background tells, and whether this model reads it.

    Those are two questions. Their answers can differ, and side by side would seem to conflict.
    """
    status = {name: checks[name]["status"] for name in _ON_BACKGROUND}
    told = {name: checks[name]["finding"] for name in _ON_BACKGROUND}
    notable = [name for name in _ON_BACKGROUND if status[name] in ("alarm", "caution")]
    if not notable:
        return []
    of_model = {status[name] for name in _ON_MASKS}
    sentences = [told["background"]] if "background" in notable else []
    if "alarm" in of_model:
        sentences += [told[name] for name in _ON_MASKS if name in notable]
        if found_masks:
            sentences.append(
                "That holds if the masks that were found cover the whole target. Look at the two "
                "on the page, and give masks of your own if they don't."
            )
    elif status["background"] == "alarm" and "not_run" not in of_model:
        outcome = "This model, though, owes little of its score to the background."
        if of_model != {"passed"}:
            outcome = "Whether this model does is not clear."
        sentences.append(f"So a model could pass this test without recognising targets. {outcome}")
        sentences += [told[name] for name in _ON_MASKS]
    else:
        sentences += [told[name] for name in _ON_MASKS if name in notable]
    return [" ".join(sentences)]
