import csv
import dataclasses
import json
import runpy
import subprocess
import sys

import numpy as np
import pytest

import keras_radar
from keras_radar import models
from keras_radar.datasets import hold_out
from keras_radar.errors import DataWarning, OptionError, OutputError, TrainingError
from keras_radar.evaluation.calibration import train_calibrated
from keras_radar.runs import runner
from keras_radar.runs.runner import Outcome, groups_of, run_trainings
from keras_radar.search import trials as trials_module
from keras_radar.search.grids import read_grid, shipped_grids
from keras_radar.search.trials import Trials, score_trial
from keras_radar.training import Member, Training, train_members
from tests.searches import TINY

QUICK = TINY | {"epochs": 8, "batch_size": 32, "validation_fraction": 0}
GRID = {"attention_weight": [0, 100], "learning_rate": [0.03, 1e30]}


@pytest.fixture(scope="module")
def searched(profiles, tmp_path_factory):
    """A search, and the members and data of each call to the trainer by its trials."""
    calls = []

    def noting(members, recipe, data, **options):
        calls.append((members, data))
        return train_calibrated(members, recipe, data, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "train_calibrated", noting)
        out = tmp_path_factory.mktemp("search")
        return keras_radar.tune("itavit", profiles, out=out, grid=GRID, repeats=2, **QUICK), calls


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(runner, "train_calibrated", lambda *_, **__: pytest.fail("It trained."))


def test_points_of_one_graph_train_together_and_never_see_the_test_split(searched, profiles):
    (members, data), _winner = searched[1]
    assert [member.seed for member in members] == [0, 1] * 4
    seen = [sample.tobytes() for sample in (*data.train.x, *data.test.x)]
    assert sorted(seen) == sorted(sample.tobytes() for sample in profiles.train.x)


def test_a_score_is_that_of_the_point_trained_alone(searched, profiles):
    rest, validation = hold_out(profiles.train, 0.2)
    plan = models.recipe_for("itavit", profiles, attention_weight=100, learning_rate=0.03, **QUICK)
    model = models.create("itavit", profiles, seed=1, **plan.model_options)
    train_members([Member(model, 1)], plan, dataclasses.replace(profiles, train=rest))
    accuracy = np.mean(model.predict_on_batch(validation.x).argmax(axis=1) == validation.y)
    trial = next(trial for trial in searched[0].trials if trial["trial"] == 3)
    assert trial["accuracies"][1] == pytest.approx(accuracy)
    assert trial["score"] == pytest.approx(np.mean(trial["accuracies"]))


def test_results_and_failures_are_written(searched):
    search = searched[0]
    with (search.folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["rank"] for row in rows] == ["1", "2", "", ""]
    assert float(rows[0]["validation_accuracy"]) == search.best["score"]
    assert [row["learning_rate"] for row in rows if "diverged" in row["error"]] == ["1e+30"] * 2
    assert rows[0]["dataset"] == "sim_hrrp/soc (simulated)"
    assert (search.folder / "results.png").read_bytes().startswith(b"\x89PNG")


def test_the_first_of_the_best_scores_wins(profiles, tmp_path, monkeypatch):
    scores = {1: None, 2: 0.0, 3: 0.75, 4: 0.5, 5: 0.75}

    def run(configurations, *_, **__):
        for index, score in enumerate(scores[one.seed] for one in configurations):
            error = TrainingError("No.") if score is None else None
            yield index, Outcome({"score": score, "accuracies": [score]}, error=error)

    def finish(job, *_):
        raise InterruptedError(f"Training seed {job.seed}")

    monkeypatch.setattr("keras_radar.workflows.tuning.run_trainings", run)
    monkeypatch.setattr("keras_radar.workflows.tuning.finish_run", finish)
    with pytest.raises(InterruptedError, match="Training seed 3"):
        keras_radar.tune("itavit", profiles, out=tmp_path, grid={"seed": list(scores)}, **TINY)
    with pytest.warns(DataWarning, match="commonest class"), pytest.raises(InterruptedError):
        keras_radar.tune("itavit", profiles, out=tmp_path / "chance", grid={"seed": 2}, **TINY)
    with (tmp_path / "results.csv").open() as file:
        assert [row["seed"] for row in csv.DictReader(file)] == ["3", "5", "4", "2", "1"]


def test_the_folder_is_the_winners_run(searched, profiles):
    search = searched[0]
    weight = search.best["values"]["attention_weight"]
    assert [model.options["attention_weight"] for model in search.run.models] == [weight] * 2
    assert search.run.record["data"]["train_count"] == len(profiles.train)
    scores = keras_radar.evaluate(search.folder, profiles)
    assert scores["accuracy"] == search.run.metrics["accuracy"]


@pytest.mark.usefixtures("no_training")
def test_stale_results_are_never_reused(searched, profiles):
    search = searched[0]
    same = {"out": search.folder, "grid": GRID, "repeats": 2, "data": profiles, **QUICK}
    assert keras_radar.tune(**same).trials == search.trials
    other = dataclasses.replace(profiles, test=profiles.test.take(slice(5)))
    changes = {"grid": GRID | {"learning_rate": [0.03]}, "data": other}
    for name, value in changes.items():
        with pytest.raises(OutputError, match=rf"other settings \({name}"):
            keras_radar.tune(**same | {name: value})


