"""The zoo on chips that are not like MSTAR's."""

import numpy as np
import pytest

import keras_radar
from keras_radar import datasets, models
from keras_radar.datasets import Dataset, Split
from keras_radar.errors import DataError


def ships(side, length):
    x = np.random.default_rng(0).rayleigh(size=(8, side, side, 1)).astype("f4")
    x[:, (side - length) // 2 : (side + length) // 2, side // 2 - 8 : side // 2 + 8] *= 10
    y = np.arange(4, dtype=np.int32) % 2
    return Dataset(Split(x[:4], y), Split(x[4:], y), ["a", "b"])


@pytest.mark.parametrize("name", ["sarnet", "lvit", "cnn_svm", "cdspp"])
def test_the_crop_grows_with_the_targets_and_the_network_does_not(name):
    small, large = ships(256, 32), ships(256, 208)
    usual, grown = (
        models.create(name, data, **models.recipe_for(name, data).model_options)
        for data in (small, large)
    )
    assert (usual.crop_size, grown.crop_size) == (64, 208)
    assert grown.count_params() == usual.count_params()
    assert grown.options["image_size"] <= 64


def test_mstar_as_ones_own_data_keeps_the_usual_crop(mstar_folders):
    data = datasets.load("custom", mstar_folders)
    assert models.recipe_for("sarnet", data).model_options["crop_size"] == 64


def test_chips_of_two_channels_get_advice_that_works(tmp_path):
    data = ships(16, 8)
    np.savez(
        file := tmp_path / "a.npz", vh=data.train.x[..., 0], vv=data.test.x[..., 0], y=data.train.y
    )
    model = models.SARNet(num_classes=2, crop_size=16, num_stages=1, class_names=["0", "1"])
    with pytest.raises(DataError, match="--channels span"):
        keras_radar.evaluate(model, datasets.load("custom", file))
    with pytest.warns(match="can't be checked"):
        assert (
            keras_radar.evaluate(model, datasets.load("custom", file, channels="span"))["count"]
            == 2
        )
