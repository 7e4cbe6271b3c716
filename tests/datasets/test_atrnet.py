import shutil

import numpy as np
import pytest
import scipy.io

from keras_radar import signal, simulation
from keras_radar.datasets import DATASETS, hold_out, load
from keras_radar.datasets.atrnet_files import PROTOCOLS
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.signal.chips import measured_windows
from keras_radar.simulation.atrnet import SETTINGS
from tests.made_up_files import complex_noise, made, write_image

NAMES = ["Lorry 'Big'", "Small_Car"]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atrnet")
    vehicles = [simulation.Vehicle(name, seed=at) for at, name in enumerate(NAMES)]
    looks = {"depressions_deg": (15, 30), "azimuths_deg": (0, 120)}
    others = [setting for setting in SETTINGS if setting != "EOC_depression"]
    simulation.write_atrnet(folder, vehicles, settings=others, amplitudes=False, **looks)
    simulation.write_atrnet(folder, vehicles, settings=["EOC_depression"], **looks)
    return folder


def write_quad(path, hh, hv=None, vh=None):
    planes = {"hh": hh, "hv": hh if hv is None else hv, "vh": hh if vh is None else vh, "vv": -hh}
    scipy.io.savemat(made(path), {f"data_{name}": plane for name, plane in planes.items()})


def test_the_protocols_of_one_form_share_out_the_same_chips():
    assert tuple(PROTOCOLS) == DATASETS["atrnet"].protocols
    totals = {name: train + test for name, (_, train, test) in PROTOCOLS.items()}
    whole = [name for name in PROTOCOLS if name[:4] != "band" and name != "soc50"]
    assert {(name.endswith("quad"), totals[name]) for name in whole} == {
        (False, 97_375),
        (True, 24_246),
    }


@pytest.mark.parametrize(
    ("protocol", "fact", "train", "test"),
    [
        ("scene_quad", "scene", "sandstone", "factory"),
        ("depression_quad", "depression_deg", 15, 30),
        ("azimuth_quad", "azimuth_deg", 0, 120),
        ("band_quad", "band", "X", "Ku"),
        ("depression", "depression_deg", 15, 30),
    ],
)
def test_a_protocol_gives_each_chip_once(tree, protocol, fact, train, test):
    data = load("atrnet", tree, protocol)
    shape = (8, 128, 128, 3, 2) if "quad" in protocol else (32, 128, 128, 1)
    assert data.train.x.shape == data.test.x.shape == shape
    assert (set(data.train.meta[fact]), set(data.test.meta[fact])) == ({train}, {test})
    assert (data.class_names, data.simulated) == (NAMES, True)
    assert data.geometry.depression_deg == (None if "quad" in protocol else 0)


def test_files_written_from_the_manual_are_read_and_counted(tmp_path):
    hh, hv, vh = complex_noise(0, 3, 128, 128)
    root = tmp_path / "slant_range/complex_float_quad/SOC_40classes"
    write_quad(root / "train/Car/X_quad_15_0_1.mat", hh, hv, vh)
    write_quad(root / "test/Car/KU_quad_45_330_2.mat", 2 * hh)
    with pytest.warns(DataWarning, match="1 training and 1 test chips, not 17,003 and 7,243"):
        data = load("atrnet", root, "soc_quad")
    expected = np.stack([hh, (hv + vh) / 2, -hh], axis=-1)
    np.testing.assert_allclose(signal.to_complex(data.train.x[0]), expected, atol=1e-5)
    assert not data.simulated
    with pytest.raises(DataError, match="--protocol soc_quad"):
        load("atrnet", tmp_path)
    write_quad(root / "test/Car/X_quad_15_0_1.mat", hh)
    with pytest.raises(DataError, match="one chip in both splits"):
        load("atrnet", tmp_path, "soc_quad")


def test_mstars_chips_in_soc50_need_no_facts_in_their_names(tmp_path):
    for split, name in (("train", "HB03787"), ("test", "X_HH_15_5_1")):
        write_image(tmp_path / f"SOC_50classes/{split}/T72/{name}.tif", np.eye(158, dtype="u1"))
    with pytest.warns(DataWarning, match="not 18,071 and 17,603"):
        data = load("atrnet", shutil.make_archive(tmp_path / "a", "gztar", tmp_path), "soc50")
    np.testing.assert_array_equal(data.train.x[0, ..., 0], np.eye(128))
    assert np.isnan(data.train.meta["azimuth_deg"]).all()


def test_the_looks_of_a_chip_stay_together_and_keep_the_channels_phases(tree):
    data = load("atrnet_hrrp", tree, "depression", looks=3)
    assert (data.kind, data.train.x.shape) == ("polarimetric", (24, 128, 3, 2))
    rest, held = hold_out(data.train, 0.3)
    assert set(rest.meta["file"]).isdisjoint(held.meta["file"])
    # The simulator's weighting is known, so the measured one can be held against it.
    chip = signal.to_complex(load("atrnet", tree, "depression_quad").train.x[0])
    looks = signal.chip_to_looks(np.moveaxis(chip, -1, 0), columns=None)
    expected = np.moveaxis(looks[:, data.train.meta["look"][:3]], 0, -1)
    found = signal.to_complex(data.train.x[:3])
    assert np.vdot(found, expected).real > 0.98 * np.linalg.norm(found) * np.linalg.norm(expected)
    with pytest.raises(OptionError, match="looks must be a whole number from 1 to 101"):
        load("atrnet_hrrp", tree, looks=120)


def test_a_band_that_wraps_around_is_measured_and_its_looks_come_in_order():
    along, across = signal.chip_window(64, 0.6), np.roll(signal.chip_window(64, 0.5), 25)
    spectra = complex_noise(0, 40, 64, 64) * np.outer(along, across)
    windows = measured_windows(np.fft.ifft2(np.fft.ifftshift(spectra, axes=(1, 2))))
    np.testing.assert_allclose(windows, [along / along.max(), across / across.max()], atol=0.06)
    # A point two columns off centre turns each look's phase by the same step.
    point = np.fft.fft2(np.outer(*np.eye(64)[[10, 34]])) * np.fft.ifftshift(np.outer(along, across))
    looks = signal.chip_to_looks(np.fft.ifft2(point), columns=None, windows=windows)[:, 10]
    np.testing.assert_allclose(np.angle(looks[1:] / looks[:-1]), -2 * np.pi * 2 / 64, atol=1e-3)
