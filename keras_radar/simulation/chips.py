"""SAR chips of a target on speckled ground, in MSTAR's conventions."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from keras_radar import signal
from keras_radar.errors import check_range
from keras_radar.simulation.echoes import (
    Echoes,
    frequency_response,
    look_angles,
    on_one_thread,
    phase_ramp,
    radar_frame,
    trace,
)
from keras_radar.simulation.targets import Target

_LOOKS_AT_ONCE = 60
_FAINTEST_M = 1e-3  # -60 dBsm, far under the noise floor.
_TEXTURE_PIXELS = 4
# Grass lies between a rough surface (no HV; HH and VV alike) and a cloud of dipoles (-4.8 dB; 1/3).
_GROUND_HV_DB = -8.0
_GROUND_HH_VV_CORRELATION = 0.6


@dataclasses.dataclass(frozen=True)
class ChipRadar:
    """A spotlight radar and the ground it looks at. The defaults are close to MSTAR's.

    Attributes:
        size: The rows and columns of a chip.
        pixel_m: Their spacing in the slant plane. The resolution is 1.5 times as much.
        center_frequency_hz: The middle of the band.
        ground_gamma_db: The ground's backscatter coefficient over the sine of the depression
            (grass by default), or `None` for no backscatter.
        texture_db: The standard deviation of that backscatter from patch to patch.
        noise_dbsm: The receiver's mean noise in a pixel, or `None` for none.
        jitter_m: How far off centre the target may lie, in range and across it.
        ground_permittivity: Sets the ground bounce, or `None` for none.
        polarimetric: Gives HV and VV as well as HH.
    """

    size: int = 128
    pixel_m: float = 0.2
    center_frequency_hz: float = 9.6e9
    ground_gamma_db: float | None = -11.0
    texture_db: float = 2.0
    noise_dbsm: float | None = -37.0
    jitter_m: float = 0.1
    ground_permittivity: float | None = 6.0
    polarimetric: bool = False

    def __post_init__(self) -> None:
        check_range("size", self.size, 16, 1024, whole=True)
        check_range("pixel_m", self.pixel_m, 0.01, 10)
        # The band must stay above 0 Hz.
        lowest_hz = signal.SPEED_OF_LIGHT / (2 * self.pixel_m)
        check_range("center_frequency_hz", self.center_frequency_hz, lowest_hz)
        check_range("texture_db", self.texture_db, 0, 20)
        check_range("jitter_m", self.jitter_m, 0, 100)
        for name, low in (("ground_gamma_db", -100), ("noise_dbsm", -200)):
            if getattr(self, name) is not None:
                check_range(name, getattr(self, name), low, 100)
        if self.ground_permittivity is not None:
            check_range("ground_permittivity", self.ground_permittivity, 1.01)

    @property
    def toward_m(self) -> np.ndarray:
        """How much nearer the radar each row is than the centre."""
        return (np.arange(self.size) - self.size // 2) * self.pixel_m


@on_one_thread
def simulate_chips(
    target: Target,
    azimuth_deg: ArrayLike,
    depression_deg: ArrayLike,
    radar: ChipRadar | None = None,
    *,
    seed: int | Sequence[int] = 0,
) -> np.ndarray:
    """Forms one chip per look, with the radar at the last row and the shadow toward row 0.

    The phase history of the target and of the ground is sampled on the rectangular grid of
    wavenumbers that polar formatting gives, weighted as MSTAR's is, and transformed. Each
    scatterer has its amplitude at the middle of the aperture throughout.

    Args:
        target: What is looked at, such as `VEHICLES[0].target()`.
        azimuth_deg: The radar's direction, from +x toward +y: one value, or one per look.
        depression_deg: Its height above the horizon: one value, or one per look.
        radar: The default is `ChipRadar()`.
        seed: Draws the ground, the noise and the target's offset, anew for each chip.

    Returns:
        complex64 `(looks, rows, columns, 1)`, of which models take `np.abs`; or HH, HV and VV as
        `(looks, rows, columns, 3)`, of which they take `signal.to_pairs`. HH is the same in both.
        A point's peak is the root of its radar cross-section, in metres.
    """
    radar = radar or ChipRadar()
    azimuth, depression = look_angles(azimuth_deg, depression_deg, "depression_deg")
    rng = np.random.default_rng(seed)
    (other_rng,) = rng.spawn(1)
    window = signal.chip_window(radar.size)
    window = np.outer(window, window) / window.mean() ** 2
    # Before weighting, a pixel's noise is lower by the window's power gain.
    floor = _power(radar.noise_dbsm) / float(np.mean(window**2))
    channels = 3 if radar.polarimetric else 1
    chips = np.empty((len(azimuth), radar.size, radar.size, channels), np.complex64)
    for start in range(0, len(azimuth), _LOOKS_AT_ONCE):
        angles = azimuth[start:][:_LOOKS_AT_ONCE], depression[start:][:_LOOKS_AT_ONCE]
        echoes = trace(target, *angles, radar.center_frequency_hz, radar.ground_permittivity)
        for look, frame in enumerate(radar_frame(*angles).swapaxes(0, 1)):
            offset_m = rng.uniform(-radar.jitter_m, radar.jitter_m, 2).astype(np.float32)
            power = _ground_power(target, frame, offset_m, radar, rng)
            grounds = [signal.draw_noise(power.shape, rng) * np.sqrt(power + floor)]
            if radar.polarimetric:
                grounds += _hv_and_vv(grounds[0], power, floor, other_rng)
            for channel, ground in enumerate(grounds):
                history = scipy.fft.fftshift(scipy.fft.fft2(ground))
                history += _target_history(echoes, look, channel, offset_m, radar)
                image = scipy.fft.ifft2(scipy.fft.ifftshift(history * window))
                chips[start + look, ..., channel] = image
    return chips


def _hv_and_vv(
    hh: np.ndarray, power: np.ndarray, floor: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Draws the ground and noise that go with `hh`. Only the ground's VV is correlated with it."""
    hv, own = signal.draw_noise((2, *power.shape), rng)
    shared = _GROUND_HH_VV_CORRELATION * power / np.maximum(power + floor, 1e-30)
    vv = shared * hh + own * np.sqrt((1 - shared**2) * (power + floor))
    return [hv * np.sqrt(power * _power(_GROUND_HV_DB) + floor), vv]


