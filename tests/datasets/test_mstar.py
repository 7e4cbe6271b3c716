import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from keras_radar.datasets import UNKNOWN, load
from keras_radar.errors import DataError, DataWarning
from tests.made_up_files import complex_noise, made, write_image, write_mstar, write_native

few_chips = pytest.mark.filterwarnings("ignore:This copy of MSTAR differs")
GREY = np.full((24, 24), 7, np.uint8)


def assert_same(data, other):
    assert data.class_names == other.class_names
    assert data.fingerprint == other.fingerprint
    for key in ("serial", "depression_deg", "azimuth_deg"):
        np.testing.assert_array_equal(data.test.meta[key], other.test.meta[key])


@pytest.fixture(scope="module")
def catalogue(real_data):
    """Every vehicle chip as another reader saw it, by depression folder and file name."""
    table = pd.read_csv(real_data / "mstar_chips.csv.gz", dtype={"serial_num": str})
    return table.set_index(table.filename.map(chip_key))


def chip_key(path):
    return "/".join(re.search(r"(\d+_deg)/.*(hb\d+\.\d+)", path.lower()).groups())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("protocol", "counts", "classes"),
    [
        ("soc", (2747, 2425), 10),
        ("soc_variants", (2747, 3203), 10),
        ("depression", (1195, 1151), 4),
        ("depression45", (1195, 1212), 4),
        ("configuration", (996, 2710), 4),
        ("version", (996, 3569), 4),
        ("confusers", (698, 1135), 3),
    ],
)
def test_the_discs_give_every_protocol(mstar_discs, catalogue, protocol, counts, classes):
    data = load("mstar", mstar_discs, protocol)
    assert (len(data.train), len(data.test)) == counts
    assert tuple(sum(side.values()) for side in data.published.values()) == counts
    assert len(data.class_names) == classes
    assert (data.test.y == UNKNOWN).sum() == (548 if protocol == "confusers" else 0)
    assert len({*data.train.meta["file"], *data.test.meta["file"]}) == sum(counts)
    for split in (data.train, data.test):
        assert split.x.shape[1:] == (128, 128, 1)
        truth = catalogue.loc[[chip_key(file) for file in split.meta["file"]]]
        names = truth.target_type.str.replace(r"_.*|-", "", regex=True).str.upper().to_numpy()
        assert split.meta["serial"].tolist() == truth.serial_num.tolist()
        assert split.meta["depression_deg"].tolist() == truth.depression.tolist()
        assert split.meta["target"].tolist() == names.tolist()
        known = split.y != UNKNOWN
        assert np.take(data.class_names, split.y[known]).tolist() == names[known].tolist()


def test_the_real_class_folders_lack_one_chip_and_are_cut_in_the_middle(mstar_folders):
    with pytest.warns(DataWarning, match=r"T62 .* 298 chips, not 299 \(1 missing\)"):
        data = load("mstar", mstar_folders)
    assert (len(data.train), len(data.test)) == (2746, 2425)
    with Image.open(data.train.meta["file"][0]) as image:
        assert image.size == (158, 158)
        np.testing.assert_array_equal(data.train.x[0, ..., 0], image.crop((15, 15, 143, 143)))


def test_the_real_discs_as_lower_case_zip_files(mstar_discs, tmp_path):
    for index, disc in enumerate(mstar_discs.iterdir()):
        with zipfile.ZipFile(tmp_path / f"download ({index}).zip", "w") as zipped:
            for path in disc.rglob("*.jpeg"):
                if "15_DEG" in path.parts or "TRAIN" in path.parts:
                    zipped.writestr(str(path.relative_to(disc)).lower(), path.read_bytes())
    data = load("mstar", mstar_discs, "confusers")
    assert_same(load("mstar", sorted(tmp_path.iterdir()), "confusers"), data)
    assert_same(load("mstar", tmp_path, "confusers"), data)


def test_real_serials_mixed_in_one_folder_are_told_apart(mstar_discs, tmp_path):
    with zipfile.ZipFile(tmp_path / "flat.zip", "w") as zipped:
        for path in mstar_discs.rglob("*.jpeg"):
            folder = re.sub(r"^A\d\d$", "T72", path.parent.name)
            folder = path.parents[1].name if folder.startswith("SN_") else folder
            for depression in {"15_DEG", "17_DEG"}.intersection(path.parts):
                zipped.writestr(f"{depression}/{folder}/{path.name}", path.read_bytes())
    assert_same(load("mstar", tmp_path, "version"), load("mstar", mstar_discs, "version"))


@few_chips
@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(
    "rename",
    [
        str.lower,
        str.upper,
        lambda path: f"my test/T72/{path}".replace("BRDM_2", "BRDM-2").replace("_23_4", "234"),
        lambda path: path.replace("test/", "val/").replace("T72/", "T72/SN_132/"),
        lambda path: path.replace("train/", "17_DEG/COL2/SCENE1/").replace("test/", "15deg/"),
        lambda path: path.replace("HB", "chip").replace("BMP2", "BMP2(SN_9563)"),
    ],
)
def test_a_renamed_or_packed_copy_is_the_same(tmp_path, rename, native):
    pixels = write_mstar(tmp_path / "a", native=native)
    data = load("mstar", tmp_path / "a")
    np.testing.assert_array_equal(data.test.x[..., 0], np.abs(pixels["test"]))
    assert data.test.y.tolist() == np.repeat(range(10), 2).tolist()
    for path in (tmp_path / "a").rglob("*.*"):
        shutil.copy(
            path, made(tmp_path / "b" / rename(path.relative_to(tmp_path / "a").as_posix()))
        )
    assert_same(load("mstar", tmp_path / "b"), data)
    assert_same(load("mstar", shutil.make_archive(tmp_path / "b", "gztar", tmp_path / "b")), data)


