"""Finding the target, against where it was put."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar import datasets, layers, models
from keras_radar.layers.centring import shifted, target_offsets
from keras_radar.models import invariance
from tests.models.toys import SMALL, toy_data


def ground(rows, columns, seed=0):
    return np.random.default_rng(seed).rayleigh(1, (1, rows, columns, 1)).astype(np.float32)


@given(
    st.integers(70, 131), st.integers(70, 131), st.floats(0, 1), st.floats(0, 1), st.integers(-9, 9)
)
def test_a_chip_is_cropped_about_its_target_wherever_that_is(rows, columns, down, across, power):
    x = ground(rows, columns)
    x[:, :14, :24] += 12
    x = np.roll(x, (int(down * rows), int(across * columns)), (1, 2)) * np.float32(10.0**power)
    crop = shifted(x, target_offsets(x, 64), (64, 64))
    bright = np.argwhere(crop[0, :, :, 0] > 9 * 10.0**power)
    assert len(bright) == 14 * 24
    np.testing.assert_allclose(bright.mean(axis=0), 31.5, atol=1)


def test_of_two_targets_the_one_near_the_middle_is_taken():
    x = ground(128, 128)
    x[:, 60:72, 50:70] += 8
    x[:, 8:20, 100:122] += 12
    np.testing.assert_allclose(np.ravel(target_offsets(x, 64)), [2, -4], atol=1)


@given(st.sampled_from([(1,), (2,), (2, 2), (3, 2)]), st.integers(40, 150), st.integers(0, 200))
def test_a_profile_comes_out_the_same_at_any_shift(tail, cells, shift):
    x = np.random.default_rng(cells).normal(0, 0.05, (1, cells, *tail)).astype(np.float32)
    x[:, 3:10] += 1
    plain, moved = (shifted(one, target_offsets(one)) for one in (x, np.roll(x, shift, 1)))
    np.testing.assert_array_equal(plain, moved)
    np.testing.assert_array_equal(plain, np.roll(x, cells // 2 - 6, 1))


@pytest.mark.every_backend
@pytest.mark.parametrize(
    ("shape", "size"), [((40, 3, 2), None), ((41, 36, 2), 20), ((30, 30, 3, 2), 17)]
)
def test_the_layer_does_what_numpy_does_and_leaves_empty_samples(shape, size):
    x = np.random.default_rng(0).random((3, *shape), np.float32)
    x[0, 5:9, :2] += 9
    x[1] = np.roll(x[0], 20, 0)
    x[2] = 0
    offsets = target_offsets(x, size)
    assert not np.array(offsets)[:, 2].any()
    inputs = keras.Input(shape)
    found = keras.Model(inputs, layers.Centring(size)(inputs)).predict_on_batch(x)
    np.testing.assert_array_equal(found, shifted(x, offsets, size and (size, size)))
    np.testing.assert_array_equal(found[0], found[1])


def test_real_vehicles_are_found_where_they_were_moved(mstar_discs):
    x = datasets.load("mstar", mstar_discs, "confusers").train.x[::7]
    plain, moved = (np.array(target_offsets(one, 64)) for one in (x, np.roll(x, (24, -24), (1, 2))))
    assert np.abs(plain).max() <= 10
    assert np.mean((moved - plain).T == [24, -24]) > 0.97


def classes_of(draw, count=120):
    rng = np.random.default_rng(0)
    y = np.arange(count, dtype=np.int32) % 2
    x = np.stack([draw(label, rng) for label in y]).astype(np.float32)
    return datasets.Dataset(*[datasets.Split(x, y)] * 2, ["a", "b"])


@pytest.mark.parametrize(
    ("place", "length", "centres"), [(20, 0, False), (0, 4, True), (20, 4, True)]
)
def test_classes_that_differ_only_in_place_are_not_centred(place, length, centres):
    def draw(label, rng):
        x = rng.rayleigh(0.1, (64, 1))
        x[10 + place * label :][: 4 + length * label] += 1
        return x

    data = classes_of(draw)
    assert models.recipe_for("hrrpnet", data).model_options["centre"] is centres
    assert models.recipe_for("hrrpnet", data, centre=True).model_options["centre"]


@pytest.mark.parametrize("count", [10, 120])
@pytest.mark.parametrize("are_twins", [True, False])
def test_classes_that_are_mirror_images_are_not_mirrored(are_twins, count, monkeypatch):
    def draw(label, rng):
        x = rng.rayleigh(1, (64, 64, 1))
        x[20:44, 20:26] += 9
        x[(38 if are_twins or label else 20) :][:6, 20:44] += 9
        return x[:, ::-1] if (label if are_twins else rng.random() < 0.5) else x

    recipes = models.SARNet.recipes
    monkeypatch.setitem(recipes, "best", recipes["best"].with_options(mirror=0.5))
    assert models.recipe_for("sarnet", classes_of(draw, count)).mirror == (0 if are_twins else 0.5)


def test_a_few_samples_seldom_turn_centring_or_mirroring_off_by_luck():
    rng, y = np.random.default_rng(0), np.repeat(np.arange(3), 5)
    splits = [datasets.Split(rng.rayleigh(1, (15, 16, 16, 1)) ** 2, y) for _ in range(100)]
    for is_harmless in (invariance.centring_is_harmless, invariance.mirroring_is_harmless):
        assert sum(not is_harmless(split, None) for split in splits) <= 6


def test_the_simulators_clue_of_place_does_not_stop_centring(profiles, chips):
    assert models.recipe_for("itavit", profiles).model_options["centre"]
    assert models.recipe_for("lvit", chips).model_options["centre"]


def test_the_papers_models_are_left_alone_and_ours_keep_their_centring(tmp_path):
    data = toy_data("chip")
    assert models.LViT().centring is None
    assert not models.recipe_for("lvit", data, "paper").model_options.get("centre")
    models.create("lvit", data, centre=True, **SMALL["lvit"]).save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    answers = (
        model.predict_on_batch(np.roll(data.test.x, 5, 1)),
        model.predict_on_batch(data.test.x),
    )
    np.testing.assert_allclose(*answers, atol=1e-6)
