"""Few labels: adding a class from five samples, and the recipes for a few chips."""

import dataclasses

import numpy as np
import pytest

import keras_radar
from keras_radar import models
from keras_radar.datasets import Dataset
from keras_radar.errors import DataError
from keras_radar.recipes import Recipe
from keras_radar.runs.entrants import Entrant
from keras_radar.training import Member, train_members, trainer
from keras_radar.training.rare_classes import widen_rare_classes
from tests.models.toys import SMALL
from tests.planted import NAMES, echo_data, scenes

DATA = echo_data((150, 100, 5))


def small(data=DATA):
    return models.create("cnn1d", data, **SMALL["cnn1d"])


@pytest.mark.parametrize(("class_weight", "share"), [("auto", 0.3), (None, 0.02)])
def test_a_rare_class_is_drawn_as_often_as_the_others(monkeypatch, class_weight, share):
    drawn, draw = [], trainer.epoch_batches
    monkeypatch.setattr(trainer, "epoch_batches", lambda *a: drawn.append(draw(*a)) or drawn[-1])
    train_members([Member(small())], Recipe(epochs=4, class_weight=class_weight), DATA)
    assert np.mean(DATA.train.y[np.array(drawn)] == 2) == pytest.approx(share, rel=0.2)


def test_a_rare_class_takes_the_room_that_held_out_samples_leave():
    model, rng = small(), np.random.default_rng(0)
    held_y = rng.integers(2, size=4000)
    logits = 9 * np.eye(3)[held_y] + rng.normal(size=(4000, 3))
    after = widen_rare_classes(model, DATA.train.y, logits, held_y)
    # The lead is normal, with a mean of 9 and a variance of 2.
    expected = [0, 0, 9 - 2.576 * np.sqrt(2)]
    np.testing.assert_allclose(model.get_layer("classifier").get_weights()[1], expected, atol=0.3)
    assert 0.002 < np.mean(after.argmax(axis=1) != held_y) <= 0.005
    assert widen_rare_classes(model, np.arange(15) % 3, logits, held_y) is logits


def test_a_new_class_alone_is_refused_with_the_way_to_add_it(cli, tmp_path):
    old = echo_data((4, 4), (4, 4))
    small(dataclasses.replace(old, class_names=["car", "van"])).save(tmp_path / "old.keras")
    new = Dataset(old.train.take(old.train.y == 0), old.test.take(old.test.y == 0), ["bus"])
    with pytest.raises(DataError, match=r"forget car, van.*old training data too"):
        keras_radar.train("cnn1d", new, init=tmp_path / "old.keras", out=tmp_path / "run")
    (tmp_path / "bus").mkdir()
    for at, profile in enumerate(new.train.x):
        np.save(tmp_path / f"bus/{at}.npy", profile[:, 0])
    given = ("--source", tmp_path / "bus", "--init", tmp_path / "old.keras")
    code, _, error = cli("train", "cnn1d", *given, "--out", tmp_path / "run")
    assert code == 2
    assert "old training data too" in error


@pytest.mark.parametrize(("count", "rotation_deg"), [(15, 20), (75, 5)])
def test_few_chips_are_turned_more_in_own_and_shared_recipes(count, rotation_deg):
    data = Dataset(scenes(count)[0], scenes(3, seed=1)[0], NAMES)
    shared = Entrant(model="lvit").configure(data, "best", {}).recipe
    assert models.recipe_for("sarnet", data).rotation_deg == shared.rotation_deg == rotation_deg
    assert models.recipe_for("sarnet", data, rotation_deg=1).rotation_deg == 1
    assert models.recipe_for("lvit", data, "paper").rotation_deg == 0
    # The first and the last class are each other's mirror image.
    assert shared.mirror == 0
