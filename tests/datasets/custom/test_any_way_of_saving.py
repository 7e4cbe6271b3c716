"""One dataset, saved in seeded combinations of format, axis order, labels, tree and strays."""

import shutil
from random import Random

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from keras_radar.datasets import load
from keras_radar.errors import DataError
from tests.datasets.custom.advice import NAMES, as_options, rayleigh
from tests.made_up_files import complex_noise, made, write_image, write_mat5, write_mat73

COUNT = 42
Y = np.arange(COUNT) % 3
IS_TEST = np.arange(COUNT) >= 27
Z = complex_noise(0, COUNT, 40, 3)
KINDS = {
    "amplitude": (np.abs(Z[..., 0]), np.abs(Z[..., :1])),
    "polarimetric": (Z, np.stack([Z.real, Z.imag], axis=-1)),
    "chip": (rayleigh(COUNT, 10, 10), rayleigh(COUNT, 10, 10, 1)),
}


def write_hdf5(path, variables):
    with h5py.File(made(path), "w") as file:
        for name, value in variables.items():
            file[name] = np.array(value, "S") if np.asarray(value).dtype.kind == "U" else value


def write_table(path, variables):
    columns = [
        pd.DataFrame(value).add_prefix(f"{name}_")
        if np.ndim(value) == 2
        else pd.Series(value, name=name)
        for name, value in variables.items()
    ]
    pd.concat(columns, axis=1).to_csv(made(path), sep=";")


WRITERS = {
    ".npz": lambda path, variables: np.savez(made(path), **variables),
    ".mat": write_mat5,
    ".MAT": write_mat73,
    ".h5": write_hdf5,
    ".csv": write_table,
}


def save(rng, root):
    """Writes the dataset. Returns its samples, its class names and what the user knows of it."""
    kind = rng.choice(list(KINDS))
    stored, expected = KINDS[kind]
    suffix = rng.choice([s for s in WRITERS if s != ".csv" or kind == "amplitude"])
    is_table, known, names = suffix == ".csv", [], NAMES
    if kind != "polarimetric" and rng.random() < 0.3:
        stored, known = 20 * np.log10(stored), ["--values db"]
    axis, called = 0 if is_table else rng.choice([0, stored.ndim - 1]), rng.choice(["x", "echo"])
    known.append("--sample-axis -1" if axis else "--sample-axis 0")
    form, label = rng.randrange(4), rng.choice(["y", "Labels", "vehicle"])
    labels = [np.take(NAMES, Y), Y, Y + 1.0, np.eye(3)[Y]][form]
    extras = rng.sample(
        ["azimuth", "ids", "fc", "range_m"][: 2 if is_table else 4], rng.randrange(3)
    )

    def variables(rows, ending="", labelled=True):
        own = {called: np.moveaxis(stored[rows], 0, axis)}
        if labelled:
            own[label] = labels[rows].tolist() if form == 0 else labels[rows]
        strays = {"azimuth": np.arange(COUNT)[rows] * 7.5, "ids": np.arange(COUNT)[rows] + 100}
        strays |= {"fc": 9.6e9, "range_m": np.linspace(-2, 2, 40)}
        own |= {name: strays[name] for name in extras}
        return {name + ending: own[name] for name in rng.sample(list(own), len(own))}

    def write(name, content):
        WRITERS[suffix](root / f"{name}{suffix}", content)

    splits = {rng.choice(["train", "Training"]): ~IS_TEST, rng.choice(["test", "val"]): IS_TEST}
    tree = rng.choice(
        ["column", "files", "folders", "names", "each"] + ["variables"] * (not is_table)
    )
    if tree in ("column", "files", "variables") and form:
        names = ["1", "2", "3"] if form == 2 else ["0", "1", "2"]
    if tree == "column":
        columns = [
            ({"split": np.where(IS_TEST, "test", "train").tolist()}, ""),
            ({"is_test": 1 * IS_TEST}, ""),
            ({"part": 1 + IS_TEST}, "--split part=2"),
            ({"test_idx": np.flatnonzero(IS_TEST)}, "--split from-0"),
        ]
        column, option = rng.choice(columns[: 3 if is_table else 4])
        write("all", variables(slice(None)) | column)
        known += [option, f"--labels {label}"]
    elif tree == "variables":
        write(
            "all", {k: v for s, rows in splits.items() for k, v in variables(rows, f"_{s}").items()}
        )
    else:
        place = rng.choice(["{split}/{name}", "{name}/{split}"])
        below = rng.choice(["", "/data"])
        for split, rows in splits.items():
            if tree == "files":
                write(split + below, variables(rows))
                continue
            for at, name in enumerate(NAMES):
                own = np.flatnonzero(rows & (at == Y))
                folder = place.format(split=split, name=name)
                if tree == "each":
                    for row in own:
                        np.save(made(root / folder / f"{row}.npy"), stored[row])
                else:
                    write(
                        f"{name}_{split}" if tree == "names" else f"{folder}/a",
                        variables(own, labelled=False),
                    )
        known += ["--labels file-names"] * (tree == "names")
    return expected, names, [option for option in known if option]


def add_strays(rng, root):
    for name in rng.sample(["README.txt", "Thumbs.db", ".DS_Store", "read.m", "plot.png"], 2):
        if name == "plot.png":
            write_image(root / name, np.ones((30, 50), np.uint8))
        else:
            (root / name).write_text("Trial of 3 May")
    return shutil.make_archive(root, "zip", root) if rng.random() < 0.2 else root


def load_by_advice(source, known):
    """Gives what the user knows of the data, but only once an error offers it."""
    options = {}
    while True:
        try:
            return load("custom", source, **options)
        except DataError as error:
            text = str(error)
            offered = [o for o in known if o in text or f"{o.split()[0]}: " in text]
            assert offered, text
            known.remove(offered[0])
            options |= as_options(offered[0])


@pytest.mark.filterwarnings("ignore:Files outside the class folders")
@pytest.mark.parametrize("seed", range(150))
def test_every_way_gives_the_same_dataset_or_advice_that_does(tmp_path, seed):
    rng, root = Random(seed), tmp_path / "data"
    expected, names, known = save(rng, root)
    data = load_by_advice(add_strays(rng, root), known)
    assert (data.protocol, data.class_names) == ("given", names)
    for split, rows in ((data.train, ~IS_TEST), (data.test, IS_TEST)):
        ours, theirs = (np.argsort(x.reshape(len(x), -1)[:, 0]) for x in (split.x, expected[rows]))
        assert_allclose(split.x[ours], expected[rows][theirs], rtol=1e-4)
        assert split.y[ours].tolist() == Y[rows][theirs].tolist()
