"""Answers that can be "unknown", from any model."""

import dataclasses
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_radar.datasets import store
from keras_radar.errors import DataWarning, OptionError, check_range
from keras_radar.layers import Rejection
from keras_radar.layers.rejection import varies
from keras_radar.models.batching import (
    as_probabilities,
    member_outputs,
    member_probabilities,
    takes_views,
)
from keras_radar.polarimetry.pairs import Tensor

log = logging.getLogger(__name__)

REJECT_RATE = 0.01
"""The share of ordinary samples that are called "unknown" by default."""

OUTPUTS = ("probabilities", "logits", "embedding", "contrast")
"""What calibration and scoring ask of a model. One list needs one compilation."""


@dataclasses.dataclass(frozen=True)
class Answers:
    """What a model says of some samples.

    Attributes:
        probabilities: `(n, classes)`.
        typicality: `(n,)`: the share of ordinary samples that are less like the training data.
        unknown: `(n,)`: whether that is at most the reject rate.
    """

    probabilities: np.ndarray
    typicality: np.ndarray
    unknown: np.ndarray


def answer(
    model: keras.Model,
    x: np.ndarray,
    reject_rate: float | None = REJECT_RATE,
    *,
    index: np.ndarray | None = None,
    threshold: float = 0.0,
) -> Answers:
    """Classifies samples, and tells which are unknown.

    Args:
        model: Any Keras classifier. One without a `rejection` finds only empty samples untypical.
        x: float32 samples that fit it.
        reject_rate: The share of ordinary samples to call unknown, or `None` to call none so.
        index: If given, the input is `x[index]`.
        threshold: A top probability under which a sample is unknown too.
    """
    (each,), typicality = member_answers([model], x, index)
    untypical = typicality <= (-1 if reject_rate is None else reject_rate)
    return Answers(each, typicality, untypical | (each.max(axis=1) < threshold))


def held_out_count(model: keras.Model) -> int:
    """Returns how many held-out samples the model's test for "unknown" rests on."""
    return getattr(getattr(model, "rejection", None), "count", 0)


def unknown_rule(
    model: keras.Model, unknown: bool | None = None, reject_rate: float | None = None
) -> dict[str, Any]:
    """Checks the options of `predict` of these names, and returns them as those of `answer`."""
    if unknown is False and reject_rate is not None:
        raise OptionError("--no-unknown and --reject-rate contradict each other. Give one.")
    if unknown is False:
        return {"reject_rate": None}
    rule = {"reject_rate": REJECT_RATE if reject_rate is None else reject_rate}
    check_reject_rate(model, rule["reject_rate"])
    if held_out_count(model):
        return rule
    threshold = getattr(model, "threshold", 0.0)
    if reject_rate is not None or (unknown and not threshold):
        raise OptionError(
            f"{'--unknown' if reject_rate is None else '--reject-rate'} needs a threshold set on "
            "validation data, and this model has none. Train it with the best recipe, on enough "
            "samples to hold some out."
        )
    if not unknown:
        log.info('This model is not calibrated, so it calls no target "unknown", however strange.')
    return rule | {"threshold": threshold if unknown else 0.0}


def member_answers(
    members: Sequence[keras.Model], x: np.ndarray, index: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the probabilities `(members, n, classes)`, and their ensemble's typicality."""
    rejection = Rejection.joined([getattr(member, "rejection", None) for member in members])
    if rejection is None:
        filled = store.apply(varies, x)
        filled = filled if index is None else filled[index].reshape(len(index), -1)[:, 0]
        return member_probabilities(members, x, index), filled
    outputs = member_outputs(members, OUTPUTS, x, index)
    each = [as_probabilities(members[0], one["probabilities"]) for one in outputs]
    embeddings = np.concatenate([one["embedding"] for one in outputs], axis=1)
    return np.stack(each), rejection.typicality(outputs[0]["contrast"], embeddings)


def answer_tensors(
    model: keras.Model, x: Tensor, names: Sequence[str], reject_rate: float = REJECT_RATE
) -> dict[str, Tensor]:
    """As `answer`, for tracing: the outputs of these `names`, `typicality` and `unknown`."""
    if getattr(model, "rejection", None) is not None:
        outputs = dict(model.probe(*names, "typicality")(x, training=False))
    else:
        plain = list(names) == ["probabilities"]
        found = (model if plain else model.probe(*names))(x, training=False)
        first = x[:, 0] if takes_views(model) else x
        outputs = ({"probabilities": found} if plain else dict(found)) | {
            "typicality": varies(first)
        }
    return outputs | {"unknown": outputs["typicality"] <= reject_rate}


def check_reject_rate(model: keras.Model, reject_rate: float) -> None:
    """Checks the rate, and warns if the model has too little held-out data to vouch for it."""
    check_range("reject_rate", reject_rate, 0, 0.5)
    count = held_out_count(model)
    if count and reject_rate and (count + 1) * reject_rate < 1 - 1e-9:
        warnings.warn(
            f"A reject rate of {100 * reject_rate:g}% needs {round(1 / reject_rate) - 1:,} "
            f"held-out samples, but the model had {count:,}, so its threshold is "
            "extrapolated. Train on more data, or raise --reject-rate.",
            DataWarning,
            stacklevel=2,
        )
