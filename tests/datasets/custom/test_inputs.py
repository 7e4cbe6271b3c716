import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.io

import keras_radar
from keras_radar.datasets import load, read_inputs
from keras_radar.errors import DataError
from tests.made_up_files import complex_noise, write_image, write_mstar, write_native

CHIP = (None, None, 1)
Z = complex_noise(0, 6, 16, 3)
PAIRS = np.stack([Z.real, Z.imag], axis=-1)
X = np.abs(Z[..., 0])


def read(paths, shape, **options):
    batches = list(read_inputs(paths, shape, **options))
    assert all(x.dtype == np.float32 and len(names) == len(x) for names, x in batches)
    names = [name.rpartition("/")[2] for names, _ in batches for name in names]
    return names, np.concatenate([x for _, x in batches])


@pytest.mark.filterwarnings("ignore:This copy of MSTAR differs")
@pytest.mark.parametrize("native", [False, True])
def test_chips_and_their_profiles_are_those_of_the_datasets(tmp_path, native):
    write_mstar(tmp_path, native=native, side=131, per_class=1)
    for name, shape in (("mstar", CHIP), ("mstar_hrrp", (128, 1))):
        test = load(name, tmp_path).test
        _, x = read(test.meta["file"].tolist(), shape, chips_as_profiles=True)
        np.testing.assert_array_equal(x, test.x)


def test_batches_are_bounded_and_of_one_shape(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((5, 20, 20)))
    write_native(tmp_path / "b.015", complex_noise(0, 20, 20))
    write_image(tmp_path / "c.PNG", np.ones((24, 200), np.uint8))
    scipy.io.savemat(tmp_path / "d.mat", {"complex_img": np.ones((30, 20)), "other": np.eye(9)})
    (tmp_path / "README.txt").write_text("Chips")
    shapes = [x.shape[:3] for _, x in read_inputs(tmp_path, CHIP, batch_size=4)]
    assert shapes == [(4, 20, 20), (2, 20, 20), (1, 24, 128), (1, 20, 30)]


def test_memory_does_not_grow_with_the_number_of_files(tmp_path):
    path = write_image(tmp_path / "a.png", np.ones((128, 128), np.uint8))
    list(read_inputs(path, CHIP))
    tracemalloc.start()
    count = sum(len(x) for _, x in read_inputs([path] * 300, CHIP, batch_size=8))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 300
    assert peak < 50 * 128 * 128 * 4


@pytest.mark.parametrize("stored", [Z, Z.T, PAIRS])
def test_the_models_shape_finds_the_sample_axis(tmp_path, stored):
    np.savez(tmp_path / "a.npz", x=stored, y=np.arange(6) % 2, range_m=X[0])
    names, x = read(tmp_path / "a.npz", (16, 3, 2))
    assert names == [f"a.npz[{index}]" for index in range(6)]
    np.testing.assert_array_equal(x, PAIRS)


def test_one_profile_is_named_by_its_file_and_a_table_loses_its_labels(tmp_path):
    np.save(tmp_path / "a.npy", X[0])
    pd.DataFrame(X[1:]).assign(label="car").to_csv(tmp_path / "b.csv")
    names, x = read(tmp_path, (16, 1))
    assert names[:2] == ["a.npy", "b.csv[0]"]
    np.testing.assert_array_equal(x[..., 0], X)


def test_both_splits_of_a_file_are_read_unless_one_is_named(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=X[:4], y_train=[0, 1, 0, 1], x_test=X[4:], y_test=[0, 1])
    converted = keras_radar.convert(load("custom", tmp_path), tmp_path / "b.npz")
    for path in (tmp_path / "a.npz", converted):
        names, x = read(path, (16, 1))
        assert names[3:5] == [f"{path.name}:x_train[3]", f"{path.name}:x_test[0]"]
        np.testing.assert_array_equal(x[..., 0], X)
        np.testing.assert_array_equal(read(path, (16, 1), variable="x_test")[1][..., 0], X[4:])


def test_a_square_matrix_of_profiles_needs_its_axis(tmp_path):
    np.save(tmp_path / "a.npy", X[:, :6])
    with pytest.raises(DataError, match="--sample-axis"):
        read(tmp_path, (6, 1))
    np.testing.assert_array_equal(read(tmp_path, (6, 1), sample_axis=1)[1][..., 0], X[:, :6].T)


@pytest.mark.parametrize(
    ("stored", "shape", "message"),
    [
        (Z, (20, 3, 2), r"takes polarimetric profiles of shape \(20, 3, 2\), but .*a\.npy"),
        (np.abs(Z), (16, 3, 2), "takes polarimetric"),
        (X[0], CHIP, r"takes chips, but .* \(16, 1\)"),
        (X * np.inf, (16, 1), r"a\.npy has NaN or infinite"),
    ],
)
def test_samples_that_the_model_cannot_take_are_refused(tmp_path, stored, shape, message):
    np.save(tmp_path / "a.npy", stored)
    with pytest.raises(DataError, match=message):
        read(tmp_path, shape)


def test_nothing_to_read_is_an_error(tmp_path):
    (tmp_path / "a.pdf").write_text("")
    with pytest.raises(DataError, match="holds nothing to classify"):
        read(tmp_path, CHIP)
    with pytest.raises(DataError, match=r"suffix what .*a\.pdf is"):
        read(tmp_path / "a.pdf", CHIP)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_chips_in_one_file_are_not_taken_for_polarisations(count, tmp_path):
    chips = np.random.default_rng(0).random((count, 32, 32, 1), np.float32)
    np.save(tmp_path / "stack.npy", chips)
    ((_, x),) = read_inputs(tmp_path / "stack.npy", (None, None, 1))
    np.testing.assert_array_equal(x, chips)
    np.save(tmp_path / "bare.npy", chips[..., 0])
    with pytest.raises(DataError, match="--sample-axis"):
        list(read_inputs(tmp_path / "bare.npy", (None, None, 1)))
