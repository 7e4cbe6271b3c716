"""Sweeps become range profiles, in the cells of the model that takes them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import keras_radar
from keras_radar.datasets import load, read_inputs
from keras_radar.datasets.custom.inputs import read_array
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.runs.sources import reading_like
from keras_radar.signal import Sweep, to_complex
from tests.datasets.custom.advice import every, follow, npz
from tests.datasets.custom.test_values import Y, one_each
from tests.made_up_files import write_mat5

pytestmark = pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning")

LIGHT = 299_792_458
HERTZ = 9e9 + 1e7 * np.arange(64)
CELLS = np.arange(15) + 20
RANGES_M = (CELLS - 32) * LIGHT / (2 * 64e7)


def points(hertz, ranges_m=RANGES_M):
    return 3 * np.exp(-4j * np.pi * np.outer(ranges_m, hertz) / LIGHT)


SWEEPS = points(HERTZ)


@pytest.mark.parametrize(("name", "stored"), [("freq_hz", HERTZ), ("fGHz", HERTZ / 1e9)])
@pytest.mark.parametrize("order", [1, -1])
def test_sweeps_give_a_point_its_range(tmp_path, name, stored, order):
    sweeps = SWEEPS[:, ::order]
    variables = {"I": sweeps.real, "Q": sweeps.imag, name: stored[::order], "label": Y}
    path = write_mat5(tmp_path / "a.mat", variables)
    data = follow(path, f"--frequencies {name}")
    x = every(data)[0][..., 0]
    assert_allclose(data.range_m[x.argmax(axis=1)], RANGES_M, atol=1e-6)
    assert_allclose(x.max(axis=1), 3, rtol=1e-5)
    with pytest.warns(DataWarning, match="phase is dropped"):
        assert_allclose(every(follow(path, "--frequencies none"))[0], 3, rtol=1e-5)
    ((_, again),) = read_inputs(path, (64, 1), defaults=data.options)
    assert_array_equal(again[..., 0], x)


def test_a_window_lowers_the_sidelobes(tmp_path):
    between = SWEEPS * np.exp(1j * np.pi * np.arange(64) / 64)
    path = npz(tmp_path / "a.npz", x=between, f=HERTZ, y=Y)
    plain, taylor = (
        every(load("custom", path, frequencies="f", window=w))[0] for w in (None, "taylor")
    )
    assert plain[0, 25, 0] > 0.05 * 3 > 0.02 * 3 > taylor[0, 25, 0]
    with pytest.raises(DataError, match="--window is for sweeps"), pytest.warns(DataWarning):
        load("custom", path, frequencies="none", window="hann")
    with pytest.raises(OptionError, match="taylor"):
        load("custom", path, frequencies="f", window="tailor")


@pytest.mark.parametrize(
    ("suffix", "head", "delimiter", "foot"),
    [
        (".txt", "! Sweep of 3 May\n! 64 points\n# Freq/Hz Re Im\n", "   ", ""),
        (
            ".csv",
            "!Analyser,A,B,1.2\n\nBEGIN CH1_DATA\nFreq(Hz),S21(REAL),S21(IMAG)\n",
            ",",
            "END\n",
        ),
    ],
)
def test_an_analysers_export_is_a_sweep(tmp_path, suffix, head, delimiter, foot):
    def write(path, sweep):
        rows = np.c_[HERTZ, sweep.real, sweep.imag]
        np.savetxt(path, rows, "%.6f", delimiter, header=head, footer=foot, comments="")

    data = load("custom", one_each(tmp_path, SWEEPS, write, suffix))
    assert every(data)[0].argmax(axis=1).ravel().tolist() == CELLS.tolist()
    assert (data.train.x.shape, len(data.test)) == ((12, 64, 1), 3)


def test_a_measured_phase_history_is_compressed(real_data):
    path = real_data / "other" / "data_3dsar_pass1_az001_HH.mat"
    stored = keras_radar.io.read_mat(path)["data.fp"]
    ((_, x),) = read_inputs(path, (len(stored), 1), frequencies="freq")
    expected = np.abs(np.fft.fftshift(np.fft.ifft(stored, axis=0), 0)).T
    assert_allclose(x[..., 0], expected, atol=1e-5 * expected.max())


def test_a_measured_sweep_in_coarser_cells_is_that_of_its_middle_band(real_data, tmp_path):
    path = real_data / "other" / "data_3dsar_pass1_az001_HH.mat"
    stored = keras_radar.io.read_mat(path)
    half = {"x": stored["data.fp"][106:318].T, "f": stored["data.freq"][106:318]}
    data = load("custom", npz(tmp_path / "a.npz", **half, y=np.arange(117) % 2), frequencies="f")
    assert np.diff(data.range_m).mean() == pytest.approx(0.4806, abs=1e-3)
    assert_allclose(read(path, data), every(data)[0], atol=1e-6)


def read(path, data, **options):
    """Reads a file for a model that was trained on `data`."""
    batches = read_inputs(path, data.test.x.shape[1:], defaults=reading_like(data), **options)
    return np.concatenate([x for _, x in batches])


@pytest.fixture
def trained(tmp_path):
    path = npz(tmp_path / "trained.npz", x=SWEEPS, freq=HERTZ, y=Y)
    return load("custom", path, frequencies="freq", window="hann")


@pytest.mark.parametrize("names", [["vv", "hv"], ["hh", "hv", "vv"], ["hh", "hv", "vh", "vv"]])
def test_polarisations_keep_their_relative_phase(tmp_path, names):
    gains = {"hh": 1, "hv": 0.5j, "vh": 0.5j, "vv": -1}
    path = npz(tmp_path / "a.npz", f=HERTZ, y=Y, **{name: gains[name] * SWEEPS for name in names})
    data = load("custom", path, frequencies="f")
    peaks = to_complex(every(data)[0])[np.arange(15), CELLS]
    expected = [gains[name] for name in sorted(set(names) - {"vh"})]
    assert_allclose(peaks / peaks[:, -1:], [np.negative(expected)] * 15, atol=1e-5)
    assert_array_equal(read(path, data), every(data)[0])


def test_real_dechirped_samples_count_range_from_zero(tmp_path):
    ranges_m = (np.arange(15) + 5) * LIGHT / (2 * 64e7)
    path = npz(tmp_path / "a.npz", beat=points(HERTZ, ranges_m).real, y=Y)
    data = load("custom", path, frequencies="9:9.63")
    x = every(data)[0][..., 0]
    assert_allclose(data.range_m[x.argmax(axis=1)], ranges_m)
    assert_allclose(x.max(axis=1), 3, rtol=1e-5)
    assert_array_equal(read(path, data)[..., 0], x)
    with pytest.raises(DataError, match="lie about zero"):
        load("custom", npz(path, x=np.abs(SWEEPS), y=Y), frequencies="9:9.63")


@given(st.floats(0.5, 1.6), st.floats(0.92, 3), st.floats(8.5e9, 9.5e9), st.floats(-0.3, 0.3))
def test_any_band_gives_two_points_their_distance(step, width, first_hz, place):
    like, hertz = Sweep.at(HERTZ), first_hz + 1e7 * step * np.arange(round(64 * width / step))
    own = Sweep.at(hertz, "hann")
    near_m = place * own.cells * own.cell_m
    samples = points(hertz, [near_m]) + 0.6 * points(hertz, [near_m + 7 * like.cell_m])
    profile = np.abs(own.compress(samples[..., None], like))[0, :, 0]
    peak = profile.argmax()
    assert len(profile) == 64
    assert profile[peak] == pytest.approx(3, rel=0.17)
    assert profile[peak + 7] / profile[peak] == pytest.approx(0.6, abs=0.07)
    assert np.delete(profile, np.arange(-3, 11) + peak).max() < 0.15


def test_a_model_takes_sweeps_however_their_frequencies_are_given(tmp_path, trained):
    expected, wide = every(trained)[0], 8.68e9 + 1e7 * np.arange(128)
    for variables, options in [
        ({"x": SWEEPS}, {}),
        ({"x": SWEEPS.T, "f_ghz": HERTZ / 1e9}, {}),
        ({"x": points(wide), "freq": wide}, {}),
        ({"x": points(wide)}, {"frequencies": "8680:9950"}),
    ]:
        x = read(npz(tmp_path / "new.npz", **variables), trained, **options)
        assert_allclose(x, expected, atol=1e-4)
    defaults = reading_like(trained)
    assert_allclose(read_array(SWEEPS, (64, 1), defaults), expected, atol=1e-4)
    assert_allclose(
        read_array(points(wide), (64, 1), defaults, frequencies=wide), expected, atol=1e-4
    )
    assert_array_equal(read_array(expected, (64, 1), defaults), expected)
    with pytest.warns(DataWarning, match="read as range profiles"):
        assert_allclose(read(npz(tmp_path / "new.npz", x=expected), trained), expected)
    with pytest.raises(
        DataError, match=r"--frequencies none.* --frequencies 9000000000:9630000000"
    ):
        read(npz(tmp_path / "new.npz", x=1j * expected), trained)
    assert_allclose(read(tmp_path / "new.npz", trained, frequencies="none"), expected)


@pytest.mark.parametrize(
    ("hertz", "message"),
    [
        (HERTZ[:32], "resolves 0.468 m, but range cells of 0.234 m"),
        (9e9 + 5e6 * np.arange(64), "resolves 0.468 m"),
        (HERTZ[::4], "covers 3.75 m of range"),
        (np.delete(HERTZ, 9), "evenly spaced"),
    ],
)
def test_a_sweep_that_cannot_give_the_models_cells_is_refused(tmp_path, trained, hertz, message):
    with pytest.raises(DataError, match=rf"new\.npz.*{message}"):
        read(npz(tmp_path / "new.npz", x=points(hertz), freq=hertz), trained)


def test_frequencies_that_do_not_fit_are_not_passed_over(tmp_path, trained):
    with pytest.raises(DataError, match="for each of the 64 samples"):
        read(npz(tmp_path / "new.npz", x=SWEEPS, freq=HERTZ[1:]), trained)


def test_training_files_of_two_bands_get_the_narrower(tmp_path, trained):
    wide = 8.68e9 + 1e7 * np.arange(128)
    files = [
        npz(tmp_path / "a.npz", x=points(wide), freq=wide, y=Y),
        npz(tmp_path / "b.npz", x=SWEEPS, freq=HERTZ, y=Y),
    ]
    data = load("custom", files, frequencies="freq", window="hann", groups="none")
    assert_allclose(every(data)[0], np.tile(every(trained)[0], (2, 1, 1)), atol=1e-4)
    assert_allclose(data.range_m, trained.range_m)