def _power(decibels: float | None) -> float:
    return 0.0 if decibels is None else 10 ** (decibels / 10)


def _target_history(
    echoes: Echoes, look: int, channel: int, offset_m: np.ndarray, radar: ChipRadar
) -> np.ndarray:
    """Returns `(frequencies, pulses)`, in which each echo is the outer product of two ramps."""
    amplitude_m = echoes.amplitude_m[look, channel]
    heard = np.flatnonzero(np.abs(amplitude_m) > _FAINTEST_M)
    size, half = radar.size, radar.size // 2
    carrier = 4 * math.pi * radar.center_frequency_hz / signal.SPEED_OF_LIGHT
    step = 2 * math.pi / (size * radar.pixel_m)
    toward, across = (
        positions[look, heard] + offset + half * radar.pixel_m
        for positions, offset in zip((echoes.toward_m, echoes.across_m), offset_m, strict=True)
    )
    rows = phase_ramp((carrier - half * step) * toward, step * toward, size)
    columns = phase_ramp(-half * step * across, step * across, size)
    exponents, which = np.unique(echoes.exponent[heard], return_inverse=True)
    ratio = 1 + (np.arange(size)[:, None] - half) * step / carrier
    rows *= frequency_response(ratio, exponents)[:, which] * amplitude_m[heard]
    return rows @ columns.T


def _ground_power(
    target: Target,
    frame: np.ndarray,
    offset_m: np.ndarray,
    radar: ChipRadar,
    rng: np.random.Generator,
) -> np.ndarray:
    """Returns the mean radar cross-section of the ground in each pixel."""
    toward, right, upright = frame
    rise, flat = float(toward[2]), float(upright[2])
    patches = (math.ceil(radar.size / _TEXTURE_PIXELS),) * 2
    spread = radar.texture_db * math.log(10) / 10
    power = np.exp(spread * rng.standard_normal(patches, np.float32) - spread**2 / 2)
    power *= _power(radar.ground_gamma_db) * rise * radar.pixel_m**2 / flat
    power = power.repeat(_TEXTURE_PIXELS, 0).repeat(_TEXTURE_PIXELS, 1)[: radar.size, : radar.size]
    if target.solids and rise > 0:
        # Only the pixels around the shadows of the solids' corners need a ray.
        corners = np.concatenate(target.solids)
        shadows = (corners - corners[:, 2:] / rise * toward) @ frame[:2].T + offset_m
        first, last = np.searchsorted(radar.toward_m, [shadows.min(axis=0), shadows.max(axis=0)])
        rows, columns = (slice(*ends) for ends in zip(first, last, strict=True))
        axis_m = radar.toward_m.astype(np.float32)[:, None]
        level = toward * np.array([1, 1, 0], np.float32) / flat**2
        ground = (axis_m[rows, None] - offset_m[0]) * level + (
            axis_m[columns] - offset_m[1]
        ) * right
        lit = target.visibility(ground.reshape(-1, 3), toward[None])
        power[rows, columns] *= lit.reshape(ground.shape[:2]) ** 2
    return power
