"""Pseudo-labels: guesses at the classes of unlabelled samples, on which any model can train."""

import dataclasses
import logging
import math
from typing import Any

import numpy as np
from scipy import sparse

from keras_radar.datasets import Dataset, Split, store
from keras_radar.datasets.splitting import draw_per_class
from keras_radar.models.batching import probabilities, single_views
from keras_radar.recipes import Recipe
from keras_radar.training.batches import epoch_shape
from keras_radar.training.neighbours import neighbour_graph, outlines
from keras_radar.training.spreading import Spread, diffusion, spread_labels
from keras_radar.training.trainer import Member, train_members

log = logging.getLogger(__name__)

SURE = 0.9
"""The teacher trains on the samples to which spreading gives a class with this probability."""

KEPT_SHARE = 0.9
"""The share of each class's guesses, the surest, that the model trains on."""

PART_SIZE = 8000
"""The most unlabelled samples in one graph. More are dealt into parts, to keep the cost linear."""

_MOST_LABELLED = 2000
_SMOOTHING = 0.5


@dataclasses.dataclass(frozen=True)
class Guesses:
    """What `guess_labels` gives.

    Attributes:
        labels: The likeliest class of each unlabelled sample.
        kept: Marks those that are sure enough to train on.
        checked: How many given labels were hidden in turn, and spread to from the others.
        right: How many of those came out right.
    """

    labels: np.ndarray
    kept: np.ndarray
    checked: int
    right: int


def guess_labels(
    teacher: Member, recipe: Recipe, data: Dataset, unlabelled: Split, **options: Any
) -> Guesses:
    """Spreads the training split's labels to unlabelled samples, and has a model look them over.

    The teacher trains on the given labels and the sure guesses, for as many steps as on the given
    labels alone. Its probabilities then multiply those of the spreading, which are calibrated:
    where the graph says little, the teacher decides.

    Args:
        teacher: An untrained model, which is used up.
        recipe: How to train it.
        data: The dataset. Its test split is not read.
        unlabelled: The samples. Their `y` is not read.
        **options: For `train_members`.
    """
    classes, crop_size = len(data.class_names), getattr(teacher.model, "crop_size", None)
    parts = _spread_in_parts(data.train, unlabelled.x, classes, crop_size)
    spread = np.zeros((len(unlabelled), classes))
    for rows, _, _, found in parts:
        spread[rows] = found.probabilities[-len(rows) :]
    first = parts[0][3]
    log.info(
        "Spread the labels to %s unlabelled samples. In a check, %d of your %d labels were "
        "guessed rightly from the others.",
        *(f"{len(unlabelled):,}", first.right, first.checked),
    )

    taught = with_guesses(data, unlabelled, spread.argmax(axis=1), spread.max(axis=1) >= SURE)
    own, more = (epoch_shape(len(one.train), recipe.batch_size)[0] for one in (data, taught))
    epochs = math.ceil(max(recipe.epochs_for(len(data.train)) * own / more, recipe.epochs / 4))
    done = train_members([teacher], recipe.with_options(epochs=epochs), taught, **options)
    if not done.diverged[0]:
        model = done.models[0]
        answers = probabilities(model, unlabelled.x, single_views(model, len(unlabelled)))
        for rows, labels, graph, _ in parts:
            sources = np.vstack([np.eye(classes)[labels], answers[rows]])
            smoothed = diffusion(graph, _SMOOTHING)(sources * graph.sum(axis=1)[:, None])
            spread[rows] *= smoothed[-len(rows) :].clip(1e-6)

    labels, sureness = spread.argmax(axis=1), spread.max(axis=1) / spread.sum(axis=1)
    kept = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        order = np.argsort(-sureness[members], kind="stable")
        kept[members[order[: math.ceil(KEPT_SHARE * len(members))]]] = True
    return Guesses(labels.astype(np.int32), kept, first.checked, first.right)


def _spread_in_parts(
    train: Split, x: np.ndarray, classes: int, crop_size: int | None
) -> list[tuple[np.ndarray, np.ndarray, sparse.csr_array, Spread]]:
    """Returns for each part its positions in `x`, the labels before them, its graph and result."""

    def planes(samples: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        blocks = store.blocks(samples, len(rows))
        return [outlines(samples[rows[block]], crop_size) for block in blocks]

    rng = np.random.default_rng(0)
    labelled = np.sort(draw_per_class(train.y, max(_MOST_LABELLED // classes, 20), rng))
    labels, known = train.y[labelled], planes(train.x, labelled)
    recordings = train.meta["group"][labelled] if "group" in train.meta else None
    parts = []
    for rows in map(np.sort, np.array_split(rng.permutation(len(x)), -(-len(x) // PART_SIZE))):
        graph = neighbour_graph(np.concatenate(known + planes(x, rows)))
        parts.append((rows, labels, graph, spread_labels(graph, labels, classes, recordings)))
    return parts


def with_guesses(data: Dataset, unlabelled: Split, labels: np.ndarray, kept: np.ndarray) -> Dataset:
    """Returns the dataset with the unlabelled samples that `kept` marks in its training split."""
    train = data.train
    more = dataclasses.replace(unlabelled, y=labels.astype(np.int32)).take(kept)
    # Facts such as a serial number would give the class away.
    angles = [name for name in train.meta if name.endswith("_deg")]
    meta = {
        name: np.concatenate([train.meta[name], more.meta.get(name, np.full(len(more), np.nan))])
        for name in angles
    }
    if "group" in train.meta or "group" in more.meta:
        own = [
            one.meta.get("group", np.char.add(tag, np.arange(len(one)).astype(str))).astype(str)
            for tag, one in (("labelled ", train), ("unlabelled ", more))
        ]
        meta["group"] = np.concatenate(own)
    clean = None
    if train.clean is not None and more.clean is not None:
        clean = store.concatenate([train.clean, more.clean])
    x, y = store.concatenate([train.x, more.x]), np.concatenate([train.y, more.y])
    return dataclasses.replace(data, train=Split(x, y, meta, clean), pool=None)
