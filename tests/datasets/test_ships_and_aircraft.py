"""OpenSARShip, FUSAR-Ship and SAR-ACD, whose splits we draw."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from keras_radar.auditing.baselines import nearest_neighbour_accuracy
from keras_radar.auditing.leaks import check_near_duplicates
from keras_radar.datasets import load
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.signal import Geometry
from tests.datasets import public_files

pytestmark = pytest.mark.filterwarnings("ignore:This copy of", "ignore:Classes with under")


def both(data, fact):
    return data.train.meta[fact].tolist(), data.test.meta[fact].tolist()


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return public_files.write_opensarship(tmp_path_factory.mktemp("opensarship"))


@pytest.mark.parametrize(
    ("protocol", "count", "peaks"),
    [
        ("grd", 22, {(300, 600)}),
        ("grd_vv", 33, {(300,), (600,)}),
        ("slc", 11, {(671, 1500)}),
        ("slc_vv", 11, {(1500,)}),
    ],
)
def test_opensarship_gives_each_ship_once_with_near_range_at_the_bottom(
    scenes, protocol, count, peaks
):
    with pytest.warns(DataWarning, match=r"under 5 vessels: Tug \(1\)"):
        data = load("opensarship", scenes, protocol, chip_size=9)
    assert data.class_names == ["Cargo", "Other Type"]
    x = np.concatenate([data.train.x, data.test.x])
    assert (len(x), set(map(tuple, x[:, 8, 4].round().tolist()))) == (count, peaks)
    train, test = both(data, "group")
    assert set(train).isdisjoint(test)
    assert len(set(test)) == 2
    assert set(data.test.meta["depression_deg"]) == {55}


def test_opensarship_is_the_same_unpacked_or_given_twice(scenes, tmp_path):
    for file in scenes.iterdir():
        shutil.unpack_archive(file, tmp_path / file.stem)
    prints = {load("opensarship", s).fingerprint for s in (scenes, tmp_path, [scenes, tmp_path])}
    assert len(prints) == 1
    assert load("opensarship", scenes, labels="elaborated_type").class_names == ["Reefer", "Ro-Ro"]
    next(tmp_path.rglob("Ship.xml")).unlink()
    with pytest.raises(DataError, match=r"has no Ship\.xml"):
        load("opensarship", tmp_path)
    with pytest.raises(DataError, match=r"Give --protocol slc or slc_vv\."):
        load("opensarship", next(scenes.glob("*SLC*")))
    with pytest.raises(OptionError, match="chip_size must be"):
        load("opensarship", scenes, chip_size=10**6)


def test_the_real_opensarship_scenes(real_data):
    data = load("opensarship", real_data / "opensarship", "grd_vv")
    # 174 are in GRD scenes. Two passenger ships and a tug are too few.
    assert len(data.train) + len(data.test) == 171
    assert data.geometry == Geometry(10, "bottom", 0)
    assert set(data.train.meta["group"]).isdisjoint(data.test.meta["group"])


@pytest.mark.parametrize("seed", range(3))
def test_fusar_ship_keeps_a_vessel_and_all_that_it_matches_together(tmp_path, seed):
    folder = public_files.write_fusar_ship(tmp_path / "FUSAR_Ship1.0")
    archive = shutil.make_archive(tmp_path / "fusar", "zip", folder)
    data = load("fusar_ship", archive, seed=seed, chip_size=16)
    assert data.class_names == ["Cargo", "Tanker"]
    train, test = (
        {(file[-14], max(int(file[-9:-5]) // 2, 1)) for file in files}
        for files in both(data, "file")
    )
    assert train & test <= {("0", 13), ("1", 13)}  # Their last two chips have no MMSI.
    assert data.reading["groups"] == "28 vessels, by MMSI"
    assert data.test.meta["length_m"][0] == 50 + int(data.test.meta["file"][0][-9:-5])


def test_fusar_ship_takes_finer_classes_and_copies_of_one_level(tmp_path):
    folder = public_files.write_fusar_ship(tmp_path)
    fine = load("fusar_ship", folder, "subcategories", chip_size=16)
    assert fine.class_names == ["Cargo Kind0", "Cargo Kind1", "Tanker Kind0", "Tanker Kind1"]
    with pytest.warns(DataWarning, match=r"28 chips, not 5,243; no meta\.csv"):
        assert load("fusar_ship", folder / "Cargo", chip_size=16).class_names == ["Kind0", "Kind1"]


def test_fusar_ships_list_may_have_passed_through_a_spreadsheet(tmp_path):
    folder = public_files.write_fusar_ship(tmp_path)
    clean = load("fusar_ship", folder, chip_size=16)
    text = (folder / "meta.csv").read_text("utf-8-sig").replace(",", ";").replace("\n", "\r")
    text = re.sub(r"(?<=N\d{4});([1-9]\d*);(\d+)", r";\1.000.000;\2,0", text)
    (folder / "meta.csv").write_text(text)
    np.testing.assert_equal(load("fusar_ship", folder, chip_size=16).test.meta, clean.test.meta)


def test_sar_acd_keeps_an_image_and_its_copies_together(tmp_path):
    data = load("sar_acd", public_files.write_sar_acd(tmp_path))
    train, test = ({Path(file).name[:2] for file in files} for files in both(data, "file"))
    assert (len(train), len(test), len(train | test)) == (10, 2, 12)
    assert check_near_duplicates(load("sar_acd", tmp_path, "random"))["status"] == "alarm"


@pytest.mark.parametrize("name", ["opensarship", "fusar_ship", "sar_acd", "atrnet"])
def test_other_files_are_refused_with_the_place_to_get_the_right_ones(name, tmp_path):
    (tmp_path / "a.jpg").write_text("")
    with pytest.raises(DataError, match="https://"):
        load(name, tmp_path)


def test_the_real_sar_acd_is_easy_only_with_its_copies(real_data):
    archive = real_data / "sar_acd.tar.xz"
    random, copy_free = (load("sar_acd", archive, name) for name in ("random", "copy_free"))
    assert check_near_duplicates(random)["count"] > 0.93 * len(random.test)
    assert check_near_duplicates(copy_free)["count"] == 0
    assert nearest_neighbour_accuracy(random) > 0.9 > 0.5 > nearest_neighbour_accuracy(copy_free)
