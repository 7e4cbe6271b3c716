import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from keras_radar.datasets import load
from keras_radar.errors import DataError, DataWarning, OptionError
from tests.made_up_files import complex_noise, made, write_image, write_mat73

pytestmark = pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning")

Z = complex_noise(0, 30, 40, 3)
PAIRS = np.stack([Z.real, Z.imag], axis=-1)
X = np.abs(Z[..., 0])
PIXELS = complex_noise(1, 30, 20, 20)
CHIPS = np.abs(PIXELS)
Y = np.arange(30) % 3
NAMES = np.array(["car", "train", "van"])


def npz(folder, name="a.npz", **variables):
    np.savez(made(folder / name), **variables)
    return folder / name


def whole(source, **options):
    """Returns the samples and their class names, in the files' order."""
    data = load("custom", source, "test_only", **options)
    assert data.test.x.dtype == np.float32
    return data.test.x, np.take(data.class_names, data.test.y).tolist()


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (Z, PAIRS),
        (Z.astype(complex).transpose(2, 1, 0), PAIRS),
        (PAIRS, PAIRS),
        (PAIRS.T, PAIRS),
        (Z[..., [0, 1, 1, 2]] * [1, 0.5, 1.5, 1], PAIRS),
        (Z[..., [0, 1, 1, 2]].reshape(30, 40, 2, 2), PAIRS),
        (PAIRS[:, :, [0, 1, 1, 2]], PAIRS),
        (X, X[..., None]),
        (X.T, X[..., None]),
        (X[:, None], X[..., None]),
        (np.abs(Z[..., :2]), np.abs(Z[..., :2])),
        (np.abs(Z[..., [0, 1, 1, 2]]), np.abs(Z)),
        (CHIPS, CHIPS[..., None]),
        (np.moveaxis(CHIPS, 0, -1) * 1j, CHIPS[..., None]),
        (np.stack([PIXELS.real, PIXELS.imag], axis=-1), CHIPS[..., None]),
        (np.stack([CHIPS] * 3, axis=1), CHIPS[..., None]),
    ],
)
def test_any_layout_needs_no_option(tmp_path, stored, expected):
    x, _ = whole(npz(tmp_path, first=stored, second=Y))
    np.testing.assert_allclose(x, expected, atol=1e-6)


@given(st.permutations(range(3)), st.sampled_from([".npz", ".mat", "73.mat"]))
def test_every_format_and_axis_order_gives_the_same(tmp_path_factory, axes, suffix):
    path = tmp_path_factory.mktemp("formats") / f"a{suffix}"
    variables = {"echo": Z.transpose(axes), "kind": NAMES[Y].tolist(), "range_m": X[0], "fc": 9.6}
    if suffix == ".npz":
        np.savez(path, **variables)
    else:
        (scipy.io.savemat if suffix == ".mat" else write_mat73)(path, variables)
    x, names = whole(path)
    np.testing.assert_array_equal(x, PAIRS)
    assert names == NAMES[Y].tolist()


def test_channels_and_parts_in_variables_of_their_own(tmp_path):
    channels = dict(zip(("VV", "HV", "HH"), Z.T[::-1], strict=True))
    scipy.io.savemat(tmp_path / "a.mat", {"data": {**channels, "labels": Y}})
    np.testing.assert_array_equal(whole(tmp_path / "a.mat")[0], PAIRS)
    path = npz(tmp_path, p=Z[..., 0], q=Z[..., 1], r=Z[..., 2], y=Y)
    np.testing.assert_array_equal(whole(path, variable="p,q,r")[0], PAIRS)
    np.testing.assert_array_equal(whole(path, variable="r,p,q", polarisations="VV,HH,HV")[0], PAIRS)
    columns = {
        f"{channel}_{part}_{cell}": PAIRS[:, cell, c, p]
        for cell in range(40)
        for c, channel in enumerate(["hh", "hv", "vv"])
        for p, part in enumerate(["re", "im"])
    }
    pd.DataFrame(columns | {"label": Y}).to_csv(tmp_path / "a.csv")
    np.testing.assert_array_equal(whole(tmp_path / "a.csv")[0], PAIRS)


