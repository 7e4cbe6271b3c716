"""Finding the frequencies at which samples were taken, and making range profiles of them."""

import dataclasses
import re
import shlex
import warnings

import numpy as np

from keras_radar.datasets.custom.options import AbsentError, Expected, Options
from keras_radar.datasets.custom.variables import Variables
from keras_radar.datasets.names import role_of
from keras_radar.errors import DataError, DataWarning
from keras_radar.io.edges import is_axis
from keras_radar.signal import SPEED_OF_LIGHT, Sweep
from keras_radar.signal.sweeps import look_like_sweeps


def frequency_vectors(variables: Variables, options: Options) -> dict[str, np.ndarray]:
    """Returns the variable that `--frequencies` names, or else those that may be frequencies."""
    arrays, name = variables.arrays, options.frequencies
    if name == "none":
        return {}
    if name and not options.band and (options.is_given("frequencies") or variables.find(name)):
        return {(own := variables.require(name, "frequencies")): arrays[own]}
    return {
        name: array
        for name, array in arrays.items()
        if is_axis(array) and (role_of(name) == "frequencies" or array.min() > 1e7)
    }


def find_sweep(x: np.ndarray, variables: Variables, options: Options) -> tuple[str, Sweep] | None:
    """Returns the `--frequencies` of samples `(n, count, channels)`, and their sweep, if any."""
    count, is_real = x.shape[1], not np.iscomplexobj(x)
    if options.frequencies == "none" or (is_real and not options.frequencies):
        return None
    vectors = frequency_vectors(variables, options)
    name = next((n for n, a in vectors.items() if a.size == count and is_axis(a)), None)
    known = options.expected.sweep
    if options.band and options.is_given("frequencies"):
        name, hertz = options.frequencies, _in_hertz(np.linspace(*options.band, count), "")
    elif name:
        hertz = _in_hertz(vectors[name].ravel().astype(float), name)
        if not options.frequencies and (variables.form, role_of(name)) != ("table", "frequencies"):
            raise DataError(
                f"{variables.origin} has a frequency in {name} for each of its {count} cells. If "
                f"its samples are sweeps, give --frequencies {shlex.quote(name)} to make range "
                "profiles of them. If they are range profiles, give --frequencies none."
            )
    elif not options.frequencies:
        return None
    elif known and not (vectors or options.is_given("frequencies")) and _fits(x, known):
        name, hertz = f"{known.first_hz:.12g}:{known.last_hz:.12g}", known.frequencies_hz
        if not look_like_sweeps(x):
            raise DataError(
                f"The model was trained on sweeps, but {variables.origin} has no frequencies, and "
                f"may hold range profiles. If so, give --frequencies none. If it holds sweeps like "
                f"the model's, give --frequencies {name}."
            )
    else:
        raise AbsentError(
            f"--frequencies needs one rising or falling frequency for each of the {count} samples "
            f"of a sweep, but {options.frequencies} in {variables.origin} doesn't give that.",
            *["frequencies"] * (is_real or not vectors),  # Only then may they be profiles.
        )
    if is_real and (
        abs((x < 0).mean() - 0.5) > 0.2 or (x.shape[2] > 1 and not options.names_planes)
    ):
        raise AbsentError(
            "--frequencies needs complex sweeps, or real dechirped samples that lie about zero, "
            f"but {variables.origin} has neither. Name its planes with --channels, as in re,im or "
            "HH,HV. If it holds range profiles, give --frequencies none.",
            "frequencies",
        )
    try:
        return str(name), Sweep.at(hertz, options.window or "none", is_real)
    except DataError as error:
        raise DataError(f"{name} in {variables.origin}: {error}") from None


def compressed(
    x: np.ndarray, sweep: Sweep, expected: Expected, origin: str
) -> tuple[np.ndarray, Sweep, str]:
    """Returns profiles in the expected range cells, the sweep that has those, and what was done."""
    like = expected.sweep or sweep
    if not expected.sweep and expected.cell_m and expected.shape and (cells := expected.shape[0]):
        middle = (sweep.first_hz + sweep.last_hz) / 2
        half = SPEED_OF_LIGHT / (4 * expected.cell_m) * (cells - 1) / cells
        like = Sweep(middle - half, middle + half, cells)
    try:
        profiles = sweep.compress(x, like)
    except DataError as error:
        raise DataError(f"{origin}: {error}") from None
    if abs(like.first_hz + like.last_hz - sweep.first_hz - sweep.last_hz) > 0.5 * like.first_hz:
        warnings.warn(
            f"Sweeps of {sweep} are taken with sweeps of {like}. A target looks different in "
            "another band, so check the answers on labelled samples.",
            DataWarning,
            stacklevel=1,
        )
    said = f"{sweep}, as {like.cells} range cells of {like.cell_m:.3g} m (window: {sweep.window})"
    return profiles, dataclasses.replace(like, window=sweep.window), said


def _fits(x: np.ndarray, known: Sweep) -> bool:
    return (x.shape[1], not np.iscomplexobj(x)) == (known.count, known.is_real)


def _in_hertz(stored: np.ndarray, name: str) -> np.ndarray:
    unit, size = re.search(r"([kmg]?)hz", name.lower()), np.abs(stored).max()
    prefix = unit[1] if unit else "g" if size < 1e3 else "m" if size < 1e6 else ""
    return stored * {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[prefix]
