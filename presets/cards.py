"""Installs a trained preset, with a card of what was measured on the very file that ships."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

import keras_radar
from keras_radar.auditing import masks_for
from keras_radar.datasets import Dataset, Split
from keras_radar.evaluation.scoring import split_accuracy
from keras_radar.explanation import replace_ground
from keras_radar.files import write_bytes, write_json
from keras_radar.models import RadarModel
from keras_radar.models.presets import FOLDER
from keras_radar.models.storage import read_model
from keras_radar.runs.records import Run
from presets.plan import PRESETS

_MSTAR_TERMS = (
    "For research use, and not under the code's licence. Trained on the public release of MSTAR by "
    "AFRL and DARPA, as rendered in waterdisappear/Data-Bias-in-MSTAR (the discs copy; "
    "CC BY-NC 4.0)"
)
_TERMS = {
    "discs": f"{_MSTAR_TERMS}.",
    "both": f"{_MSTAR_TERMS} and in hunterlew/mstar_with_machine_learning (the folders copy; no "
    "licence stated).",
    None: "Apache-2.0. Trained on simulated data alone.",
}
_CHIP_LIMITS = (
    "Knows one vehicle of each class, at 17 degrees of depression, in 0.2 m pixels, with the "
    "radar at the last row. State any other geometry."
)
_PROFILE_LIMITS = (
    "Takes 128-cell profiles of unclipped chips, as mstar_hrrp makes them. It may draw on the "
    "level of the ground, which differs between MSTAR's classes."
)
_TEXT = {
    "lvit_mstar": ("LViT for MSTAR's ten classes", _CHIP_LIMITS),
    "sarnet_mstar": ("SARNet for MSTAR's ten classes", _CHIP_LIMITS),
    "itavit_mstar_hrrp": ("ITAViT for range profiles of MSTAR chips", _PROFILE_LIMITS),
    "hrrpnet_mstar_hrrp": ("HRRPNet for range profiles of MSTAR chips", _PROFILE_LIMITS),
    "itavit_sim_hrrp": (
        "ITAViT for the simulated vehicles",
        "Knows only the simulator's ten vehicles, at 20 dB. It has met no measured profile.",
    ),
    "lvit_goip": (
        "LViT pretrained on simulated chips, for --init",
        "Its classes are made-up vehicles: it is a starting point, and no classifier of real ones.",
    ),
}


def install_preset(name: str, run: Path, copies: dict[str, Path], masks: Path) -> None:
    """Copies the run's first model into the package, and writes its card."""
    job, (summary, limits) = PRESETS[name], _TEXT[name]
    write_bytes(FOLDER / f"{name}.keras", (run / "model.keras").read_bytes())
    model, record = read_model(FOLDER / f"{name}.keras"), Run.load(run).record
    scores = []
    for test in job.tests or (job.data,):
        data = test.load(copies)
        metrics = keras_radar.evaluate(model, data)
        measured = {
            key: metrics[key] for key in ("count", "accuracy", "rejected", "calibration_error")
        }
        if test.name == "mstar_hrrp":
            measured["three_views"] = keras_radar.evaluate(model, data, views=3)["accuracy"]
        elif test.name == "mstar" and test.protocol == "soc":
            measured |= _robustness(model, data, masks)
        scores.append({"tested_on": str(test), **{k: round(v, 5) for k, v in measured.items()}})
    card = {
        "summary": summary,
        "trained_on": str(job.data),
        "class_names": model.class_names,
        "model_options": model.options,
        "command": f"python -m presets train {name} --discs DIR --folders DIR",
        "training": {fact: record["training"][fact] for fact in ("epochs", "device", "precision")},
        "scores": scores,
        "limits": limits,
        "terms": _TERMS[job.data.copy],
    }
    write_json(FOLDER / f"{name}.json", card)


def _robustness(model: RadarModel, data: Dataset, masks: Path) -> dict[str, Any]:
    """Returns accuracies on other renderings of the test chips, and on other ground."""

    def accuracy(split: Split, x: np.ndarray) -> float:
        return split_accuracy(model, dataclasses.replace(split, x=x))

    test, known = data.test, masks_for(masks, data)
    peak = test.x.max(axis=(1, 2, 3), keepdims=True)
    masked = test.take(np.array(list(known)))
    moved = replace_ground(masked.x, masked.y, np.stack(list(known.values())))
    return {
        **{f"gain_{g}_clipped": accuracy(test, np.minimum(g * test.x, peak)) for g in (3, 6)},
        "times_1e-6": accuracy(test, test.x * np.float32(1e-6)),
        "masked_count": len(masked),
        "own_ground": accuracy(masked, masked.x),
        "other_ground": accuracy(masked, moved),
    }
