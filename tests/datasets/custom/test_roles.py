"""Which variables are labels, splits and recordings, and what is said of the rest."""

import logging

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from keras_radar.auditing import copies
from keras_radar.datasets import load, read_inputs
from keras_radar.errors import DataError, DataWarning
from tests.datasets.custom.advice import NAMES, every, follow, npz, pictures, rayleigh
from tests.made_up_files import complex_noise, made, write_mat5

pytestmark = pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning")

X = rayleigh(60, 24)
Y = np.arange(60) % 3
ROWS = np.arange(60)
ONE_HOT = np.eye(3)[Y]


def table(path, **columns):
    pd.DataFrame(X.astype(float)).add_prefix("c").assign(**columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("x", [X, (50 * X).round() + 2], ids=["fractions", "whole"])
@pytest.mark.parametrize("suffix", [".mat", ".csv"])
@pytest.mark.parametrize(("one", "whole"), [("0", "0:3"), ("-1", "-3:")])
def test_one_hot_columns_never_stay_among_the_samples(tmp_path, x, suffix, one, whole):
    matrix = np.c_[ONE_HOT, x] if one == "0" else np.c_[x, ONE_HOT]
    for name, rows in (("Training", matrix[:45]), ("Testing", matrix[45:])):
        path = tmp_path / f"{name}{suffix}"
        write_mat5(path, {name[1]: rows.T}) if suffix == ".mat" else np.savetxt(path, rows)
    for data in (load("custom", tmp_path), follow(tmp_path, f"--labels {whole}", labels=one)):
        assert_array_equal(data.test.x[..., 0], x[45:])
        assert (data.train.y.tolist(), data.class_names) == (Y[:45].tolist(), ["0", "1", "2"])


def test_one_hot_columns_that_name_the_classes(tmp_path):
    path = table(tmp_path / "a.csv", **dict(zip(NAMES, ONE_HOT.T, strict=True)))
    for data in (load("custom", path), follow(path, "--labels bus,car,van", labels="bus")):
        assert every(data)[1] == NAMES * 20


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"is_train": ROWS < 42}, None),
        ({"testMask": (ROWS >= 42) * 1.0}, None),
        ({"usage": np.where(ROWS < 42, "Training", "Testing")}, None),
        ({"train_idx": ROWS[:42]}, None),
        ({"trainInd": ROWS[:30] + 1, "valInd": ROWS[30:42] + 1, "testInd": ROWS[42:] + 1}, None),
        ({"test_idx": ROWS[42:]}, "--split from-0"),
        ({"held": np.r_[43:51, 60:50:-1]}, "--split held=from-1"),
        ({"te": ROWS[42:]}, "--split te=from-0"),
        ({"anything": ROWS >= 42}, "--split anything=1"),
        ({"part": np.where(ROWS < 42, "a", "b")}, "--split part=b"),
        ({"fold": np.minimum(ROWS // 6, 7)}, "--split fold=7"),
    ],
)
def test_a_split_is_found_by_its_values(tmp_path, variables, advice):
    path = npz(tmp_path / "a.npz", x=X, y=Y, **variables)
    data = follow(path, advice) if advice else load("custom", path)
    assert_array_equal(data.train.x[..., 0], X[:42])
    assert_array_equal(data.test.x[..., 0], X[42:])
    assert len(load("custom", path, split="none").test) == 12


def test_a_split_column_of_another_name(tmp_path):
    data = load(
        "custom", table(tmp_path / "a.csv", label=Y, subset=np.repeat(["test", "train"], 30))
    )
    assert_array_equal(data.test.x[..., 0], X[:30])


def test_a_numbered_split_in_a_struct(tmp_path):
    chips = rayleigh(12, 12, 1, 60)
    images = {"data": chips, "labels": Y + 1, "set": np.where(ROWS < 42, 1, 3)}
    meta = {"sets": ["train", "val", "test"], "classes": NAMES}
    data = follow(write_mat5(tmp_path / "a.mat", {"images": images, "meta": meta}), "--split set=3")
    assert_array_equal(data.test.x, np.moveaxis(chips, -1, 0)[42:])
    assert data.class_names == NAMES


def test_indices_that_overlap_or_leave_samples_out(tmp_path):
    path = npz(tmp_path / "a.npz", x=X, y=Y, train_idx=ROWS[:30], test_idx=ROWS[45:])
    data = load("custom", path)
    assert (len(data.train), len(data.test), "neither split" in data.unused[0]) == (30, 15, True)
    follow(npz(path, x=X, y=Y, train_idx=ROWS[:50], test_idx=ROWS[45:]), "--split none")


@pytest.mark.parametrize(
    "name", ["recording", "RecordingID", "track_no", "Pass", "flight number", "runid"]
)
def test_recordings_group_the_split_by_default(tmp_path, name):
    path = table(tmp_path / "a.csv", label=ROWS // 5 % 2, **{name: ROWS // 5})
    data = load("custom", path)
    assert set(data.train.meta["index"] // 5).isdisjoint(data.test.meta["index"] // 5)
    assert_array_equal(data.test.meta["group"], (data.test.meta["index"] // 5).astype(str))
    free = load("custom", path, groups="none")
    assert set(free.train.meta["index"] // 5) & set(free.test.meta["index"] // 5)
    assert "group" not in free.test.meta


@pytest.mark.parametrize("name", ["track_angle", "run_time", "n_runs", "compass", "band_pass"])
def test_other_names_are_no_recordings(tmp_path, name):
    data = load("custom", npz(tmp_path / "a.npz", x=X, y=Y, **{name: ROWS // 5}))
    assert "group" not in data.test.meta
    assert data.unused == [f"Variables and columns (1): {name}"]


def test_recordings_that_are_unclear_or_in_both_splits(tmp_path):
    path = npz(tmp_path / "a.npz", x=X, y=Y, flight=ROWS // 15, track=ROWS // 3)
    with pytest.raises(DataError, match="--groups: flight or track or none"):
        load("custom", path)
    assert len(load("custom", path, groups="flight").test) == 15
    npz(path, x=X, y=Y, run=ROWS % 15, is_test=ROWS >= 45)
    assert len(set(follow(path, "--protocol stratified").test.meta["index"] % 15)) == 3
    assert_array_equal(follow(path, "--groups none").test.x[..., 0], X[45:])
    follow(npz(path, x=X, y=Y, group=Y), "--groups none")


@pytest.mark.parametrize("shape", [(5, 12, 12), (6, 30)])
def test_files_of_many_samples_are_recordings(tmp_path, shape):
    for label, index in np.ndindex(3, 5):
        np.save(
            made(tmp_path / NAMES[label] / f"{index}.npy"), rayleigh(*shape, seed=[label, index])
        )
    data = load("custom", tmp_path)
    assert set(data.train.meta["file"]).isdisjoint(data.test.meta["file"])
    assert (len(data.test), len(set(data.train.meta["group"]))) == (3 * shape[0], 12)


def test_folders_named_for_recordings_group_the_split(tmp_path):
    for seed in range(3):
        pictures(tmp_path, f"{{name}}/pass{seed}/{{index}}.png", seed=seed)
    data = load("custom", tmp_path)
    assert (len(data.test), len(set(data.test.meta["group"]))) == (12, 3)


@pytest.mark.parametrize("seed", range(4))
def test_equal_samples_stay_together_and_are_no_recordings(tmp_path, seed):
    x = X.copy()
    x[:30:3] = x[0]
    data = load("custom", npz(tmp_path / "a.npz", x=x, y=Y), seed=seed)
    assert (copies(data), "group" in data.test.meta, len(set(data.test.y))) == ([], False, 3)


def test_plain_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["train/x"], file["train/y"] = X[:45], Y[:45]
        file["test/x"], file["test/y"] = X[45:], Y[45:]
        file.attrs["class_names"] = NAMES
    data = load("custom", tmp_path)
    assert_array_equal(data.test.x[..., 0], X[45:])
    assert data.class_names == NAMES


def test_an_object_array_is_left_out_unless_it_matters(tmp_path):
    class Trap:
        def __reduce__(self):
            return pytest.fail, ("It was unpickled",)

    objects = np.array([Trap()] * 60)
    with pytest.warns(DataWarning, match="notes holds pickled"):
        data = load("custom", npz(tmp_path / "a.npz", x=X, y=Y, notes=objects))
    assert_array_equal(every(data)[0][..., 0], X)
    for name in ("label", "recording"):
        with pytest.warns(DataWarning), pytest.raises(DataError, match=r"astype\(str\)"):
            load("custom", npz(tmp_path / "a.npz", x=X, kind=Y, **{name: objects}))


def test_what_cannot_be_read_says_how_to_save_it(tmp_path):
    path = write_mat5(tmp_path / "a.mat", {"x": X, "y": scipy.sparse.csc_matrix(ONE_HOT)})
    with (
        pytest.warns(DataWarning, match="sparse"),
        pytest.raises(DataError, match=r"save full\(y\)"),
    ):
        load("custom", path)
    np.savetxt(path, np.c_[X, Y])
    with pytest.raises(DataError, match=r"save -ascii.*suffix \.txt"):
        load("custom", path)
    assert_array_equal(every(load("custom", path.rename(tmp_path / "a.txt")))[0][..., 0], X)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_table_with_a_row_for_each_cell_is_named(tmp_path, labelled):
    long = pd.DataFrame({"sweep": ROWS // 12, "metres": ROWS % 12 / 4, "level": X[:, 0]})
    for name in NAMES:
        long.assign(thing=name).to_csv(made(tmp_path / name / "a.csv"), index=False)
    with pytest.raises(DataError, match="a row for each range cell"):
        load("custom", tmp_path, **{"labels": "thing"} if labelled else {"variable": "level"})


def test_the_reading_is_logged_and_accounts_for_the_rest(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("keras_radar"), "propagate", True)
    npz(tmp_path / "trial.npz", echo=X, kind=Y, run=ROWS // 3, gain=2.5, window=np.hanning(24))
    (tmp_path / "report.pdf").write_text("")
    with caplog.at_level(logging.INFO, "keras_radar"):
        data = load("custom", tmp_path)
    assert data.reading == {
        "samples": "60 of shape (24, 1), in echo, along axis 0",
        "values": "amplitudes",
        "channels": "1",
        "labels": "3 classes, from kind",
        "split": "48 training and 12 test samples, drawn with the seed 0",
        "groups": "20 recordings, from run",
    }
    assert all(text in caplog.text for text in data.reading.values())
    assert data.unused == [
        f"Files of other kinds (1): {tmp_path / 'report.pdf'}",
        "Variables and columns (2): window, gain",
    ]


def test_a_models_options_hold_where_they_give_meaning_and_yield_where_they_point(tmp_path):
    z = complex_noise(0, 60, 24, 3)
    right = np.stack([z.real, z.imag], axis=-1)
    stored = z[..., [0, 2, 1]]
    old = npz(tmp_path / "old.npz", a=stored.swapaxes(0, 1), b=z, c=Y, d=Y // 2, e=ROWS // 3)
    given = {
        "variable": "a",
        "sample_axis": 1,
        "labels": "c",
        "groups": "e",
        "polarisations": "HH,VV,HV",
    }
    trained = load("custom", old, **given)
    again = load("custom", old, defaults=trained.options)
    assert again.fingerprint == trained.fingerprint
    assert "--polarisations HH,VV,HV" in again.reading["from the model"]
    new = npz(tmp_path / "new.npz", x=stored, y=Y)
    data = load("custom", new, "test_only", defaults=given | {"pattern": "{label}_#.mat"})
    assert_array_equal(data.test.x, right)
    assert data.reading["from the model"] == "--polarisations HH,VV,HV"
    assert_array_equal(next(read_inputs(new, (24, 3, 2), defaults=given))[1], right)
    ((_, x),) = read_inputs(new, (24, 3, 2), defaults=given, polarisations="HH,HV,VV")
    assert_array_equal(x, right[:, :, [0, 2, 1]])


def test_new_files_are_read_as_the_training_files_were(tmp_path):
    whole = np.c_[(40 * X).round() - 60, Y]
    np.save(tmp_path / "old.npy", whole)
    trained = load("custom", tmp_path / "old.npy", labels=-1, values="db")
    np.save(tmp_path / "new.npy", whole[:, :-1])
    for name in ("old.npy", "new.npy"):
        ((_, x),) = read_inputs(tmp_path / name, (24, 1), defaults=trained.options)
        assert_allclose(x[..., 0], 10 ** (whole[:, :-1] / 20), rtol=1e-4)
    pictures(tmp_path / "chips", "{name}/{index}.png")
    record = {"chip_size": 16, "labels": "file-names"}
    assert next(read_inputs(tmp_path / "chips", (None, None, 1), defaults=record))[1].shape[1] == 16
    assert load("custom", tmp_path / "chips", defaults=record).class_names == NAMES


def test_recordings_in_a_file_of_their_own(tmp_path):
    npz(tmp_path / "a.npz", x=X, y=Y)
    np.save(tmp_path / "tracks.npy", ROWS // 6)
    test = load("custom", tmp_path).test
    assert_array_equal(test.meta["group"], (test.meta["index"] // 6).astype(str))


def test_an_angle_that_is_missing_leaves_the_others_known(tmp_path):
    rows = [
        f"{name},{angle},3,1,4,1,5" for name, angle in zip("aba", (10.5, "n/a", 30), strict=True)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["label,azimuth_deg,c0,c1,c2,c3,c4", *rows]))
    angles = load("custom", tmp_path, "test_only").test.meta["azimuth_deg"]
    np.testing.assert_array_equal(angles, [10.5, np.nan, 30])
