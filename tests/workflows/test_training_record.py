"""Scores leave out what a model was trained on, and files are read as its own were."""

import dataclasses
import json
import zipfile

import numpy as np
import pytest
from scipy import stats

import keras_radar
from keras_radar import datasets, models
from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.errors import DataError, DataWarning, OutputError
from keras_radar.evaluation.metrics import accuracy_interval
from tests.models.toys import SMALL, toy_data

PLAIN = {"validation_fraction": 0}


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("keras_radar.runs.scoring.run_report", lambda *_: "")


def recorded(seed=0, noise_seed=0):
    """Forty recordings of ten similar profiles each, whose labels have nothing to do with them."""
    shapes, names = np.random.default_rng(seed).rayleigh(size=(40, 64)), np.arange(400) // 10
    noise = np.random.default_rng([seed, noise_seed]).rayleigh(0.5, (400, 64))
    return {"x": (shapes[names] + noise).astype("f4"), "y": names % 4, "batch": names}


def as_test(x, y, **meta):
    split = Split(x.reshape(len(x), -1, 1), y.astype(np.int32), meta)
    return Dataset(split.take(slice(0)), split, list("0123"), protocol="test_only")


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grouped")
    np.savez(file := folder / "trial.npz", **recorded())
    data = datasets.load("custom", file, groups="batch")
    return keras_radar.train("svm", data, out=folder / "run", **PLAIN), data, file


def test_a_preset_is_not_scored_on_its_training_samples_under_other_noise(cli):
    first, second = (datasets.load("sim_hrrp", seed=seed) for seed in (0, 1))

    def looks(split):
        return set(
            zip(split.y, split.meta["azimuth_deg"], split.meta["elevation_deg"], strict=True)
        )

    result = json.loads(cli("evaluate", "itavit_sim_hrrp", "--data-seed", 1, "--json")[1])
    assert result["left_out"] == len(looks(second.test) & looks(first.train)) > 2000
    assert result["count"] == 2880 - result["left_out"]


@pytest.mark.parametrize("name", models.PRESETS)
def test_every_preset_has_a_record(name):
    assert len(models.from_preset(name).training_record.sketches) > 2000


def test_the_mstar_presets_know_their_training_chips_and_no_test_chip(mstar_discs):
    for preset, name in (("sarnet_mstar", "mstar"), ("itavit_mstar_hrrp", "mstar_hrrp")):
        record = models.from_preset(preset).training_record
        data = datasets.load(name, mstar_discs, "soc_variants")
        assert not record.recognise(data).any()
        assert record.recognise(dataclasses.replace(data, test=data.train)).all()


def test_samples_are_known_after_reordering_scaling_and_noise():
    rng = np.random.default_rng(0)
    x, y = rng.rayleigh(size=(400, 128, 1)).astype("f4"), np.arange(400) % 4
    record = TrainingRecord.of(
        Dataset(Split(x[:200], y[:200]), Split(x[200:], y[200:]), list("0123"))
    )
    order = rng.permutation(400)
    changed = np.abs(3 * (x + rng.normal(0, 0.1, x.shape))).astype("f4")
    for version in (x, changed):
        assert (record.recognise(as_test(version[order], y[order])) == (order < 200)).all()


def test_a_run_with_recordings_keeps_its_score_however_the_file_is_split(grouped, cli):
    run, data, file = grouped
    source = ["--dataset", "custom", "--source", file, "--json"]
    same = json.loads(cli("evaluate", run.folder, *source)[1])
    assert (same["accuracy"], same["left_out"], same["recordings"]) == (run.accuracy, 0, 8)
    mixed = json.loads(cli("evaluate", run.folder, *source, "--groups", "none")[1])
    assert mixed["left_out"] > 2 * mixed["count"] and mixed["accuracy"] < 0.6
    whole = ["evaluate", run.folder / "model.keras", *source, "--protocol", "test_only"]
    result = json.loads(cli(*whole)[1])
    assert (result["accuracy"], result["left_out"]) == (run.accuracy, len(data.train))
    _, out, err = cli(*whole, "--keep-trained")
    assert json.loads(out)["count"] == 400 and "too high" in err


def test_new_samples_of_a_trained_recording_are_left_out_but_not_its_namesake(grouped):
    run, data, _ = grouped
    later, other = recorded(noise_seed=1), recorded(seed=1)
    result = keras_radar.evaluate(run, as_test(later["x"], later["y"], group=later["batch"]))
    assert result["left_out"] == len(data.train)
    result = keras_radar.evaluate(run, as_test(other["x"], other["y"], group=other["batch"]))
    assert result["left_out"] == 0


def test_with_nothing_left_there_is_no_score(grouped):
    run, data, _ = grouped
    with pytest.raises(DataError, match="leaves none to score"):
        keras_radar.evaluate(run, as_test(data.train.x, data.train.y))


