"""A model with the test samples that an audit alters, and what its checks share."""

import dataclasses
import functools
from collections.abc import Mapping

import keras
import numpy as np

from keras_radar.auditing.findings import CannotRun
from keras_radar.datasets import Split
from keras_radar.errors import DataError
from keras_radar.evaluation.rejection import Answers, answer
from keras_radar.explanation.attention import has_attention
from keras_radar.explanation.explanations import Explanation, explain_samples
from keras_radar.explanation.ground import BLANKED_MARGIN, blank_target, widened
from keras_radar.explanation.placing import offsets_of, rolled
from keras_radar.explanation.segmentation import TARGET, profile_middle, segment
from keras_radar.models.batching import single_views

MAX_OCCLUDED = 40
"""The most samples that are explained by occlusion, which takes up to 122 passes for each."""


@dataclasses.dataclass(frozen=True, eq=False)
class Subject:
    """A model and some test samples.

    Attributes:
        model: Any Keras classifier.
        samples: Samples in random order, with labels in the model's order.
        seed: Seeds every alteration.
        given_masks: The user's masks, by position in `samples`. The others are found.
        radar_side: The edge of a chip that faces the radar, if it is known.
    """

    model: keras.Model
    samples: Split
    seed: int = 0
    given_masks: Mapping[int, np.ndarray] = dataclasses.field(default_factory=dict)
    radar_side: str | None = None

    def answer(self, x: np.ndarray) -> Answers:
        """Returns what `predict` would say of each sample of `x`."""
        return answer(self.model, x, index=single_views(self.model, len(x)))

    def guesses(self, x: np.ndarray) -> np.ndarray:
        """Returns the model's best guess for each, whether or not that is unknown."""
        return self.answer(x).probabilities.argmax(axis=1)

    def accuracy(self, x: np.ndarray) -> float:
        """Returns the accuracy on an altered copy of the samples."""
        return float(np.mean(self.guesses(x) == self.samples.y))

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        """Where the model finds each target, from the middle. Segmentation looks there too."""
        return offsets_of(self.model, self.samples.x)

    def _found_mask(self, position: int) -> np.ndarray:
        x, offsets = self.samples.x[position, None], self.offsets[position, None]
        return rolled(segment(rolled(x, -offsets), self.radar_side), offsets)[0]

    @functools.cached_property
    def masks(self) -> np.ndarray:
        """Each sample's mask. Raises `CannotRun` unless most have both target and ground."""
        given = self.given_masks
        try:
            masks = np.stack(
                [given[i] if i in given else self._found_mask(i) for i in range(len(self.samples))]
            )
        except DataError as error:
            raise CannotRun(str(error)) from error
        covered = np.median(widened(masks, BLANKED_MARGIN).reshape(len(masks), -1).mean(axis=1))
        if not covered:
            raise CannotRun("In most samples no target stands out from the ground. Give masks.")
        if covered > 0.9:
            raise CannotRun("The targets fill the samples, which leaves too little ground.")
        return masks

    @functools.cached_property
    def widest(self) -> "Subject":
        """The same, but a profile's found mask takes in all of its middle.

        Segmentation misses a profile's shadow, which is a slight dip, and its weak returns.
        """
        if self.masks.ndim == 3:
            return self
        middle = np.broadcast_to(profile_middle(self.masks.shape[1]), self.masks.shape)
        wide = np.where(rolled(middle, self.offsets), TARGET, self.masks)
        return dataclasses.replace(self, given_masks=dict(enumerate(wide)) | dict(self.given_masks))

    @functools.cached_property
    def blanked(self) -> np.ndarray:
        """The samples without their targets and shadows."""
        return blank_target(self.samples.x, self.masks)

    @functools.cached_property
    def explanation(self) -> Explanation:
        """The explanation of every sample, or of the first `MAX_OCCLUDED` by occlusion."""
        count = None if has_attention(self.model) else MAX_OCCLUDED
        return explain_samples(self.model, self.samples.x[:count], heads=False)
