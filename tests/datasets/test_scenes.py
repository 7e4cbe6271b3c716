import sys

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from keras_radar.datasets import scenes
from keras_radar.datasets.scenes import open_scene
from keras_radar.errors import DataError, DataWarning, MissingExtraError
from keras_radar.signal import Geometry
from keras_radar.signal.cfar import Cfar, cell_means
from tests.made_up_scenes import speckle, with_blocks, write_geotiff, write_sicd

FIELD = speckle(150, 110)
AMPLITUDES, PAIRS = np.abs(FIELD), np.stack([FIELD.real, FIELD.imag])
EQUATOR_M, MERIDIAN_M = 111_319.49, 110_574.28  # In a degree, at the equator of WGS 84.


def write_mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        pairs = np.rec.fromarrays([FIELD.real.T, FIELD.imag.T], names="real,imag")
        file.create_dataset("image", data=pairs, compression="gzip")


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, photometric="minisblack", **options)


FILES = {
    "plain.npy": (lambda path: np.save(path, AMPLITUDES), {}),
    "columns.npy": (lambda path: np.save(path, np.asfortranarray(FIELD)), {}),
    "pairs.npy": (lambda path: np.save(path, PAIRS[None]), {"channels": "re,im"}),
    "db.npy": (lambda path: np.save(path, 20 * np.log10(AMPLITUDES)), {"values": "db"}),
    "two.npz": (lambda path: np.savez(path, a=FIELD.T, b=FIELD), {"variable": "b"}),
    "loud.NPZ": (lambda p: np.savez(p.with_name("a"), FIELD) or p.with_name("a.npz").rename(p), {}),
    "v5.mat": (lambda path: scipy.io.savemat(path, {"s": {"x": FIELD, "axis": range(150)}}), {}),
    "v73.mat": (write_mat_73, {}),
    "complex.TIF": (tiff(FIELD, byteorder=">"), {}),
    "strips.tif": (tiff(AMPLITUDES**2, compression="zlib", rowsperstrip=7), {"values": "power"}),
    "tiles.tif": (tiff(FIELD, compression="lzw", tile=(32, 48), bigtiff=True), {}),
    "planes.tif": (tiff(PAIRS, planarconfig="separate", tile=(16, 16)), {"channels": "I,Q"}),
    "bands.tif": (tiff(np.dstack(PAIRS[::-1]), planarconfig="contig"), {"channels": "im,re"}),
    "sicd.nitf": (lambda path: write_sicd(path, FIELD), {}),
}


