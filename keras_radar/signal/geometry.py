"""How a chip's pixels lie on the ground, and resampling chips from one geometry to another."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from keras_radar.errors import OptionError, check_choice, check_range
from keras_radar.signal.pairs import to_complex, to_pairs
from keras_radar.signal.power import holds_pairs

RADAR_SIDES = ("bottom", "right", "top", "left")
"""The edges that may face the radar. A quarter turn anticlockwise takes each to the next."""

TOLERANCE = 0.025
"""Lengths that differ by a smaller share are left alone: under a pixel on a vehicle."""

_BLOCK_VALUES = 2**21  # Going by blocks keeps memory near the size of the result.
_LOBES = 4  # Of the interpolating sinc. Fewer would smooth the speckle.


@dataclasses.dataclass(frozen=True)
class Geometry:
    """What is known of how chips were imaged. The rest is `None`.

    Attributes:
        pixel_m: The spacing of the rows and of the columns. One number stands for both.
        radar_side: The edge that faces the radar: `"bottom"`, `"top"`, `"left"` or `"right"`.
        depression_deg: The angle at which the radar looks down on the slant plane's image. It is 0
            for an image that is already projected to the ground.
    """

    pixel_m: tuple[float, float] | None = None
    radar_side: str | None = None
    depression_deg: float | None = None

    def __post_init__(self) -> None:
        if self.pixel_m is not None:
            sides = np.array(self.pixel_m, object).ravel().tolist()
            if len(sides) not in (1, 2):
                raise OptionError(f"pixel_m needs one spacing or two, but is {self.pixel_m!r}.")
            for side in sides:
                check_range("pixel_m", side, 1e-4, 1e3)
            object.__setattr__(self, "pixel_m", (float(sides[0]), float(sides[-1])))
        if self.radar_side is not None:
            check_choice("radar_side", self.radar_side, RADAR_SIDES)
        if self.depression_deg is not None:
            check_range("depression_deg", self.depression_deg, 0, 80)
            object.__setattr__(self, "depression_deg", float(self.depression_deg))

    def __str__(self) -> str:
        forms = {
            "pixel_m": "pixels of {0[0]:.3g} x {0[1]:.3g} m",
            "radar_side": "radar at the {}",
            "depression_deg": "depression {:.3g} degrees",
        }
        return ", ".join(forms[n].format(value) for n, value in self.known.items()) or "not known"

    @property
    def known(self) -> dict[str, Any]:
        """The attributes that are not `None`, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def filled(self, other: "Geometry") -> "Geometry":
        """Returns this geometry, with the other's values for those that it lacks."""
        return Geometry(**other.known | self.known)

    def turned(self, side: str | None) -> "Geometry":
        """Returns the geometry of these chips once they are turned to have the radar at `side`."""
        if not (turns := quarter_turns(self, Geometry(radar_side=side))):
            return self
        pixel_m = self.pixel_m and self.pixel_m[:: -1 if turns % 2 else 1]
        return Geometry(pixel_m, side, self.depression_deg)  # type: ignore[arg-type]


def quarter_turns(source: Geometry, target: Geometry) -> int:
    """Returns how often `to_geometry` turns a chip anticlockwise, as `np.rot90` counts."""
    if source.radar_side is None or target.radar_side is None:
        return 0
    return (RADAR_SIDES.index(target.radar_side) - RADAR_SIDES.index(source.radar_side)) % 4


@functools.lru_cache(256)  # Thousands of files ask about the same few geometries.
def stretches(source: Geometry, target: Geometry) -> tuple[float, float]:
    """Returns the factors by which `to_geometry` lengthens the rows and columns, once turned."""
    source, factors = source.turned(target.radar_side), np.ones(2)
    if source.pixel_m and target.pixel_m:
        factors *= np.divide(source.pixel_m, target.pixel_m)
    if source.depression_deg is not None and target.depression_deg is not None:
        # A length on the ground is shorter in slant range by the cosine of the depression.
        old, new = (math.cos(math.radians(one.depression_deg or 0)) for one in (source, target))
        factors[int((source.radar_side or target.radar_side) in ("left", "right"))] *= new / old
    rows, columns = np.where(np.abs(np.log(factors)) > TOLERANCE, factors, 1).tolist()
    return rows, columns


