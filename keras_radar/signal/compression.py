"""Range profiles from stepped-frequency samples."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from keras_radar.errors import DataError, OptionError, check_choice, check_range

SPEED_OF_LIGHT = 299_792_458.0
"""In metres a second."""

WINDOWS = ("none", "hann", "hamming", "blackman", "taylor")
"""The weightings that `range_compress` takes."""


def range_compress(samples: ArrayLike, *, axis: int = -1, window: str = "none") -> np.ndarray:
    """Returns the centred inverse FFT of frequency samples, with no padding.

    A point whose samples are `a * exp(-4j * pi * f * d / c)` peaks, with modulus `abs(a)`, in
    the cell where `range_axis` is `d`.

    Args:
        samples: Complex samples at evenly spaced, rising frequencies.
        axis: The frequency axis.
        window: One of `WINDOWS`, to lower the sidelobes. `taylor` holds them at -35 dB.

    Returns:
        Complex profiles of the same shape and precision.
    """
    samples = np.asarray(samples)
    if not np.iscomplexobj(samples):
        raise DataError(
            f"Range compression needs complex frequency samples, but got {samples.dtype}. "
            "Convert real and imaginary pairs with keras_radar.signal.to_complex."
        )
    return np.fft.fftshift(np.fft.ifft(weighted(samples, window, axis), axis=axis), axes=axis)


def weighted(samples: np.ndarray, window: str, axis: int) -> np.ndarray:
    """Multiplies samples by one of `WINDOWS`, scaled to a mean of 1."""
    check_choice("window", window, WINDOWS)
    if window == "none":
        return samples
    name = ("taylor", 4, 35) if window == "taylor" else window
    weights = scipy.signal.get_window(name, samples.shape[axis], fftbins=False)
    weights = (weights / weights.mean()).astype(samples.real.dtype)
    return np.moveaxis(np.moveaxis(samples, axis, -1) * weights, -1, axis)


def range_axis(frequencies_hz: ArrayLike) -> np.ndarray:
    """Returns each cell's offset from the scene centre in metres, after `range_compress`."""
    frequencies_hz = np.ravel(frequencies_hz)
    cycles_per_m = 2 * step_hz(frequencies_hz) / SPEED_OF_LIGHT
    return np.fft.fftshift(np.fft.fftfreq(len(frequencies_hz), cycles_per_m))


def select_band(
    frequencies_hz: ArrayLike, center_frequency_hz: float, bandwidth_hz: float
) -> slice:
    """Finds the fewest stored frequencies, nearest the centre, that give the bandwidth.

    Args:
        frequencies_hz: Evenly spaced, rising frequencies. Each stands for one step of bandwidth.
        center_frequency_hz: The middle of the band.
        bandwidth_hz: Its width.

    Returns:
        The positions in `frequencies_hz`.
    """
    frequencies_hz = np.ravel(frequencies_hz)
    step = step_hz(frequencies_hz)
    check_range("center_frequency_hz", center_frequency_hz, 0)
    check_range("bandwidth_hz", bandwidth_hz, 0)
    count = int(np.ceil(bandwidth_hz / step - 0.01))  # A rounded step must not add a cell.
    first = round((center_frequency_hz - frequencies_hz[0]) / step - (count - 1) / 2)
    if count < 2 or first < 0 or first + count > len(frequencies_hz):
        raise OptionError(
            f"A band of {bandwidth_hz:g} Hz around {center_frequency_hz:g} Hz must hold two or "
            f"more of the stored frequencies and stay within them: {frequencies_hz[0]:g} to "
            f"{frequencies_hz[-1]:g} Hz in steps of {step:g} Hz. Give both options in hertz."
        )
    return slice(first, first + count)


def step_hz(frequencies_hz: np.ndarray) -> float:
    """Returns the step between frequencies, which must be even and rising."""
    steps = np.diff(frequencies_hz.astype(float))
    if len(steps) == 0 or not np.all(np.abs(steps - steps.mean()) < 0.02 * steps.mean()):
        raise DataError(
            "Range compression needs two or more evenly spaced, rising frequencies, but got "
            f"{np.array2string(frequencies_hz, threshold=6)}. Sort or resample them."
        )
    return float(steps.mean())
