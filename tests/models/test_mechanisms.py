"""What sets each neural comparison method apart."""

import itertools

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras import ops

from keras_radar.models import MODELS, AConvNet, create, recipe_for
from keras_radar.models.blocks import range_windows
from keras_radar.models.chips.restricted_autoencoder import DistanceRestriction
from keras_radar.models.profiles.scram import PowerLaw
from tests.models.toys import SMALL, toy_data


def small(name, **options):
    data = toy_data(MODELS[name].kinds[0])
    return create(name, data, **SMALL[name] | options), data.train


def layers_of(model, kind):
    return [layer for layer in model.layers if isinstance(layer, kind)]


def outputs_of(model, tensors, x):
    return keras.Model(model.input, tensors).predict_on_batch(x)


@given(st.integers(1, 300), st.integers(1, 30))
def test_windows_cover_every_cell_once_in_few_steps(cells, num_steps):
    windows = range_windows(keras.KerasTensor((None, cells, 2)), num_steps)
    overlapping = range_windows(keras.KerasTensor((None, cells, 2)), num_steps, overlap=True)
    _, steps, width = windows.shape
    assert steps <= num_steps
    assert (steps - 1) * width < 2 * cells <= steps * width
    assert overlapping.shape == (None, steps, 2 * width)


def test_overlapping_windows_are_centred_on_the_plain_ones():
    windows = range_windows(np.arange(1.0, 7.0).reshape(1, 6, 1), 3, overlap=True)
    assert ops.convert_to_numpy(windows)[0].tolist() == [[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 0]]


def test_taran_classifies_its_states_weighted_by_the_attention_it_reports():
    model, train = small("taran")
    states = outputs_of(model, layers_of(model, keras.layers.GRU)[0].output, train.x)
    expected = np.einsum("ns,nsw->nw", model.attention(train.x), states)
    np.testing.assert_allclose(model.embed(train.x), expected, atol=1e-5)


def test_tacnn_weights_its_local_features_by_the_attention_it_reports():
    model, train = small("tacnn")
    local = layers_of(model, keras.layers.Bidirectional)[0].input
    weighted = layers_of(model, keras.layers.Flatten)[0].input
    local, weighted = outputs_of(model, [local, weighted], train.x)
    np.testing.assert_allclose(weighted, local * model.attention(train.x)[..., None], atol=1e-6)


def test_scram_classifies_every_level():
    model, _ = small("scram", num_layers=3)
    assert len(layers_of(model, keras.layers.Bidirectional)) == 3
    assert model.get_layer("classifier").input.shape[-1] == 3 * 2 * SMALL["scram"]["hidden_dim"]


def test_the_power_law_keeps_signs_and_learns_its_exponent_through_empty_cells():
    x = np.float32([[0.0], [0.04], [-0.25], [0.64]])
    model = keras.Sequential([keras.Input((1,)), PowerLaw()])
    np.testing.assert_allclose(model.predict_on_batch(x)[:, 0], [0, 0.2, -0.5, 0.8], atol=1e-6)
    model.compile(keras.optimizers.SGD(5.0), "mse")
    for _ in range(100):
        model.train_on_batch(x, x**3)
    assert np.exp(model.get_weights()[0]) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(("name", "hears_phase"), [("convlstm", True), ("cnn1d", False)])
def test_only_convlstm_hears_a_common_phase(name, hears_phase):
    model, train = small(name)
    turned = train.x[..., ::-1] * np.float32([-1, 1])
    assert np.allclose(model.embed(train.x), model.embed(turned), atol=1e-4) != hears_phase


def test_pwaet_pays_for_what_its_decoder_misses():
    data = toy_data("amplitude", cells=24)
    model = create("pwaet", data, **SMALL["pwaet"] | {"knee": 0, "reconstruction_weight": 3.0})
    decoder = model.get_layer("decoder")
    decoder.set_weights([np.zeros(decoder.kernel.shape), np.full(4, 0.25)])
    model(data.train.x)
    scaled = data.train.x / data.train.x.max(axis=1, keepdims=True)
    assert float(sum(model.losses)) == pytest.approx(3 * np.mean((scaled - 0.25) ** 2), rel=1e-4)


