import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import keras_radar
from keras_radar.errors import DataError, DataWarning, OptionError, OutputError
from keras_radar.experiments.catalogue import EXPERIMENTS
from keras_radar.runs import runner
from tests.experiments.made_up_records import made_up_outcomes

PAPER = {"kernel_stddev": 0.02}


def reproduce(names, out, *arguments, **options):
    return keras_radar.reproduce(names, *arguments, out=out, **{"budget": "smoke", **options})


def number(done, row, column):
    rows = (one for table in done.tables.values() for one in table)
    return next(one for one in rows if (one["row"], one["column"]) == (row, column))


def own_data(path, names=("a", "b"), scale=1.0):
    x = scale * np.random.default_rng(0).random((20, 48, 1), np.float32)
    np.savez(path, x=x, y=np.resize(names, 20))
    return path


def test_every_experiment_gives_its_table_and_figures(tmp_path, trained):
    done = reproduce("all", tmp_path)
    assert list(done.tables) == list(EXPERIMENTS) == list(keras_radar.list()["experiments"])
    for name, experiment in EXPERIMENTS.items():
        (path,) = tmp_path.glob(f"{name}.sim_*.csv")
        table = pd.read_csv(path)
        assert table.dataset.str.endswith("(simulated)").all()
        assert set(table.command) == {"keras-radar reproduce all --budget smoke --out DIR"}
        facts = ["value", "budget", "epochs", "repeats", "hardware", "backend", "precision"]
        assert table[facts].notna().all(axis=None)
        for kind in experiment.figures:
            assert (tmp_path / "figures" / f"{path.stem}.{kind}.png").stat().st_size > 5000
    page = done.page.read_text()
    assert page.count("<img") == len(list(tmp_path.glob("figures/*.png")))
    assert "The data is simulated" in page and "paper 95.83" in page

    files = [one.record_file for call in trained for one in call]
    # 24 methods' runs, 15 more feature sets, 5 more patch sizes, 14 more under noise, 6 more in
    # clutter (Rayleigh is Gaussian), and 8 on chips.
    assert len(files) == len(set(files)) == 24 + 15 + 5 + 14 + 6 + 8
    pairs = [call for call in trained if len(call) > 1]
    assert len(pairs) == 8 + 3
    for call in pairs:
        assert [one.recipe.model_options for one in call] == [
            PAPER,
            PAPER | {"attention_weight": 0},
        ]


@pytest.mark.usefixtures("trained", "no_figures")
class TestNumbers:
    def test_the_difference_is_paired(self, tmp_path):
        done = reproduce("itavit-attention", tmp_path, repeats=4)
        with_loss, without = [50, 60, 70, 80], [48, 57, 68, 77]
        gain = number(done, "Accuracy", "Difference")
        expected = stats.ttest_rel(with_loss, without).confidence_interval()
        assert [gain["low"], gain["high"]] == pytest.approx(expected, abs=1e-3)
        assert (gain["value"], gain["paper"], gain["unit"]) == (2.5, 0.57, "points")
        assert "<b>+2.50</b>" in done.page.read_text()

    def test_averages_and_single_fits(self, tmp_path):
        done = reproduce("itavit-comparison", tmp_path)
        assert [number(done, "TARAN", c)["value"] for c in ("SOC", "EOC", "Average")] == [
            55,
            35,
            45,
        ]
        svm = number(done, "SVM", "SOC")
        assert (svm["repeats"], svm["epochs"], svm["interval_over"]) == (1, 0, "test samples")
        assert [svm["low"], svm["high"]] == pytest.approx([46.907, 53.093], abs=1e-3)

    def test_the_confusion_has_a_row_per_true_class(self, tmp_path):
        done = reproduce("itavit-confusion", tmp_path)
        shares = [number(done, "saloon_b", f"saloon_{guess}") for guess in "abc"]
        assert [share["value"] for share in shares] == [0, 55, 45]
        assert all(share["paper"] is None for share in shares)


