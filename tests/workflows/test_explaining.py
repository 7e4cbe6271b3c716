import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

import keras_radar
from keras_radar import models
from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.errors import DataError, OutputError
from keras_radar.workflows import explaining
from tests import planted
from tests.models.toys import SMALL, toy_data


def test_a_profile_gets_its_span_pauli_colours_and_every_head(profiles, tmp_path):
    options = SMALL["itavit"] | {"num_layers": 2, "num_heads": 4}
    model, x = models.create("itavit", profiles, **options), profiles.test.x[:1]
    [row] = keras_radar.explain(model, x, out=tmp_path)
    arrays = np.load(tmp_path / row["arrays"])
    hh, hv, vv = keras_radar.signal.to_complex(x[0]).T
    np.testing.assert_allclose(arrays["pauli"].T, np.abs([hh + vv, hh - vv, 2 * hv]) / 2**0.5, 1e-4)
    np.testing.assert_allclose(arrays["span"], np.square(arrays["pauli"]).sum(axis=1), 1e-4)
    np.testing.assert_array_equal(arrays["range_m"], profiles.range_m)
    np.testing.assert_allclose(arrays["weights"], model.attention(x)[0].repeat(4), 1e-5)
    assert arrays["heads"].shape == (2, 4, 144)
    np.testing.assert_allclose(arrays["heads"][-1].mean(axis=0), arrays["weights"], 1e-4)
    assert Image.open(tmp_path / row["picture"]).width > 600


def test_the_range_axis_has_the_cells_that_the_model_recorded():
    model, x = planted.target_reader(), planted.scenes(1)[0].x
    empty = np.empty(0, np.uint64)
    model.training_record = TrainingRecord(empty, np.empty((0, 32), np.uint8), empty, cell_m=0.25)
    assert set(np.diff(explaining._range_m(x, model, 9, None))) == {0.25}
    assert set(np.diff(explaining._range_m(x, model, 9, 2.0))) == {2}


def test_names_stay_text_and_cannot_steer_a_path(tmp_path):
    source = tmp_path / r"=$\a$ <é>..npy"
    np.save(source, planted.scenes(6)[0].x)
    rows = keras_radar.explain(planted.target_reader(), source, out=tmp_path / "out", limit=3)
    assert [row["label"] for row in rows] == planted.NAMES
    written = {path.name for path in (tmp_path / "out").glob("[!.]*")}
    stems = [f"000{i}-a-é-npy-{i}" for i in range(3)]
    assert written == {"index.csv", *(f"{s}.{kind}" for s in stems for kind in ("png", "npz"))}
    assert {path.name for path in tmp_path.iterdir()} == {source.name, "out"}
    index = list(csv.DictReader(io.StringIO((tmp_path / "out/index.csv").read_text())))
    assert index[1]["label"] == "'=1+1"
    with pytest.raises(OutputError, match="other settings"):
        keras_radar.explain(planted.target_reader(), source, out=tmp_path / "out", limit=1)


@pytest.mark.parametrize(
    ("name", "kind", "method"),
    [("lvit", "chip", "attention rollout"), ("cnn1d", "amplitude", "occlusion")],
)
def test_the_command_reads_files(cli, tmp_path, name, kind, method):
    data = toy_data(kind)
    models.create(name, data, **SMALL[name]).save(tmp_path / "model.keras")
    np.savez(tmp_path / "samples.npz", x=data.test.x)
    options = "--limit", 1, "--cell-m", 0.5, "--json", "--out", tmp_path / "out"
    code, out, _ = cli("explain", tmp_path / "model.keras", tmp_path / "samples.npz", *options)
    [row] = json.loads(out)
    arrays = np.load(tmp_path / "out" / row["arrays"])
    assert (code, row["method"]) == (0, method)
    np.testing.assert_array_equal(arrays["sample"], data.test.x[0])
    assert kind == "chip" or set(np.diff(arrays["range_m"])) == {0.5}


def test_bad_input_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    x, out = planted.scenes(4)[0].x, tmp_path / "out"
    with pytest.raises(DataError, match="takes samples of shape"):
        keras_radar.explain(planted.target_reader(), x[:, :8], out=out)
    monkeypatch.setattr(explaining, "MAX_SAMPLES", 3)
    with pytest.raises(DataError, match="more than 3 samples"):
        keras_radar.explain(planted.target_reader(), x, out=out)
    assert not out.exists()
