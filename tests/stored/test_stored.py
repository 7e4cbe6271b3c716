"""Files that earlier releases wrote, opened as users would open them. `make.py` made them."""

import csv
import functools
import io
import json
import pkgutil
import shutil
import tarfile
from pathlib import Path

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_radar
from keras_radar.errors import DataError, OutputError
from keras_radar.models import MODELS
from keras_radar.runs.folders import FORMAT_VERSION
from keras_radar.runs.sources import load_model
from keras_radar.training.checkpoints import Checkpoint

HERE = Path(__file__).parent
# These are written out, so that a class can't leave the registry unnoticed.
CLASSES = [
    *("itavit", "lvit", "hrrpnet", "sarnet", "gmm", "lda", "svm", "cnn1d", "rnn1d", "tacnn"),
    *("taran", "scram", "convlstm", "pwaet", "aconvnet", "cnn_svm", "mksff_cnn"),
    *("restricted_autoencoder", "multiview_cnn", "cdspp", "ensemble"),
]
on_jax = pytest.mark.skipif(keras.backend.backend() != "jax", reason="The checkpoints are JAX's")
close = functools.partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4)


def unpacked(name, folder):
    with tarfile.open(HERE / f"{name}.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1), ids="format-{}".format)
def stored(request, tmp_path_factory):
    return unpacked(f"format-{request.param}", tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="module")
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


@pytest.fixture(scope="module")
def data(stored):
    return keras_radar.datasets.load("custom", stored / "data.npz")


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("keras_radar.runs.scoring.run_report", lambda *_: "")


@pytest.mark.every_backend
@pytest.mark.parametrize("name", CLASSES)
def test_a_model_of_each_class_gives_its_old_answers(stored, name):
    if not (stored / "models").exists():
        pytest.skip("An earlier format's archive has this class")
    model = keras.saving.load_model(stored / "models" / f"{name}.keras")
    assert type(model) is MODELS.get(name, keras_radar.models.Ensemble)
    assert model.class_names == ["class 0", "class 1", "class 2"]
    assert model.threshold == pytest.approx(0.4)
    with np.load(stored / "models" / f"{name}.npz") as old:
        for output, new in (
            model.probe("logits", "probabilities").predict_on_batch(old["x"]).items()
        ):
            close(new, old[output])


@pytest.mark.every_backend
@pytest.mark.parametrize(
    "name", ["centred_chip", "polarimetric_chip", "dual_polarimetric", "own_keras", "own_torch"]
)
def test_a_model_of_the_second_release_gives_its_old_answers(name, tmp_path):
    if name == "own_torch" and keras.backend.backend() != "torch":
        pytest.skip("A torch module runs on PyTorch alone")
    model = load_model(unpacked("models-0.2.0", tmp_path) / f"{name}.keras")
    assert model.training_record is not None
    with np.load(tmp_path / f"{name}.npz") as old:
        new = keras_radar.evaluation.answer(model, old["x"])
        close(new.probabilities, old["probabilities"])
        close(new.typicality, old["typicality"], rtol=0.05)


def test_a_tfds_build_of_the_first_release_has_its_old_samples(tmp_path):
    """That release built it, with an `azimuth_step_deg` of 180, and read it for the fingerprint."""
    builds = unpacked("tfds-0.1.0", tmp_path)
    data = keras_radar.datasets.load("tfds:sim_hrrp/eoc", builds, snr_db=None)
    assert data.fingerprint == (builds / "fingerprint.txt").read_text()


def test_the_dataset_keeps_all_its_parts(data, expected):
    assert data.fingerprint == expected["fingerprint"]
    assert (data.class_names[1], data.simulated, data.snr_db) == ("véhicule", True, 20)
    assert data.test.meta["target"][1] == "véhicule 1"
    close(data.test.meta["azimuth_deg"][:2], [7, 22])
    close(data.range_m[-1], 2.1)
    close(data.train.clean, data.train.x.round())


def test_a_run_is_evaluated(stored, expected, cli):
    source = ["--dataset", "custom", "--source", stored / "data.npz"]
    code, out, _ = cli("evaluate", stored / "run", *source, "--json")
    assert (code, json.loads(out)["confusion"]) == (0, expected["confusion"])
    assert keras_radar.Run.load(stored / "run").metrics["confusion"] == expected["confusion"]


@pytest.mark.parametrize("folder", ["run", "search"])
def test_a_folder_predicts(stored, expected, data, folder, cli, tmp_path):
    np.save(tmp_path / "new.npy", data.test.x)
    rows = list(csv.DictReader(io.StringIO(cli("predict", stored / folder, tmp_path)[1])))
    old = np.array(expected[folder])
    assert [row["label"] for row in rows] == [data.class_names[i] for i in old.argmax(axis=1)]
    close([float(row["probability"]) for row in rows], old.max(axis=1))


def test_a_runs_accuracy_is_the_mean_of_its_repeats(stored, expected):
    metrics, confusion = keras_radar.Run.load(stored / "run").metrics, expected["confusion"]
    assert metrics["accuracy"] == np.mean(metrics["repeats"]["accuracies"])
    assert metrics["ensemble_accuracy"] == np.trace(confusion) / np.sum(confusion)


def test_every_name_of_the_first_release_is_still_there():
    for line in (HERE / "names-0.1.0.txt").read_text().splitlines():
        module, *names = line.split()
        owner = pkgutil.resolve_name(module)
        assert [name for name in names if not hasattr(owner, name)] == []


def test_a_search_is_read(stored, expected, data):
    search = keras_radar.Search.load(stored / "search")
    assert search.trials == expected["trials"]
    assert keras_radar.evaluate(search, data)["accuracy"] == search.run.accuracy


def test_training_starts_from_a_run(stored, data, tmp_path):
    options = {"recipe": "paper", "epochs": 1, "learning_rate": 0.0, "batch_size": 8}
    tuned = keras_radar.train("itavit", data, init=stored / "run", out=tmp_path, **options)
    old = keras_radar.Run.load(stored / "run").models[0]
    close(tuned.model.embed(data.test.x), old.embed(data.test.x))


@on_jax
@pytest.mark.parametrize(("job", "folder"), [("train", "run"), ("tune", "search")])
def test_a_stopped_job_goes_on_to_the_old_result(
    stored, expected, data, job, folder, tmp_path, monkeypatch
):
    out, shares = shutil.copytree(stored / f"stopped-{folder}", tmp_path / "out"), {}
    # The paper's recipe now has other initial weights: these are refused until it is as it was.
    with pytest.raises(OutputError, match=r"other settings.*--overwrite"):
        getattr(keras_radar, job)(data=data, out=out, **expected[job])
    if json.loads((out / ".keras-radar.json").read_text())["format_version"] < FORMAT_VERSION:
        return
    monkeypatch.delitem(MODELS["itavit"].recipes["paper"].model_options, "kernel_stddev")
    getattr(keras_radar, job)(
        data=data,
        out=out,
        progress=lambda task, done, _: shares.setdefault(task, done),
        **expected[job],
    )
    assert next(iter(shares.values())) > 0.6
    close(load_model(out).predict_on_batch(data.test.x), expected[folder], atol=1e-3)
    if job == "tune":
        assert keras_radar.Search.load(out).trials == expected["trials"]


@pytest.mark.parametrize(("folder", "kind"), [("run", "Run"), ("search", "Search")])
def test_a_damaged_record_is_named(stored, folder, kind, tmp_path):
    out = shutil.copytree(stored / folder, tmp_path / "out")
    path = out / f"{folder}.json"
    whole = path.read_text()
    gutted = [json.loads(whole) | {"metrics": bad, "trials": bad} for bad in (None, "text", [1])]
    for text in ["", whole[:500], "[" * 10**5, "[]", *map(json.dumps, gutted)]:
        path.write_text(text)
        with pytest.raises(OutputError, match=f"{path} is damaged"):
            getattr(keras_radar, kind).load(out)


@given(st.data())
def test_a_damaged_checkpoint_is_read_rightly_or_named(stored, chance):
    path = next((stored / "stopped-search").rglob("*.npz"))
    content, whole = bytearray(path.read_bytes()), Checkpoint.load(path)
    # The archive's list of members, at its end, has no checksum.
    place = len(content) - chance.draw(st.integers(1, 4000) | st.integers(1, len(content)))
    content[place : place + chance.draw(st.sampled_from([1, 10**6]))] = [content[place] ^ 0xFF]
    (stored / "torn.npz").write_bytes(content)
    try:
        found = Checkpoint.load(stored / "torn.npz")
    except OutputError as error:
        assert "torn.npz is damaged" in str(error)
    else:
        np.testing.assert_equal(vars(found), vars(whole))


def test_a_checkpoint_of_other_variables_or_a_newer_version_is_refused(stored, monkeypatch):
    path = next((stored / "stopped-search").rglob("*.npz"))
    with pytest.raises(OutputError, match="another version"):
        Checkpoint.load(path, like=Checkpoint([Checkpoint.load(path).states[0][1:]], [[]]))
    monkeypatch.setattr("keras_radar.training.checkpoints.FORMAT_VERSION", 0)
    with pytest.raises(OutputError, match="another version"):
        Checkpoint.load(path)


VERSIONS = [({"format_version": 99}, "version 99.*Upgrade"), ({}, "format.version")]


@pytest.mark.parametrize(("version", "message"), VERSIONS)
@pytest.mark.parametrize("file", ["run.json", "search.json", ".keras-radar.json"])
def test_a_folder_of_a_newer_or_no_version_is_refused(
    stored, expected, data, file, version, message, tmp_path
):
    out = shutil.copytree(stored / "search", tmp_path / "out")
    record = json.loads((out / file).read_text())
    del record["format_version"]
    (out / file).write_text(json.dumps(record | version))
    with pytest.raises(OutputError, match=f"{file}.*{message}"):
        assert keras_radar.Search.load(out).run
        keras_radar.tune(data=data, out=out, **expected["tune"])


@pytest.mark.parametrize(("version", "message"), VERSIONS)
def test_a_dataset_of_a_newer_or_no_version_is_refused(stored, version, message, tmp_path):
    with np.load(stored / "data.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["keras_radar"].item())
    del header["format_version"]
    np.savez(tmp_path / "data.npz", **arrays | {"keras_radar": json.dumps(header | version)})
    with pytest.raises(DataError, match=f"data.npz.*{message}"):
        keras_radar.datasets.load("custom", tmp_path / "data.npz")
