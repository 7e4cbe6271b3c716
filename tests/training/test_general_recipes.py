"""The general recipes, on networks and data that they were not chosen on."""

import logging
import types

import keras
import numpy as np
import pytest

from keras_radar.datasets import Dataset, Split
from keras_radar.models.base_recipes import general_recipes
from keras_radar.models.blueprints import seeded
from keras_radar.training import Member, engines, train_members, trainer


def dots(places):
    """Chips of 16 x 12 pixels, each class with one bright pixel at its own place."""
    y = np.arange(128) % len(places)
    x = np.float32(np.random.default_rng(0).uniform(0.05, 0.1, (2, 128, 16, 12, 1)))
    x[:, np.arange(128), *np.transpose(places)[:, y]] = 1
    return Dataset(Split(x[0], y), Split(x[1], y), [str(place) for place in places])


def network(classes):
    with seeded(0):
        stack = [keras.layers.Flatten(), keras.layers.Dense(32, "relu")]
        return keras.Sequential([keras.Input((16, 12, 1)), *stack, keras.layers.Dense(classes)])


@pytest.mark.every_backend
def test_no_class_is_erased_that_is_anothers_mirror_image_or_lies_a_pixel_away():
    data = dots([(8, 3), (8, 8), (9, 3), (8, 4)])
    recipe = general_recipes("chip")["best"].with_options(epochs=60)
    (model,) = train_members([Member(network(4))], recipe, data).models
    answers = keras.ops.convert_to_numpy(keras.ops.softmax(model(data.test.x)))
    assert answers[np.arange(128), data.test.y].min() > 0.6


def test_a_long_training_says_first_how_long_it_will_take(monkeypatch, caplog):
    ticks = iter(range(0, 1000, 40))
    monkeypatch.setattr(engines, "time", types.SimpleNamespace(perf_counter=lambda: next(ticks)))
    monkeypatch.setattr(trainer, "_engine", engines.FitEngine)
    monkeypatch.setattr(trainer.log, "handlers", [caplog.handler])
    recipe = general_recipes("chip")["quick"].with_options(epochs=3, batch_size=16)
    members, said = [Member(network(2)), Member(network(2))], []
    with caplog.at_level(logging.INFO, trainer.log.name):
        train_members(
            members, recipe, dots([(1, 1), (9, 9)]), progress=lambda *_: said.append(caplog.text)
        )
    # Four steps took 40 s by that clock, and there are 2 x 3 x 8.
    assert "Training will take about 8 min for these 2 models." in said[0]
    assert said[-1] == said[0]
