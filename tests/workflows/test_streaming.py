"""`predict` holds a batch at a time, and compiles for few batch sizes."""

import contextlib
import json
import tracemalloc

import numpy as np
import pytest
from scipy.stats import gmean

import keras_radar
from keras_radar.cli.app import app
from keras_radar.workflows import predicting
from tests.exporting.small_models import samples_for, small_model


@pytest.fixture(scope="module")
def model():
    return small_model("cnn1d")


def write_files(folder, model, count, each=100):
    folder.mkdir()
    x = samples_for(model, count * each)
    for index, part in enumerate(np.split(x, count)):
        np.save(folder / f"{index:03}.npy", part)
    return x


@pytest.mark.parametrize("options", [[], ["--json"], ["--fuse"]])
def test_memory_does_not_grow_with_the_files(options, model, tmp_path, monkeypatch):
    monkeypatch.setattr(predicting, "load_model", lambda *_, **__: model)

    def peak_bytes(name, count):
        write_files(tmp_path / name, model, count)
        with (tmp_path / "out").open("w") as out, contextlib.redirect_stdout(out):
            tracemalloc.start()
            try:
                app(["predict", "model", str(tmp_path / name), *options], standalone_mode=False)
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    keras_radar.predict(model, samples_for(model, 200))  # Compiles.
    few, many = peak_bytes("few", 10), peak_bytes("many", 110)
    # Keeping just the names of the further 10,000 samples would take over a megabyte.
    assert many - few < 400_000
    if options == ["--json"]:
        assert len(json.loads((tmp_path / "out").read_text())) == 11_000


def test_fusing_in_batches_gives_the_geometric_mean_of_all(model, tmp_path):
    x = write_files(tmp_path / "views", model, 3)
    expected = gmean(model.predict_on_batch(x).astype(float))
    (row,) = keras_radar.predict(model, tmp_path / "views", fuse=True)
    assert row["source"] == f"300 views, from {tmp_path / 'views/000.npy'}[0]"
    assert row["probability"] == pytest.approx(expected.max() / expected.sum(), abs=1e-5)


def test_a_bad_file_late_on_leaves_no_half_of_a_json_list(model, cli, tmp_path):
    write_files(tmp_path / "files", model, 3)
    (tmp_path / "files/last.npy").write_text("damaged")
    model.save(tmp_path / "model.keras")
    assert cli("predict", tmp_path / "model.keras", tmp_path / "files", "--json")[:2] == (2, "")


def test_ragged_batches_compile_twice_in_all(monkeypatch):
    model, traced = small_model("cnn1d"), []
    call = model.calibration.call
    monkeypatch.setattr(model.calibration, "call", lambda x: traced.append(x.shape[0]) or call(x))
    x = samples_for(model, 300)
    whole = [row["probability"] for row in keras_radar.predict(model, x)]
    for count in (1, 2, 7, 9, 100, 129, 257):
        part = [row["probability"] for row in keras_radar.predict(model, x[:count])]
        assert part == pytest.approx(whole[:count], abs=1e-5)
    assert traced == [128, 8]