@pytest.mark.usefixtures("no_training")
def test_the_script_prints_the_search(searched, tmp_path, monkeypatch, capsys, pytestconfig, cli):
    search, grid = searched[0], tmp_path / "grid.toml"
    grid.write_text("[grid]\n" + "".join(f"{name} = {values}\n" for name, values in GRID.items()))
    arguments = ["--grid", str(grid), "--out", str(search.folder), "--repeats=2"]
    arguments += ["--azimuth-step-deg=20"]
    arguments += [f"--set={name}={value}" for name, value in QUICK.items()]
    monkeypatch.setattr(sys, "argv", ["search.py", *arguments, "--json"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(pytestconfig.rootpath / "tuning" / "search.py"), run_name="__main__")
    printed = capsys.readouterr()
    assert "4 trials of itavit" in printed.err
    result = json.loads(printed.out)
    assert (result["trials"], result["best"]) == (search.trials, search.best)
    code, out, _ = cli("tune", *arguments)
    assert code == 0
    assert "2 completed, 2 failed" in out
    assert "(simulated)" in out


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize(
    ("name", "grid", "message"),
    [
        ("itavit", {"patch_sise": [4]}, "Did you mean 'patch_size'"),
        ("itavit", {"num_heads": [4, 3]}, r"can't be trained \(num_heads=3\)"),
        ("itavit", {"lambda": [1, -1]}, "attention_weight=-1"),
        ("itavit", {"learning_rate": [0.1, "fast"]}, "learning_rate=fast"),
        ("itavit", {"seed": [0.5]}, "seed must be"),
        ("lvit", {"crop_size": [512]}, "crop_size=512"),
        ("itavit", {"epochs": [1, 10**6]}, "epochs=1000000.*limits are"),
        ("itavit", {"mlp_dim": [8, 10**9]}, "mlp_dim=1000000000.*weights"),
        ("lda", None, "no default grid"),
    ],
)
def test_faults_are_found_before_any_training(request, tmp_path, name, grid, message):
    data = request.getfixturevalue("chips" if name == "lvit" else "profiles")
    with pytest.raises(OptionError, match=message):
        keras_radar.tune(name, data, out=tmp_path / "out", grid=grid)
    assert not (tmp_path / "out").exists()


def test_a_search_with_no_completed_trial_fails_and_can_be_tried_again(
    profiles, tmp_path, monkeypatch
):
    for reason in ("No memory", "No device"):

        def fail(*_, reason=reason, **__):
            raise RuntimeError(reason)

        monkeypatch.setattr(runner, "train_calibrated", fail)
        with pytest.raises(TrainingError, match=f"None of the 2 trials completed.*{reason}"):
            keras_radar.tune("itavit", profiles, out=tmp_path, grid={"seed": [3, 4]}, **TINY)
        assert (tmp_path / "results.csv").read_text().count(reason) == 2


def test_one_points_error_spares_those_that_train_beside_it(profiles, tmp_path, monkeypatch):
    def fussy(members, *_, **__):
        if any(member.seed == 4 for member in members):
            raise RuntimeError("Not that seed")
        return Training([member.model for member in members], [[]], 0, 1), [None]

    monkeypatch.setattr(runner, "train_calibrated", fussy)
    points = [TINY | {"seed": seed} for seed in (3, 4)]
    configurations = Trials("itavit", profiles, "best", 0, 0.2).checked(points, "")
    (_, spared), (_, failed) = run_trainings(configurations, score_trial)
    assert 0 < spared.record["score"] < 1
    assert failed.reason == "RuntimeError('Not that seed')"


def test_a_full_disk_is_no_failure_of_a_trial(profiles, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(runner, "train_calibrated", full)
    with pytest.raises(OSError, match="No space"):
        keras_radar.tune("itavit", profiles, out=tmp_path, grid={"seed": [3]}, **TINY)


def test_groups_share_a_step_and_fit_a_device(profiles):
    trials = Trials("itavit", profiles, "best", 0, 0.2)
    grid = {"patch_size": [4, 6], "lambda": [0, 1, 2, 3], "learning_rate": [0.1, 0.2, 0.3, 0.4]}
    points = read_grid(grid).points()
    assert groups_of([*map(trials.configure, points)]) == [[*range(16)], [*range(16, 32)]]
    tenfold = groups_of([trials.configure(point, repeats=10) for point in points])
    assert sorted(point for group in tenfold for point in group) == list(range(len(points)))
    assert max(map(len, tenfold)) == 6


@pytest.mark.parametrize("name", shipped_grids())
def test_every_shipped_grid_names_real_options(request, name):
    model = name.removesuffix("_small")
    data = request.getfixturevalue("chips" if model == "lvit" else "profiles")
    trials = Trials(model, data, "best", 0, 0.2)
    for point in trials.grid(name, {}).points():
        options = {"hidden_dim": 128, "num_heads": 4} | trials.configure(point).recipe.model_options
        assert options["hidden_dim"] % options["num_heads"] == 0


@pytest.mark.parametrize(("device", "grid"), [(None, "itavit_small"), ("H100", "itavit")])
def test_the_default_grid_suits_the_device(profiles, monkeypatch, device, grid):
    monkeypatch.setattr(trials_module.devices, "accelerator", lambda: device)
    assert (
        Trials("itavit", profiles, "best", 0, 0.2).grid(None, {}).points()
        == read_grid(grid).points()
    )
    other = Trials("cnn1d", profiles, "best", 0, 0.2)
    choices = other.grid(None, {}).choices()
    assert choices["learning_rate"][1] == other.base.learning_rate
    assert ("epochs" in choices) == (device is None)


def test_kerastuner_stays_out_of_the_import_and_the_help():
    code = "import sys, keras_radar.cli.app; sys.exit('keras_tuner' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0
