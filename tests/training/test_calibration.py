"""Calibration inside the one training."""

import dataclasses

import keras
import numpy as np
import pytest

from keras_radar import models
from keras_radar.datasets import Split, hold_out
from keras_radar.evaluation.calibration import _divide, train_calibrated
from keras_radar.recipes import Recipe
from keras_radar.training import Member, trainer
from tests.models.toys import SMALL, toy_data

DATA = toy_data("amplitude", count=600, noise=0.8)
RECIPE = Recipe(
    epochs=4,
    batch_size=20,
    optimizer="muon",
    learning_rate=5e-3,
    schedule="linear",
    label_smoothing=0.4,
    validation_fraction=0.3,
)


def members(count=1, name="itavit", data=DATA):
    return [Member(models.create(name, data, seed=s, **SMALL[name]), s) for s in range(count)]


def test_validation_samples_are_never_trained_on(monkeypatch):
    drawn, draw = [], trainer.epoch_batches
    monkeypatch.setattr(trainer, "epoch_batches", lambda *a: drawn.append(draw(*a)) or drawn[-1])
    done, (found,) = train_calibrated(members(), RECIPE, DATA)
    numbered = dataclasses.replace(DATA.train, meta={"place": np.arange(600)})
    rest = set(hold_out(numbered, 0.3)[0].meta["place"])
    assert [set(batches.ravel()) for batches in drawn] == [rest] * 4
    assert found["validation_count"] == 180
    assert found["history"][-1]["validation_accuracy"] == found["validation_accuracy"]
    assert len(found["history"]) == 4
    assert not any("pilot" in row for row in done.histories[0])

    # Label smoothing alone would leave the answers far less sure than they are right.
    answers = done.models[0].predict_on_batch(DATA.test.x)
    assert found["temperature"] < 0.7
    right = answers.argmax(axis=1) == DATA.test.y
    assert answers.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.05)
    assert 0.01 < np.mean(answers.max(axis=1) < done.models[0].threshold) < 0.1


def test_each_member_keeps_its_own_calibration_through_a_stop(tmp_path, monkeypatch):
    _, undisturbed = train_calibrated(members(2), RECIPE, DATA)
    assert undisturbed[0]["temperature"] != undisturbed[1]["temperature"]
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)

    def stop(task, done, note):
        if done > 0.85:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_calibrated(members(2), RECIPE, DATA, checkpoints=tmp_path, progress=stop)
    done, resumed = train_calibrated(members(2), RECIPE, DATA, checkpoints=tmp_path)
    assert resumed == undisturbed
    assert done.models[1].threshold == pytest.approx(resumed[1]["threshold"])


def test_a_training_that_a_callback_ends_early_is_calibrated_where_it_ended():
    stop = keras.callbacks.EarlyStopping("loss", min_delta=10, patience=1)
    longer = RECIPE.with_options(epochs=20)
    done, (found,) = train_calibrated(members(), longer, DATA, callbacks=[stop])
    validation = hold_out(DATA.train, 0.3)[1]
    labels = done.models[0].predict_on_batch(validation.x).argmax(axis=1)
    assert found["validation_accuracy"] == np.mean(labels == validation.y)


def test_a_classical_method_is_calibrated_on_samples_that_it_was_not_fitted_to():
    data = toy_data("chip", count=150, noise=1.2)
    done, (found,) = train_calibrated(members(1, "cdspp", data), RECIPE, data)
    # A nearest neighbour gets every sample right that it holds.
    assert found["validation_accuracy"] < 1
    rest = hold_out(data.train, 0.3)[0]
    np.testing.assert_array_equal(done.models[0].predict_on_batch(rest.x).argmax(axis=1), rest.y)
    assert done.models[0].options["num_exemplars"] == len(rest) // 3


def held_positions(y, **meta):
    split = Split(np.random.default_rng(0).random((len(y), 64, 1), np.float32), y, meta)
    return np.setdiff1d(np.arange(len(y)), _divide(None, split, 0.1)[0])


def test_whole_sectors_are_held_out_and_they_differ_between_classes():
    y, azimuth = np.repeat([0, 1], 360), np.tile(np.arange(360.0), 2)
    held = held_positions(y, azimuth_deg=azimuth)
    assert len(held) == 72
    assert set(np.unique(held // 4, return_counts=True)[1]) == {4}
    assert set(azimuth[held[:36]]) != set(azimuth[held[36:]])


@pytest.mark.parametrize(("recordings", "count"), [(2, 0), (3, 80), (10, 24)])
def test_recordings_are_held_out_whole_unless_that_would_cost_half(recordings, count):
    group = np.arange(240) * 2 * recordings // 240
    held = held_positions(np.repeat([0, 1], 120), group=group)
    assert len(held) == count
    assert np.isin(group, group[held]).sum() == count


def test_a_rare_class_keeps_all_its_samples():
    y = np.repeat([0, 1], [200, 5])
    assert y[held_positions(y)].tolist() == [0] * 20


@pytest.mark.parametrize(("classes", "count"), [(2, 0), (4, 0), (5, 5)])
def test_too_few_samples_to_calibrate_on_are_trained_on(classes, count):
    assert len(held_positions(np.repeat(np.arange(classes), 12))) == count
