"""From a Keras model to a TensorFlow graph that converts into few, fast operators.

Keras writes some layers in forms that no converter recognises: a dense layer becomes eight ONNX
operators, and a layer normalisation twelve. Here they get equal forms that become one each. The
check of every export compares the result with the untouched model.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from keras_radar.evaluation.rejection import answer_tensors
from keras_radar.exporting.checking import check_batch
from keras_radar.exporting.description import describe
from keras_radar.exporting.formats import KEEP_FLOAT
from keras_radar.exporting.sweeps import described_sweep, traced_profiles
from keras_radar.keras_internals import all_layers, sequence_length
from keras_radar.layers import Centring, ChipScale
from keras_radar.layers.base import Float32Layer
from keras_radar.models.batching import gives_logits
from keras_radar.polarimetry.pairs import Tensor


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    """Runs models without tracing them, which for a few samples takes longer than they do."""
    before = tf.config.functions_run_eagerly()
    with warnings.catch_warnings(action="ignore"):  # It warns of tf.data, which is not in use.
        tf.config.run_functions_eagerly(True)
        try:
            yield
        finally:
            tf.config.run_functions_eagerly(before)


def trace(model: keras.Model, description: dict[str, Any]) -> Any:
    """Returns a `tf.function` from raw arrays to the described outputs. It alters `model`."""
    names = [name for name in description["outputs"] if name in ("probabilities", "attention")]
    sweep, reject_rate = described_sweep(description), description["reject_rate"]
    with eagerly():
        softmax = gives_logits(model, check_batch(describe(model)["input"])[:1])
    # The test for "unknown" is no part of the model's own graph.
    tested = getattr(model, "rejection", None) is not None
    for layer in {*all_layers(model), *all_layers(model.probe("typicality") if tested else model)}:
        _simplify(layer)

    def serve(x: Tensor) -> dict[str, Tensor]:
        if sweep:
            x = _scoped(traced_profiles, x, sweep, model.input_shape[1:])
        outputs = answer_tensors(model, x, names, reject_rate or 0.0)
        if softmax:
            outputs["probabilities"] = tf.nn.softmax(outputs["probabilities"])
        return {name: outputs[name] for name in description["outputs"]}

    spec = tf.TensorSpec(description["input"]["shape"], tf.float32, description["input"]["name"])
    return tf.function(serve, input_signature=[spec], autograph=False)


def _simplify(layer: keras.Layer) -> None:
    if isinstance(layer, keras.layers.RNN) and sequence_length(layer):
        layer.unroll = True  # LiteRT has no loop over a batch of any size.
    if form := _FORMS.get(type(layer)):
        layer.call = functools.partial(form, layer)
    if isinstance(layer, Float32Layer) or layer.name == "classifier":
        layer.call = functools.partial(_scoped, layer.call)


def _scoped(call: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    with tf.name_scope(KEEP_FLOAT):
        return call(*args, **kwargs)


def _dense(layer: keras.layers.Dense, x: Tensor, training: bool | None = None) -> Tensor:
    """One product of two matrices, whose shapes need no arithmetic at run time."""
    if None in x.shape[1:] or layer.quantization_mode:
        return type(layer).call(layer, x)
    y = tf.matmul(tf.reshape(x, (-1, x.shape[-1])), layer.kernel)
    y = tf.nn.bias_add(y, layer.bias) if layer.use_bias else y
    return tf.reshape(layer.activation(y), (-1, *x.shape[1:-1], layer.units))


def _normalise(layer: keras.layers.LayerNormalization, x: Tensor) -> Tensor:
    """The textbook formula, which is the one that ONNX Runtime fuses."""
    if layer.axis not in ([-1], [x.shape.rank - 1]) or layer.gamma is None or layer.beta is None:
        return type(layer).call(layer, x)
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    variance = tf.reduce_mean(tf.pow(centred, 2.0), -1, keepdims=True)
    return centred / tf.sqrt(variance + layer.epsilon) * layer.gamma + layer.beta


def _scale(layer: ChipScale, chips: Tensor) -> Tensor:
    """Without the last axis of 1, along which ONNX Runtime would add a pixel at a time."""
    if chips.shape[3] != 1:
        return ChipScale.call(layer, chips)
    scaled = ChipScale.call(layer, tf.squeeze(chips, -1))
    return tf.reshape(scaled, (-1, *layer.compute_output_shape(chips.shape)[1:]))


def _centre(layer: Centring, x: Tensor) -> Tensor:
    """With a reshape that fails on undersized chips, which the crop would silently wrap round."""
    if layer.size:
        fitting = tf.range(tf.reduce_min(tf.shape(x)[1:3]))[: layer.size]
        zero = tf.reduce_min(tf.reshape(fitting, [layer.size, 1]))
        shape, x = x.shape, tf.reshape(x, tf.shape(x) + zero)
        x.set_shape(shape)
    return Centring.call(layer, x)


def _standardise(layer: keras.layers.BatchNormalization, x: Tensor, **unused: Any) -> Tensor:
    """On a profile as an image of one row, so that it folds into the convolution before it."""
    if x.shape.rank != 3 or layer.axis != -1:
        return type(layer).call(layer, x)
    return tf.squeeze(type(layer).call(layer, tf.expand_dims(x, 1)), 1)


def _convolve(layer: keras.layers.Conv2D, x: Tensor) -> Tensor:
    """With a group for each channel, as a depthwise convolution: Keras' own needs XLA."""
    if not 1 < layer.groups == x.shape[-1] == layer.filters or layer.data_format != "channels_last":
        return type(layer).call(layer, x)
    kernel = tf.transpose(layer.kernel, (0, 1, 3, 2))
    y = keras.ops.depthwise_conv(
        x, kernel, layer.strides, layer.padding, "channels_last", layer.dilation_rate
    )
    return layer.activation(y + layer.bias if layer.use_bias else y)


_FORMS: dict[type, Callable[..., Tensor]] = {
    keras.layers.Dense: _dense,
    keras.layers.Conv2D: _convolve,
    keras.layers.LayerNormalization: _normalise,
    keras.layers.BatchNormalization: _standardise,
    ChipScale: _scale,
    Centring: _centre,
}