@pytest.mark.usefixtures("no_figures")
class TestFolders:
    def test_stored_records_are_shared_and_survive_a_move(self, tmp_path, trained):
        reproduce("itavit-confusion", tmp_path / "a")
        first = reproduce("itavit-attention", tmp_path / "a")
        assert [len(call) for call in trained] == [1, 1]
        shutil.copytree(tmp_path / "a", tmp_path / "b")
        assert reproduce("itavit-attention", tmp_path / "b").tables == first.tables
        assert len(trained) == 2
        reproduce("itavit-attention", tmp_path / "b", epochs=3)
        assert len(list(tmp_path.glob("b/records/*"))) == 4
        reproduce("itavit-confusion", tmp_path / "b", overwrite=True)
        assert len(list(tmp_path.glob("b/records/*"))) == 1

    def test_a_failure_stops_nothing_and_is_tried_again(self, tmp_path, cli, monkeypatch):
        def failing(group, *arguments):
            if group[0].recipe.model_options == PAPER | {"patch_size": 2}:
                return [runner.Outcome(error=MemoryError("no room"))]
            return made_up_outcomes(group, *arguments)

        monkeypatch.setattr(runner, "_run_group", failing)
        command = "reproduce", "itavit-patch-size", "--budget", "smoke", "--out", tmp_path
        code, out, err = cli(*command)
        assert code == 1 and "patch_size=2. MemoryError('no room')" in err
        assert "55.00" in out and "no room" in next(tmp_path.glob("*.html")).read_text()

        monkeypatch.setattr(runner, "_run_group", made_up_outcomes)
        code, out, _ = cli(*command, "--no-train", "--json")
        assert code == 0 and len(json.loads(out)["tables"]["itavit-patch-size"]) == 10
        code, out, err = cli(*command, "--json")
        assert code == 0 and "5 stored, 1 to train" in err and not json.loads(out)["left_out"]

    def test_the_command_in_a_row_finds_the_same_records(self, tmp_path, trained, cli):
        options = {"snr_db": None, "protocol": "blocked", "azimuth_step_deg": 20, "seed": 3}
        done = reproduce("itavit-confusion", tmp_path, "sim_hrrp", epochs=5, **options)
        words = shlex.split(number(done, "ITAViT", "SOC")["command"])
        assert cli(*words[1:-1], tmp_path)[0] == 0
        assert len(trained) == 1

    def test_files_are_known_by_content_not_by_path(self, tmp_path, trained):
        for name, scale in (("a", 1), ("moved", 1), ("rounded", 1 + 1e-7), ("other", 1.01)):
            source = own_data(tmp_path / f"{name}.npz", scale=scale)
            done = reproduce("itavit-confusion", tmp_path / "out", "custom", source=source)
            assert len(trained) == 1 + (name == "other")
        assert "--source DIR" in number(done, "ITAViT", "SOC")["command"]
        assert not any(str(tmp_path) in path.read_text() for path in tmp_path.glob("out/**/*.*"))

    def test_other_work_is_refused(self, tmp_path, trained):
        (tmp_path / "thesis.tex").write_text("mine")
        with pytest.raises(OutputError, match=r"thesis\.tex"):
            reproduce("itavit-confusion", tmp_path)
        assert not trained


def test_amplitudes_get_what_they_allow_and_names_stay_text(tmp_path, trained):
    source = own_data(tmp_path / "own.npz", names=("<i>$a_$", "=1+1"))
    names = ["itavit-features", "itavit-comparison", "itavit-confusion", "lvit"]
    done = reproduce(names, tmp_path / "out", "custom", source=source)
    assert {row["row"] for row in done.tables["itavit-features"]} == {"Amplitude"}
    assert {row["column"] for row in done.tables["itavit-comparison"]} == {"SOC"}
    assert len(done.left_out) == 4 and "lvit-mstar" not in done.tables
    assert "<i>" not in done.page.read_text()
    assert "'=1+1" in (tmp_path / "out/itavit-confusion.custom.csv").read_text()


@pytest.mark.usefixtures("no_figures")
def test_depression_stands_in_for_eoc(tmp_path, trained, mstar_discs):
    done = reproduce("itavit-comparison", tmp_path, "mstar_hrrp", source=mstar_discs)
    assert number(done, "ITAViT", "EOC")["dataset"] == "mstar_hrrp/depression"


@pytest.mark.usefixtures("no_figures")
def test_a_copy_without_the_variants_gives_the_rest(tmp_path, trained, mstar_folders):
    with pytest.warns(DataWarning):
        done = reproduce("lvit", tmp_path, "mstar", source=mstar_folders)
    (missing,) = done.left_out
    assert missing.startswith("lvit-mstar goes without soc_variants: DIR can't supply")
    assert [number(done, "LViT", name)["paper"] for name in ("F1", "D7", "T62")] == [
        97.45,
        100,
        None,
    ]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("options", [{}, {"protocol": "depression"}])
def test_only_the_papers_split_is_offered_as_the_papers(tmp_path, trained, mstar_discs, options):
    done = reproduce(
        "lvit-comparison", tmp_path, "mstar", source=mstar_discs, budget="quick", **options
    )
    assert ("only the trends compare" in done.page.read_text()) == bool(options)


@pytest.mark.parametrize(
    ("names", "options", "error", "message"),
    [
        ("itavit-nois", {}, OptionError, "Did you mean 'itavit-noise'"),
        ([], {}, OptionError, "Unknown experiment"),
        ("lvit", {"budget": "full"}, OptionError, "smoke, quick, paper"),
        ("lvit", {"epochs": 0}, OptionError, "epochs"),
        ("lvit", {"repeats": 0}, OptionError, "repeats"),
        ("lvit", {"jobs": 0}, OptionError, "jobs"),
        ("lvit", {"source": "."}, OptionError, "--dataset"),
        ("lvit", {"overwrite": True, "train": False}, OptionError, "Leave one out"),
        ("lvit", {"dataset": "sim_hrrp"}, DataError, "takes chips.*sim_sar, mstar"),
        ("lvit", {"dataset": "mstar", "source": "absent"}, DataError, "absent"),
    ],
)
def test_bad_input_is_refused_before_the_folder_is_made(tmp_path, names, options, error, message):
    with pytest.raises(error, match=message):
        reproduce(names, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
