"""What the numbers are: planes, decibels and chips of many sizes."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import keras_radar
from keras_radar.datasets import load, read_inputs
from keras_radar.errors import DataError
from tests.datasets.custom.advice import NAMES, every, follow, npz, rayleigh
from tests.made_up_files import complex_noise, made, write_image, write_mat5

pytestmark = [
    pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning"),
    pytest.mark.filterwarnings("ignore:.*the phase is dropped"),
]

Y = np.arange(15) // 5
Z = complex_noise(0, 15, 20, 20) / 20
TWO = rayleigh(15, 20, 20, 2)


def one_each(folder, samples, write, suffix):
    for index, sample in enumerate(samples):
        write(made(folder / NAMES[Y[index]] / f"{index:02}{suffix}"), sample)
    return folder


@pytest.mark.parametrize("turn", [np.angle(Z), np.angle(Z, deg=True) % 360])
@pytest.mark.parametrize("order", [1, -1])
def test_a_phase_is_never_taken_for_an_imaginary_part(tmp_path, turn, order):
    one_each(tmp_path, np.stack([np.abs(Z), turn][::order], axis=-1), np.save, ".npy")
    if order == 1:
        data = follow(tmp_path, "--channels magnitude,phase")
    else:
        data = load("custom", tmp_path, channels="phase,magnitude")
    assert_allclose(every(data)[0], np.abs(Z)[..., None], rtol=1e-5)


def test_polarimetric_profiles_as_magnitude_and_phase(tmp_path):
    z = complex_noise(1, 15, 40, 3)
    path = npz(tmp_path / "a.npz", x=np.stack([np.abs(z), np.angle(z)], axis=-1), y=Y)
    x = every(follow(path, "--channels magnitude,phase"))[0]
    assert_allclose(x, np.stack([z.real, z.imag], axis=-1), atol=1e-5)


@pytest.mark.parametrize(
    "parts",
    [
        {"x_r": Z.real, "x_i": Z.imag},
        {"chipReal": Z.real, "chipImag": Z.imag},
        {"mag_db": 20 * np.log10(np.abs(Z)), "phase_deg": np.angle(Z, deg=True)},
        {"S21_dB": 20 * np.log10(np.abs(Z)), "S21_deg": np.angle(Z, deg=True)},
        {"x": np.stack([Z.real, Z.imag], axis=1)},
    ],
)
def test_parts_that_show_what_they_are_need_no_option(tmp_path, parts):
    data = load("custom", write_mat5(tmp_path / "a.mat", parts | {"label": Y}))
    assert_allclose(every(data)[0], np.abs(Z)[..., None], rtol=1e-4)


def test_two_bands_in_decibels_become_two_channels(tmp_path):
    data = follow(npz(tmp_path / "a.npz", x=20 * np.log10(TWO / 50), y=Y), "--values db")
    assert_allclose(every(data)[0], TWO / 50, rtol=1e-4)
    assert (data.kind, len(data.train), len(data.test)) == ("chip", 12, 3)


def test_bands_of_a_tiff_are_sorted_by_polarisation_and_can_be_converted(tmp_path):
    def write(path, chip):
        tifffile.imwrite(path, chip, photometric="minisblack", planarconfig="contig")

    source = one_each(tmp_path / "chips", TWO, write, ".tif")
    assert_array_equal(every(follow(source, "--channels VH,VV"))[0], TWO)
    data = load("custom", source, channels="VV,VH")
    assert_array_equal(every(data)[0], TWO[..., ::-1])
    assert keras_radar.inspect(data, plot=tmp_path / "a.png")["shape"] == [20, 20, 2]
    assert (
        load("custom", keras_radar.convert(data, tmp_path / "a.npz")).fingerprint
        == data.fingerprint
    )
    assert_allclose(
        every(load("custom", source, channels="span"))[0][..., 0], np.hypot(*TWO.T).T, 1e-6
    )


def test_interleaved_parts_of_two_polarisations(tmp_path):
    bands = np.stack([Z.real, Z.imag, 2 * Z.imag, 2 * Z.real], axis=-1)
    data = load("custom", npz(tmp_path / "a.npz", x=bands, y=Y), channels="vv_re,vv_im,vh_re,vh_im")
    assert_allclose(every(data)[0], np.abs(Z)[..., None] * [2, 1], rtol=1e-5)


def test_negative_values_and_powers(tmp_path):
    x = rayleigh(15, 30)
    path = npz(tmp_path / "a.npz", x=20 * np.log10(x), y=Y)
    assert_allclose(every(follow(path, "--values db"))[0][..., 0], x, rtol=1e-5)
    assert every(follow(path, "--values amplitude"))[0].min() < -10
    with pytest.raises(DataError, match="--values db"):
        load("custom", path, values="power")
    squares = load("custom", npz(path, x=x**2, y=Y), values="power")
    assert_allclose(every(squares)[0][..., 0], x, rtol=1e-5)
    raised = follow(npz(path, level_dB=20 * np.log10(x) + 100, y=Y), "--values db")
    assert_allclose(every(raised)[0][..., 0], 1e5 * x, rtol=1e-4)


@pytest.mark.parametrize(
    ("write", "suffix"),
    [
        (lambda path, x: np.savetxt(path, x, delimiter=","), ".csv"),
        (lambda p, x: np.save(p, x.T), ".npy"),
    ],
)
def test_an_unnamed_range_axis_is_no_channel(tmp_path, write, suffix):
    x = rayleigh(15, 50) / 100
    one_each(tmp_path, [np.c_[np.arange(50) * 0.3, row] for row in x], write, suffix)
    data = load("custom", tmp_path)
    assert_array_equal(every(data)[0], x[..., None])
    assert any(line.endswith(" 0") for line in data.unused)


@pytest.mark.parametrize("form", ["ch{c}_{k}", "cell{k}_rx{c}"])
def test_numbered_channels_of_a_table(tmp_path, form):
    x = rayleigh(15, 12, 3)
    columns = {form.format(c=c + 1, k=k): x[:, k, c] for c in range(3) for k in range(12)}
    pd.DataFrame(columns).assign(label=Y).to_csv(tmp_path / "a.csv", index=False)
    assert_allclose(every(load("custom", tmp_path))[0], x, rtol=1e-6)


def test_s_parameters_are_polarimetric(tmp_path):
    x = np.random.default_rng(0).normal(size=(15, 12, 3, 2)).round(3)
    columns = {
        f"S{port}_{part}_{k}": x[:, k, c, p]
        for (k, c, p) in np.ndindex(12, 3, 2)
        for port, part in [((11, 12, 22)[c], ("re", "im")[p])]
    }
    pd.DataFrame(columns).assign(label=Y).to_csv(tmp_path / "a.csv", index=False)
    assert_allclose(every(load("custom", tmp_path))[0], x, rtol=1e-6)


def test_a_small_chip_is_padded_with_its_own_ground(tmp_path):
    chips = list((30 * rayleigh(15, 40, 40)).astype(np.uint8))
    chips[6] = np.pad(np.full((4, 4), 200, np.uint8), 3, constant_values=7)
    data = load("custom", one_each(tmp_path, chips, write_image, ".png"))
    x = every(data)[0][..., 0]
    assert_array_equal(x[6], np.pad(np.full((4, 4), 200), 18, constant_values=7))
    assert_array_equal(x[7], chips[7])
    assert data.options["chip_size"] == 40
    assert_array_equal(
        every(load("custom", tmp_path, chip_size=20))[0][7, ..., 0], chips[7][10:30, 10:30]
    )


@pytest.mark.parametrize(
    ("rows", "side"), [(slice(180, 220), 128), (slice(60, 330), 288), (slice(10, 40), 384)]
)
def test_a_large_chip_keeps_its_target(tmp_path, rows, side):
    chips = (6 * rayleigh(15, 400, 400)).astype(np.uint8)
    chips[:, rows, 190:214] = 250
    data = load("custom", one_each(tmp_path, chips, np.save, ".npy"))
    assert data.test.x.shape[1:] == (side, side, 1)
    assert (every(data)[0] == 250).sum() == (chips == 250).sum()
    ((_, x),) = read_inputs(tmp_path / "bus/00.npy", (None, None, 1))
    assert_array_equal(x[0], every(data)[0][0])


def test_profiles_in_columns_beside_their_ranges(tmp_path):
    x = rayleigh(3, 50, 8)
    for name, columns in zip(NAMES, x, strict=True):
        np.savetxt(tmp_path / f"{name}.csv", np.c_[np.arange(50) * 0.3, columns])
        npz(tmp_path / f"{name}.npz", x=columns, range_m=np.arange(50) * 0.3)
    expected = x.swapaxes(1, 2).reshape(24, 50, 1)
    assert_array_equal(every(load("custom", tmp_path, pattern="{label}.npz"))[0], expected)
    with pytest.raises(DataError, match=r"--sample-axis: 0 .* or 1 \(8 of"):
        load("custom", tmp_path, pattern="{label}.csv")
    data = load("custom", tmp_path, pattern="{label}.csv", sample_axis=1)
    assert_array_equal(every(data)[0], expected)