def test_the_audit_of_a_model_file_leaves_out_the_same(grouped):
    run, _, file = grouped
    data = datasets.load("custom", file, groups="none")
    result = keras_radar.audit(run.folder / "model.keras", data, samples=4)
    assert result["metrics"]["left_out"] == keras_radar.evaluate(run, data)["left_out"] > 0
    assert any("left out" in sentence for sentence in result["summary"])


def test_a_model_file_holds_no_path(grouped):
    run, _, file = grouped
    with zipfile.ZipFile(run.folder / "model.keras") as archive:
        assert file.parent.name.encode() not in archive.read("config.json")
    assert file.parent.name not in repr(run.model.training_record)


def test_fine_tuning_remembers_what_its_start_was_trained_on(tmp_path):
    data = toy_data("amplitude", cells=40)
    options = SMALL["cnn1d"] | PLAIN | {"epochs": 1}
    first = keras_radar.train("cnn1d", data, out=tmp_path / "a", **options)
    mixed = Split(
        np.r_[data.train.x[:9], data.test.x[12:]], np.r_[data.train.y[:9], data.test.y[12:]]
    )
    second = Dataset(data.test.take(slice(12)), mixed, data.class_names)
    tuned = keras_radar.train("cnn1d", second, init=first.folder, out=tmp_path / "b", **options)
    assert (tuned.metrics["left_out"], tuned.metrics["count"]) == (9, 12)
    with pytest.raises(DataError, match="leaves none"):
        keras_radar.train(
            "cnn1d",
            Dataset(data.test, data.train, data.class_names),
            init=first,
            out=tmp_path / "c",
        )


def test_a_model_without_a_record_cannot_be_checked():
    data = toy_data("amplitude")
    with pytest.warns(DataWarning, match="can't be checked"):
        assert keras_radar.evaluate(models.create("lda", data), data)["left_out"] is None


def test_files_are_read_as_the_training_files_were(profiles, tmp_path, cli):
    x = keras_radar.signal.to_complex(np.r_[profiles.train.x, profiles.test.x])
    np.savez(
        file := tmp_path / "a.npz", x=x[..., [0, 2, 1]], y=np.r_[profiles.train.y, profiles.test.y]
    )
    data = datasets.load("custom", file, polarisations="HH,VV,HV")
    run = keras_radar.train("lda", data, out=tmp_path / "run", **PLAIN)
    expected = keras_radar.predict(run, keras_radar.signal.to_pairs(x))

    def labels(*options):
        rows = json.loads(cli("predict", run.folder, file, "--json", *options)[1])
        return [row["label"] for row in rows]

    assert labels() == [row["label"] for row in expected] != labels("--polarisations", "HH,HV,VV")
    assert keras_radar.evaluate(run, datasets.load("custom", file))["accuracy"] == run.accuracy


def test_recordings_are_part_of_a_runs_identity(grouped):
    run, data, _ = grouped
    bare = dataclasses.replace(
        data, train=Split(data.train.x, data.train.y), test=Split(data.test.x, data.test.y)
    )
    with pytest.raises(OutputError, match=r"other settings \([^)]*meta"):
        keras_radar.train("svm", bare, out=run.folder, **PLAIN)


def test_intervals_count_recordings_and_stay_between_0_and_1():
    seven = stats.binomtest(5, 7).proportion_ci(method="wilson")
    assert accuracy_interval([5 / 7], 700, np.arange(700) // 100) == pytest.approx(seven)
    low, high = accuracy_interval([0.79, 1.0], 48)
    assert 0 < low < accuracy_interval([0.895], 48)[0] < 0.895 < high < 1


def test_each_repeat_draws_its_own_shots_and_accuracy_has_one_meaning(tmp_path, cli):
    data = datasets.load("sim_hrrp", azimuth_step_deg=20, shots=3)
    run = keras_radar.train("lda", data, repeats=3, out=tmp_path, **PLAIN)
    assert len({model.training_record.hashes.tobytes() for model in run.models}) == 3
    again = json.loads(cli("evaluate", tmp_path, "--json")[1])
    assert again["accuracy"] == run.accuracy == np.mean(again["repeats"]["accuracies"])
    assert again["interval"][0] < again["accuracy"] < again["interval"][1]
    assert again["ensemble_accuracy"] == np.trace(again["confusion"]) / again["count"]
    assert "Worst class: " in cli("evaluate", tmp_path)[1]


def test_a_deleted_report_is_drawn_again_and_an_edited_model_stays(tmp_path):
    data = toy_data("amplitude")
    run = keras_radar.train("lda", data, out=tmp_path, **PLAIN)
    run.model.class_names = ["a", "b", "c"]
    run.model.save(tmp_path / "model.keras")
    run.report.unlink()
    again = keras_radar.train("lda", data, out=tmp_path, **PLAIN)
    assert again.model.class_names == ["a", "b", "c"]
    assert "Accuracy is" in again.report.read_text()
    (tmp_path / "run.json").unlink()
    with pytest.raises(OutputError, match=r"model\.keras has changed"):
        keras_radar.train("lda", data, out=tmp_path, **PLAIN)
