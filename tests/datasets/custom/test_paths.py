"""Classes and splits from folders, file names, patterns and lists."""

import shlex
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import keras_radar
from keras_radar.datasets import load, read_inputs
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.runs.folders import claim_folder
from tests.datasets.custom.advice import NAMES, every, follow, npz, pictures, rayleigh
from tests.made_up_files import made, write_image, write_mat5

pytestmark = pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning")


def counts(data):
    return len(data.train), np.bincount(data.test.y, minlength=3).tolist()


@pytest.mark.parametrize("uppers", [("17", "30"), ("学习", "考试"), ("train", "eval")])
def test_folders_that_hold_the_same_folders_are_no_classes(tmp_path, uppers):
    chips = [
        pictures(tmp_path / upper, "{name}/{index}.png", seed=n) for n, upper in enumerate(uppers)
    ]
    data = follow(tmp_path, "--pattern '*/{label}/**'")
    assert (data.class_names, len(every(data)[0])) == (NAMES, 24)
    assert follow(tmp_path, "--labels folder-names").class_names == sorted(uppers)
    apart = load("custom", tmp_path / uppers[0], test_source=tmp_path / uppers[1])
    assert_array_equal([apart.train.x, apart.test.x], chips)
    named = follow(tmp_path, f"--split {shlex.quote(uppers[1])}", pattern="{split}/{label}/*")
    assert named.fingerprint == apart.fingerprint


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("val/{name}/{index}.png", "test/{name}/{index}.png"),
        ("TRAIN/17_DEG/{name}/{index}.png", "TEST/15_DEG/{name}/{index}.png"),
        ("{name}_train/{index}.png", "{name}_test/{index}.png"),
        ("{name}/train/a/{index}.png", "{name}/test/b/{index}.png"),
        ("{name}/train_{index}.png", "{name}/test_{index}.png"),
    ],
)
def test_split_and_class_folders_in_any_order(tmp_path, train, test):
    chips = pictures(tmp_path, train), pictures(tmp_path, test, seed=1)
    data = load("custom", tmp_path)
    assert data.class_names == NAMES
    assert_array_equal([data.train.x, data.test.x], chips)


@pytest.mark.parametrize(
    ("names", "below"), [(NAMES, ["sn1", "sn2"]), (["1", "2", "3"], ["1", "2"])]
)
def test_a_test_source_of_one_class_keeps_its_class(tmp_path, names, below):
    pictures(tmp_path / "old", "{name}/{index}.png", names=names)
    pictures(tmp_path / "new" / names[2], "{name}/{index}.png", 3, below, seed=1)
    assert counts(load("custom", tmp_path / "old", test_source=tmp_path / "new")) == (12, [0, 0, 6])


def test_several_test_folders_are_not_added_up(tmp_path):
    pictures(tmp_path, "train/{name}/{index}.png")
    for seed, scene in enumerate(["city", "grass"], 1):
        chips = pictures(tmp_path, f"test_{scene}/{{name}}/{{index}}.png", 2, seed=seed)
        pictures(tmp_path, f"test/{{name}}/{scene}{{index}}.png", 2, seed=seed)
    assert counts(follow(tmp_path, "--split test")) == (12, [4, 4, 4])
    data = follow(tmp_path, "--split test_grass")
    assert_array_equal(data.test.x, chips)
    assert "neither split" in data.unused[0]
    with pytest.warns(DataWarning, match="named for the other split"):
        inside = load("custom", tmp_path, test_source=tmp_path / "test_grass")
    assert inside.fingerprint == data.fingerprint


