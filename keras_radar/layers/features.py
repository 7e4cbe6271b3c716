"""From raw profiles to the features that a network sees (section 2.2 of the ITAViT paper)."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from keras_radar import polarimetry
from keras_radar.errors import OptionError, check_choice, check_range
from keras_radar.layers.base import Float32Layer, Shape, by_peak, magnitudes, serializable
from keras_radar.layers.patches import split_cells
from keras_radar.polarimetry.coherent import check_window, pauli_vector
from keras_radar.polarimetry.pairs import TINY, Pair, Tensor, refuse_complex

FEATURE_SETS = {
    "amplitude": ("amplitude",),
    "amplitude_phase": ("amplitude", "phase"),
    "real_imag_pauli": ("real", "imag", "pauli"),
    "amplitude_cloude_pottier": ("amplitude", "cloude_pottier"),
    "amplitude_freeman_durden": ("amplitude", "freeman_durden"),
    "amplitude_pauli": ("amplitude", "pauli"),
    "amplitude_krogager": ("amplitude", "krogager"),
    "amplitude_pauli_krogager": ("amplitude", "pauli", "krogager"),
    "amplitude_pauli_correlation": ("amplitude", "pauli", "in_phase", "quadrature"),
}
"""The parts of each feature set, three channels each: Table 5's eight in order, then our own."""


def _amplitude(x: Tensor) -> Tensor:
    return Pair(x[..., 0], x[..., 1]).modulus()


def _correlation(x: Tensor, part: str) -> Tensor:
    """Products of the Pauli components, or of two channels, as amplitudes: their relative phase."""
    two = x.shape[2] == 2
    parts = [Pair(x[:, :, i, 0], x[:, :, i, 1]) for i in (0, 1)] if two else pauli_vector(x)
    products = [getattr(a * b.conjugate(), part) for a, b in itertools.combinations(parts, 2)]
    amplitude = ops.sqrt(ops.maximum(sum(one.power() for one in parts), TINY))
    return ops.stack(products, axis=-1) / ops.expand_dims(amplitude, -1)


_PER_CHANNEL = ("amplitude", "phase", "real", "imag")
# Each takes profiles whose largest amplitude is 1, and the averaging window.
_PARTS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "amplitude": lambda x, _: _amplitude(x),
    "phase": lambda x, _: ops.arctan2(x[..., 1], x[..., 0]) / math.pi,
    "real": lambda x, _: x[..., 0],
    "imag": lambda x, _: x[..., 1],
    "pauli": lambda x, _: by_peak(polarimetry.pauli(x)),
    "krogager": lambda x, _: by_peak(polarimetry.krogager(x)),
    "freeman_durden": lambda x, window: by_peak(polarimetry.freeman_durden(x, window)),
    "cloude_pottier": lambda x, window: (
        polarimetry.cloude_pottier(x, window) * ops.array(np.array([1, 1, 1 / 90], np.float32))
    ),
    "in_phase": lambda x, _: _correlation(x, "real"),
    "quadrature": lambda x, _: _correlation(x, "imag"),
}


@serializable
class PolarimetricFeatures(Float32Layer):
    """Normalised features of each range cell, the same at any scale of the input.

    Takes polarimetric profiles `(batch, cells, 3 or 2, 2)`, or amplitude profiles
    `(batch, cells, channels)`, and returns `(batch, cells, features)`. Polarimetric chips give
    `(batch, rows, columns, features)`. Two polarisations allow no decomposition, so their
    correlation stands in for any.

    Args:
        features: A name in `FEATURE_SETS`. By default `"amplitude_pauli"`, or `"amplitude"` for
            amplitude profiles, which have no other.
        window: The cells averaged by Cloude-Pottier and Freeman-Durden.
        knee: If above 0, features are compressed by asinh(feature / knee), scaled to keep 1 at 1.
            That is linear below the knee and logarithmic above, so that weak scatterers count.
    """

    def __init__(
        self, features: str | None = None, *, window: int = 3, knee: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if features is not None:
            check_choice("feature set", features, FEATURE_SETS)
        check_window(window)
        check_range("knee", knee, 0)
        self.features, self.window, self.knee = features, window, knee

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) == 3 and self.features not in (None, "amplitude"):
            raise OptionError(
                f"features={self.features!r} needs polarimetric profiles (cells, 3, 2), but these "
                f"have shape {tuple(input_shape[1:])}. Use features='amplitude'."
            )

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the features of a polarimetric profile, three channels each."""
        return FEATURE_SETS[self.features or "amplitude_pauli"]

    def _parts_for(self, polarisations: int) -> tuple[str, ...]:
        plain = tuple(part for part in self.parts if part in _PER_CHANNEL)
        is_whole = polarisations == 3 or plain == self.parts
        return self.parts if is_whole else (*plain, "in_phase", "quadrature")

    def call(self, x: Tensor) -> Tensor:
        refuse_complex(x)
        if len(x.shape) == 5:
            cells = self.call(ops.reshape(x, (-1, x.shape[1] * x.shape[2], 3, 2)))
            return ops.reshape(cells, (-1, *self.compute_output_shape(x.shape)[1:]))
        if len(x.shape) == 3:
            features = by_peak(x)
        else:
            peak = ops.max(_amplitude(x), axis=(1, 2))
            x = x / ops.reshape(ops.maximum(peak, TINY), (-1, 1, 1, 1))
            parts = self._parts_for(x.shape[2])
            features = ops.concatenate([_PARTS[part](x, self.window) for part in parts], -1)
        if not self.knee:
            return features
        # asinh, which LiteRT lacks.
        size = ops.abs(features) / self.knee
        compressed = ops.log(size + ops.sqrt(size * size + 1.0)) / math.asinh(1 / self.knee)
        return ops.where(features < 0.0, -compressed, compressed)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        if len(input_shape) == 3:
            return input_shape
        count = input_shape[-2]
        widths = (
            count if part in _PER_CHANNEL or count == 3 else 1 for part in self._parts_for(count)
        )
        return (*input_shape[:-2], sum(widths))


@serializable
class PatchSpan(Float32Layer):
    """What the attention is drawn toward: `s` of equation 20, `(batch, patches)`, summing to 1.

    Args:
        patch_size: The cells per patch.
        exponent: The power to which each patch's span is raised. The paper's is 1; a smaller one
            gives weak scatterers a larger share.
    """

    def __init__(self, patch_size: int, *, exponent: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("patch_size", patch_size, 1, whole=True)
        check_range("span_exponent", exponent, 0)
        self.patch_size, self.exponent = patch_size, exponent

    def call(self, x: Tensor) -> Tensor:
        span = ops.square(magnitudes(x))
        patches = split_cells(ops.expand_dims(span, -1), self.patch_size)
        # The floor makes the target of an empty profile uniform.
        pooled = by_peak(ops.sum(patches, axis=-1)) + 1e-12
        if self.exponent != 1:
            pooled = ops.power(pooled, self.exponent)
        return ops.stop_gradient(pooled / ops.sum(pooled, axis=-1, keepdims=True))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], math.ceil(input_shape[1] / self.patch_size))
