"""The zoo's models for any of KerasTuner's tuners."""

import json
from collections.abc import Sequence
from typing import Any

import keras
import keras_tuner

from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.models.blueprints import Trainable, blueprint
from keras_radar.models.state import read, variables_of, write
from keras_radar.runs.runner import run_trainings
from keras_radar.runs.sources import DataSource, load_data
from keras_radar.search.grids import GridSource, Point
from keras_radar.search.trials import Trials, score_trial


class HyperModel(keras_tuner.HyperModel):
    """A model, with each list of a grid as a `Choice`.

    `tuner.search()` with no data trains by the recipe on part of the training split, and reports
    `val_accuracy` on the rest. Given data, as in `tuner.search(x, y, validation_data=...)`, it
    calls Keras' `fit`, without the recipe's schedule and augmentation.

    Args:
        name: What to train, as `train` takes it.
        data: A dataset. By default the simulated one that fits the model.
        grid: As in `tune`. For ranges in place of lists, override `choose`.
        recipe: The recipe that the chosen values change.
        seed: Seeds the models, and chooses the validation samples.
        holdout: The share of the training split that scores the trials.
        **options: Model or recipe options to hold at one value.
    """

    def __init__(
        self,
        name: Trainable = "itavit",
        data: DataSource = None,
        *,
        grid: GridSource | None = None,
        recipe: str = "best",
        seed: int = 0,
        holdout: float = 0.2,
        **options: Any,
    ) -> None:
        model = blueprint(name)
        super().__init__(name=model.name)
        data = load_data(data, model.default_dataset, for_training=True)
        self.trials = Trials(model, data, recipe, seed, holdout)
        self.choices = self.trials.grid(grid, options).choices()

    def choose(self, hp: keras_tuner.HyperParameters) -> Point:
        """Returns the options that `hp` stands for, as `keras_radar.train` takes them."""
        return {name: _choice(hp, name, values) for name, values in self.choices.items()}

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        """Returns a compiled model."""
        configuration = self.trials.configure(self.choose(hp))
        model, optimizer = (
            configuration.member(self.trials.data).model,
            configuration.recipe.make_optimizer(),
        )
        model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
        return model

    def fit(
        self, hp: keras_tuner.HyperParameters, model: keras.Model, *data: Any, **options: Any
    ) -> Any:
        """Trains the model, and returns its metrics."""
        if data or "x" in options:
            return model.fit(*data, **options)
        point = self.choose(hp)
        if "batch_size" in options:
            point["batch_size"] = options["batch_size"]
        if "epochs" in options:
            # Hyperband gives a model that has been trained up to `initial_epoch`.
            point |= {"epochs": options["epochs"] - options.get("initial_epoch", 0), "min_steps": 0}
        configuration = self.trials.configure(point, init=model)
        [(_, outcome)] = run_trainings([configuration], score_trial)
        if not outcome.models:
            raise keras_tuner.errors.FailedTrialError(outcome.reason)
        if model.trainable_variables:
            write(variables_of(model), read(variables_of(outcome.models[0])))
        model.training_record = TrainingRecord.of(self.trials.data)
        metrics = {"val_accuracy": outcome.record["score"]}
        # One of the tuner's callbacks saves the weights, for `get_best_models`.
        callbacks = keras.callbacks.CallbackList(options.get("callbacks"), model=model)
        callbacks.on_train_begin()
        callbacks.on_epoch_end(0, metrics)
        callbacks.on_train_end(metrics)
        return metrics


def _choice(hp: keras_tuner.HyperParameters, name: str, values: Sequence[Any]) -> Any:
    """KerasTuner takes lists of one type only: whole numbers, real numbers or texts."""
    types = set(map(type, values))
    if types in ({int}, {float}, {str}):
        return hp.Choice(name, list(values))
    if types == {int, float}:
        return hp.Choice(name, [float(value) for value in values])
    return json.loads(hp.Choice(name, [json.dumps(value) for value in values]))
