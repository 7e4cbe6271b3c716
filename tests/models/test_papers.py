"""ITAViT and LViT, used as plain Keras models."""

import keras
import numpy as np
import pytest

from keras_radar import signal
from keras_radar.errors import DataError, OptionError
from keras_radar.models import Ensemble, ITAViT, LViT
from keras_radar.models.blueprints import seeded

pytestmark = pytest.mark.every_backend

TINY = {"hidden_dim": 16, "mlp_dim": 16, "num_heads": 2, "num_layers": 1}


def block_weights(width, mlp):
    return 4 * width + 4 * (width + 1) * width + (width + 1) * mlp + (mlp + 1) * width


def trainable(model):
    return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)


def test_the_defaults_are_the_papers_models(profiles):
    itavit, lvit = ITAViT(), LViT()
    embedding = 7 * 64 + (6 * 64 + 1) * 128 + 24 * 128
    assert trainable(itavit) == embedding + 2 * block_weights(128, 512) + 2 * 128 + 129 * 10
    assert trainable(lvit) == 257 * 256 + 10 * 256 + 2 * block_weights(256, 512) + 512 + 257 * 10
    chips = np.random.default_rng(0).random((3, 61, 50, 1))
    for model, x, patches in ((itavit, profiles.test.x[:3], 24), (lvit, chips, 9)):
        attention = model.attention(x)
        assert attention.shape == (3, patches)
        np.testing.assert_allclose(attention.sum(axis=1), 1, atol=1e-5)


def test_the_attention_loss_draws_the_attention_toward_the_span(profiles):
    span = np.abs(signal.to_complex(profiles.test.x)) ** 2 @ [1, 2, 1]
    span = span.reshape(-1, 24, 6).sum(axis=2) / span.sum(axis=1, keepdims=True)
    errors = {}
    for weight in (0.0, 100.0):
        with seeded(0):
            model = ITAViT(attention_weight=weight, ppl_dim=8, **TINY)
        model.compile(keras.optimizers.Adam(1e-2), "sparse_categorical_crossentropy")
        model.fit(profiles.train.x, profiles.train.y, epochs=4, shuffle=False, verbose=0)
        logs = model.evaluate(profiles.test.x, profiles.test.y, verbose=0, return_dict=True)
        errors[weight] = np.mean((model.attention(profiles.test.x) - span) ** 2)
        assert logs["attention_loss"] == pytest.approx(errors[weight], rel=1e-3)
    assert errors[100.0] < errors[0.0] / 3


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize(("cls", "shape"), [(ITAViT, (144, 3, 2)), (LViT, (50, 50, 1))])
def test_plain_fit_works_under_mixed_precision(cls, shape, policy):
    x = np.float32(np.random.default_rng(0).random((16, *shape)) * 1e9)
    keras.config.set_dtype_policy(policy)
    try:
        model = cls(dropout=0.0, **TINY)
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        losses = model.fit(x, np.zeros(16, int), epochs=12, verbose=0).history["loss"]
    finally:
        keras.config.set_dtype_policy("float32")
    assert losses[-1] < losses[0]
    assert model.get_layer("encoder_0").compute_dtype == policy.removeprefix("mixed_")
    assert model.output.dtype == "float32"


@pytest.mark.parametrize("shape", [(100, 3, 2), (100, 1)])
def test_itavit_takes_other_lengths_and_amplitudes(shape):
    model = ITAViT(input_shape=shape, num_classes=4, classifier_activation=None, **TINY)
    x = np.random.default_rng(0).random((2, *shape))
    assert model.attention(x).shape == (2, 17)
    logits = model.predict(x, verbose=0)
    assert logits.shape == (2, 4)
    assert not np.allclose(logits.sum(axis=1), 1)


@pytest.mark.parametrize("shape", [(2, 144, 3), (2, 144, 3, 2)])
def test_a_phase_is_never_dropped_silently(shape):
    model, x = ITAViT(**TINY), np.full(shape, 1 + 1j)
    model.compile("adam", "sparse_categorical_crossentropy")
    for use in (model, model.attention, model.predict, lambda x: model.fit(x, np.zeros(2))):
        with pytest.raises((ValueError, RuntimeError), match="to_pairs"):
            use(x)


def test_bad_input_and_options_are_named():
    model = LViT(**TINY)
    with pytest.raises(DataError, match="40 x 40"):
        model.attention(np.ones((1, 40, 40, 1)))
    with pytest.raises(ValueError, match="40 x 40"):
        model.predict(np.ones((1, 40, 40, 1)), verbose=0)
    with pytest.raises(DataError, match="NaN"):
        model.attention(np.full((1, 48, 48, 1), np.nan))
    with pytest.raises(OptionError, match="Did you mean 'patch_size'"):
        LViT(patch_sise=8)


def test_an_ensemble_averages_its_members_and_can_be_saved(tmp_path):
    members = [LViT(class_names=list("abc"), num_classes=3, **TINY) for _ in range(2)]
    x = np.float32(np.random.default_rng(0).random((8, 48, 48, 1)))
    Ensemble(members).save(tmp_path / "both.keras")
    ensemble = keras.saving.load_model(tmp_path / "both.keras")
    expected = np.mean([member.predict_on_batch(x) for member in members], axis=0)
    np.testing.assert_allclose(ensemble.predict_on_batch(x), expected, atol=1e-6)
    assert ensemble.class_names == ["a", "b", "c"]
    with pytest.raises(OptionError, match="one list of classes"):
        Ensemble([members[0], members[0].with_options(class_names=list("cba"))])
