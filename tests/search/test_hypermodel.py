import keras
import keras_tuner
import numpy as np
import pytest

import keras_radar
from tests.searches import TINY


def close(*weights):
    return np.allclose(*map(keras.ops.convert_to_numpy, weights), atol=1e-5)


@pytest.mark.every_backend
def test_a_stock_tuner_trains_by_the_recipe_and_gives_its_models_back(profiles, tmp_path):
    grid = {"learning_rate": [0, 0.03]}
    hypermodel = keras_radar.HyperModel("itavit", profiles, grid=grid, batch_size=32, **TINY)
    tuner = keras_tuner.GridSearch(hypermodel, "val_accuracy", directory=tmp_path)
    tuner.search(epochs=3, verbose=0)
    validation = hypermodel.trials.data.test
    untrained = hypermodel.trials.configure(TINY).member(profiles).model
    changed = {}
    for trial, model in zip(tuner.oracle.get_best_trials(2), tuner.get_best_models(2), strict=True):
        guesses = model.predict_on_batch(validation.x).argmax(axis=1)
        assert np.mean(guesses == validation.y) == pytest.approx(trial.score)
        rate = hypermodel.choose(trial.hyperparameters)["learning_rate"]
        changed[rate] = not all(map(close, model.trainable_weights, untrained.trainable_weights))
    assert changed == {0: False, 0.03: True}


def test_given_arrays_it_is_plain_fit(profiles):
    hypermodel = keras_radar.HyperModel("itavit", profiles, grid={"lambda": [1]}, **TINY)
    hp = keras_tuner.HyperParameters()
    x, y = profiles.train.x[:32], profiles.train.y[:32]
    history = hypermodel.fit(hp, hypermodel.build(hp), x, y, epochs=2, verbose=0).history
    assert len(history["accuracy"]) == 2


def test_lists_that_kerastuner_refuses_come_back_as_given(profiles):
    grid = {"features": ["none", "amplitude"], "fresh_noise": [False, True], "lambda": [0, 0.5]}
    hypermodel, hp = keras_radar.HyperModel(data=profiles, grid=grid), keras_tuner.HyperParameters()
    first = hypermodel.choose(hp)
    assert first == {"features": None, "fresh_noise": False, "attention_weight": 0}
    assert first["fresh_noise"] is False
    hp.values = {choice.name: choice.values[1] for choice in hp.space}
    last = {"features": "amplitude", "fresh_noise": True, "attention_weight": 0.5}
    assert hypermodel.choose(hp) == last