def cells_of(scene, cell):
    cells = np.zeros(np.array(scene.shape) // cell)
    for place, means in scene.cell_strips(cell):
        cells[place] = means
    return cells


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pixels(name, tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "_TILE_PIXELS", 4000)
    write, options = FILES[name]
    write(tmp_path / name)
    with open_scene(tmp_path / name, options, {}) as scene:
        np.testing.assert_allclose(cells_of(scene, 4), cell_means(AMPLITUDES, 4), rtol=1e-5)
        corner = scene.window(120, -10, 50, 70)[..., 0]
    np.testing.assert_allclose(corner[:30, 10:], AMPLITUDES[120:, :60], rtol=1e-5)
    assert np.isnan(corner).sum() == 50 * 70 - 30 * 60


@pytest.mark.parametrize("name", ["plain.npy", "v5.mat", "v73.mat", "tiles.tif", "sicd.nitf"])
def test_a_file_that_is_cut_short_is_named(name, tmp_path):
    FILES[name][0](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(DataError, match=name), open_scene(path, {}, {}):
        pass


@pytest.mark.parametrize(
    ("name", "advice"),
    [("pairs.npy", "--channels re,im"), ("db.npy", "--values db"), ("two.npz", "--variable")],
)
def test_what_a_file_leaves_open_is_asked(name, advice, tmp_path):
    FILES[name][0](tmp_path / name)
    with pytest.raises(DataError, match=advice), open_scene(tmp_path / name, {}, {}) as scene:
        cells_of(scene, 4)


@pytest.mark.parametrize(
    ("fill", "stated"), [(0, None), (255, None), (np.nan, None), (-9999, None), (-9999, -9999)]
)
def test_borders_give_no_targets_and_hide_none(fill, stated, tmp_path):
    pixels = 20 * with_blocks(np.abs(speckle(400, 400)), [(200, 70)])
    rows, columns = np.indices(pixels.shape)
    pixels[abs(rows - 200) + abs(columns - 200) > 170] = fill
    if stated:
        pixels[::23, ::23] = fill
    write_geotiff(tmp_path / "a.tif", pixels, no_data=stated)
    with open_scene(tmp_path / "a.tif", {}, {}) as scene:
        (centre,) = Cfar(scene.shape).targets(cells_of(scene, 8)).centres
        chip = scene.chip(centre, 80, 80)
    np.testing.assert_allclose(centre, (200, 70), atol=3)
    assert np.median(chip[:15, :15]) == pytest.approx(np.median(chip[-15:, -15:]), rel=0.3)


def test_masked_pixels_have_no_data():
    with open_scene(np.ma.masked_greater((9 * AMPLITUDES).astype("u1"), 20), {}, {}) as scene:
        assert (np.isnan(scene.window(0, 0, 150, 110)[..., 0]) == (9 * AMPLITUDES >= 21)).all()


@given(st.integers(0, 1000))
def test_borders_are_those_of_a_morphological_opening(seed):
    mask = np.random.default_rng(seed).random((40, 50)) < 0.97
    expected = ndimage.binary_opening(np.pad(mask, 8, constant_values=True), np.ones((8, 8)))
    assert (scenes._in_squares(mask) == expected[8:-8, 8:-8]).all()


# UTM's zone 31 has its false origin at 3 degrees east, where a metre is 0.9996 of its units.
UTM = {"scale": (0.4998, 0.24990, 0), "ties": (0, 0, 0, 500_000, 0, 0)}
GRID = [
    (c, r, 0, c * 0.5 / EQUATOR_M + 3, -r / 4 / MERIDIAN_M, 0) for r in (0, 99) for c in (0, 99)
]
MATRIX = np.diag([0.4998, -0.2499, 0, 1]) + np.eye(4, k=3) * 500_000


@pytest.mark.parametrize(
    "tags", [UTM, UTM | {"point": True}, {"matrix": MATRIX}, {"ties": GRID, "epsg": 4326}]
)
def test_a_geotiff_gives_its_spacing_and_its_place(tags, tmp_path):
    write_geotiff(tmp_path / "a.tif", AMPLITUDES, **tags)
    half = 0 if "point" in tags else 0.5
    with open_scene(tmp_path / "a.tif", {"radar_side": "left"}, {}) as scene:
        assert scene.geometry.pixel_m == pytest.approx((0.25, 0.5), rel=1e-4)
        assert scene.geometry.radar_side == "left"
        ((longitude, latitude),) = scene.raster.locate(np.array([[40.0, 100.0]]))
    assert (longitude - 3) * EQUATOR_M == pytest.approx((100 + half) / 2, abs=0.01)
    assert latitude * MERIDIAN_M == pytest.approx(-(40 + half) / 4, abs=0.01)


def test_a_projection_without_a_code_gives_the_spacing_alone(tmp_path):
    write_geotiff(tmp_path / "a.tif", AMPLITUDES, epsg=32767, **UTM)
    with pytest.warns(DataWarning, match="EPSG"), open_scene(tmp_path / "a.tif", {}, {}) as scene:
        assert scene.geometry.pixel_m == pytest.approx((0.2499, 0.4998))
        assert scene.raster.locate is None


def test_sicd_gives_its_geometry_and_its_place_on_the_ground(tmp_path):
    pixels = np.zeros(FIELD.shape, [("real", "i2"), ("imag", "i2")])
    pixels["real"], pixels["imag"] = 100 * PAIRS
    write_sicd(tmp_path / "a.nitf", pixels, "RE16I_IM16I")
    with open_scene(tmp_path / "a.nitf", {}, {}) as scene:
        assert scene.geometry == Geometry((0.2, 0.25), "top", 30)
        np.testing.assert_allclose(scene.window(0, 0, 150, 110)[..., 0], 100 * AMPLITUDES, atol=2)
        ((longitude, latitude),) = scene.raster.locate(np.array([[75 + 50.0, 55 - 40.0]]))
    assert longitude * EQUATOR_M == pytest.approx(50 * 0.2 / np.cos(np.radians(30)), abs=0.02)
    assert latitude * MERIDIAN_M == pytest.approx(-40 * 0.25, abs=0.02)


def test_sicd_without_sarkit_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sarkit", None)
    with pytest.raises(MissingExtraError, match="sicd"), open_scene(tmp_path / "a.ntf", {}, {}):
        pass


def test_options_give_the_geometry_that_a_mat_file_lacks(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"scene": FIELD, "pixel_m": [0.3, 0.4]})
    with open_scene(tmp_path / "a.mat", {"depression_deg": 25}, {"radar_side": "left"}) as scene:
        assert scene.geometry == Geometry((0.3, 0.4), "left", 25)


def test_the_real_ships_are_found_in_their_own_chips(real_data, tmp_path):
    import tarfile
    import zipfile

    with tarfile.open(real_data / "fusar_ship_part.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for path in real_data.glob("opensarship/*GRDH_1SDV*.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path, [n for n in archive.namelist() if "Patch/" in n])
    for pattern, options, size in (("*.tiff", {}, 256), ("*.tif", {"channels": "VH,VV"}, 32)):
        found = []
        for path in tmp_path.rglob(pattern):
            with open_scene(path, options, {}) as scene:
                detector, middle = Cfar(scene.shape, size), np.array(scene.shape) / 2
                boxes = detector.targets(cells_of(scene, detector.cell)).boxes
            near = middle / 4
            found.append(((boxes[:, :2] < middle + near) & (boxes[:, 2:] > middle - near)).all(1))
        assert len(found) >= 50 and np.mean([ship.sum() == 1 for ship in found]) > 0.9


def test_an_hdf5_scene_states_its_geometry_as_chips_do(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["image"], file["site"], file["radar_side"] = AMPLITUDES, "Orléans", "left"
        file.attrs["pixel_m"] = 0.5
    with open_scene(tmp_path / "a.h5", {}, {}) as scene:
        assert scene.geometry == Geometry(0.5, "left")
