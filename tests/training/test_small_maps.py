import keras
import numpy as np
import pytest

from keras_radar.training.small_maps import padding_small_maps

pytestmark = pytest.mark.every_backend


@pytest.mark.parametrize(
    ("sides", "size", "stride"), [((2, 2), 3, 1), ((4, 7), 5, 2), ((1, 3), 6, 4)]
)
def test_a_small_map_is_padded_beforehand_to_the_same_result(sides, size, stride, monkeypatch):
    layer = keras.layers.Conv2D(4, size, stride, "same")
    x = np.float32(np.random.default_rng(0).normal(size=(2, *sides, 3)))
    paddings, conv = [], keras.ops.conv
    monkeypatch.setattr(keras.ops, "conv", lambda *a: paddings.append(a[3]) or conv(*a))
    with padding_small_maps(layer):
        found = layer(x)
    assert set(paddings) == {"valid"}
    assert "convolution_op" not in vars(layer)
    np.testing.assert_allclose(*map(keras.ops.convert_to_numpy, (found, layer(x))), atol=1e-5)
