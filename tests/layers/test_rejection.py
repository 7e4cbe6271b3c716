"""The test for "unknown", against closed forms and held-out draws."""

import keras
import numpy as np
import pytest
from scipy import stats

import keras_radar
from keras_radar import models
from keras_radar.errors import DataWarning, OptionError
from keras_radar.evaluation.calibration import train_calibrated
from keras_radar.evaluation.rejection import answer
from keras_radar.layers.rejection import Classes, Contrast, Tail, contrast_floors
from keras_radar.training import Member
from tests.planted import echo_data, echoes, scenes


@pytest.mark.parametrize("count", [99, 400])
@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
def test_the_share_of_new_scores_under_a_rate_is_that_rate(count, rate):
    rng, scores = np.random.default_rng(0), np.linspace(-3, 6, 2000, dtype=np.float32)
    tails = (Tail.of(rng.normal(size=count)).log_share(scores) for _ in range(200))
    shares = [stats.norm.sf(scores[np.argmax(logs <= np.log(rate))]) for logs in tails]
    assert np.mean(shares) == pytest.approx(rate, rel=0.2)


@pytest.mark.parametrize("width", [8, 600])
def test_the_distance_sees_a_small_step_where_no_class_varies(width):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    x = np.zeros((2, 400, width), np.float32)
    x[..., :3] = rng.normal(0, 0.1, (2, 400, 3)) + np.eye(3)[y]
    classes = Classes.of(x[0], y)
    assert (
        classes.log_distance(x[1] + 0.3 * np.eye(width)[-1]).min()
        > np.median(classes.log_distance(x[1])) + 1
    )


@pytest.mark.every_backend
def test_speckle_has_rayleighs_spread_and_a_constant_has_none():
    x = np.random.default_rng(0).rayleigh(1e-6, (2, 200, 200, 1)).astype(np.float32)
    x[1] = 7
    found = keras.ops.convert_to_numpy(Contrast(180)(x))
    np.testing.assert_allclose(found[0, :2], [np.sqrt(4 / np.pi - 1), 0], atol=0.02)
    assert not found[1].any()


def test_a_class_of_clutter_leaves_no_floor():
    targets, clutter = np.tile([[1.0, 0.8], [2.0, 0.9]], (50, 1)), np.tile([0.2, 0.01], (10, 1))
    assert (contrast_floors(targets) > 0.6).all()
    assert (contrast_floors(np.r_[targets, clutter]) < 0).all()


def test_a_chip_with_its_shadow_on_another_side_falls_under_a_floor():
    (x, masks), layer = scenes(), Contrast(64)
    x = x.x * np.where(np.roll(masks == 2, -10, axis=1), 0.2, 1)[..., None].astype(np.float32)
    floors = contrast_floors(layer.call(x))
    assert (layer.call(scenes(seed=1)[0].x) > floors).all()
    for turns in (1, 2, 3):
        assert (layer.call(np.rot90(x, turns, (1, 2)))[:, 2] < floors[2]).all()


def trained(count, seeds=1):
    data = echo_data((count,) * 3)
    recipe = models.recipe_for("lda", data, validation_fraction=0.4)
    members = [Member(models.create("lda", data, **recipe.model_options), s) for s in range(seeds)]
    return train_calibrated(members, recipe, data)[0].models


@pytest.fixture(scope="module")
def model():
    return trained(400)[0]


def test_ordinary_samples_are_rejected_at_the_rate_and_others_always(model):
    ordinary = np.roll(echoes((600,) * 3, seed=5).x, 77, axis=1)
    for rate in (0.01, 0.1):
        assert rate / 2 < answer(model, ordinary, rate).unknown.mean() < rate * 2
    rng = np.random.default_rng(0)
    others = [rng.rayleigh(size=(40, 256, 1)), np.zeros((1, 256, 1)), np.ones((1, 256, 1))]
    rows = keras_radar.predict(model, np.concatenate(others))
    assert {row["label"] for row in rows} == {"unknown"}
    assert {row["best_guess"] for row in rows} <= set(model.class_names)
    named = keras_radar.predict(model, np.concatenate(others), unknown=False)
    assert [row["label"] for row in named] == [row["best_guess"] for row in rows]
    assert keras_radar.predict(model, others[0], fuse=True)[0]["label"] == "unknown"


def test_a_saved_ensemble_keeps_the_test_inside_its_graph(model, tmp_path):
    x = echoes((3,) * 3, seed=6, variety=0.3).x
    models.Ensemble([model, model.with_options()]).save(tmp_path / "half.keras")
    assert keras.saving.load_model(tmp_path / "half.keras").rejection is None
    models.Ensemble([model]).save(tmp_path / "whole.keras")
    inside = keras.saving.load_model(tmp_path / "whole.keras").probe("typicality")
    found = inside.predict_on_batch(x)["typicality"]
    np.testing.assert_allclose(found, answer(model, x).typicality, rtol=0.02)


def test_too_little_data_for_the_rate_is_said(model):
    x = np.random.default_rng(0).rayleigh(size=(4, 256, 1))
    with pytest.warns(DataWarning, match="needs 999 held-out samples, but the model had 480"):
        keras_radar.predict(model, x, reject_rate=0.001)
    with pytest.raises(OptionError, match="contradict"):
        keras_radar.predict(model, x, reject_rate=0.1, unknown=False)
    [small] = trained(6)
    assert {row["label"] for row in keras_radar.predict(small, x)} == {"unknown"}
    with pytest.raises(OptionError, match="enough samples to hold some out"):
        keras_radar.predict(small, x, reject_rate=0.1)
