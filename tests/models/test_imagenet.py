"""The baselines from computer vision."""

import keras
import numpy as np
import pytest

from keras_radar import models
from keras_radar.errors import DataError, OptionError
from keras_radar.recipes import Recipe
from keras_radar.training import Member, train_members
from tests.models.toys import LARGE, SMALL, toy_data

pytestmark = [
    pytest.mark.every_backend,
    pytest.mark.skipif(keras.backend.backend() != "torch", reason="Compiling them takes minutes"),
]


@pytest.mark.parametrize(
    ("name", "published"),
    [("resnet18", 11_689_512), ("resnet50", 25_557_032), ("convnext", 28_589_128)],
)
def test_the_sizes_are_the_published_ones(name, published):
    model = models.MODELS[name](num_classes=1000)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == published


@pytest.mark.parametrize("name", LARGE)
def test_a_step_reaches_the_first_layer(name):
    data = toy_data("chip", count=6)
    model = models.create(name, data, **SMALL[name])
    before = keras.ops.convert_to_numpy(model.trainable_weights[0]).copy()
    train_members([Member(model)], Recipe(epochs=1), data, precision="float32")
    assert not np.array_equal(keras.ops.convert_to_numpy(model.trainable_weights[0]), before)


def test_pretrained_weights_are_timms_and_a_saved_model_needs_no_download(tmp_path, monkeypatch):
    import huggingface_hub
    import safetensors.numpy

    try:
        model = models.ResNet18(pretrained=True)
    except DataError as error:
        pytest.skip(str(error))
    file = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    theirs = safetensors.numpy.load_file(file)["conv1.weight"].transpose(2, 3, 1, 0)
    np.testing.assert_array_equal(model.get_weights()[0], theirs)
    model.save(tmp_path / "model.keras")
    monkeypatch.setattr("keras_radar.models.imagenet.hub_weights", pytest.fail)
    x = np.random.default_rng(0).rayleigh(size=(2, 64, 64, 1)).astype("f4")
    np.testing.assert_allclose(
        keras.saving.load_model(tmp_path / "model.keras").embed(x), model.embed(x)
    )
    with pytest.raises(OptionError, match="num_layers=12, not 2"):
        models.ViT(pretrained=True, num_layers=2)