@pytest.mark.parametrize("form", ["whole", "column", "one_hot"])
def test_the_restriction_is_the_mean_squared_difference_within_classes(form):
    codes, y = np.random.default_rng(0).normal(size=(7, 4)), np.array([0, 1, 0, 2, 1, 0, 3])
    pairs = [(i, j) for i, j in itertools.combinations(range(7), 2) if y[i] == y[j]]
    expected = 0.5 * np.mean([(codes[i] - codes[j]) ** 2 for i, j in pairs])
    layer = DistanceRestriction(0.5)
    layer(codes)
    labels = {"whole": y, "column": y[:, None], "one_hot": np.eye(4)[y]}[form]
    assert float(layer.label_loss(labels)) == pytest.approx(expected, rel=1e-4)


def test_the_autoencoders_loss_has_both_terms_under_plain_keras():
    def loss(**weights):
        model, train = small("restricted_autoencoder", **weights)
        model.compile("adam", "sparse_categorical_crossentropy")
        return model.evaluate(train.x, train.y, verbose=0)

    plain = loss(reconstruction_weight=0, restriction_weight=0)
    assert loss(reconstruction_weight=1, restriction_weight=0) > plain + 0.01
    assert loss(reconstruction_weight=0, restriction_weight=10) > plain + 0.01


def test_aconvnet_has_the_published_size():
    model = AConvNet()
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 303_498
    maps = [layer.output.shape[1:] for layer in layers_of(model, keras.layers.Conv2D)]
    assert maps == [(84, 84, 16), (38, 38, 32), (14, 14, 64), (3, 3, 128)]


def test_mksff_joins_every_kernel_size_at_every_depth():
    model, _ = small("mksff_cnn", crop_size=16)
    found = [(conv.filters, conv.kernel_size[0]) for conv in layers_of(model, keras.layers.Conv2D)]
    assert sorted(found) == list(itertools.product([3, 6], [1, 3]))
    assert layers_of(model, keras.layers.Dense)[0].input.shape[-1] == 4 * 2 * (3 + 6)


def test_each_view_joins_a_stage_later_and_counts():
    model, train = small("multiview_cnn", num_views=4, num_stages=3)
    shapes = [conv.input.shape[1::2] for conv in layers_of(model, keras.layers.Conv2D)]
    assert sorted(shapes) == [(3, 24), (6, 4), (6, 4), (6, 8), *[(12, 1)] * 4]
    x = train.x[np.eye(5, 4, dtype=int)]  # Each of the first four rows differs in one view.
    embedding = model.embed(x)
    assert np.abs(embedding[:4] - embedding[4]).max(axis=1).min() > 1e-3


@pytest.mark.parametrize("name", [name for name in MODELS if "chip" in MODELS[name].kinds])
def test_the_best_recipe_fits_small_chips(name):
    data = toy_data("chip")
    options = dict(SMALL.get(name, {}))
    options["crop_size"] = recipe_for(name, data).model_options["crop_size"]
    assert create(name, data, **options).crop_size == 13


@pytest.mark.parametrize("kind", ["polarimetric", "amplitude"])
@pytest.mark.parametrize("name", ["cnn1d", "rnn1d", "tacnn", "taran", "pwaet"])
def test_a_rival_gets_the_features_and_augmentation_of_itavit(name, kind):
    def given_to(name):
        recipe = recipe_for(name, toy_data(kind))
        inputs = [recipe.model_options.get(option) for option in ("features", "knee")]
        return [*inputs, recipe.shift, recipe.stretch, recipe.optimizer, recipe.fresh_noise]

    assert given_to(name) == given_to("itavit")
