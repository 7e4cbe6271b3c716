"""Small models whose every weight counts, as a trained model's do."""

import numpy as np

from keras_radar import models
from keras_radar.models.batching import predict_batches
from tests.models.toys import SMALL, toy_data


def small_model(name, kind=None, *, seed=0, **options):
    data = toy_data(kind or models.MODELS[name].kinds[0])
    model = models.create(name, data, seed=seed, **SMALL.get(name, {}) | options)
    if not model.trainable_weights:
        model = model.finish(data.train, seed)
        logits = predict_batches(model.probe("logits"), samples_for(model))["logits"]
        model.calibration.temperature.assign(logits.std())  # Else every probability is 0 or 1.
        return model
    rng = np.random.default_rng(seed)
    model.set_weights([w + rng.uniform(-0.05, 0.05, w.shape) for w in model.get_weights()])
    model.calibration.temperature.assign(0.7)
    model.calibration.threshold.assign(0.5)
    return model


def samples_for(model, count=5):
    """Random samples, of which the first is empty. Chips have a size that no check has seen."""
    shape = [size or model.crop_size + 3 for size in model.input_shape[1:]]
    x = np.random.default_rng(1).normal(size=(count, *shape)).astype(np.float32) ** 3
    x[0] = 0
    return x if shape[-2:] == [3, 2] else np.abs(x)
