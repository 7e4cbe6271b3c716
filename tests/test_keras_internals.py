import keras
import numpy as np
import pytest

from keras_radar import keras_internals

pytestmark = pytest.mark.every_backend


def test_layers_are_found_at_every_depth():
    inner = keras.layers.Dense(2)
    model = keras.Sequential([keras.Input([3]), keras.Sequential([inner])])
    assert inner in keras_internals.all_layers(model)
    assert inner not in model.layers


def test_a_shared_layer_counts_each_call():
    layer = keras.layers.Dense(3)
    layer(layer(keras.Input([3])))
    assert keras_internals.call_count(layer) == 2


def test_a_recurrent_layer_knows_its_length():
    layer = keras.layers.GRU(2)
    layer(keras.Input([7, 3]))
    assert keras_internals.sequence_length(layer) == 7


def test_an_optimiser_knows_each_variables_place():
    layer, optimizer = keras.layers.Dense(2), keras.optimizers.SGD()
    layer.build((None, 3))
    optimizer.build([layer.bias, layer.kernel])
    assert keras_internals.variable_index(optimizer, layer.kernel) == 1


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="It is TensorFlow's shortcut")
def test_steps_without_a_pipeline_are_fits():
    x, y = np.float32(np.random.default_rng(0).normal(size=(2, 8, 3)))
    ours, theirs = (
        keras.Sequential([keras.Input([3]), keras.layers.Dense(3, kernel_initializer="ones")])
        for _ in range(2)
    )
    for model in (ours, theirs):
        model.compile("adam", "mse")
    for _ in range(2):
        logs = keras_internals.run_steps(ours, [(x[:4], y[:4]), (x[4:], y[4:])])
    history = theirs.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0).history
    assert logs == {"loss": pytest.approx(history["loss"][-1])}


def test_steps_are_counted_and_metrics_are_built():
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(1)])
    model.compile("sgd", "mse", metrics=["mae"])
    x, y, before = np.ones((4, 3), "f4"), np.ones((4, 1), "f4"), len(model.metrics_variables)
    keras_internals.build_metrics(model, x, y)
    assert len(model.metrics_variables) > before
    model.fit(x, y, batch_size=2, verbose=0)
    counter = keras_internals.step_counter(model.optimizer)
    assert keras.ops.convert_to_numpy(counter) == 2
    assert any(counter is variable for variable in model.optimizer.variables)


def test_keras_hub_finds_its_mask_functions():
    keras_internals.offer_mask_functions()
    from keras.src.backend import get_keras_mask

    assert get_keras_mask(keras.ops.ones(2)) is None
