"""Small models whose every weight counts, as a trained model's do."""

import numpy as np

from keras_radar import models
from keras_radar.evaluation.rejection import OUTPUTS
from keras_radar.layers.rejection import Classes, Rejection, Tail, contrast_floors
from keras_radar.models.batching import predict_batches
from keras_radar.signal import holds_pairs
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


def samples_for(model, count=5, seed=1):
    """Random samples, of which the first is empty. Chips have a size that no check has seen."""
    shape = [size or model.crop_size + 3 for size in model.input_shape[1:]]
    x = np.random.default_rng(seed).normal(size=(count, *shape)).astype(np.float32) ** 3
    x[0] = 0
    return x if holds_pairs(shape) else np.abs(x)


def with_rejection(model):
    """Gives the model a test for "unknown" to which samples like `samples_for`'s are ordinary."""
    own = predict_batches(model.probe(*OUTPUTS), samples_for(model, 128, seed=2))
    contrast, embeddings = own["contrast"][1:], own["embedding"][1:]
    classes = Classes.of(embeddings[:60], np.arange(60) % 3)
    tail = Tail.of(classes.log_distance(embeddings[60:]))
    model.set_rejection(Rejection(contrast_floors(contrast), [(classes, tail)], 199))
    return model
