"""Stands in for training, so that tables and figures are tested on known numbers."""

import numpy as np

from keras_radar.models.profiles.itavit import ITAViT
from keras_radar.runs.runner import Outcome

PER_CLASS = 100


def hits(settings, repeat):
    """How many of each class's 100 test samples a made-up repeat gets right."""
    without = settings["model_options"].get("attention_weight") == 0
    # The seeds differ by far more than the loss gains, so only a paired interval sees the gain.
    return (
        50 + 10 * repeat - without * (2 + repeat % 2) - 20 * (settings["data"]["protocol"] == "eoc")
    )


def made_up_outcomes(group, score, *_):
    return [Outcome(_record(one.data.read(), score.args[0][one.record_file])) for one in group]


def _record(data, settings):
    size, cells = len(data.class_names), data.test.x.shape[1]
    repeats = []
    for repeat in range(settings["repeats"]):
        right = hits(settings, repeat)
        confusion = right * np.eye(size) + (PER_CLASS - right) * np.roll(np.eye(size), 1, axis=1)
        rates = dict.fromkeys(("accuracy", "precision", "recall", "f1"), right / PER_CLASS)
        repeats.append(
            rates | {"confusion": confusion.astype(int).tolist(), "span_correlation": 0.5}
        )
    ramp = [np.linspace(0.1, 1, cells).tolist()]
    return {
        "format_version": 1,
        "settings": settings,
        "model_options": ITAViT.__init__.__wrapped__.__kwdefaults__ | settings["model_options"],
        "dataset": data.title,
        "simulated": data.simulated,
        "class_names": data.class_names,
        "repeats": repeats,
        "curve": [{"epoch": 1, "attention_loss": 0.01, "test_accuracy": 0.5}],
        "stages": [{"epoch": 0, "confusion": repeats[0]["confusion"]}],
        "profiles": {
            "y": [0],
            "range_m": None,
            "amplitude": ramp,
            "clean": ramp,
            "attention": ramp,
        },
        "tsne": {"points": [[0, 0], [1, 1]], "y": [0, 1]},
        "training": {"hardware": "H", "backend": "b", "precision": "p", "total_seconds": 0},
    }
