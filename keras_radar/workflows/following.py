"""`predict --running`: which recording each sample belongs to, and that recording's answer."""

import collections
import dataclasses
import logging
import re
from pathlib import PurePath
from typing import Any

import keras
import numpy as np

from keras_radar.errors import check_range
from keras_radar.evaluation.rejection import Answers
from keras_radar.evaluation.tracks import FEWEST_RECORDINGS, Track, evidence_of
from keras_radar.layers.rejection import ONE_SAMPLE

log = logging.getLogger(__name__)

CONFIDENCE = 0.95
"""The probability at which a running answer is decided, by default."""


@dataclasses.dataclass
class _Recording:
    track: Track
    samples: int = 0
    decided_at: int | None = None


class Follower:
    """Turns the answers to single samples into running ones, a batch at a time.

    An unknown sample adds nothing, and a recording is unknown while most of its samples are.

    Args:
        model: The model that gave the answers.
        confidence: The probability that decides, or `None` for `CONFIDENCE`.

    Attributes:
        recordings: For `read_inputs` to fill with what files say of their samples' recordings.
    """

    def __init__(self, model: keras.Model, confidence: float | None) -> None:
        self._confidence = CONFIDENCE if confidence is None else confidence
        check_range("confidence", self._confidence, 0, 1)
        if (evidence := evidence_of([model])) == ONE_SAMPLE:
            log.info(
                "Fewer than %d recordings were held out of this model's training, so a recording "
                "counts as one sample, and its probability is on the low side.",
                FEWEST_RECORDINGS,
            )
        self.recordings: dict[str, str] = {}
        self._states = collections.defaultdict[str, _Recording](lambda: _Recording(Track(evidence)))

    def __call__(self, sources: list[str], each: Answers) -> tuple[Answers, list[dict[str, Any]]]:
        """Returns the running answers, and each one's `recording`, `samples` and `decided_at`."""
        positions = collections.defaultdict(list)
        for at, source in enumerate(sources):
            positions[self._recording(source)].append(at)
        scores, unknown, facts = np.empty(each.probabilities.shape), each.unknown.copy(), {}
        for name, rows in positions.items():
            state, counted = self._states[name], ~each.unknown[rows]
            samples = state.samples + np.arange(1, len(rows) + 1)
            unknown[rows] = 2 * (state.track.count + np.cumsum(counted)) < samples
            scores[rows] = state.track.add(each.probabilities[rows], counted)
            is_sure = ~unknown[rows] & (scores[rows].max(axis=1) >= self._confidence)
            for at, state.samples, sure in zip(rows, samples.tolist(), is_sure, strict=True):
                state.decided_at = state.decided_at or (state.samples if sure else None)
                facts[at] = {"recording": name, "samples": state.samples}
                facts[at]["decided_at"] = state.decided_at
        return Answers(scores, each.typicality, unknown), [facts[at] for at in sorted(facts)]

    def _recording(self, source: str) -> str:
        file = re.sub(r"\[\d+\]$", "", source)
        place = (file or "array") if file != source else str(PurePath(source).parent)
        stated = self.recordings.pop(source, None)
        return place if stated is None else f"{place}:{stated}"
