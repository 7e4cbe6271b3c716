import shutil

import numpy as np
import pytest
import scipy.io

from keras_radar.datasets import load
from keras_radar.errors import DataError, DataWarning
from keras_radar.io import read_image, read_sample
from keras_radar.signal import central
from tests.made_up_files import made, write_image

CLASSES = ["2s1", "bmp2", "btr70", "m1", "m2", "m35", "m548", "m60", "t72", "zsu23"]
LEVELS = np.arange(1, 145, dtype=np.uint8).reshape(12, 12)


@pytest.fixture
def tree(tmp_path):
    """Synthetic chips are `LEVELS` in quarter power, and measured ones are one level brighter."""
    for target in CLASSES:
        for brighter, kind in enumerate(["synth", "real"]):
            for elevation in (16, 17):
                name = f"{target}_{kind}_A_elevDeg_0{elevation}_azCenter_011_05_serial_b01"
                path, levels = f"{kind}/{target}/{name}", LEVELS + brighter
                image = {"complex_img": 1j * levels.astype(float) ** 2}
                scipy.io.savemat(made(tmp_path / f"mat_files/{path}.mat"), image)
                write_image(tmp_path / f"png_images/qpm/{path}.png", levels)
                write_image(tmp_path / f"png_images/decibel/{path}.png", levels // 2)
    return tmp_path


@pytest.mark.parametrize("folder", [".", "mat_files", "png_images"])
@pytest.mark.parametrize(("protocol", "brighter"), [(None, 0), ("measured", 1)])
def test_both_trees_give_linear_magnitudes_with_range_along_rows(tree, folder, protocol, brighter):
    with pytest.warns(DataWarning, match="2s1 has 1 train chips, not 116"):
        data = load("sample", tree / folder, protocol)
    assert data.class_names == CLASSES
    assert data.train.y.tolist() == data.test.y.tolist() == list(range(10))
    np.testing.assert_array_equal(data.train.x[3, ..., 0], (LEVELS.T + float(brighter)) ** 2)
    np.testing.assert_array_equal(data.test.x[3, ..., 0], (LEVELS.T + 1.0) ** 2)
    assert data.test.meta["azimuth_deg"] == pytest.approx(11.05)
    assert [sum(counts.values()) for counts in data.published.values()] == [806, 539]


def test_a_missing_class_names_the_download(tree):
    shutil.rmtree(tree / "mat_files/synth/m60")
    with pytest.raises(DataError, match=r"no synth chips of m60.*SAMPLE_dataset_public"):
        load("sample", tree / "mat_files")


def test_a_copy_of_some_classes_loads_and_says_so(tree):
    for target in CLASSES[:8]:
        for kind in ("synth", "real"):
            shutil.rmtree(tree / f"mat_files/{kind}/{target}")
    with pytest.warns(DataWarning, match="2 of SAMPLE's 10 classes, without 2s1, bmp2"):
        data = load("sample", tree / "mat_files")
    assert (data.class_names, data.test.y.tolist()) == (["t72", "zsu23"], [0, 1])
    assert data.published["test"] == {"t72": 52, "zsu23": 58}
    shutil.rmtree(tree / "mat_files/synth")
    with pytest.raises(DataError, match="give --protocol measured"):
        load("sample", tree / "mat_files")


def test_the_real_file_lies_as_its_mstar_chip_does(real_data, mstar_discs):
    chip = np.abs(read_sample(next((real_data / "other").glob("2s1_real_*.mat"))))
    rendering = central(read_image(next(mstar_discs.rglob("2S1/HB15138.*"))))

    def best_match(image):  # SAMPLE shifts its chips, so every shift is tried.
        a, b = ((x - x.mean()) / x.std() for x in (image, rendering))
        return np.fft.ifft2(np.fft.fft2(a) * np.fft.fft2(b).conj()).real.max() / a.size

    assert best_match(chip) > 0.9 > best_match(chip.T)
