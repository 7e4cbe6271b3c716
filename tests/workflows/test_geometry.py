"""Models are scored, and answer, at the geometry and in the kind that they were trained on."""

import dataclasses
import json

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar import datasets
from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.geometry import training_geometry
from keras_radar.errors import DataError
from keras_radar.runs.sources import load_model, recorded_geometry
from keras_radar.signal import Geometry
from tests.made_up_files import complex_noise

Y = np.arange(60, dtype=np.int32) % 3


def bars(seed, pixel_m=0.2, depression_deg=17, side=48):
    """Targets in speckle that differ only in their length on the ground: 3, 4.2 or 6 m."""
    metres = np.abs(np.arange(side) - (side - 1) / 2) * pixel_m
    halves = np.array([1.5, 2.1, 3])[Y] * np.cos(np.radians(depression_deg))
    inside = (metres[:, None] < halves[:, None, None]) & (metres < 1.5)
    x = np.abs(complex_noise(seed, 60, side, side)) * (1 + 20 * inside)
    return Split(x[..., None].astype("f4"), Y, {"depression_deg": np.full(60, depression_deg)})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = Dataset(bars(0), bars(1, 0.2, 47), list("012"), geometry=Geometry(0.2, "bottom"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("keras_radar.runs.scoring.run_report", lambda *_: "")
        out = tmp_path_factory.mktemp("run")
        return keras_radar.train("cdspp", data, out=out, crop_size=40, validation_fraction=0)


def test_train_projects_the_test_split_to_the_training_depression(run):
    assert recorded_geometry(load_model(run.folder)) == Geometry(0.2, "bottom", 17)
    assert run.accuracy > 0.95
    unstated = dataclasses.replace(bars(1, 0.2, 47), meta={})
    assert keras_radar.evaluate(run, Dataset(bars(0), unstated, list("012")))["accuracy"] < 0.5


def test_files_and_arrays_are_brought_to_the_models_geometry(run, tmp_path, cli):
    x = np.rot90(bars(2, 0.3, 30, 32).x, axes=(1, 2))
    np.savez(path := tmp_path / "a.npz", x=x, y=Y)
    flags = "--pixel-m", 0.3, "--radar-side", "right", "--depression-deg", 30, "--json"
    stated = {"pixel_m": 0.3, "radar_side": "right", "depression_deg": 30}
    from_file = json.loads(cli("predict", run.folder, path, *flags)[1])
    for answers in (from_file, keras_radar.predict(run, x, **stated)):
        assert np.mean([int(answer["best_guess"]) for answer in answers] == Y) > 0.95
    scores = json.loads(cli("evaluate", run.folder, "--source", path, *flags)[1])
    assert scores["accuracy"] > 0.9
    assert keras_radar.evaluate(run, datasets.load("custom", path, **stated)) == scores


@pytest.mark.parametrize(
    ("turns", "geometry"), [(1, Geometry(0.2, "right")), (0, Geometry(0.25, "bottom", 40))]
)
def test_trained_chips_are_known_whatever_geometry_they_come_with(run, turns, geometry):
    test = Split(np.rot90(bars(0).x, turns, axes=(1, 2)), Y)
    with pytest.raises(DataError, match="trained on 60 of the 60"):
        keras_radar.evaluate(run, Dataset(test, test, list("012"), geometry=geometry))


def test_training_at_many_depressions_records_none():
    def geometry(*angles):
        split = dataclasses.replace(bars(0), meta={"depression_deg": np.resize(angles, 60)})
        return training_geometry(Dataset(split, split, list("012")))

    assert geometry(14, 15, 16) == Geometry(depression_deg=15)
    assert geometry(15, 30, 45) == Geometry()


@pytest.mark.filterwarnings("ignore:The model has no record")
def test_a_model_of_amplitudes_still_takes_its_dual_pol_files(tmp_path):
    z = complex_noise(0, 60, 6, 2)
    z[np.arange(60), 2 * Y] = -20j
    np.savez(path := tmp_path / "a.npz", x=z, y=Y)
    pooling = keras.layers.Flatten(), keras.layers.Dense(3, use_bias=False)
    model = keras.Sequential([keras.Input((6, 2)), *pooling])
    model.set_weights([np.eye(3).repeat(4, axis=0)])
    model.class_names = list("012")
    assert [int(answer["label"]) for answer in keras_radar.predict(model, path)] == Y.tolist()
    assert (data := datasets.load("custom", path)).kind == "dual_polarimetric"
    assert keras_radar.evaluate(model, data)["accuracy"] == 1
