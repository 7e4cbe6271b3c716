"""Two small Keras networks of a user's, for `features.toml`."""

import keras


def linear(input_shape: tuple[int, ...], num_classes: int) -> keras.Model:
    """Returns one dense layer."""
    return hidden(input_shape, num_classes, depth=0)


def hidden(input_shape: tuple[int, ...], num_classes: int, depth: int = 1) -> keras.Model:
    """Returns a perceptron with `depth` hidden layers."""
    inner = [keras.layers.Dense(32, "relu") for _ in range(depth)]
    layers = keras.layers.Flatten(), *inner, keras.layers.Dense(num_classes)
    return keras.Sequential([keras.Input(input_shape), *layers])
