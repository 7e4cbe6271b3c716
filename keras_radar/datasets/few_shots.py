"""Training on a few samples of each class."""

import dataclasses

import numpy as np

from keras_radar.datasets.containers import Dataset
from keras_radar.errors import OptionError, check_range


def few_shot(data: Dataset, shots: int, seed: int) -> Dataset:
    """Returns the dataset with `shots` samples of each class, drawn from its whole training split.

    For one seed, a smaller subset lies inside a larger one.
    """
    check_range("shots", shots, 1, whole=True)
    pool = data.pool or data.train
    order = np.random.default_rng(seed).permutation(len(pool))
    kept = [order[:0]]
    for label in np.unique(pool.y):
        members = order[pool.y[order] == label]
        if len(members) < shots:
            raise OptionError(
                f"--shots is {shots}, but class {data.class_names[label]} has only "
                f"{len(members)} training samples. Ask for fewer."
            )
        kept.append(members[:shots])
    return dataclasses.replace(
        data,
        train=pool.take(np.sort(np.concatenate(kept))),
        pool=pool,
        published=data.published and {"test": data.published["test"]},
        options=data.options | {"shots": int(shots)},
    )
