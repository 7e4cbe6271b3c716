"""The limits on a training, which are checked before it takes memory or touches a folder."""

from concurrent.futures import ThreadPoolExecutor

import keras

from keras_radar import models
from keras_radar.datasets import Dataset
from keras_radar.errors import KerasRadarError, OptionError, first_line
from keras_radar.layers.chips import check_chip_size
from keras_radar.models.blueprints import Blueprint
from keras_radar.recipes import Recipe
from keras_radar.training.batches import epoch_shape

MAX_SEED = 2**31
MAX_REPEATS = 1000
MAX_EPOCHS = 100_000

MAX_STEPS = 10**7
"""The most gradient steps of one model."""

MAX_WEIGHTS = 2 * 10**8
MAX_WEIGHTS_OF_REPEATS = 2 * 10**9

MAX_COUNTS = {"num_layers": 64, "num_blocks": 16, "num_stages": 16, "num_views": 64, "window": 255}
"""The limits on the options that repeat a part of the graph, which takes time but few weights."""


def check_steps(plan: Recipe, count: int) -> None:
    """Raises `OptionError` if the recipe takes too many epochs or steps on `count` samples."""
    epochs, steps = plan.epochs_for(count), epoch_shape(count, plan.batch_size)[0]
    if epochs > MAX_EPOCHS or epochs * steps > MAX_STEPS:
        raise OptionError(
            f"Training would take {epochs:,} epochs and {epochs * steps:,} steps, but the limits "
            f"are {MAX_EPOCHS:,} and {MAX_STEPS:,}. Give fewer epochs, or a larger batch_size."
        )


def check_model(model: Blueprint, data: Dataset, plan: Recipe, repeats: int) -> None:
    """Raises a `KerasRadarError` unless the recipe's model can be built within the limits."""
    for option, most in MAX_COUNTS.items() if model.radar_class else ():
        if isinstance(count := plan.model_options.get(option), int) and count > most:
            raise OptionError(f"{option} is {count:,}, but the limit is {most}. Give a lower one.")
    try:
        # Keras notes the outline's variables for each thread, to fill them at the next chance.
        with ThreadPoolExecutor(1) as thread:
            built = thread.submit(_outline, model, data, plan).result()
    except KerasRadarError:
        raise
    except Exception as error:  # Each backend has its own errors for a bad shape.
        options = ", ".join(f"{option}={value!r}" for option, value in plan.model_options.items())
        raise OptionError(
            f"{model.name} can't be built{options and f' with {options}'}: {first_line(error)}"
        ) from error
    if built.crop_size:
        check_chip_size(data.train.x.shape[1:], built.crop_size)
    weights = built.count_params()
    if weights > MAX_WEIGHTS or weights * repeats > MAX_WEIGHTS_OF_REPEATS:
        raise OptionError(
            f"{model.name} would have {weights:,} weights, but the limits are {MAX_WEIGHTS:,} for "
            f"one model and {MAX_WEIGHTS_OF_REPEATS:,} for all repeats. Give smaller sizes."
        )


def _outline(model: Blueprint, data: Dataset, plan: Recipe) -> models.RadarModel:
    """Builds a model of the zoo with variables that have shapes, but take no memory.

    The user's own is built whole, and tried on samples.
    """
    if model.radar_class:
        with keras.StatelessScope(initialize_variables=False):
            options = {k: v for k, v in plan.model_options.items() if k != "pretrained"}
            return models.create(model, data, **options)
    built = models.create(model, data, **plan.model_options)
    if not built.trainable_variables:
        raise OptionError(f"{model.name} has no weights to train. Unfreeze some of its layers.")
    return built.storable() if isinstance(built, models.OwnModel) else built
