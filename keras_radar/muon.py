"""Muon, for convolutions too. Keras' own gives only two-dimensional variables its update."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_radar.keras_internals import variable_index
from keras_radar.polarimetry.pairs import Tensor

RELATIVE_RATE = 20.0
"""A kernel's step, as a share of its norm, at a learning rate of 1."""

MOMENTUM = 0.85
STEPS = 3

MAX_STRIP = 128
"""A matrix with a longer short side is cut into strips: the cost grows with that side's square."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """Keeps the singular vectors of a matrix, or of its strips, and evens their singular values."""
    short, axis = min((side, axis) for axis, side in enumerate(matrix.shape))
    if short <= MAX_STRIP:
        return _newton_schulz(matrix)
    width = math.ceil(short / math.ceil(short / MAX_STRIP))
    strips = ops.split(matrix, list(range(width, short, width)), axis)
    return ops.concatenate([_newton_schulz(strip) for strip in strips], axis)


def _newton_schulz(matrix: Tensor) -> Tensor:
    """Jordan et al.'s (2024) steps. Each is a polynomial of the small Gram matrix."""
    x, wide = _unit(matrix), matrix.shape[0] < matrix.shape[1]
    gram = ops.matmul(x, ops.transpose(x)) if wide else ops.matmul(ops.transpose(x), x)
    bound = _norm(gram)  # On the largest eigenvalue, which must not pass 1.
    gram, identity, factors = gram / bound, ops.eye(min(x.shape)), []
    for step in range(STEPS):
        factors.append(3.4445 * identity - 4.7750 * gram + 2.0315 * ops.matmul(gram, gram))
        if step < STEPS - 1:
            gram = ops.matmul(ops.matmul(factors[-1], gram), factors[-1])
    product = functools.reduce(ops.matmul, factors) * ops.rsqrt(bound)
    return ops.matmul(product, x) if wide else ops.matmul(x, product)


def _norm(x: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(x * x) + 1e-30)


def _unit(x: Tensor) -> Tensor:
    return x * (1.0 / _norm(x))


def _matrix_shapes(variables: Sequence[keras.Variable]) -> dict[int, tuple[int, int]]:
    """Returns, by position, the kernels that Muon moves, each with its shape as a matrix."""
    shapes = {}
    for index, variable in enumerate(variables):
        shape = tuple(variable.shape)
        if len(shape) > 1 and variable.name.endswith("kernel"):
            shapes[index] = math.prod(shape[:-1]), shape[-1]
        elif len(shape) > 1 and variable.name.startswith("variable"):
            # A torch module's weights have no names, and have their outputs first.
            shapes[index] = shape[0], math.prod(shape[1:])
    # The classifier has to grow, and so has a kernel that starts at zero.
    return {
        index: shape
        for index, shape in list(shapes.items())[:-1]
        if min(shape) >= 4 and ops.convert_to_numpy(variables[index]).any()
    }


class Muon(keras.optimizers.Optimizer):
    """Turns each hidden kernel along its orthogonalised Nesterov momentum; Adam moves the rest.

    A kernel keeps its norm, and its step is a share of that norm. So one rate suits layers of any
    size and initial scale, and only Adam's variables have a weight decay.

    Args:
        learning_rate: Adam's rate. A kernel moves by `RELATIVE_RATE` times this share of its norm.
        **kwargs: As for any Keras optimiser.
    """

    def __init__(self, learning_rate: float = 1e-3, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        self.shapes = _matrix_shapes(variables)
        self.exclude_from_weight_decay([variables[index] for index in self.shapes])
        super().build(variables)
        self.momentums = self.add_optimizer_variables(variables, "momentum")
        self.velocities = {
            index: self.add_variable_from_reference(variable, "velocity")
            for index, variable in enumerate(variables)
            if index not in self.shapes
        }

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = variable_index(self, variable)
        gradient, rate = ops.convert_to_tensor(gradient, sparse=False), ops.array(learning_rate)
        decay = MOMENTUM if index in self.shapes else 0.9
        momentum = decay * self.momentums[index] + gradient
        self.assign(self.momentums[index], momentum)
        if index in self.shapes:
            ahead = ops.reshape(gradient + decay * momentum, self.shapes[index])
            direction = ops.reshape(_unit(orthogonalised(ahead)), variable.shape)
            size = _norm(variable)
            moved = variable - direction * (RELATIVE_RATE * rate * size)
            self.assign(variable, moved * (size / _norm(moved)))
            return
        velocity = 0.99 * self.velocities[index] + 0.01 * gradient * gradient
        self.assign(self.velocities[index], velocity)
        step = ops.cast(self.iterations + 1, "float32")
        rate = rate * (1 - decay) * ops.sqrt(1 - 0.99**step) / (1 - decay**step)
        self.assign_sub(variable, rate * momentum / (ops.sqrt(velocity) + 1e-7))