@functools.lru_cache(256)
def shape_at(shape: tuple[int, ...], source: Geometry, target: Geometry) -> tuple[int, int]:
    """Returns the rows and columns that `to_geometry` gives a chip of this shape."""
    sides = shape[1::-1] if quarter_turns(source, target) % 2 else shape[:2]
    rows, columns = np.maximum(np.multiply(sides, stretches(source, target)).round(), 1)
    return int(rows), int(columns)


def to_geometry(chips: np.ndarray, source: Geometry, target: Geometry) -> np.ndarray:
    """Turns and resamples chips, so that they look as if imaged at another geometry.

    What either geometry leaves unknown is taken to agree. The middle stays the middle, and the
    chips cover the same ground, so their size changes.

    Args:
        chips: Linear magnitudes or complex pixels `(n, rows, columns, channels)`, or polarimetric
            chips `(n, rows, columns, 3, 2)`.
        source: Their geometry.
        target: The one to bring them to.

    Returns:
        Chips of the same kind. They are a view of the input if no resampling is needed.
    """
    if not (source.known and target.known):
        return chips
    size, factors = shape_at(chips.shape[1:], source, target), stretches(source, target)
    chips = np.rot90(chips, quarter_turns(source, target), axes=(1, 2))
    if factors == (1, 1):
        return chips
    is_pairs, is_complex = holds_pairs(chips.shape[1:]), np.iscomplexobj(chips)
    is_signed = is_pairs or is_complex or chips.min(initial=0) < 0
    result = np.empty((len(chips), *size, *chips.shape[3:]), "c8" if is_complex else "f4")
    step = max(1, _BLOCK_VALUES // math.prod(chips.shape[1:]))
    for start in range(0, len(chips), step):
        block = chips[start : start + step]
        block = _resampled(to_complex(block) if is_pairs else block, size, factors)
        block = to_pairs(block) if is_pairs else block
        result[start : start + step] = block if is_signed else np.abs(block)
    return result


def _resampled(x: np.ndarray, size: tuple[int, int], factors: tuple[float, float]) -> np.ndarray:
    is_complex = np.iscomplexobj(x)
    x = np.moveaxis(x, 3, 1).astype(np.complex64 if is_complex else np.float32)
    for length, factor in zip(size, factors, strict=True):
        x = x.swapaxes(2, 3)
        if factor != 1:
            lines = (_at_baseband(x) if is_complex else x).reshape(-1, x.shape[3])
            x = (lines @ _weights(x.shape[3], length, factor)).reshape(*x.shape[:3], length)
    return np.moveaxis(x, 1, 3)


def _at_baseband(x: np.ndarray) -> np.ndarray:
    """Centres each chip's spectrum along the last axis, where a squint or a carrier moved it."""
    step = np.angle(np.einsum("ncrk,ncrk->n", x[..., 1:], x[..., :-1].conj()))
    ramps = np.exp(-1j * np.outer(step, np.arange(x.shape[3]))).astype(np.complex64)
    return x * ramps[:, None, None]


@functools.lru_cache(16)
def _weights(old: int, new: int, factor: float) -> np.ndarray:
    """Returns the `(old, new)` weights of a Lanczos kernel, widened against aliasing."""
    centres = (np.arange(new) - (new - 1) / 2) / factor + (old - 1) / 2
    distances = (np.arange(old)[:, None] - centres) * min(factor, 1)
    weights = np.sinc(distances) * np.sinc(distances / _LOBES) * (np.abs(distances) < _LOBES)
    return (weights / weights.sum(axis=0)).astype(np.float32)
