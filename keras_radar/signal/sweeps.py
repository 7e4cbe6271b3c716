"""A radar's sweep, and range profiles from its samples in its own range cells or another's."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from keras_radar.errors import DataError, check_choice
from keras_radar.signal.compression import (
    SPEED_OF_LIGHT,
    WINDOWS,
    range_axis,
    range_compress,
    step_hz,
    weighted,
)

_LEAST_BANDWIDTH = 0.9  # Of the wanted one. Under it, scatterers are visibly wider.
_LEAST_EXTENT = 0.5


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Evenly spaced frequencies, and how samples at them become a range profile.

    Attributes:
        first_hz: The frequency of the first sample.
        last_hz: That of the last, which may be the lower.
        count: The number of samples.
        window: Their weighting, one of `compression.WINDOWS`.
        is_real: Whether they are the real output of a single mixer, which gives half as many cells.
    """

    first_hz: float
    last_hz: float
    count: int
    window: str = "none"
    is_real: bool = False

    def __post_init__(self) -> None:
        check_choice("window", self.window, WINDOWS)

    def __str__(self) -> str:
        first, last = self.first_hz / 1e9, self.last_hz / 1e9
        return f"{self.count} frequencies from {first:g} to {last:g} GHz"

    @classmethod
    def at(cls, frequencies_hz: ArrayLike, window: str = "none", is_real: bool = False) -> "Sweep":
        """Returns the sweep of these frequencies, which must rise or fall evenly."""
        stored = np.ravel(frequencies_hz).astype(float)
        step_hz(stored if stored[0] < stored[-1] else stored[::-1])
        return cls(stored[0].item(), stored[-1].item(), len(stored), window, is_real)

    @property
    def frequencies_hz(self) -> np.ndarray:
        """The frequency of each sample."""
        return np.linspace(self.first_hz, self.last_hz, self.count)

    @property
    def bandwidth_hz(self) -> float:
        """The width of the band. Each sample stands for one step."""
        return abs(self.last_hz - self.first_hz) * self.count / (self.count - 1)

    @property
    def cells(self) -> int:
        """The length of a profile."""
        return self.count // 2 if self.is_real else self.count

    @property
    def cell_m(self) -> float:
        """The size of a range cell."""
        return SPEED_OF_LIGHT / (2 * self.bandwidth_hz)

    @property
    def range_m(self) -> np.ndarray:
        """Each cell's range beyond the reference, which is the first cell's for real samples."""
        if self.is_real:
            return np.arange(self.cells) * self.cell_m
        return range_axis(np.sort(self.frequencies_hz))

    def compress(self, samples: np.ndarray, like: "Sweep | None" = None) -> np.ndarray:
        """Returns complex profiles `(n, cells, channels)` of samples `(n, count, channels)`.

        Args:
            samples: Complex, or real if `is_real`.
            like: The sweep whose range cells to give. Its bandwidth is taken from the nearest part
                of this band, and the profile is cut or padded to its length.

        Raises:
            DataError: If this band is too narrow for `like`, or its steps are too coarse.
        """
        like, step = like or self, self.bandwidth_hz / self.count
        count = round(like.bandwidth_hz / step)
        self._check_reaches(like, count)
        rising = samples if self.first_hz < self.last_hz else samples[:, ::-1]
        middle = ((like.first_hz + like.last_hz) / 2 - min(self.first_hz, self.last_hz)) / step
        first = int(np.clip(round(middle - (count - 1) / 2), 0, max(self.count - count, 0)))
        band = weighted(rising[:, first : first + count], self.window, axis=1)
        if lack := count - band.shape[1]:
            gain = count / band.shape[1]
            band = np.pad(band * gain, ((0, 0), (lack // 2, lack - lack // 2), (0, 0)))
        if self.is_real:  # The negative ranges are the mirror image of these.
            profiles = 2 * np.fft.ifft(band, axis=1)[:, : count // 2]
        else:
            profiles = range_compress(band, axis=1)
        return _of_length(profiles, like.cells)

    def _check_reaches(self, like: "Sweep", count: int) -> None:
        if self.count < _LEAST_BANDWIDTH * count:
            raise DataError(
                f"A sweep of {self} resolves {self.cell_m:.3g} m, but range cells of "
                f"{like.cell_m:.3g} m are needed. Give sweeps {like.bandwidth_hz / 1e6:.4g} MHz "
                "wide or more, or train a model on these."
            )
        if count // (1 + self.is_real) < _LEAST_EXTENT * like.cells:
            raise DataError(
                f"A sweep of {self} covers {self.cells * self.cell_m:.3g} m of range, but profiles "
                f"of {like.cells * like.cell_m:.3g} m are needed. Give sweeps in finer steps, or "
                "train a model on these."
            )


def look_like_sweeps(samples: np.ndarray) -> bool:
    """Tells whether the power of `(n, count, channels)` gathers in fewer cells once compressed."""
    some = samples[:: max(1, len(samples) // 32)].astype(complex)
    before, after = (np.abs(x).sum(axis=1) for x in (some, np.fft.ifft(some, axis=1, norm="ortho")))
    return bool((after < before).mean() > 0.5)  # Both have the same energy.


def _of_length(profiles: np.ndarray, cells: int) -> np.ndarray:
    """Cuts circular profiles about their target, or pads them with the noise far from it."""
    length = profiles.shape[1]
    if length == cells:
        return profiles
    power = np.square(np.abs(profiles), dtype=float).sum(axis=2)
    places = np.arange(length) - length // 2
    kernel = np.maximum(0, 1 - np.abs(np.fft.ifftshift(places)) / (min(length, cells) / 3))
    smooth = np.fft.irfft(np.fft.rfft(power) * np.fft.rfft(kernel), length)
    targets = places[smooth.argmax(axis=1)]
    # A target that lies well inside keeps its range, which a model without centring relies on.
    shifts = np.where(np.abs(targets) > min(length, cells) / 8, targets, 0)
    wanted, edge = np.arange(cells) - cells // 2, max(length // 8, 1)
    is_beyond = (wanted < places[0]) | (wanted > places[-1])
    wanted = np.where(is_beyond, length // 2 + wanted % edge - edge // 2, wanted)
    index = (shifts[:, None] + wanted + length // 2) % length
    return np.take_along_axis(profiles, index[..., None], axis=1)
