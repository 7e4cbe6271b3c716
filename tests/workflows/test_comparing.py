"""`compare`, its plans, its folds and its tests."""

import dataclasses
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import keras_radar
from keras_radar.datasets import Split
from keras_radar.datasets.folds import make_folds
from keras_radar.errors import DataError, KerasRadarError
from keras_radar.evaluation.paired import holm, paired_p_value
from keras_radar.models.adapting import fitted_to
from keras_radar.models.base_recipes import general_recipes
from keras_radar.runs.entrants import Entrant
from keras_radar.runs.plans import read_plan
from tests.models.toys import toy_data
from tests.workflows.test_own_models import linear

DATA = toy_data("amplitude", count=60, noise=0.6)
AWKWARD = r"[a] 50% & $x_1$ <i>\b"
OPTIONS = {"shots": [3, None], "repeats": 2, "epochs": 2}


@pytest.fixture(scope="module", autouse=True)
def no_run_report():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("keras_radar.runs.scoring.run_report", lambda *_: "")
        yield


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    models = {AWKWARD: linear, "lda": "lda"}
    return keras_radar.compare(models, DATA, out=tmp_path_factory.mktemp("compare"), **OPTIONS)


def test_each_row_is_its_runs_score(done):
    table = pd.read_csv(done.folder / "results.csv")
    assert table[["model", "shots"]].fillna(0).values.tolist() == [
        [AWKWARD, 3],
        ["lda", 3],
        [AWKWARD, 0],
        ["lda", 0],
    ]
    for row in done.rows:
        scores = keras_radar.evaluate(done.folder / row["runs"], DATA)
        assert [row["accuracy"], row["low"], row["high"]] == pytest.approx(
            [scores["accuracy"], *scores["interval"]]
        )
    assert (
        done.rows[3]["best"] and done.rows[3]["p_value"] is None and done.rows[2]["p_value"] < 0.5
    )
    assert done.rows[3]["accuracy_at_30_db"] > done.rows[3]["accuracy_at_-5_db"]


def test_the_page_keeps_text_as_text_and_has_every_figure(done):
    page = done.page.read_text()
    assert "&lt;i&gt;" in page and "<i>" not in page and "&amp;lt;i" in done._repr_html_()
    pdfs = sorted(done.folder.glob("figures/*.pdf"))
    assert [path.stem for path in pdfs] == [
        "accuracy-1",
        "accuracy-2",
        "noise-1",
        "noise-2",
        "shots-1",
    ]
    assert page.count("<img") == 5 and pdfs[0].read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_table_compiles_alone_and_in_a_paper(done, tmp_path):
    shutil.copy(done.folder / "results.tex", tmp_path)
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{results}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    for name in ("results", "paper"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", name], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL
        )
        assert (tmp_path / f"{name}.pdf").stat().st_size > 1000


def test_adding_a_model_trains_that_model_alone(done, tmp_path):
    out = shutil.copytree(done.folder, tmp_path / "moved")
    more = keras_radar.compare(
        {"svm": "svm", "renamed": linear, "lda": "lda"}, DATA, out=out, **OPTIONS
    )
    assert len(list(out.glob("runs/*"))) == 6
    assert [row["seconds"] for row in more.rows if row["model"] != "svm"] == [
        row["seconds"] for row in done.rows
    ]


def test_every_network_gets_one_recipe_unless_told_otherwise(chips):
    def recipe(model, plans="best", **own):
        return Entrant(model=model, **own).configure(chips, plans, {}).recipe

    shared = [
        dataclasses.replace(recipe(model), model_options={}) for model in ("sarnet", "lvit", linear)
    ]
    assert shared == [fitted_to(general_recipes("chip")["best"], chips, {})] * 3
    assert recipe("sarnet", "own") == keras_radar.models.recipe_for("sarnet", chips)
    assert recipe("lvit", recipe="paper") == keras_radar.models.recipe_for("lvit", chips, "paper")
    assert not recipe("sarnet", "paper").model_options["centre"]


def test_a_plan_runs_from_the_command_line_with_paths_beside_it(tmp_path, cli):
    keras_radar.convert(DATA, tmp_path / "data.npz")
    (plan := tmp_path / "plan.toml").write_text("""
        Models = ["lda", {model = "lda", label = "shrunk", options = {shrinkage = 1}}]
        folds = 2
        [data]
        source = "data.npz"
    """)
    code, out, _ = cli("compare", plan, "--shots", "all", "--out", tmp_path / "out", "--json")
    rows = json.loads(out)["rows"]
    assert (code, [row["model"] for row in rows]) == (0, ["lda", "shrunk"])
    assert all(row["count"] == 60 and row["low"] < row["accuracy"] <= row["high"] for row in rows)
    assert "shrunk" in cli("compare", plan, "--out", tmp_path / "out")[1]


