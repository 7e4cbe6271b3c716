"""Loading as a user does, who takes an option from the error and tries again."""

import shlex

import numpy as np
import pytest

from keras_radar.datasets import load
from keras_radar.errors import DataError
from tests.made_up_files import made, write_image

NAMES = ["bus", "car", "van"]


def rayleigh(*shape, seed=0):
    return np.random.default_rng(seed).rayleigh(1, shape).astype(np.float32)


def npz(path, **variables):
    np.savez(made(path), **variables)
    return path


def pictures(root, form, count=4, names=NAMES, seed=0):
    """Writes `count` different chips of each class to paths such as `{name}/{index}.png`."""
    chips = (40 * rayleigh(len(names), count, 12, 12, seed=seed)).astype(np.uint8)
    for label, index in np.ndindex(chips.shape[:2]):
        write_image(root / form.format(name=names[label], index=index), chips[label, index])
    return chips.reshape(-1, 12, 12, 1)


def as_options(text):
    words = shlex.split(text)
    names = [word.removeprefix("--").replace("-", "_") for word in words[::2]]
    options = dict(zip(names, words[1::2], strict=True))
    return options | {
        n: int(options[n]) for n in ["sample_axis"] if options.get(n, "none") != "none"
    }


def follow(source, advice, protocol=None, **options):
    """Loads with options that the error spells out. Without them, loading must fail."""
    with pytest.raises(DataError) as caught:
        load("custom", source, protocol, **options)
    assert advice in str(caught.value)
    return load("custom", source, **{"protocol": protocol} | options | as_options(advice))


def every(data):
    """Returns the samples and their classes in the order of their files and places."""
    splits = data.train, data.test
    keys = [np.concatenate([split.meta[key] for split in splits]) for key in ("index", "file")]
    order = np.lexsort(keys)
    x, y = (np.concatenate([getattr(split, part) for split in splits])[order] for part in "xy")
    return x, np.take(data.class_names, y).tolist()
