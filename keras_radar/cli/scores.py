"""Scores in words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_radar.runs.records import Run

_FAR_UNDER = 0.85


def _interval(ends: list[float]) -> str:
    return f"(95% interval {ends[0]:.2%} to {ends[1]:.2%})"


def print_scores(metrics: Mapping[str, Any]) -> None:
    """Prints the headline figures of `evaluation.score_models`."""
    on = f"on {metrics['count']:,} test samples of {metrics['dataset']}"
    print(f"Accuracy: {metrics['accuracy']:.2%} {_interval(metrics['interval'])} {on}")
    if recordings := metrics.get("recordings"):
        print(f"  the interval counts their {recordings:,} recordings")
    if metrics["left_out"]:
        print(f"  {metrics['left_out']:,} more are left out, since the model was trained on them")
    if repeats := metrics.get("repeats"):
        spread = f"standard deviation {100 * repeats['std']:.2f} points"
        print(f"  the mean of {len(repeats['accuracies'])} repeats, {spread}")
        interval = _interval(metrics["ensemble_interval"])
        print(f"Ensemble: {metrics['ensemble_accuracy']:.2%} {interval}")
    if (worst := metrics.get("worst_class")) and worst["recall"] < _FAR_UNDER * metrics["accuracy"]:
        print(f"Worst class: {worst['name']}, with a recall of {worst['recall']:.2%}")
    if tracks := metrics.get("tracks"):
        of = f"of {tracks['count']:,} whole recordings"
        print(f"By recording: {tracks['accuracy']:.2%} {_interval(tracks['interval'])} {of}")
    if views := metrics.get("views"):
        print(f"Views: {views['count']} for each answer, drawn {views['drawn']}")
    print(f"Calibration error: {metrics['calibration_error']:.3f}")
    if (rejected := metrics.get("rejected")) is not None:
        print(f'Called "unknown" by predict: {rejected:.1%} of these samples')
    if unknown := metrics.get("unknown"):
        print(f"Unknown targets: AUROC {unknown['auroc']:.3f} on {unknown['count']:,} samples")
        if unknown["threshold"]:
            print(f"  the threshold rejects {unknown['unknown_rejected']:.1%} of them")


def print_run(run: "Run") -> None:
    """Prints a run's scores, and any reason to doubt them."""
    print_scores(run.metrics)
    print(f"Nearest neighbour: {run.record['nearest_neighbour_accuracy']:.2%}")
    for text in run.alarms.values():
        print(f"Alarm: {text}")
    print(f"Report: {run.report}")