def test_only_the_phase_of_a_single_channel_is_dropped(tmp_path):
    with pytest.warns(DataWarning, match="phase is dropped"):
        x, _ = whole(npz(tmp_path, x=Z[..., 0], y=Y))
    np.testing.assert_array_equal(x, np.abs(Z[..., :1]))
    np.testing.assert_array_equal(whole(npz(tmp_path, x=Z[..., :2], y=Y))[0], PAIRS[:, :, :2])


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"kind": Y, "num_classes": 3}, ["0", "1", "2"]),
        ({"y": (Y[:, None] + 9.0)}, ["9", "10", "11"]),
        ({"y": np.eye(3)[Y]}, ["0", "1", "2"]),
        ({"y": np.eye(3, dtype=bool)[Y].T, "classes": NAMES}, NAMES),
        ({"y": Y + 1, "class_names": NAMES[::-1]}, NAMES[::-1]),
        ({"y": NAMES[Y].astype("S"), "ids": np.arange(30), "serial": Y // 2}, NAMES),
    ],
)
def test_labels_of_every_kind(tmp_path, variables, names):
    data = load("custom", npz(tmp_path, x=X, **variables), "test_only")
    assert data.class_names == list(names)
    assert data.test.y.tolist() == Y.tolist()


@pytest.mark.parametrize("spelling", ["CAR ", "car.", "\uff43ar"])
def test_labels_that_differ_in_case_are_one_class(tmp_path, spelling):
    with pytest.warns(DataWarning, match="is taken as 'car'"):
        _, names = whole(npz(tmp_path, x=X, y=[spelling, *NAMES[Y[1:]]]))
    assert names == NAMES[Y].tolist()


