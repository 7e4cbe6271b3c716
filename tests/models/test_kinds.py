"""Chips of several channels, polarimetric chips and dual-polarimetric profiles."""

import keras
import numpy as np
import pytest

from keras_radar import layers, models, signal
from keras_radar.datasets import Dataset, Split
from keras_radar.training import Member, train_members
from tests.models.toys import LARGE, SMALL, toy_data


def by_relation(shape):
    """Two classes of one span, which differ in their last channel's phase, or else its share."""
    rng, y = np.random.default_rng(0), np.arange(256, dtype=np.int32) % 2
    pairs = signal.holds_pairs(shape)
    x = rng.rayleigh(0.1, (256, *shape[: len(shape) - pairs]))
    x[:, 4:9] += 1
    if pairs:
        x = x * np.exp(2j * np.pi * rng.random((*x.shape[:-1], 1)))
        x[y == 1, ..., -1] *= -1
        x = np.stack([x.real, x.imag], axis=-1)
    else:
        x[..., 0] *= 3
        x[y == 1] = x[y == 1, ..., ::-1]
    split = Split(x.astype(np.float32), y)
    return Dataset(split.take(slice(224)), split.take(slice(224, None)), ["a", "b"])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        pytest.param("lvit", (14, 13, 3, 2), marks=pytest.mark.every_backend),
        ("sarnet", (14, 13, 2)),
        ("itavit", (22, 2, 2)),
    ],
)
def test_what_lies_between_the_channels_is_learned(name, shape):
    data = by_relation(shape)
    extra = {} if name == "itavit" else {"image_size": 8, "ground": 0.3, "occlusion": 0.2}
    recipe = models.recipe_for(name, data, epochs=3, batch_size=16, **SMALL[name], **extra)
    member = Member(models.create(name, data, **recipe.model_options))
    [model] = train_members([member], recipe, data, precision="float32").models
    assert model.centring is not None
    assert np.mean(model.predict_on_batch(data.test.x).argmax(axis=1) == data.test.y) > 0.9


@pytest.mark.parametrize("name", [name for name in models.MODELS if name not in LARGE])
def test_every_model_is_built_for_the_new_kind_of_its_family(name):
    data = toy_data(models.MODELS[name].kinds[1])
    options = models.recipe_for(name, data, centre=True, **SMALL[name]).model_options
    model = models.create(name, data, **options)
    assert model.input_shape[-2:] == data.train.x.shape[-2:]
    assert model.with_options().centring is not None


def test_each_pixel_gets_the_features_of_a_range_cell():
    x = np.random.default_rng(0).normal(size=(2, 5, 4, 3, 2)).astype(np.float32)
    found = keras.ops.convert_to_numpy(layers.PolarimetricFeatures("amplitude_pauli")(x))
    hh, hv, vv = np.moveaxis(signal.to_complex(x), -1, 0)
    pauli = np.abs(np.stack([hh + vv, hh - vv, 2 * hv], axis=-1))
    np.testing.assert_allclose(
        found[..., 3:], pauli / pauli.max((1, 2, 3), keepdims=True), atol=1e-5
    )


def test_two_polarisations_give_their_relative_phase():
    x = np.random.default_rng(0).normal(size=(2, 9, 2, 2)).astype(np.float32)
    found = keras.ops.convert_to_numpy(layers.PolarimetricFeatures()(x))
    first, second = np.moveaxis(x @ [1, 1j], -1, 0)
    np.testing.assert_allclose(
        np.angle(found[..., 2:] @ [1, 1j]), np.angle(first / second), atol=1e-4
    )
