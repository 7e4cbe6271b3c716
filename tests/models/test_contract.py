"""What every model in the registry must do, on every backend."""

import inspect
import json

import keras
import numpy as np
import pytest

from keras_radar.datasets.views import view_indices
from keras_radar.errors import OptionError
from keras_radar.models import MODELS, create, recipe_for
from keras_radar.models.batching import takes_views
from keras_radar.recipes import Recipe
from keras_radar.training.trainer import Member, train_members
from tests.models.toys import LARGE, SMALL, toy_data

pytestmark = pytest.mark.every_backend

QUICK = Recipe(epochs=1, batch_size=8, learning_rate=0.015, schedule="cosine", warmup=0.1)


def quick_recipe(name):
    # A-ConvNet's size is fixed, and without normalisation it needs a gentler rate.
    if name == "aconvnet":
        return QUICK.with_options(batch_size=6, learning_rate=5e-4)
    # LViT has a single class token to learn through, and some seeds need longer.
    return QUICK.with_options(epochs=3, learning_rate=0.005) if name in ("lvit", "vit") else QUICK


@pytest.mark.parametrize("name", [name for name in MODELS if name not in LARGE])
def test_a_model_learns_and_survives_saving(name, tmp_path):
    data = toy_data(MODELS[name].kinds[0], count=72 if name == "aconvnet" else 480)
    options = SMALL.get(name, {})
    member = Member(create(name, data, **options))
    (model,) = train_members([member], quick_recipe(name), data, precision="float32").models

    test = data.test.take(slice(24))
    x = test.x[view_indices(test, model.num_views)] if takes_views(model) else test.x
    # One probe gives every output, for one compilation.
    outputs = model.probe(*model.intermediates).predict_on_batch(x)
    probabilities = outputs["probabilities"]
    assert probabilities.shape == (24, 3)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert np.mean(probabilities.argmax(axis=1) == test.y) > 0.9
    assert outputs["embedding"].shape[:-1] == (24,)
    if "attention" in outputs:
        assert outputs["attention"].shape[:-1] == (24,)
        assert outputs["attention"].min() >= 0
        np.testing.assert_allclose(outputs["attention"].sum(axis=1), 1, atol=1e-5)
    assert model.get_layer("classifier").output.shape == (None, 3)

    config = model.get_config()
    assert json.loads(json.dumps(config)) == config
    assert {option: config[option] for option in options} == options
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert type(loaded) is MODELS[name]
    assert loaded.get_config() == config
    assert loaded.class_names == data.class_names
    np.testing.assert_allclose(loaded.predict_on_batch(x), probabilities, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_recipes_name_only_the_models_own_options(name):
    cls = MODELS[name]
    assert "best" in cls.recipes
    for recipe in cls.recipes:
        for kind in cls.kinds:
            options = recipe_for(name, toy_data(kind), recipe).model_options
            assert set(options) <= {*cls.option_names(), "centre"}


@pytest.mark.parametrize("name", MODELS)
def test_every_option_is_documented_and_a_keyword(name):
    cls = MODELS[name]
    for option in cls.option_names():
        assert f" {option}: " in cls.__doc__
        parameter = inspect.signature(cls.__init__).parameters[option]
        assert parameter.kind is parameter.KEYWORD_ONLY


def test_a_class_of_ones_own_is_checked_before_it_is_trained(monkeypatch):
    class Unregistered(MODELS["cnn1d"]):
        recipes = {}  # noqa: RUF012

    monkeypatch.setitem(MODELS, "Mine", Unregistered)
    with pytest.raises(OptionError, match=r'has "best", and be decorated'):
        recipe_for("mine", toy_data("amplitude"))
