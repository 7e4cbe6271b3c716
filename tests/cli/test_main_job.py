"""`train`, `evaluate`, `predict` and `list`, as users call them."""

import csv
import dataclasses
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar.cli import backend
from keras_radar.datasets import Split
from keras_radar.errors import DataError, DataWarning, OptionError, OutputError, TrainingError
from keras_radar.runs.records import Run
from tests.made_up_files import write_image, write_mstar

SIZES = {"hidden_dim": 16, "mlp_dim": 16, "num_heads": 2, "num_layers": 1}
# With these, six epochs are enough to beat chance.
QUICK = SIZES | {"patch_size": 144, "batch_size": 8, "learning_rate": 0.01, "attention_weight": 0}
QUICK |= {"speckle": 0, "shift": 0, "validation_fraction": 0.3, "standardise": False}
TINY = [word for name, size in SIZES.items() for word in ("--set", f"{name}={size}")]
DATA = ["--azimuth-step-deg", "20"]
TRAIN = ["train", "itavit", *DATA, "--epochs", "6", "--repeats", "2"]
TRAIN += [f"--set={name}={value}" for name, value in QUICK.items()]


@pytest.fixture(scope="module")
def run(profiles, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return keras_radar.train("itavit", profiles, epochs=6, repeats=2, out=out, **QUICK)


def test_a_run_folder_holds_the_models_the_record_and_one_self_contained_page(run, profiles):
    names = {str(p.relative_to(run.folder)) for p in run.folder.rglob("[!.]*") if p.is_file()}
    repeats = {"repeats/0.keras", "repeats/1.keras"}
    assert names == {"model.keras", "run.json", "history.csv", "report.html", *repeats}
    stored = Run.load(run.folder)
    answers = np.stack([model.predict(profiles.test.x, verbose=0) for model in stored.models])
    assert stored.accuracy == pytest.approx(np.mean(answers.argmax(axis=2) == profiles.test.y))
    assert stored.metrics["ensemble_accuracy"] == np.mean(
        answers.mean(0).argmax(1) == profiles.test.y
    )
    assert stored.models[0].threshold == pytest.approx(stored.record["pilot"]["threshold"])
    with (run.folder / "history.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 12
    assert float(rows[5]["loss"]) < float(rows[0]["loss"])
    page = run.report.read_text()
    assert "The data is simulated" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}


def test_the_same_command_returns_the_finished_run_and_another_is_refused(run, cli):
    code, out, err = cli(*TRAIN, "--out", run.folder, "--json")
    result = json.loads(out)
    assert (code, result["accuracy"], result["count"]) == (0, run.accuracy, 140)
    assert result["samples_per_second"] > 0
    assert "already finished" in err
    _, out, _ = cli(*TRAIN, "--out", run.folder)
    assert re.search(r"\(simulated\).*Nearest neighbour: \d.*report\.html", out, re.DOTALL)
    code, _, err = cli(*TRAIN, "--out", run.folder, "--seed", 1)
    assert code == 2
    assert "other settings (seed)" in err


def test_the_test_labels_have_no_say_in_training(run, profiles, tmp_path):
    test = dataclasses.replace(profiles.test, y=np.roll(profiles.test.y, 50))
    other = dataclasses.replace(profiles, test=test)
    again = keras_radar.train("itavit", other, epochs=6, out=tmp_path, **QUICK)
    for ours, theirs in zip(again.model.get_weights(), run.models[0].get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_evaluate_matches_labels_by_name(run, profiles, cli):
    _, out, _ = cli("evaluate", run.folder, *DATA, "--json")
    assert json.loads(out)["confusion"] == run.metrics["confusion"]
    train, test = (Split(split.x, 9 - split.y) for split in (profiles.train, profiles.test))
    turned = keras_radar.datasets.Dataset(train, test, profiles.class_names[::-1])
    assert keras_radar.evaluate(run, turned)["accuracy"] == run.metrics["accuracy"]
    with pytest.raises(DataError, match="classes are saloon_a"):
        keras_radar.evaluate(run, dataclasses.replace(turned, class_names=list("abcdefghij")))
    views = keras_radar.evaluate(run, profiles, views=3)["views"]
    assert views == {"count": 3, "drawn": "close in azimuth"}


def test_predict_reads_complex_files_and_answers_as_the_ensemble(run, profiles, tmp_path, cli):
    x = profiles.test.x[:40]
    np.save(tmp_path / "=new.npy", keras_radar.signal.to_complex(x))
    expected = np.mean([model.predict(x, verbose=0) for model in run.models], axis=0)
    code, out, err = cli("predict", run.folder, tmp_path)
    rows = list(csv.DictReader(io.StringIO(out)))
    assert code == 0
    assert "(simulated)" in err
    assert [row["label"] for row in rows] == [profiles.class_names[i] for i in expected.argmax(1)]
    np.testing.assert_allclose([float(r["probability"]) for r in rows], expected.max(1), atol=1e-5)


def test_predict_fuses_views_and_rejects_doubtful_samples(run, profiles):
    model, x = run.models[0], profiles.test.x
    probabilities = model.predict(x, verbose=0)
    rejected = [row["label"] == "unknown" for row in keras_radar.predict(model, x, reject_rate=0.3)]
    assert 0.1 < np.mean(rejected) < 0.6
    # A model of release 0.1.0 has only a threshold on its top probability, and only when asked.
    old = model.with_options()
    old.set_weights(model.get_weights())
    assert "unknown" not in {row["label"] for row in keras_radar.predict(old, x)}
    rejected = [row["label"] == "unknown" for row in keras_radar.predict(old, x, unknown=True)]
    assert any(rejected)
    assert rejected == list(probabilities.max(axis=1) < model.threshold)
    product = probabilities[:3].prod(axis=0) ** (1 / 3)
    for (row,) in (
        keras_radar.predict(model, x[:3], fuse=True),
        keras_radar.predict(model, x[None, :3]),
    ):
        assert row["probability"] == pytest.approx(product.max() / product.sum(), abs=1e-5)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.full((2, 144, 3, 2), np.nan), "NaN"),
        (np.ones((2, 144, 3), complex), "to_pairs"),
        (np.ones((2, 100, 3, 2)), r"\(144, 3, 2\).*\(100, 3, 2\)"),
    ],
)
def test_bad_arrays_are_refused(run, x, message):
    with pytest.raises(DataError, match=message):
        keras_radar.predict(run.models[0], x)


