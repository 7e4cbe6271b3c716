"""What the user's Keras settings and weight files must not change in a model."""

import keras
import numpy as np
import pytest

from keras_radar import models
from keras_radar.keras_internals import all_layers
from tests.models.toys import SMALL, toy_data

pytestmark = pytest.mark.every_backend


@pytest.mark.parametrize("name", ["sarnet", "hrrpnet", "cdspp"])
def test_channels_first_changes_no_model(name):
    data = toy_data(models.MODELS[name].kinds[0])
    usual = models.create(name, data, **SMALL[name]).embed(data.test.x)
    keras.config.set_image_data_format("channels_first")
    try:
        other = models.create(name, data, **SMALL[name])
        assert {getattr(layer, "data_format", "") for layer in other.layers} == {
            "",
            "channels_last",
        }
        np.testing.assert_array_equal(other.embed(data.test.x), usual)
        assert keras.config.image_data_format() == "channels_first"
    finally:
        keras.config.set_image_data_format("channels_last")


def test_loading_weights_keeps_the_attention_weight(tmp_path):
    models.ITAViT(**SMALL["itavit"]).save_weights(tmp_path / "a.weights.h5")
    model = models.ITAViT(**SMALL["itavit"] | {"attention_weight": 7.0})
    model.load_weights(tmp_path / "a.weights.h5")
    (layer,) = [layer for layer in all_layers(model) if hasattr(layer, "penalty_weight")]
    assert keras.ops.convert_to_numpy(layer.penalty_weight) == 7