def test_a_preview_is_no_second_sample(tmp_path):
    pictures(tmp_path, "{name}/{index}.jpg")
    x = rayleigh(12, 12, 12)
    for at, chip in enumerate(x):
        np.save(tmp_path / NAMES[at // 4] / f"{at % 4}.npy", 1j * chip)
    with pytest.warns(DataWarning, match="Pictures beside arrays .* left out: 12"):
        assert_array_equal(every(load("custom", tmp_path))[0][..., 0], x)
    with pytest.warns(DataWarning, match="left out: 12"):
        assert_array_equal(next(read_inputs(tmp_path, (None, None, 1)))[1][..., 0], x)


@pytest.mark.parametrize("other", ["{name}/{index}.bmp", "{name}/plot_{index}.npy"])
def test_data_in_two_forms_asks_which(tmp_path, other):
    chips = pictures(tmp_path, "{name}/{index}.png")
    for at, chip in enumerate(chips[..., 0]):
        path = tmp_path / other.format(name=NAMES[at // 4], index=at % 4)
        (np.save if path.suffix == ".npy" else write_image)(path, chip // 2)
    assert_array_equal(every(follow(tmp_path, "--pattern '*.png'"))[0], chips)
    assert len(every(follow(tmp_path, "--pattern '*'"))[0]) == 24


@pytest.mark.parametrize(
    ("form", "pattern"), [("{name}_{index}", "{label}_*"), ("{name}{index}", "{label}#.*")]
)
def test_numbered_files_are_of_one_class(tmp_path, form, pattern):
    for label, index in np.ndindex(3, 3):
        name = form.format(name=NAMES[label], index=index + 1)
        np.save(tmp_path / f"{name}.npy", rayleigh(6, 40, seed=[label, index]))
    data = follow(tmp_path, f"--pattern '{pattern}'", labels="file-names")
    assert (data.class_names, counts(data)) == (NAMES, (36, [6, 6, 6]))
    assert len(follow(tmp_path, "--pattern '{label}.npy'", labels="file-names").class_names) == 9


def test_a_class_that_starts_the_name_under_split_folders(tmp_path):
    for label, index in np.ndindex(3, 5):
        path = tmp_path / ("train" if index < 3 else "test") / f"{NAMES[label]}_look_{index}.mat"
        write_mat5(path, {"hrrp": rayleigh(24, 1, seed=[label, index])})
    data = follow(tmp_path, "--pattern '{label}_*'", labels="file-names")
    assert (data.class_names, counts(data), data.test.x.shape[1:]) == (NAMES, (9, [2] * 3), (24, 1))


def test_a_pattern_gives_every_fact(tmp_path):
    for seed, (split, day) in enumerate([("train", "mon"), ("train", "tue"), ("test", "wed")]):
        pictures(tmp_path / "a", f"{split}/{{name}}/{day}_{{index}}5.png", seed=seed)
    write_image(tmp_path / "a/logo.png", np.ones((9, 9), np.uint8))
    source = shutil.make_archive(tmp_path / "b", "zip", tmp_path, "a")
    data = load("custom", source, pattern="{split}/{label}/{group}_{azimuth_deg}.png")
    assert counts(data) == (24, [4, 4, 4])
    assert set(data.train.meta["group"]) == {"mon", "tue"}
    assert data.test.meta["azimuth_deg"].tolist() == [5, 15, 25, 35] * 3
    assert "logo.png" in data.unused[0]
    with pytest.raises(DataError, match="that fit --pattern"):
        load("custom", source, pattern="{label}.tif")
    with pytest.raises(OptionError, match="each part once"):
        load("custom", source, pattern="{label}/{label}.png")


def test_lists_of_paths_and_labels(tmp_path):
    chips = pictures(tmp_path, "all/{index}{name}.png")
    rows = [f"all/{at % 4}{NAMES[at // 4]}.png {at // 4}\n" for at in range(12)]
    (tmp_path / "train.txt").write_text("".join(rows[at] for at in range(12) if at % 4))
    (tmp_path / "val.txt").write_text("".join(rows[::4]).replace("/", "\\"))
    data = load("custom", tmp_path / "train.txt", test_source=tmp_path / "val.txt")
    assert_array_equal(data.test.x, chips[::4])
    assert counts(data) == (9, [1, 1, 1])
    assert load("custom", tmp_path).fingerprint == data.fingerprint
    assert_array_equal(next(read_inputs(tmp_path / "val.txt", (None, None, 1)))[1], chips[::4])
    (tmp_path / "all/0bus.png").unlink()
    with pytest.raises(DataError, match=r"lead to no one file, such as 'all/0bus\.png'"):
        load("custom", tmp_path / "val.txt")


def test_a_table_of_files_gives_split_and_recordings(tmp_path):
    chips = pictures(tmp_path, "images/{name}{index}.png")
    rows = [
        f"{NAMES[n // 4]}{n % 4},{NAMES[n // 4]},{'train' if n % 4 < 2 else 'test'},{n // 2}"
        for n in range(12)
    ]
    (tmp_path / "index.csv").write_text("\n".join(["image,class,subset,track", *rows]))
    data = load("custom", tmp_path)
    assert_array_equal(data.test.x, chips[np.arange(12) % 4 > 1])
    assert (data.class_names, data.test.meta["group"].tolist()) == (NAMES, list("113355"))


def test_lists_give_the_split_of_class_folders(tmp_path):
    chips = pictures(tmp_path, "{name}/{index}.png")
    (tmp_path / "test.txt").write_text("".join(f"{name}/3.png\n" for name in NAMES))
    (tmp_path / "train_log.txt").write_text("Epoch 1: fine\nEpoch 2: loss of 0.3, so better")
    data = load("custom", tmp_path)
    assert_array_equal(data.test.x, chips[3::4])
    assert (data.class_names, len(data.train)) == (NAMES, 9)


def test_labels_beside_the_samples_of_each_day(tmp_path):
    for seed, day in enumerate(["mon", "tue"]):
        np.save(made(tmp_path / day / "x.npy"), rayleigh(6, 30, seed=seed))
        np.save(tmp_path / day / "y.npy", NAMES * 2)
    with pytest.raises(DataError, match="--labels: y or folder-names"):
        load("custom", tmp_path)
    data = load("custom", tmp_path, labels="y")
    assert (data.class_names, counts(data)) == (NAMES, (6, [2, 2, 2]))


@pytest.mark.parametrize("packed", [False, True])
def test_our_own_outputs_are_no_data(tmp_path, packed):
    root = tmp_path / "data"
    pictures(root, "{name}/{index}.png")
    data = load("custom", root)
    keras_radar.convert(data, root / "all.npz")
    keras_radar.inspect(data, plot=root / "bus" / "sheet.png")
    (root / "car" / "answers.csv").write_text("source,label,probability\n0.png,van,0.9\n")
    for out in (root / "runs" / "a", root / "van" / "why", root):
        with claim_folder(out, "explain", {}, overwrite=True) as folder:
            write_image(folder.file("figures/0.png"), np.ones((12, 12), np.uint8))
    if packed:
        shutil.rmtree(root / "figures")
        (root / ".keras-radar.json").unlink()
        root = shutil.make_archive(root, "zip", root)
    again = load("custom", root)
    assert again.fingerprint == data.fingerprint
    assert "Files written by keras-radar" in again.unused[0]
    assert sum(len(x) for _, x in read_inputs(root, (None, None, 1))) == 12


def test_a_folder_of_one_converted_file_is_that_file(tmp_path):
    data = load("custom", npz(tmp_path / "a.npz", x=rayleigh(12, 20), y=np.arange(12) % 2))
    keras_radar.convert(data, tmp_path / "out" / "b.npz")
    assert load("custom", tmp_path / "out").fingerprint == data.fingerprint
    assert load("custom", tmp_path).title == tmp_path.name


@pytest.mark.parametrize(
    ("kept", "other", "pattern"), [("", "_mask", "*#"), ("_HH", "_VV", "*_HH")]
)
def test_files_of_one_look_ask_which(tmp_path, kept, other, pattern):
    chips = pictures(tmp_path, f"{{name}}/t{{index}}{kept}.png")
    pictures(tmp_path, f"{{name}}/t{{index}}{other}.png", seed=1)
    assert_array_equal(every(follow(tmp_path, f"--pattern '{pattern}.png'"))[0], chips)


def test_numbered_folders_of_a_class(tmp_path):
    for day in (1, 2):
        pictures(tmp_path, f"{{name}}_{day}/{{index}}.png", seed=day)
    assert follow(tmp_path, "--pattern '{label}_#/**'").class_names == NAMES
    assert len(follow(tmp_path, "--labels folder-names").class_names) == 6


def test_a_table_of_numbered_pictures(tmp_path):
    chips = pictures(tmp_path, "all/00{name}{index}.png", names=["1", "2", "3"])
    rows = [f"{at // 4 + 1}{at % 4},{NAMES[at // 4]}" for at in range(12)]
    (tmp_path / "answers.csv").write_text("\n".join(["image_id,vehicle", *rows]))
    x, names = every(load("custom", tmp_path))
    assert_array_equal(x, chips)
    assert names == np.repeat(NAMES, 4).tolist()


def test_several_test_files_and_folders_of_figures(tmp_path):
    for seed, name in enumerate(["train", "test_15", "test_30"]):
        npz(tmp_path / f"{name}.npz", x=rayleigh(12, 20, seed=seed), y=np.arange(12) % 3)
    assert_array_equal(follow(tmp_path, "--split test_30").test.x, rayleigh(12, 20, 1, seed=2))
    pictures(tmp_path, "{name}/{index}.png", names=["plots", "photos"])
    with pytest.raises(DataError, match="Give that file as --source"):
        load("custom", tmp_path)


def test_the_number_of_a_files_class_does_not_stay_in_its_profiles(tmp_path):
    x = rayleigh(3, 50, 12)
    for label, name in enumerate(NAMES):
        np.save(tmp_path / f"{name}.npy", np.c_[x[label], np.full(50, label)])
    data = follow(tmp_path, "--labels -1", labels="file-names")
    assert_array_equal(every(data)[0], x.reshape(150, 12, 1))


def test_a_list_among_class_folders_that_disagrees_with_them_asks_which(tmp_path):
    pictures(tmp_path, "{name}/{index}.png")
    rows = [f"{name}/{index}.png,{'ab'[name == 'van']}" for name in NAMES for index in range(4)]
    (tmp_path / "guesses.csv").write_text("\n".join(["file,guess", *rows]))
    assert follow(tmp_path, "--labels folder-names").class_names == NAMES
    assert follow(tmp_path, "--labels label").class_names == ["a", "b"]
    assert load("custom", tmp_path / "guesses.csv").class_names == ["a", "b"]


def test_days_above_folders_that_name_a_class_and_a_split(tmp_path):
    for day in ("monday", "friday"):
        for folder in ("car_train", "car_test", "van_train", "van_test"):
            np.save(made(tmp_path / day / folder / "a.npy"), np.ones(9))
    data = follow(tmp_path, "--pattern '*/{label}/**'")
    assert data.class_names == ["car", "van"]
    assert sorted(data.train.y) == sorted(data.test.y) == [0, 0, 1, 1]