def test_a_plan_sets_the_options_of_code_that_is_named_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "from keras import Sequential, layers\n"
        "def build(input_shape, num_classes, width=1):\n"
        "    return Sequential([layers.Flatten(), layers.Dense(width), layers.Dense(num_classes)])"
    )
    entry = '{model = "mine.py:build", label = "Ours", options = {width = 2}}'
    (tmp_path / "plan.toml").write_text(f"models = [{entry}]\noptions = {{epochs = 7}}")
    names, data = ["plan.toml", "mine.py:build"], toy_data("amplitude", cells=10)

    done = keras_radar.compare(names, data, out="out", epochs=1, repeats=1)

    assert [row["model"] for row in done.rows] == ["Ours"]
    assert done.rows[0]["parameters"] == 11 * 2 + 3 * 3 + 2  # Calibration has two.
    table = (done.folder / "results.tex").read_text()
    assert "every network: epochs=1." in table and "Options of Ours: width=2." in table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('models = ["mine.py:build"]', "a plan runs none"),
        ('models = [{model = "lvit", init = "mine.py:build"}]', "a plan runs none"),
        ('model = ["svm"]', "Did you mean 'models'"),
        ('[data]\nmodels = ["svm"]', r"inside \[data\]"),
        ("models = [1]", "in place of a table"),
        ('models = ["svm", "svm"]', "twice"),
        ('models = ["svm"]\nrepeats = "x"', "repeats must be"),
        ('models = ["svm"]\nshots = [0]', "shots must be"),
        ('models = ["svm"]\n[data]\nsource = "$NOT_SET_ANYWHERE"', "not set"),
        ('models = ["sarnet"]', "takes SAR chips"),
        ("models = ", "not TOML"),
        ("", "nothing to compare"),
    ],
)
def test_a_bad_plan_is_refused_before_any_folder(text, message, tmp_path):
    (tmp_path / "mine.py").write_text("raise SystemExit('It ran.')")
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(KerasRadarError, match=message):
        keras_radar.compare(tmp_path / "plan.toml", DATA, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_projects_own_plans_are_valid(pytestconfig, monkeypatch):
    for variable in ("MSTAR_DISCS", "MSTAR_FOLDERS"):
        monkeypatch.setenv(variable, "somewhere")
    plans = [read_plan(path) for path in pytestconfig.rootpath.glob("presets/*.toml")]
    assert plans and all(
        one.model in keras_radar.models.MODELS for plan in plans for one in plan.models
    )


def test_folds_test_each_sample_once_and_keep_recordings_whole():
    meta = {"group": np.arange(60) % 12, "number": np.arange(60)}
    data = dataclasses.replace(DATA, train=Split(DATA.train.x, DATA.train.y, meta))
    folds = [fold() for fold in make_folds(data, 4)]
    assert sorted(np.concatenate([fold.test.meta["number"] for fold in folds])) == [*range(60)]
    for fold in folds:
        assert not set(fold.train.meta["group"]) & set(fold.test.meta["group"])
        assert np.bincount(fold.test.y).tolist() == [5, 5, 5]
    with pytest.raises(DataError, match="--folds 4 or fewer"):
        make_folds(data, 5)


def test_the_paired_test_is_students_on_samples_or_on_recordings():
    first, second = np.random.default_rng(0).random((2, 1, 200)) < [[[0.8]], [[0.7]]]
    expected = stats.ttest_rel(first[0] * 1.0, second[0] * 1.0).pvalue
    assert paired_p_value(first, second, np.arange(200)) == pytest.approx(expected)
    expected = stats.ttest_rel(*(one.reshape(8, 25).mean(1) for one in (first, second))).pvalue
    assert paired_p_value(first, second, np.arange(200) // 25) == pytest.approx(expected)
    assert paired_p_value(first, first, np.arange(200)) == 1
    assert holm([0.01, 0.04, 0.03, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.6])


def test_equal_models_whose_seeds_differ_widely_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    trials = rng.random((200, 2, 3, 2000)) < rng.normal(0.8, 0.04, (200, 2, 3, 1))
    assert np.mean([paired_p_value(*pair, np.arange(2000)) < 0.05 for pair in trials]) < 0.09
