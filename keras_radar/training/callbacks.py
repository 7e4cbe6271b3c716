"""The user's Keras callbacks, which are told of each epoch."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras

from keras_radar.errors import OptionError

_SETTING_THE_RATE = (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau)


def check_callbacks(callbacks: Sequence[Any]) -> None:
    """Raises `OptionError` for anything but callbacks that can have their effect."""
    for callback in callbacks:
        if not isinstance(callback, keras.callbacks.Callback):
            raise OptionError(f"callbacks must be a list of Keras callbacks, but has {callback!r}.")
        if isinstance(callback, _SETTING_THE_RATE):
            raise OptionError(
                f"{type(callback).__name__} would have no effect, since the recipe sets the rate "
                "at each step. Give schedule=, warmup= and learning_rate= in its place."
            )


class EpochCallbacks:
    """Shows callbacks the members' trainings as one long `fit`, without its hooks for batches.

    Args:
        callbacks: The callbacks.
        model: What they see. It must hold the present weights at each `end_epoch`.
        epochs: The epochs of all members together.
    """

    def __init__(self, callbacks: Sequence[Any], model: keras.Model, epochs: int) -> None:
        if not hasattr(model, "optimizer"):
            model.optimizer = None  # TensorBoard asks for it.
        self.model = model
        self.callbacks = keras.callbacks.CallbackList(list(callbacks), model=model, epochs=epochs)
        self.callbacks.on_train_begin()

    def end_epoch(self, epoch: int, row: Mapping[str, Any]) -> bool:
        """Tells them of an epoch, counted from 0. Returns whether one asked to stop."""
        self.model.stop_training = False
        self.callbacks.on_epoch_begin(epoch)
        self.callbacks.on_epoch_end(epoch, {k: v for k, v in row.items() if isinstance(v, float)})
        return self.model.stop_training

    def end(self) -> None:
        """Tells them that training is over."""
        self.callbacks.on_train_end()
