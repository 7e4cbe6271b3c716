import json

import numpy as np
import pytest

import keras_radar
from keras_radar.datasets import Dataset, Split, load
from keras_radar.errors import DataError, OptionError, OutputError


@pytest.fixture
def data():
    x = np.random.default_rng(0).random((4, 8, 3, 2), np.float32)
    meta = {"azimuth_deg": np.array([0, 1, np.nan, 3]), "serial": np.array(list("abcd"), object)}
    train = Split(x, np.array([0, 1, 1, 0], np.int32), meta, clean=x / 2)
    test = Split(x[:2], np.array([-1, 1], np.int32))
    facts = {"simulated": True, "snr_db": 5.0, "clutter": "k", "range_m": np.arange(8.0)}
    return Dataset(train, test, ["van", "=car"], "sim_hrrp", "eoc", **facts)


def test_everything_comes_back(data, tmp_path):
    read = load("custom", keras_radar.convert(data, tmp_path / "new" / "a.npz"))
    assert read.fingerprint == data.fingerprint
    assert (read.title, read.snr_db, read.clutter) == ("a.npz (simulated)", 5, "k")
    assert read.options["converted_from"]["protocol"] == "eoc"
    np.testing.assert_array_equal(read.range_m, data.range_m)
    np.testing.assert_array_equal(read.train.clean, data.train.clean)
    np.testing.assert_equal(read.train.meta, data.train.meta)
    assert read.test.clean is None
    with np.load(tmp_path / "new" / "a.npz") as plain:
        np.testing.assert_array_equal(plain["x_test"], data.test.x)


def test_no_file_is_lost(data, tmp_path):
    path = keras_radar.convert(data, tmp_path / "a.npz")
    with pytest.raises(OutputError, match="--overwrite"):
        keras_radar.convert(data, path)
    with pytest.raises(OutputError, match="was read from"):
        keras_radar.convert(load("custom", path, shots=1), path, overwrite=True)
    with pytest.raises(OptionError, match=r"\.npz"):
        keras_radar.convert(data, tmp_path / "a.mat")
    assert len(load("custom", path).train) == 4
    keras_radar.convert(data, path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]


def test_a_later_format_or_another_split_is_refused(data, tmp_path):
    path = keras_radar.convert(data, tmp_path / "a.npz")
    with pytest.raises(OptionError, match="split is fixed"):
        load("custom", path, "stratified")
    np.savez(path, keras_radar=json.dumps({"format_version": 2}))
    with pytest.raises(DataError, match="format version 2"):
        load("custom", path)


def test_only_a_converted_file_is_ever_replaced(data, tmp_path):
    np.savez(tmp_path / "labels.npz", y=[1, 2])
    with pytest.raises(OutputError, match="did not write it"):
        keras_radar.convert(data, tmp_path / "labels.npz", overwrite=True)
    assert np.load(tmp_path / "labels.npz")["y"].tolist() == [1, 2]
