"""Cross-validation in which recordings and azimuth sectors stay whole."""

import dataclasses

import numpy as np

from keras_radar.datasets import store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.datasets.splitting import hold_out
from keras_radar.errors import DataError, check_range

MAX_FOLDS = 100


@dataclasses.dataclass(frozen=True, eq=False)
class Fold:
    """Makes one fold's dataset when it is called, so that the folds take no memory meanwhile.

    Attributes:
        data: The dataset that is divided.
        samples: All that the folds share out.
        is_test: Marks this fold's test samples.
    """

    data: Dataset
    samples: Split
    is_test: np.ndarray

    def __call__(self) -> Dataset:
        train, test = self.samples.take(~self.is_test), self.samples.take(self.is_test)
        return dataclasses.replace(self.data, train=train, test=test, pool=None, published=None)


def make_folds(data: Dataset, count: int, seed: int = 0) -> list[Fold]:
    """Divides a dataset so that each sample is tested once, as `hold_out` would divide it.

    A test split that was drawn at random from the user's files joins in. Any other stays unused.
    """
    check_range("folds", count, 2, MAX_FOLDS, whole=True)
    samples = data.pool or data.train
    if data.protocol == "stratified":
        both = (samples, data.test)
        meta = {name: np.concatenate([one.meta[name] for one in both]) for name in samples.meta}
        samples = Split(
            store.concatenate([one.x for one in both]), np.r_[samples.y, data.test.y], meta
        )
    positions = np.arange(len(samples))
    rest, tests = dataclasses.replace(samples, meta=samples.meta | {"position": positions}), []
    try:
        for left in range(count, 1, -1):
            rest, held = hold_out(rest, 1 / left, seed=seed)
            tests.append(held.meta["position"])
    except DataError as error:
        raise DataError(
            f"{data.title} has too few samples or recordings of each class for {count} folds. Give "
            f"--folds {len(tests) + 1} or fewer."
        ) from error
    tests.append(rest.meta["position"])
    folds = [Fold(data, samples, np.isin(positions, test)) for test in tests]
    if lacking := np.setdiff1d(samples.y, samples.y[~folds[-1].is_test]).tolist():
        raise DataError(
            f"All samples of the class {data.class_names[lacking[0]]} belong together, so the fold "
            "that tests them would have none to train on. Give it another recording, or no --folds."
        )
    return folds
