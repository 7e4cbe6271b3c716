"""Complex arithmetic on pairs of real tensors, since ONNX and LiteRT have no complex numbers."""

import dataclasses
import types
from typing import Any

import numpy as np

from keras_radar.errors import DataError

Tensor = Any
"""A tensor of the active Keras backend, or a NumPy array."""

TINY = 1e-36
"""Guards a division: a little above the smallest normal float32."""

_SAME_IN_NUMPY = (
    "abs arange arctan2 clip cos exp expand_dims floor log matmul max maximum mean min minimum "
    "pad reshape shape sin sqrt stack sum take where zeros_like"
)
_NUMPY_OPS = types.SimpleNamespace(
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    cast=lambda x, dtype: np.asarray(x, dtype),
    convert_to_tensor=np.asarray,
    rsqrt=lambda x: 1.0 / np.sqrt(x),
    unstack=lambda x, axis: list(np.moveaxis(x, axis, 0)),
)


def ops_for(x: Tensor) -> Any:
    """Returns `keras.ops`, or for a NumPy array the same functions in NumPy."""
    if isinstance(x, np.ndarray | np.generic):
        return _NUMPY_OPS
    from keras import ops

    return ops


@dataclasses.dataclass(frozen=True)
class Pair:
    """A complex tensor."""

    real: Tensor
    imag: Tensor

    def __add__(self, other: "Pair") -> "Pair":
        return Pair(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Pair") -> "Pair":
        return Pair(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Pair") -> "Pair":
        return Pair(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def scaled(self, factor: Tensor) -> "Pair":
        """Returns the product with a real factor."""
        return Pair(self.real * factor, self.imag * factor)

    def conjugate(self) -> "Pair":
        """Returns the complex conjugate."""
        return Pair(self.real, -self.imag)

    def power(self) -> Tensor:
        """Returns the squared modulus."""
        return self.real * self.real + self.imag * self.imag

    def modulus(self) -> Tensor:
        """Returns the absolute value."""
        return ops_for(self.real).sqrt(self.power())


def refuse_complex(x: Tensor) -> None:
    """Raises `DataError` on a complex tensor, whose phase a cast would drop without a word."""
    if "complex" in str(getattr(x, "dtype", "")):
        raise DataError(
            "Expected real numbers, but the input is complex. Convert polarimetric profiles with "
            "keras_radar.signal.to_pairs(x), or take np.abs of chips and single-channel profiles."
        )


def check_tail(x: Tensor, tail: tuple[int | None, ...]) -> None:
    """Raises `DataError` unless `x` is real and its shape ends in `tail`, where `None` is any."""
    refuse_complex(x)
    found = tuple(x.shape)
    ends = zip(tail, found[-len(tail) :], strict=True)
    if len(found) < len(tail) or any(size not in (None, end) for size, end in ends):
        wanted = ", ".join(str(size or "cells") for size in tail)
        raise DataError(
            f"Expected the shape (..., {wanted}), but got {found}. "
            "keras_radar.signal.to_pairs makes the last axis from complex numbers."
        )


def channels(x: Tensor) -> tuple[Pair, Pair, Pair]:
    """Splits float32 profiles `(..., 3, 2)` into HH, HV and VV."""
    check_tail(x, (3, 2))
    ops = ops_for(x)
    hh, hv, vv = (Pair(*ops.unstack(channel, axis=-1)) for channel in ops.unstack(x, axis=-2))
    return hh, hv, vv
