"""Chips are read at a model's geometry, about their targets, and with their phase."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import keras_radar
from keras_radar.datasets import load, read_inputs
from keras_radar.datasets.custom.inputs import read_array
from keras_radar.datasets.custom.options import Expected
from keras_radar.errors import DataError, DataWarning
from keras_radar.signal import Geometry, to_pairs
from tests.datasets.custom.advice import every, npz, rayleigh
from tests.datasets.custom.test_values import Y, one_each
from tests.made_up_files import complex_noise, write_mat5, write_native
from tests.made_up_scenes import write_geotiff

pytestmark = pytest.mark.filterwarnings("error::keras_radar.errors.DataWarning")

CHIP = (None, None, 1)
KNOWN = {"expected": Expected(CHIP, Geometry(0.2, "bottom", 17), largest_side=128)}
QUAD = complex_noise(0, 15, 12, 12, 4)


def read(path, shape=CHIP, defaults=KNOWN, **options):
    return np.concatenate([x for _, x in read_inputs(path, shape, defaults=defaults, **options)])


def box(pixel_m=(0.2, 0.2), depression_deg=17, side=64):
    """A vehicle of 8 m in ground range by 4 m, with a bright end toward the bottom."""
    down, right = np.ix_(*((np.arange(side) - (side - 1) / 2) * step for step in pixel_m))
    down = down / np.cos(np.radians(depression_deg))
    return (1 + 9 * ((np.abs(down) < 4) & (np.abs(right) < 2)) * (1 + (down > 2))).astype("f4")


def assert_is_the_box(chip):
    chip = chip[..., 0]
    assert (chip > 5).any(axis=1).sum() == pytest.approx(38, abs=2)
    assert (chip > 5).any(axis=0).sum() == pytest.approx(20, abs=2)
    assert chip[len(chip) // 2 :].sum() > 1.1 * chip[: len(chip) // 2].sum()


STORED = np.rot90(box((0.3, 0.15), 45))
STATED = {"pixel_m": (0.15, 0.3), "radar_side": "right", "depression_deg": 45}


def test_options_variables_and_headers_state_a_geometry_alike(tmp_path):
    np.save(tmp_path / "bare.npy", STORED)
    (expected,) = read(tmp_path / "bare.npy", **STATED)
    assert_is_the_box(expected)
    header = {"RangePixelSpacing": 0.3, "CrossRangePixelSpacing": 0.15, "RadarPosition": "right"}
    (tmp_path / "list.csv").write_text("path,depression_deg,radar_side\nbare.npy,45,right\n")
    for path in (
        npz(tmp_path / "a.npz", chip=STORED, **STATED),
        write_mat5(tmp_path / "a.mat", {"chip": STORED, **STATED}),
        write_native(tmp_path / "a.015", STORED + 0j, DesiredDepression=45, **header),
    ):
        assert_allclose(read(path)[0], expected, atol=1e-4)
    assert_array_equal(read(tmp_path / "list.csv", pixel_m=(0.15, 0.3))[0], expected)
    with pytest.warns(DataWarning, match="state their own geometry"):
        assert_array_equal(read(tmp_path / "a.npz", pixel_m=1)[0], expected)
    assert_is_the_box(read_array(STORED[None], CHIP, KNOWN, **STATED)[0])
    assert_is_the_box(read_array(np.stack([[STORED] * 2])[..., None], CHIP, KNOWN, **STATED)[0, 1])


def test_a_geotiff_chip_states_its_spacing(tmp_path):
    tags = {"scale": (0.15, 0.3, 0), "ties": (0, 0, 0, 5e5, 5e6, 0)}
    write_geotiff(tmp_path / "a.tif", box((0.3, 0.15)), **tags)
    assert_is_the_box(read(tmp_path)[0])


def test_real_files_state_their_geometry(real_data):
    coarse = {"expected": Expected(CHIP, Geometry(0.404, "top", 17))}
    for path in (real_data / "mstar_native/HB03787.015", next(real_data.glob("other/2s1*.mat"))):
        (stored,), (brought,) = read(path, defaults={}), read(path, defaults=coarse)
        averaged = stored[::-1, ::-1].reshape(64, 2, 64, 2).mean(axis=(1, 3))
        assert np.corrcoef(brought[32:96, 32:96].ravel(), averaged.ravel())[0, 1] > 0.85


def test_training_files_are_brought_to_their_commonest_geometry(tmp_path):
    def write(path, chip):
        is_odd = path.stem == "07"
        own = STATED if is_odd else {"pixel_m": 0.2, "radar_side": "bottom", "depression_deg": 17}
        npz(path, chip=np.rot90(box((0.3, 0.15))) if is_odd else chip, **own)

    source = one_each(tmp_path, box() + rayleigh(15, 64, 64) / 9, write, ".npz")
    data = load("custom", source, "test_only")
    assert (data.geometry, data.unused) == (Geometry(0.2, "bottom"), [])
    assert data.test.meta["depression_deg"].tolist() == [17] * 7 + [45] + [17] * 7
    assert_is_the_box(data.test.x[7])


def test_a_test_split_is_brought_to_the_training_spacing_or_refused(tmp_path):
    train = npz(tmp_path / "a.npz", x=box() + rayleigh(15, 64, 64) / 9, y=Y, pixel_m=0.2)
    x, y = np.stack([box((0.3, 0.15))] * 30), np.tile(Y, 2)
    test = npz(tmp_path / "b.npz", x=x, y=y, pixel_m=np.tile([0.3, 0.15], (30, 1)))
    assert_is_the_box(load("custom", train, test_source=test).test.x[0])
    with pytest.raises(DataError, match=r"b\.npz has pixels of 3 x 3 m"):
        load("custom", train, test_source=npz(test, x=x, y=y, pixel_m=3))
    with pytest.raises(DataError, match="differs between the chips"):
        load("custom", npz(test, x=x, y=y, pixel_m=0.2 + y / 10))


def test_a_geometry_that_cannot_be_used_is_named(tmp_path):
    np.save(path := tmp_path / "a.npy", STORED)
    with pytest.raises(DataError, match="spacing is in metres"):
        read(path, pixel_m=30)
    with pytest.warns(DataWarning, match="--pixel-m changes nothing"):
        assert_array_equal(read(path, defaults={}, pixel_m=0.3)[0, ..., 0], STORED)
    with pytest.raises(DataError, match=r"b\.npz states a geometry in radar_side"):
        read(npz(tmp_path / "b.npz", chip=STORED, radar_side="north"))
    with pytest.raises(DataError, match="--pixel-m is for chips"):
        load("custom", npz(tmp_path / "c.npz", x=rayleigh(15, 30), y=Y), pixel_m=0.3)


def test_a_scene_is_refused_by_its_size_at_the_models_spacing(tmp_path):
    np.save(path := tmp_path / "a.npy", pixels := rayleigh(400, 400))
    with pytest.raises(DataError, match=r"400 x 400 .*keras-radar detect.*--chip-size 128"):
        read(path)
    with pytest.raises(DataError, match=r"450 x 450 .*detect"):
        read_array(pixels[None, :300, :300], CHIP, KNOWN, pixel_m=0.3)
    assert read(path, chip_size=128).shape == read(path, pixel_m=0.1).shape == (1, 128, 128, 1)


@pytest.mark.parametrize("offset", [(0, 0), (15, -15), (70, 0), (-75, 75)])
def test_a_target_far_off_centre_is_kept_with_room_about_it(tmp_path, offset):
    target = np.roll(box(side=256) ** 0.45, offset, axis=(0, 1))
    np.save(tmp_path / "a.npy", chip := target * rayleigh(256, 256))
    (found,) = read(tmp_path / "a.npy", defaults=KNOWN | {"chip_size": 128})
    top, left = np.argwhere(chip == found[0, 0, 0])[0]
    assert_array_equal(found[..., 0], chip[top : top + 128, left : left + 128])
    assert np.abs(np.subtract(offset, (top - 64, left - 64))).max() <= 15
    assert ((top, left) == (64, 64)) == (max(offset) <= 15)


def test_quad_pol_chips_keep_their_phase_unless_the_model_takes_magnitudes(tmp_path):
    hh, hv, vh, vv = np.moveaxis(QUAD, -1, 0)
    path = write_mat5(tmp_path / "a.mat", {"VV": vv, "VH": vh, "HV": hv, "HH": hh, "label": Y})
    data, pairs = load("custom", path), to_pairs(np.stack([hh, (hv + vh) / 2, vv], axis=-1))
    assert_array_equal(every(data)[0], pairs)
    assert keras_radar.inspect(data, plot=tmp_path / "a.png")["kind"] == "polarimetric_chip"
    for source in (path, npz(tmp_path / "b.npz", x=QUAD), npz(tmp_path / "c.npz", x=pairs)):
        assert_array_equal(read(source, (None, None, 3, 2), {}), pairs)
    assert_allclose(read(path, (None, None, 4), {}), np.abs(QUAD), rtol=1e-6)
    with pytest.warns(DataWarning, match="root of their span"):
        assert_allclose(read(path, CHIP, {})[..., 0], np.linalg.norm(QUAD, axis=-1), rtol=1e-6)
    with pytest.raises(DataError, match="takes polarimetric chips"):
        read(npz(tmp_path / "d.npz", x=np.abs(QUAD)), (None, None, 3, 2), {})
