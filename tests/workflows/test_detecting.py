import csv
import json

import keras
import numpy as np
import pytest
from PIL import Image

import keras_radar
from benchmarks import scenes
from keras_radar import signal
from keras_radar.errors import DataError, DataWarning, OptionError, OutputError
from keras_radar.models import from_preset
from keras_radar.runs import sources
from tests.made_up_scenes import speckle, write_geotiff

TRAINED_AT = signal.Geometry((0.2, 0.2), "bottom")
PLACES = [(12, 100), (130, 250), (200, 60)]
LABELS = ["top", "bottom", "top"]


@pytest.fixture(scope="module")
def model():
    """Tells which end of a bar is brighter. The ends cancel if it is turned."""
    ends = np.zeros((48, 48))
    ends[15:20, 20:28], ends[28:33, 20:28] = 1, -1
    model = keras.Sequential([keras.Input((48, 48, 1)), keras.layers.Flatten()])
    model.add(keras.layers.Dense(2, "softmax"))
    model.set_weights([np.c_[ends.ravel(), -ends.ravel()] / 100, np.zeros(2)])
    model.class_names = ["top", "bottom"]
    return model


@pytest.fixture(autouse=True)
def geometry(monkeypatch):
    monkeypatch.setattr(sources, "recorded_geometry", lambda model: TRAINED_AT)


def scene():
    gains = np.ones((280, 320))
    for (row, column), label in zip(PLACES, LABELS, strict=True):
        ends = np.linspace(12, 4, 24)[:: 1 if label == "top" else -1]
        gains[row - 12 : row + 12, column - 6 : column + 6] = ends[:, None]
    return (speckle(280, 320) * gains).astype(np.complex64)


def test_the_command_writes_a_table_a_map_layer_and_a_picture(model, cli, tmp_path):
    model.save(tmp_path / "model.keras")
    write_geotiff(tmp_path / "=a.tif", scene(), scale=(0.2, 0.2, 0), ties=(0, 0, 0, 5e5, 0, 0))
    np.save(tmp_path / "empty.npy", speckle(100, 100))
    arguments = "detect", tmp_path / "model.keras", tmp_path, "--out", tmp_path / "out", "--json"

    code, printed, _ = cli(*arguments)

    rows = json.loads(printed)
    assert code == 0 and [row["label"] for row in rows] == ["0", "1", "0"]
    np.testing.assert_allclose([(row["row"], row["column"]) for row in rows], PLACES, atol=3)
    with (tmp_path / "out/detections.csv").open() as table:
        assert list(csv.DictReader(table)) == [{k: str(v) for k, v in r.items()} for r in rows]
    features = json.loads((tmp_path / "out/detections.geojson").read_text())["features"]
    east, north = features[1]["geometry"]["coordinates"]
    assert ((east - 3) * 111_319, north * 110_574) == pytest.approx((50, -26), abs=1)
    yellow = [
        (np.asarray(Image.open(path).convert("RGB")) == (240, 228, 66)).all(axis=2).any()
        for path in sorted(tmp_path.glob("out/*.png"))
    ]
    assert yellow == [True, False]
    assert cli(*arguments)[:2] == (0, printed)  # Its own pictures are not taken for scenes.
    assert "--overwrite" in cli(*arguments, "--false-alarm-rate", 1e-6)[2]


@pytest.mark.parametrize(("turns", "side"), list(enumerate(["bottom", "right", "top", "left"])))
def test_targets_are_named_at_the_models_geometry_and_placed_at_the_scenes(model, turns, side):
    pixels = np.rot90(np.abs(scene()).repeat(2, axis=0), turns)
    marks = np.zeros((560, 320), int)
    marks[tuple((np.array(PLACES) * (2, 1)).T)] = 1, 2, 3
    places = np.argwhere(marks := np.rot90(marks, turns))
    pixel_m = (0.1, 0.2)[:: -1 if turns % 2 else 1]

    rows = keras_radar.detect(model, pixels, pixel_m=pixel_m, radar_side=side)

    np.testing.assert_allclose([(row["row"], row["column"]) for row in rows], places, atol=7)
    assert [row["label"] for row in rows] == [LABELS[mark - 1] for mark in marks[marks > 0]]
    assert min(row["probability"] for row in rows) > 0.9


def test_a_scene_without_targets_gives_a_table_with_only_its_header(model, tmp_path):
    with pytest.warns(DataWarning, match="no data"):
        assert keras_radar.detect(model, np.zeros((90, 70)), out=tmp_path) == []
    assert (tmp_path / "detections.csv").read_text().startswith("source,row,column,label,")


@pytest.mark.parametrize(
    ("pixels", "options", "error", "message"),
    [
        (scene(), {"pixel_m": 10}, DataError, "times the training"),
        (scene(), {"pixel_m": 0.002}, DataError, "times finer"),
        (scene(), {"false_alarm_rate": 0}, OptionError, "false_alarm_rate"),
        (scene(), {"target_size": 0}, OptionError, "target_size"),
        (scene(), {"radar": "top"}, OptionError, "radar_side"),
        (scene()[:12], {}, DataError, "16 to 1,048,576 a side"),
        (np.ones((20, 64, 64)), {}, DataError, "`predict` takes chips"),
        (np.ones((5, 64, 64)), {}, DataError, "5 bands"),
        ([scene()], {}, OptionError, "one array"),
        (np.log(np.abs(scene())), {}, DataError, "--values db"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(
    model, pixels, options, error, message, tmp_path
):
    with pytest.raises(error, match=message):
        keras_radar.detect(model, pixels, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_model_for_profiles_and_anothers_folder_are_refused(model, tmp_path):
    profiles = keras.Sequential([keras.Input((64, 1)), keras.layers.Flatten()])
    with pytest.raises(DataError, match="a model for chips"):
        keras_radar.detect(profiles, scene())
    (tmp_path / "detections.csv").write_text("mine")
    with pytest.raises(OutputError, match="holds other files"):
        keras_radar.detect(model, scene(), out=tmp_path)


def test_real_vehicles_in_simulated_clutter_are_found_and_named(real_data, mstar_folders):
    chips, masks, names = scenes.vehicles(mstar_folders / "test", real_data / "mstar_masks.npz", 49)
    pixels, places = scenes.pasted(chips, masks, "k", "smooth")
    pixels[192:208, 592:608] *= 30  # It is bright, and no vehicle.
    model = from_preset("sarnet_mstar")

    counts = scenes.counted(keras_radar.detect(model, pixels), places, names)

    assert (counts["found"], counts["false"]) == (49, 1) and counts["best_guess_right"] >= 46
