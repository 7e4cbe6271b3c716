"""The test for "unknown": how typical a sample is of those that the model was trained on.

The functions and `Rejection.typicality` take tensors or NumPy arrays.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.layers.base import Float32Layer, Shape, magnitudes, sample_axes
from keras_radar.layers.chips import central_crop
from keras_radar.polarimetry.pairs import TINY, Tensor, ops_for
from keras_radar.signal.power import is_chip

_MOST_DIRECTIONS = 256
_MOST_KNOTS = 64

ONE_SAMPLE = (0.0, 0.0, 1.0)
"""The `evidence` by which any recording is worth one sample: the geometric mean."""


def varies(x: Tensor) -> Tensor:
    """Returns 1 for each sample, but 0 for one that is empty or the same in every cell or pixel."""
    ops = ops_for(x)
    first = x[:, :1, :1] if is_chip(x.shape[1:]) else x[:, :1]
    return ops.cast(ops.max(ops.abs(x - first), axis=sample_axes(x)) > 0.0, "float32")


class Contrast(Float32Layer):
    """Measures how far each sample is from featureless, as `(batch, 2)`: both are 0 if it is.

    They are the spread of its magnitudes against their mean, and the share of that spread which
    neighbouring cells have in common. A crop of `size` gets a third measure: how much more shadow
    lies above its middle than on any other side.

    Args:
        size: If given, the side of the central square of a chip that is measured.
    """

    def __init__(self, size: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, x: Tensor) -> Tensor:
        x = central_crop(x, self.size) if self.size else x
        ops, levels = ops_for(x), magnitudes(x)
        axes = sample_axes(levels)
        levels = levels / ops.maximum(ops.mean(levels, axis=axes, keepdims=True), TINY) - 1.0
        variance = ops.mean(levels * levels, axis=axes) + 1e-12
        shared = ops.mean(levels[:, 1:] * levels[:, :-1], axis=axes) / variance
        measures = [ops.sqrt(variance), shared, *([_shadow_lead(levels)] if self.size else [])]
        return ops.stack(measures, axis=1) * ops.expand_dims(varies(x), 1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], 3 if self.size else 2)


def _shadow_lead(levels: Tensor) -> Tensor:
    """Takes square chips of magnitudes over their mean, less 1."""
    ops, side = ops_for(levels), levels.shape[1]
    ground = 1.0 + ops.mean(ops.minimum(levels, 0.0), axis=(1, 2), keepdims=True)
    dark = ops.maximum(1.0 - (levels + 1.0) / ops.maximum(ground, 1e-6), 0.0)
    dark = ops.reshape(dark * dark, (-1, side * side))
    above = np.zeros((side, side), np.float32)
    above[: 3 * side // 8 + 1, side // 4 : side - side // 4] = 1
    sides = np.stack([np.rot90(above, turns).ravel() for turns in range(4)], axis=1) / above.sum()
    shares = ops.matmul(dark, ops.convert_to_tensor(sides))
    return (shares[:, 0] - ops.max(shares[:, 1:], axis=1)) / (ops.mean(dark, axis=1) + 1e-6)


def contrast_floors(contrast: np.ndarray) -> np.ndarray:
    """Returns the values of `Contrast` under which a sample holds no target, or is turned.

    They lie well under those of the training samples. A measure that comes near 0 among those, as
    for a class of clutter, gets a floor that no sample reaches.
    """
    low, usual = np.quantile(contrast, [0.002, 0.5], axis=0)
    share = np.sqrt(np.maximum(low, 0) / np.maximum(usual, 1e-6))
    floors = np.where((share > 0.45) & (low > 0.05), low * np.minimum(share, 0.78), -99)
    # A chip may lack a shadow. Only one on the wrong side shows that it is turned.
    floors[2:] = np.where(usual[2:] > 0.3, np.minimum(low[2:], -0.5), -99)
    return floors


@dataclasses.dataclass(frozen=True, eq=False)
class Tail:
    """The share of ordinary samples whose score is above a given one: a conformal p-value.

    A new sample exceeds the r-th largest of n held-out scores with probability r / (n + 1). Between
    those scores the logarithm of that is interpolated, and past the largest it goes on falling.

    Attributes:
        knots: Rising scores. The last is past the largest that was seen.
        logs: The logarithm of the share at each.
    """

    knots: np.ndarray
    logs: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> "Tail":
        """Returns the tail of some ordinary samples' scores."""
        falling, count = np.sort(scores.astype(float))[::-1], len(scores)
        ranks = np.unique(np.geomspace(1, count, _MOST_KNOTS).round().astype(int))[::-1]
        top = min(count - 1, 20)
        scale = max(np.mean(falling[: max(top, 1)] - falling[top]), 1e-3)  # An exponential's.
        knots = np.r_[falling[-1] - scale, falling[ranks - 1], falling[0] + 60 * scale]
        logs = np.r_[0, np.log(ranks / (count + 1)), -np.log(count + 1) - 60]
        return cls(knots.astype(np.float32), logs.astype(np.float32))

    def log_share(self, scores: Tensor) -> Tensor:
        """Returns the logarithm of the share, for scores `(batch,)`."""
        ops = ops_for(scores)
        parts = self.knots[:-1], np.maximum(np.diff(self.knots), 1e-4), np.diff(self.logs)
        starts, widths, steps = map(ops.convert_to_tensor, parts)
        return ops.sum(ops.clip((scores[:, None] - starts) / widths, 0.0, 1.0) * steps, axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class Classes:
    """Where the training classes lie among the embeddings.

    Attributes:
        middle: The mean embedding.
        basis: Its main directions, as orthonormal columns.
        whitening: For each, one over the spread within classes.
        means: Each class's whitened mean, as a column.
        rest: One over the variance in the other directions, or 0 if there are none.
    """

    middle: np.ndarray
    basis: np.ndarray
    whitening: np.ndarray
    means: np.ndarray
    rest: np.ndarray

    @classmethod
    def of(cls, embeddings: np.ndarray, labels: np.ndarray) -> "Classes":
        """Fits a Gaussian to each class, all with one covariance."""
        x = embeddings.astype(float)
        x = x - (middle := x.mean(axis=0))
        basis = np.linalg.svd(x, full_matrices=False)[2][: min(_MOST_DIRECTIONS, len(x) // 2 + 1)].T
        inside, classes = x @ basis, np.unique(labels, return_inverse=True)[1]
        means = np.stack([inside[classes == one].mean(axis=0) for one in range(classes.max() + 1)])
        variances, turn = np.linalg.eigh(np.atleast_2d(np.cov((inside - means[classes]).T)))
        floor = 0.05 * variances.mean() + 1e-7
        others = x.shape[1] - basis.shape[1]
        rest = others and 1 / (
            np.mean(np.square(x - inside @ basis.T).sum(axis=1)) / others + floor
        )
        whitening = (variances.clip(0) + floor) ** -0.5
        arrays = middle, basis @ turn, whitening, (means @ turn * whitening).T, rest
        return cls(*(np.asarray(array, np.float32) for array in arrays))

    def log_distance(self, embeddings: Tensor) -> Tensor:
        """Returns the logarithm of the squared Mahalanobis distance from the nearest class."""
        ops = ops_for(embeddings)
        middle, basis, whitening, means = map(
            ops.convert_to_tensor, (self.middle, self.basis, self.whitening, self.means)
        )
        x = embeddings - middle
        inside = ops.matmul(x, basis)
        steps = (inside * whitening)[:, :, None] - means
        total = ops.min(ops.sum(steps * steps, axis=1), axis=1) + 1e-3
        if self.rest:
            outside = ops.sum(x * x, axis=1) - ops.sum(inside * inside, axis=1)
            total = total + ops.maximum(outside, 0.0) * float(self.rest)
        return ops.log(total)


class Rejection(Float32Layer):
    """Takes `[contrast, embedding]`, and gives each sample's typicality, from 0 to 1.

    That is the share of ordinary samples that lie further from the training classes. It falls
    steeply for a sample with far less contrast than any in training, or with its shadow on another
    side, and is 0 for an empty one.

    Args:
        floors: What `contrast_floors` gave.
        parts: For the model, or each member of an ensemble, its classes and held-out distances.
            There are none if no sample was held out.
        count: The held-out samples that the distances rest on.
        evidence: What their recordings showed a track to be worth: see `evaluation.tracks`.
    """

    def __init__(
        self,
        floors: np.ndarray,
        parts: Sequence[tuple[Classes, Tail]] = (),
        count: int = 0,
        evidence: Sequence[float] = ONE_SAMPLE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.floors = np.asarray(floors, np.float32)
        self.parts, self.count, self.evidence = list(parts), count, np.array(evidence, float)

    @classmethod
    def joined(cls, members: Sequence["Rejection | None"]) -> "Rejection | None":
        """Returns the test for the members' embeddings side by side, if each has one."""
        if len(given := [one for one in members if one is not None]) < len(members):
            return None
        floors, count = np.min([one.floors for one in given], axis=0), min(o.count for o in given)
        parts = [part for one in given for part in one.parts if count]
        return cls(floors, parts, count, np.mean([one.evidence for one in given], axis=0))

    def call(self, inputs: list[Tensor]) -> Tensor:
        return self.typicality(*inputs)

    def typicality(self, contrast: Tensor, embeddings: Tensor) -> Tensor:
        """Does the layer's work, on NumPy arrays too. Several parts give their geometric mean."""
        ops, start = ops_for(embeddings), 0
        floors, slopes = map(ops.convert_to_tensor, (self.floors, 100 / np.abs(self.floors)))
        total = ops.maximum(ops.sum(ops.minimum(contrast - floors, 0.0) * slopes, axis=1), -20.0)
        for classes, tail in self.parts:
            own = embeddings[:, start : (start := start + len(classes.middle))]
            total = total + tail.log_share(classes.log_distance(own)) / len(self.parts)
        return ops.exp(total) * ops.cast(contrast[:, 0] > 0.0, "float32")

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return input_shape[1][:1]

    def write(self, path: Path) -> None:
        """Writes its arrays as a `.npz` file."""
        arrays = {
            f"{index}.{name}": array
            for index, part in enumerate(self.parts)
            for name, array in (vars(part[0]) | vars(part[1])).items()
        }
        arrays |= {"floors": self.floors, "evidence": self.evidence}
        np.savez(path, count=self.count, parts=len(self.parts), **arrays)

    @classmethod
    def read(cls, path: Path) -> "Rejection":
        """Reads what `write` wrote."""
        with np.load(path, allow_pickle=False) as file:

            def part(kind: Any, index: int) -> Any:
                return kind(*(file[f"{index}.{field.name}"] for field in dataclasses.fields(kind)))

            parts = [(part(Classes, i), part(Tail, i)) for i in range(file["parts"])]
            return cls(file["floors"], parts, int(file["count"]), file["evidence"])