@few_chips
@pytest.mark.parametrize("keep_names", [True, False])
def test_stray_files_change_nothing(tmp_path, keep_names):
    write_mstar(tmp_path)
    for path in [] if keep_names else list(tmp_path.rglob("*.png")):
        path.rename(path.with_name(path.name[2:]))
    data = load("mstar", tmp_path)
    for name in (
        "train/T72/Thumbs.db",
        "train/T72/._HB19377.png",
        "__MACOSX/train/T72/HB00001.png",
    ):
        made(tmp_path / name).write_bytes(b"\0\5\26\7")
    made(tmp_path / "DOCS/manual.001").write_text("Part one")
    photograph = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    write_image(tmp_path / "train/T72/T72.JPG", photograph)
    write_image(tmp_path / "PHOTOS/T72/front.jpg", GREY)
    write_image(tmp_path / "train/SLICY/HB19377.png", GREY)
    write_image(tmp_path / "17_DEG/SCENE3/T72/HB15696.png", GREY)
    write_native(tmp_path / "train/T72/HB06158.000", GREY, native_header_length=512)
    if keep_names:
        write_image(tmp_path / "train/T72/overview.png", GREY)
        shutil.copy(tmp_path / "train/T72/HB19377.png", tmp_path / "train/T72/HB19377 (1).png")
    assert_same(load("mstar", tmp_path), data)


@few_chips
def test_native_chips_win_over_images_and_headers_over_folders(tmp_path):
    pixels = write_mstar(tmp_path, native=True)
    for path in list(tmp_path.rglob("*.000")):
        write_image(Path(f"{path}.JPG"), GREY)
    (tmp_path / "train/D7/HB19377.000").rename(tmp_path / "test/T62/HB19377.005")
    data = load("mstar", tmp_path, keep_complex=True)
    np.testing.assert_allclose(data.train.meta["complex_image"], pixels["train"], atol=1e-5)
    assert data.train.meta["azimuth_deg"].tolist() == list(range(20))


@few_chips
@pytest.mark.parametrize("kept", [0, 300])
@pytest.mark.parametrize("native", [False, True])
def test_a_damaged_chip_is_named(tmp_path, native, kept):
    write_mstar(tmp_path, native=native)
    path = next((tmp_path / "test/D7").iterdir())
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match=re.escape(str(path))):
        load("mstar", tmp_path)


def test_what_is_missing_names_its_download(tmp_path):
    with pytest.raises(DataError, match=r"none of its chips.*TargetChips-T72-BMP2"):
        load("mstar", tmp_path)
    write_mstar(tmp_path)
    with pytest.raises(DataError, match=r"T72 \(A32\).* at 15 degrees.*T-72 variants disc CD1"):
        load("mstar", tmp_path, "configuration")
    shutil.rmtree(tmp_path / "train/D7")
    with pytest.raises(DataError, match=r"of D7 .* at 17 degrees\. Get \S+MixedTargets-CD2.zip f"):
        load("mstar", tmp_path)


def test_a_chip_on_both_sides_is_refused(tmp_path):
    write_mstar(tmp_path)
    shutil.copy(tmp_path / "test/D7/HB14931.png", tmp_path / "train/D7")
    with pytest.raises(DataError, match="are one chip"):
        load("mstar", tmp_path)


def test_serials_that_nothing_tells_apart_are_refused(tmp_path):
    write_mstar(tmp_path)
    for index in range(587):
        shutil.copy(tmp_path / "test/D7/HB14931.png", tmp_path / f"test/BMP2/hb{index:05}.png")
    with pytest.raises(DataError, match="589 chips, not 195, so other serials"):
        load("mstar", tmp_path)


@few_chips
def test_a_validation_folder_beside_a_test_folder_is_left_out(tmp_path):
    write_mstar(tmp_path)
    write_image(tmp_path / "val/D7/HB19400.png", GREY)
    with pytest.warns(DataWarning, match="validation folder"):
        data = load("mstar", tmp_path)
    assert (len(data.train), len(data.test)) == (20, 20)


@few_chips
def test_chips_are_cut_to_the_size_that_all_have(tmp_path):
    pixels = write_mstar(tmp_path, native=True)
    write_native(tmp_path / "HB20000.015", complex_noise(0, 20, 22))
    with pytest.warns(DataWarning, match=r"central 20 x 22.*HB20000"):
        data = load("mstar", tmp_path)
    np.testing.assert_array_equal(data.test.x[..., 0], np.abs(pixels["test"])[:, 2:22, 1:23])


@pytest.mark.filterwarnings("ignore:This copy of MSTAR differs")
def test_folders_named_by_the_bare_depression(tmp_path):
    for depression in (17, 30):
        for name, suffix in (("2S1", "000"), ("BRDM2", "001"), ("T72", "024"), ("ZSU234", "026")):
            path = tmp_path / str(depression) / name / f"HB{depression}123.{suffix}_45.png"
            write_image(path, np.full((8, 8), depression, np.uint8))
    data = load("mstar", tmp_path, "depression")
    assert (data.train.x.mean(), data.test.x.mean(), len(data.test)) == (17, 30, 4)


def test_pictures_in_folders_of_no_class_are_not_called_missing(tmp_path):
    for split, digit in np.ndindex(2, 3):
        pixels = np.full((8, 8), 10 * split + digit, np.uint8)
        write_image(tmp_path / ("train", "val")[split] / str(digit) / "a.png", pixels)
    with pytest.raises(
        DataError, match=r"6 pictures .*\(0, 1, 2\).* no MSTAR class.*--dataset custom"
    ):
        load("mstar", tmp_path)
    assert load("custom", tmp_path).test.x[:, 0, 0, 0].tolist() == [10, 11, 12]