def test_fine_tuning_keeps_the_features_and_the_classes_known_by_name(run, profiles, tmp_path):
    train, test = (split.take(split.y < 2) for split in (profiles.train, profiles.test))
    data = keras_radar.datasets.Dataset(train, test, ["new", "van"])
    options = {"epochs": 1, "learning_rate": 0.0, "validation_fraction": 0.0}
    tuned = keras_radar.train("itavit", data, init=run, out=tmp_path, **options).model
    np.testing.assert_allclose(tuned.embed(test.x), run.models[0].embed(test.x), atol=1e-4)
    new, old = (m.get_layer("classifier").get_weights()[0] for m in (tuned, run.models[0]))
    np.testing.assert_array_equal(new[:, 1], old[:, profiles.class_names.index("van")])
    with pytest.raises(OptionError, match="no option that sets a size"):
        keras_radar.train("itavit", data, init=run, out=tmp_path, hidden_dim=32)


def test_fine_tuning_never_overwrites_its_own_start(run, profiles):
    for init in (run, run.folder, run.folder / "model.keras"):
        with pytest.raises(OutputError, match="holds the model that is read"):
            keras_radar.train("itavit", profiles, init=init, out=run.folder, overwrite=True)


def test_a_model_that_only_guesses_calibrates_nothing(profiles, tmp_path):
    with pytest.warns(DataWarning) as caught:
        run = keras_radar.train(
            "itavit", profiles, epochs=1, learning_rate=0, out=tmp_path, **SIZES
        )
    assert any("left uncalibrated" in str(warning.message) for warning in caught)
    assert (run.model.threshold, run.record["pilot"]) == (0, None)