@pytest.mark.parametrize(
    ("variables", "message", "option"),
    [
        (
            {"a": X, "b": X * 2, "y": Y},
            r"a \(30, 40\).* b \(30, 40\).*--variable: a or b",
            "variable",
        ),
        ({"a": X, "b": Y, "c": Y // 2}, "--labels: b or c", "labels"),
        ({"a": X[:, :30], "y": Y}, r"--sample-axis: 0 .* or 1", "sample_axis"),
    ],
)
def test_several_readings_ask_for_the_option_that_settles_them(
    tmp_path, variables, message, option
):
    path = npz(tmp_path, **variables)
    with pytest.raises(DataError, match=message):
        load("custom", path)
    x, names = whole(path, **{option: {"variable": "a", "labels": "b", "sample_axis": 0}[option]})
    np.testing.assert_array_equal(x[..., 0], variables["a"])
    assert names == list(map(str, Y))


def test_files_that_each_have_one_label(tmp_path):
    for index, name in enumerate(NAMES):
        npz(tmp_path, f"{index}.npz", x=X[10 * index : 10 * index + 10], label=name)
    x, names = whole(tmp_path)
    np.testing.assert_array_equal(x[..., 0], X)
    assert names == np.repeat(NAMES, 10).tolist()


def one_file(folder):
    return npz(folder, X_train=X[:15], y_train=Y[:15], X_test=X[15:], y_test=Y[15:]), {}


def one_struct_each(folder):
    sides = {"trainSet": {"x": X[:15].T, "y": Y[:15]}, "testSet": {"x": X[15:].T, "y": Y[15:]}}
    return write_mat73(folder / "a.mat", sides), {}


def one_file_of_other_names(folder):
    path = npz(folder, a=X[:15], b=Y[:15], c=X[15:], d=Y[15:])
    return path, {"variable": "a", "labels": "b", "test_variable": "c", "test_labels": "d"}


def with_validation(folder):
    sides = {"train": slice(9), "valid": slice(9, 15), "test": slice(15, None)}
    return npz(folder, **{n + s: a[sides[s]] for s in sides for n, a in (("x", X), ("y", Y))}), {}


def two_files(folder):
    return [npz(folder, "Test.npz", x=X[15:], y=Y[15:]), npz(folder, x=X[:15], y=Y[:15])], {}


def two_files_of_other_names(folder):
    held = npz(folder, "b.npz", x=X[15:], y=Y[15:])
    return npz(folder, x=X[:15], y=Y[:15]), {"test_source": held}


def four_files(folder):
    np.save(folder / "x_train.npy", X[:15])
    np.save(folder / "x_test.npy", X[15:])
    np.savetxt(folder / "y_train.csv", Y[:15], "%d")
    pd.DataFrame({"label": Y[15:]}).to_csv(folder / "y_test.csv")
    return folder, {}


def two_folders_in_a_zip_file(folder):
    for side, rows in (("train", slice(15)), ("val", slice(15, None))):
        np.save(made(folder / "a" / side / "data.npy"), X[rows])
        np.save(folder / "a" / side / "labels.npy", Y[rows])
    return shutil.make_archive(folder / "b", "zip", folder, "a"), {}


def a_split_column(folder):
    table = pd.DataFrame(X.astype(float)).assign(kind=Y, Split=np.repeat(["train", "Test"], 15))
    table.to_csv(folder / "a.csv", index=False)
    return folder / "a.csv", {}


@pytest.mark.parametrize(
    "write",
    [
        one_file,
        one_struct_each,
        one_file_of_other_names,
        with_validation,
        two_files,
        two_files_of_other_names,
        four_files,
        two_folders_in_a_zip_file,
        a_split_column,
    ],
)
def test_the_users_split_is_kept(tmp_path, write):
    source, options = write(tmp_path)
    data = load("custom", source, **options)
    assert data.protocol == "given"
    np.testing.assert_array_equal(data.train.x[..., 0], X[:15])
    np.testing.assert_array_equal(data.test.x[..., 0], X[15:])
    assert [*data.train.y, *data.test.y] == Y.tolist()


def test_a_drawn_split_is_stratified_and_seeded(tmp_path):
    path = npz(tmp_path, x=X, y=Y, azimuth_deg=np.arange(30))
    data = load("custom", path)
    assert data.protocol == "stratified"
    assert np.bincount(data.test.y).tolist() == [2, 2, 2]
    assert sorted([*data.train.meta["index"], *data.test.meta["index"]]) == list(range(30))
    np.testing.assert_array_equal(data.test.x[..., 0], X[data.test.meta["azimuth_deg"]])
    assert data.fingerprint == load("custom", path).fingerprint
    assert data.fingerprint != load("custom", path, seed=1).fingerprint
    assert len(load("custom", path, test_fraction=0.5).test) == 15


@given(st.integers(0, 1000))
def test_a_recording_stays_in_one_split(tmp_path_factory, seed):
    path = npz(tmp_path_factory.mktemp("groups"), x=X, kind=Y, run=np.arange(30) % 15)
    data = load("custom", path, groups="run", seed=seed)
    assert set(data.train.meta["index"] % 15).isdisjoint(data.test.meta["index"] % 15)
    assert set(data.test.y) == {0, 1, 2}


def test_a_given_split_that_parts_a_recording_is_refused(tmp_path):
    for name in ("train.npz", "test.npz"):
        npz(tmp_path, name, x=X, y=Y, run=np.arange(30) % 15)
    with pytest.raises(DataError, match=r"15 groups .* --protocol stratified"):
        load("custom", tmp_path, groups="run")
    assert len(load("custom", tmp_path, "stratified", groups="run").test) == 12


@pytest.mark.parametrize(
    ("write", "samples", "expected"),
    [
        (lambda path, x: write_image(path.with_suffix(".tif"), x), CHIPS, CHIPS[..., None]),
        (lambda path, x: np.save(path, x), CHIPS, CHIPS[..., None]),
        (lambda path, x: np.savez(path, x=x), Z, PAIRS),
        (lambda path, x: scipy.io.savemat(f"{path}.mat", {"x": x}), X, X[..., None]),
        (lambda path, x: np.savetxt(f"{path}.csv", x), X, X[..., None]),
        (lambda path, x: np.savetxt(f"{path}.csv", x, delimiter=","), Z, PAIRS),
    ],
)
def test_class_folders_of_one_sample_a_file(tmp_path, write, samples, expected):
    for index, sample in enumerate(samples):
        write(made(tmp_path / "data" / NAMES[index // 10] / f"{index:02}"), sample)
    (tmp_path / "data/car/Thumbs.db").write_text("")
    x, names = whole(tmp_path)
    np.testing.assert_array_equal(x, expected)
    assert names == np.repeat(NAMES, 10).tolist()


@pytest.mark.parametrize("pattern", ["{side}/{name}", "{name}/{side}", "set_{side}/{name}/day"])
def test_class_folders_with_a_split_and_many_samples_a_file(tmp_path, pattern):
    for label, name in enumerate(["car", "van"]):
        for side, rows in (("Train", slice(5)), ("test", slice(5, None))):
            np.save(
                made(tmp_path / pattern.format(side=side, name=name) / "a.npy"), X[label::3][rows]
            )
    (tmp_path / "notes.csv").write_text("")
    with pytest.warns(DataWarning, match=r"left out: 1, such as .*notes\.csv"):
        data = load("custom", tmp_path)
    assert data.class_names == ["car", "van"]
    np.testing.assert_array_equal(data.test.x[..., 0], X[[*range(15, 30, 3), *range(16, 30, 3)]])


@pytest.mark.parametrize("groups", ["file", "folder"])
def test_files_or_folders_as_recordings(tmp_path, groups):
    for index in range(6):
        np.save(made(tmp_path / NAMES[index % 2] / f"run{index}" / "a.npy"), X[index::6])
    data = load("custom", tmp_path, groups=groups)
    assert len(data.test) == 10
    assert set(data.train.meta["file"]).isdisjoint(data.test.meta["file"])


def test_a_matrix_that_may_be_a_chip_or_profiles_asks_which(tmp_path):
    for name in NAMES:
        np.save(made(tmp_path / name / "a.npy"), X)
    with pytest.raises(DataError, match=r"--sample-axis: none \(1 of shape \(30, 40, 1\)\) or 0"):
        whole(tmp_path)
    assert whole(tmp_path, sample_axis="none")[0].shape == (3, 30, 40, 1)
    assert whole(tmp_path, sample_axis=0)[0].shape == (90, 40, 1)


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"x": np.where(X[7, 3] == X, np.nan, X), "y": Y}, {}, r"a\.npz has NaN .* sample 7"),
        ({"x": X.astype(float) * 1e300, "y": Y}, {}, "NaN or infinite"),
        ({"x": X, "y": Y[:-1]}, {}, r"no labels whose length .* y \(29,\)"),
        ({"x": X, "y": np.where(Y, Y, np.nan), "run": Y}, {}, "none missing"),
        ({"x": X, "y": ["", *NAMES[Y[1:]]]}, {}, "1 of the labels .* are empty"),
        ({"x": X, "y": Y * 0}, {}, "only the class 0"),
        ({"x": X}, {}, "no labels"),
        ({"x": np.ones((30, 9, 9, 9, 9)), "y": Y}, {}, r"no samples.*\(30, 9, 9, 9, 9\)"),
        ({"x": X[:0], "y": Y[:0]}, {}, "no samples"),
        ({"x": X, "y": Y}, {"variable": "z"}, r"no variable 'z' \(--variable\).* x \(30, 40\)"),
        ({"x": X, "y": Y}, {"sample_axis": 2}, "--sample-axis 2"),
        ({"x": X, "y": Y}, {"groups": "run"}, "--groups needs a value of 'run'"),
        ({"x": X, "y": Y, "run": [1, 2]}, {"groups": "run"}, "each of the 30 samples"),
        ({"x": X, "y": Y}, {"protocol": "given"}, "No name in"),
        ({"x": X, "y": Y}, {"polarisations": "HH,VV"}, "names 2 channels"),
        ({"x": X, "y": Y + 1, "classes": list("abcd")}, {}, "which name each has"),
        ({"x_train": X, "y_train": Y, "x_test": X, "y_test": Y + 1}, {}, "lacks: 3"),
        ({"x_train": X, "y_train": Y, "x_test": X[:, 1:], "y_test": Y}, {}, "one shape"),
    ],
)
def test_faulty_data_names_the_cause(tmp_path, variables, options, message):
    with pytest.raises(DataError, match=message):
        load("custom", npz(tmp_path, **variables), **options)


@pytest.mark.parametrize(
    "options", [{"polarisations": "HH,HV,VH"}, {"test_fraction": 1}, {"test_labels": "y"}]
)
def test_faulty_options_are_refused(tmp_path, options):
    with pytest.raises(OptionError, match=next(iter(options)).replace("_", ".")):
        load("custom", npz(tmp_path, x=X, y=Y), **options)


def test_folders_without_classes_say_what_to_do(tmp_path):
    with pytest.raises(DataError, match="no samples in"):
        load("custom", tmp_path)
    write_image(tmp_path / "a.tif", CHIPS[0])
    with pytest.raises(DataError, match="one folder per class"):
        load("custom", tmp_path)
