"""Where a model looks: its attention, attention rollout, or occlusion for any other model."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator

import keras
import numpy as np
from scipy.special import logsumexp

from keras_radar.evaluation.inference import view_logits
from keras_radar.explanation.attention import has_attention, spread_over_input
from keras_radar.explanation.ground import grid_of, overlay
from keras_radar.explanation.placing import offsets_of, placed
from keras_radar.models.batching import predict_batches
from keras_radar.models.ensemble import members_of
from keras_radar.signal import amplitudes, holds_pairs

OCCLUSION_PARTS = {1: 24, 2: 12}
"""The parts along each axis of a profile, and of a chip's crop. A window is two parts wide."""

_SCORED_AT_ONCE = 128


@dataclasses.dataclass(frozen=True)
class Explanation:
    """A weight for each part of each sample.

    Attributes:
        method: `"attention"`, `"attention rollout"` or `"occlusion"`.
        weights: `(n, parts)`. Attention sums to 1. Occlusion gives the fall in the answer's
            log-odds when the part is hidden, which may be negative.
        parts: `(n, *grid)`: the part of each cell or pixel, or -1 outside the model's crop.
        heads: For transformers, each head's attention on the parts, `(n, layers, heads, parts)`.
            An ensemble's are its first member's.
    """

    method: str
    weights: np.ndarray
    parts: np.ndarray
    heads: np.ndarray | None = None

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Gives each cell or pixel its part's entry of `values`, `(n, ..., parts)`, or else 0."""
        padded = np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)
        return np.stack([own[..., parts] for own, parts in zip(padded, self.parts, strict=True)])

    def mean_by_part(self, values: Iterable[np.ndarray]) -> np.ndarray:
        """Averages values `(n, *grid)` over each part: `(n, parts)`."""
        size = self.weights.shape[1] + 1
        return np.array(
            [
                np.bincount(parts, own.ravel(), size) / np.bincount(parts, minlength=size).clip(1)
                for parts, own in zip(map(np.ravel, self.parts + 1), values, strict=True)
            ]
        )[:, 1:]


def hide(x: np.ndarray, where: np.ndarray, level: np.ndarray | None = None) -> np.ndarray:
    """Sets the marked cells or pixels to the sample's `median_level`, which is the ground's."""
    return overlay(x, where, median_level(x) if level is None else level)


def median_level(x: np.ndarray) -> np.ndarray:
    """Returns each sample's median amplitude in each channel, in a shape that broadcasts to `x`."""
    level = np.median(amplitudes(x), axis=tuple(range(1, 1 + len(grid_of(x)))), keepdims=True)
    return np.stack([level, 0 * level], axis=-1) if holds_pairs(x.shape[1:]) else level


def rollout(scores: np.ndarray) -> np.ndarray:
    """Follows attention through the layers (Abnar and Zuidema, 2020).

    Args:
        scores: `(n, layers, heads, tokens, tokens)`, each row summing to 1.

    Returns:
        `(n, tokens, tokens)`: each input token's share in each output token. Heads are averaged,
        and the residual connection counts for half of each layer.
    """
    layers = (scores.mean(axis=2) + np.eye(scores.shape[-1], dtype=scores.dtype)) / 2
    return functools.reduce(lambda before, layer: layer @ before, layers.swapaxes(0, 1))


def explain_samples(model: keras.Model, x: np.ndarray, *, heads: bool = True) -> Explanation:
    """Explains checked samples: by rollout for chips, attention for profiles, else occlusion.

    Without `heads`, a profile model is spared the pass that gives each head's attention.
    """
    if not has_attention(model):
        return occlusion(model, x)
    members, patches = members_of(model), model.probe("attention").output["attention"].shape[1]
    parts = placed(spread_over_input(model, np.arange(patches)), grid_of(x), model.offsets(x))
    layered = all("attention_scores_0" in member.intermediates for member in members)
    if not (layered and model.crop_size):
        given = [s.mean(axis=-2) for s in _scores(members[0], x)] if layered and heads else []
        return Explanation(
            "attention", model.attention(x), parts, np.concatenate(given) if given else None
        )
    weights, given = np.zeros((), np.float32), []
    for member in members:
        rolled = []
        for scores in _scores(member, x):
            # A chip model answers from its class token, which comes before the patches.
            rolled.append(rollout(scores)[:, 0, 1:] + 1e-30)
            given += [scores[..., 0, 1:].copy()] if member is members[0] else []
        shares = np.concatenate(rolled)
        weights = weights + shares / shares.sum(axis=-1, keepdims=True) / len(members)
    return Explanation("attention rollout", weights, parts, np.concatenate(given)[: len(x)])


def occlusion(model: keras.Model, x: np.ndarray) -> Explanation:
    """Slides a window over each sample, and averages for each part the harm of hiding it."""
    grid, crop = grid_of(x), getattr(model, "crop_size", None)
    seen = [crop or side for side in grid]
    across = [min(OCCLUSION_PARTS[len(grid)], side) for side in seen]
    steps = np.ix_(*(np.arange(side) * n // side for side, n in zip(seen, across, strict=True)))
    numbered = np.ravel_multi_index(np.broadcast_arrays(*steps), across)
    parts = placed(numbered, grid, offsets_of(model, x))
    corners = list(itertools.product(*(range(max(n - 1, 1)) for n in across)))
    windows = np.zeros((len(corners), *across), bool)
    for window, corner in zip(windows, corners, strict=True):
        window[tuple(slice(start, start + 2) for start in corner)] = True
    windows = windows.reshape(len(corners), -1)
    # The first window hides nothing, and gives the answer. The last part is all outside the crop.
    hidden = np.pad(windows, ((1, 0), (0, 1)))

    falls, step = [], max(1, _SCORED_AT_ONCE // len(hidden))
    for start in range(0, len(x), step):
        own = range(len(x))[start : start + step]
        batch = np.concatenate([hide(x[i : i + 1], hidden[:, parts[i]]) for i in own])
        for logits in np.split(view_logits(model, batch).astype(float), len(own)):
            answer = logits[0].argmax()
            log_odds = logits[:, answer] - logsumexp(np.delete(logits, answer, axis=1), axis=1)
            falls.append(log_odds[0] - log_odds[1:])
    weights = np.array(falls) @ windows / windows.sum(axis=0)
    return Explanation("occlusion", weights.astype(np.float32), parts)


def _scores(model: keras.Model, x: np.ndarray) -> Iterator[np.ndarray]:
    """Yields `(n, layers, heads, tokens, tokens)` a batch at a time: all could fill the memory."""
    names = [name for name in model.intermediates if name.startswith("attention_scores_")]
    for start in range(0, len(x), _SCORED_AT_ONCE):
        outputs = predict_batches(model.probe(*names), x[start : start + _SCORED_AT_ONCE])
        yield np.stack([outputs[name] for name in names], axis=1)
