"""Five classes of 256 cells in one polarisation, as researchers save them."""

import os
import unicodedata

import numpy as np
import pytest

from keras_radar.datasets import load, read_inputs
from keras_radar.errors import DataError, DataWarning
from tests.made_up_files import made, write_mat5, write_mat73

pytestmark = pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning")

NAMES = ["An26", "Cessna", "F16", "Mirage", "Yak42"]
X = np.random.default_rng(0).random((256, 30), np.float32)
Y = np.repeat(np.arange(1.0, 6), 6)
EACH = dict(zip(NAMES, np.split(X, 5, axis=1), strict=True))
LABELS = np.repeat(NAMES, 6).tolist()
BY_VARIABLE = {"labels": "variable-names", "sample_axis": 1}


def assert_read(source, names=LABELS, **options):
    data = load("custom", source, "test_only", **options)
    np.testing.assert_array_equal(data.test.x, X.T[..., None], strict=True)
    assert np.take(data.class_names, data.test.y).tolist() == names


@pytest.mark.parametrize("write", [write_mat5, write_mat73])
@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"hrrp": X, "y": Y, "class_name": NAMES, "names": list(map(str, range(30)))}, {}),
        ({"hrrp": X, "gt": Y, "classes": NAMES, "azimuth": np.arange(30) % 6 * 60}, {}),
        ({"hrrp": list(X.T), "gt": Y, "labels": NAMES}, {"labels": "gt"}),
        ({"data": np.vstack([X, Y]), "names": NAMES}, {"labels": -1}),
        ({"data": np.vstack([Y, X]).T, "names": NAMES}, {"labels": 0}),
        (EACH | {"fc": 9e9, "range": np.arange(256.0)}, BY_VARIABLE),
        ({name: {"hrrp": x} for name, x in EACH.items()}, BY_VARIABLE),
        ({"data": list(EACH.values()), "names": NAMES}, BY_VARIABLE),
    ],
)
def test_one_mat_file(tmp_path, write, variables, options):
    assert_read(write(tmp_path / "a.mat", variables), **options)


def test_cells_of_a_sample_and_its_label(tmp_path):
    cells = np.array(list(zip(X.T, LABELS, strict=True)), object)
    assert_read(write_mat5(tmp_path / "a.mat", {"data": cells}))


def test_i_and_q_are_the_parts_of_one_channel(tmp_path):
    path = write_mat5(tmp_path / "a.mat", {"I": 0 * X, "Q": -X, "y": LABELS})
    with pytest.warns(DataWarning, match="phase is dropped"):
        assert_read(path)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [("{name}_{side}", {"labels": "file-names"}), ("{name}/{side}", {})],
)
def test_a_file_for_each_class_and_split(tmp_path, pattern, options):
    for name, x in EACH.items():
        for side, part in (("train", x[:, :4]), ("test", x[:, 4:])):
            write_mat5(tmp_path / f"{pattern.format(name=name, side=side)}.mat", {"hrrp": part})
    data = load("custom", tmp_path, sample_axis=1, **options)
    assert (data.protocol, data.class_names) == ("given", NAMES)
    np.testing.assert_array_equal(data.test.x[..., 0], X.T[np.arange(30) % 6 >= 4])


def test_text_files_count_where_there_is_nothing_else(tmp_path):
    for name, x in EACH.items():
        np.savetxt(made(tmp_path / name / "a.txt"), x.T)
    (tmp_path / "README.txt").write_text("Profiles")
    assert_read(tmp_path)


def test_folders_of_days_are_not_taken_for_classes(tmp_path):
    for day, rows in (("day1", slice(15)), ("day2", slice(15, None))):
        np.savez(made(tmp_path / day / "a.npz"), x=X.T[rows], y=LABELS[rows])
    with pytest.raises(DataError, match="--labels: y or folder-names"):
        load("custom", tmp_path)
    assert_read(tmp_path, np.repeat(["day1", "day2"], 15).tolist(), labels="folder-names")
    assert_read(tmp_path, labels="y")


def test_files_that_number_their_classes_differently_are_matched_by_name(tmp_path):
    write_mat5(tmp_path / "a.mat", {"x": X[:, :18], "y": Y[:18], "classes": NAMES[:3]})
    write_mat5(tmp_path / "b.mat", {"x": X[:, 18:], "y": 6 - Y[18:], "classes": NAMES[:2:-1]})
    assert_read(tmp_path)


def test_samples_beside_a_named_test_split_are_the_training_split(tmp_path):
    variables = {"X": X[:, ::2], "Y": Y[::2], "Xtest": X[:, 1::2], "Ytest": Y[1::2]}
    data = load("custom", write_mat5(tmp_path / "a.mat", variables))
    np.testing.assert_array_equal(
        [data.train.x, data.test.x], [X.T[::2, :, None], X.T[1::2, :, None]]
    )


@pytest.mark.parametrize("other", [{"azimuth": Y * 10}, {"bins": np.arange(256)}])
def test_a_file_without_labels_is_not_given_any(tmp_path, other):
    with pytest.raises(DataError, match="has no labels"):
        load("custom", write_mat5(tmp_path / "a.mat", {"X": X, **other}))


def test_a_range_axis_is_no_sample_to_classify(tmp_path):
    path = write_mat5(tmp_path / "a.mat", {"hrrp": X[:, 0], "r": np.linspace(-5, 5, 256)})
    ((_, x),) = read_inputs(path, (256, 1))
    np.testing.assert_array_equal(x[..., 0], X.T[:1])


@pytest.mark.filterwarnings("error")
def test_accents_give_one_class_however_the_file_system_stores_them(tmp_path, cli):
    root = tmp_path / unicodedata.normalize("NFD", "mes données")
    for side, form, x in (("train", "NFC", X[:, 0]), ("test", "NFD", X[:, 1])):
        for scale, name in enumerate(["Citroën", "pick up", os.fsdecode(b"caf\xe9")], 1):
            np.save(made(root / side / unicodedata.normalize(form, name) / "a.npy"), scale * x)
    out = root / "tout réuni.npz"
    assert cli("convert", "--dataset", "custom", "--source", root, "--out", out)[0] == 0
    assert load("custom", out).class_names == ["caf\\xe9", "Citro\u00ebn", "pick up"]
    code, table, _ = cli("inspect", "--source", out)
    assert (code, "Citro\u00ebn" in table) == (0, True)