def test_running_out_of_memory_says_what_to_do(profiles, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1 TiB")

    monkeypatch.setattr("keras_radar.runs.runner.train_calibrated", fail)
    with pytest.raises(TrainingError, match="batch_size below 64"):
        keras_radar.train("itavit", profiles, out=tmp_path, batch_size=np.int64(64))


def test_a_diverged_training_is_an_error_and_leaves_no_model(profiles, tmp_path):
    with pytest.raises(TrainingError, match="learning_rate"):
        keras_radar.train("itavit", profiles, epochs=8, out=tmp_path, learning_rate=1e30, **SIZES)
    assert not (tmp_path / "model.keras").exists()


def test_lvit_trains_on_mstar_and_labels_images_and_native_chips(tmp_path, cli):
    discs, out = tmp_path / "my discs é", tmp_path / "run"
    write_mstar(discs, native=True)
    options = ["--dataset", "mstar", "--source", discs, "--recipe", "paper", "--epochs", 1]
    assert cli("train", "lvit", *options, *TINY, "--out", out)[0] == 0
    (tmp_path / "new").mkdir()
    chip = shutil.copy(
        keras_radar.datasets.load("mstar", discs).test.meta["file"][0], tmp_path / "new"
    )
    write_image(tmp_path / "new/picture.png", np.arange(900).reshape(30, 30).astype(np.uint8))
    code, text, _ = cli("predict", out / "model.keras", tmp_path / "new", "--json")
    model = keras.saving.load_model(out / "model.keras")
    expected = model.predict(np.abs(keras_radar.io.read_mstar(chip).image)[None], verbose=0)
    answers = {row["source"]: row["probability"] for row in json.loads(text)}
    assert (code, len(answers)) == (0, 2)
    assert answers[chip] == pytest.approx(expected.max(), abs=1e-5)

    os.truncate(chip, os.path.getsize(chip) - 10)  # noqa: PTH202
    code, _, err = cli("predict", out, chip)
    assert code == 2
    assert chip in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "itvit"], "Did you mean 'itavit'"),
        (["train", "itavit", *DATA, "--epochs", "0"], "epochs must be"),
        (["train", "itavit", *DATA, "--set", "num_heads=3"], "must divide"),
        (["train", "itavit", *DATA, "--epochs", "9999999"], "limits are 100,000"),
        (["train", "itavit", *DATA, "--epochs", "1" + "0" * 400], "epochs must be"),
        (["train", "itavit", *DATA, "--set", "hidden_dim=4000000"], "limits are 200,000,000"),
        (["train", "itavit", *DATA, "--set", "num_layers=999999"], "limit is 64"),
        (["train", "itavit", *DATA, "--set", "hidden_dim=2048", "--repeats=999"], "all repeats"),
        (["train", "itavit", "--set", "epochs=2", "--epochs", "3"], "Leave one out"),
        (["train", "itavit", "--set", "out=x"], "Unknown itavit option"),
        (["train", "lvit", "--dataset", "mstar", "--source", "empty"], "empty"),
        (["evaluate", "nowhere.keras"], "There is no model"),
        (["evaluate", "empty"], "no finished run"),
        (["evaluate", "torn.keras"], "not a whole .keras file"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(
    arguments, message, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "torn.keras").write_bytes(b"PK")
    code, out, err = cli(*arguments)
    assert (code, out) == (2, "")
    assert message in err
    assert not (tmp_path / "runs").exists()


KILLED_AT = """
import os, signal, sys
from keras_radar.training import trainer
from keras_radar.cli.app import main
trainer.CHECKPOINT_SECONDS, save, left = 0, trainer.Checkpoint.save, [int(sys.argv[1])]
def dying(checkpoint, path):
    save(checkpoint, path)
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), int(sys.argv[2]))
trainer.Checkpoint.save = dying
signal.signal(signal.SIGINT, signal.default_int_handler)
main(sys.argv[3:])
"""


def test_a_run_killed_during_and_between_repeats_ends_as_an_undisturbed_one(run, tmp_path, cli):
    # Each repeat has 6 epochs.
    for saves, stop, status in ((4, signal.SIGKILL, -signal.SIGKILL), (3, signal.SIGINT, 130)):
        command = [sys.executable, "-c", KILLED_AT, str(saves), str(stop.value), *TRAIN]
        done = subprocess.run([*command, "--out", tmp_path], capture_output=True, text=True)
        assert done.returncode == status
    assert done.stderr.splitlines()[-1].startswith("Stopped.")
    code, _, err = cli(*TRAIN, "--out", tmp_path)
    assert code == 0
    assert min(int(share) for share in re.findall(r"Training: (\d+)%", err)) > 50
    assert (tmp_path / "history.csv").read_text() == (run.folder / "history.csv").read_text()
    assert Run.load(tmp_path).metrics == run.metrics


def test_list_names_what_there_is(cli):
    listing = json.loads(cli("list", "--json")[1])
    assert listing["models"]["itavit"]["recipes"] == [*keras_radar.models.ITAViT.recipes]
    assert listing["datasets"]["sim_hrrp"]["protocols"] == ["soc", "eoc", "blocked"]
    assert "lvit" in cli("list")[1]


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "keras_radar", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "train" in result.stdout
    assert "typer" in imported
    assert not imported & {"keras", "numpy", "scipy", "matplotlib", "tensorflow", "jax", "torch"}


def test_the_backend_is_the_fastest_installed(monkeypatch):
    monkeypatch.setattr(backend, "has_gpu", lambda: False)
    monkeypatch.setattr(backend.importlib.util, "find_spec", lambda name: name == "torch")
    assert backend.fastest_backend() == "torch"
    monkeypatch.setattr(backend.importlib.util, "find_spec", lambda name: True)
    monkeypatch.setattr(backend, "has_gpu", lambda: True)
    plugin = type("Distribution", (), {"name": "jax-cuda13-plugin"})
    monkeypatch.setattr(backend.importlib.metadata, "distributions", lambda: [plugin])
    assert backend.fastest_backend() == "jax"
