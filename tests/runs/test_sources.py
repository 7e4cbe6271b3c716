"""What `predict` and `evaluate` make of the data that a model was trained on."""

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar.errors import DataError
from tests.exporting.small_models import small_model
from tests.made_up_files import write_image


@pytest.fixture(scope="module")
def model():
    return small_model("cnn1d", "amplitude")


@pytest.mark.parametrize("trained_on", ["mstar_hrrp/soc", "tfds:mstar_hrrp/soc", "custom/given"])
def test_chips_become_profiles_for_their_own_dataset_or_on_request(
    trained_on, model, cli, tmp_path
):
    pixels = np.random.default_rng(0).integers(0, 256, (22, 30), np.uint8)
    chip = write_image(tmp_path / "chip.png", pixels)
    profile = np.linalg.norm(pixels.astype(np.float32), axis=1)[None, :, None]
    expected = model.predict_on_batch(profile).max()
    model.trained_on = trained_on
    asked = trained_on.startswith("custom")
    (row,) = keras_radar.predict(model, chip, from_chips=asked)
    assert row["probability"] == pytest.approx(expected, abs=1e-5)
    if asked:
        model.save(path := tmp_path / "model.keras")
        assert f",{row['probability']}," in cli("predict", path, chip, "--from-chips")[1]
        assert cli("predict", path, chip)[:2] == (2, "")


def test_one_sigmoid_output_is_refused():
    layers = [keras.Input((8, 1)), keras.layers.Flatten(), keras.layers.Dense(1, "sigmoid")]
    with pytest.raises(DataError, match="also for two classes"):
        keras_radar.predict(keras.Sequential(layers), np.ones((2, 8, 1)))


def test_a_chip_smaller_than_the_crop_is_named(tmp_path):
    for name, side in (("a.png", 12), ("b.png", 11)):
        write_image(tmp_path / name, np.eye(side, dtype=np.uint8))
    with pytest.raises(DataError, match=r"b\.png: The model crops 12 x 12"):
        keras_radar.predict(small_model("lvit"), tmp_path)
