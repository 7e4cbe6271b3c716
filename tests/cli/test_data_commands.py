import json
import subprocess
import sys

import numpy as np
import pytest
import typer

from keras_radar.cli.data_options import DataChoice, with_data, with_layout
from tests.datasets.custom.advice import pictures
from tests.made_up_files import write_mstar


@pytest.fixture
def mstar(tmp_path):
    write_mstar(tmp_path / "mstar")
    return "--dataset", "mstar", "--source", tmp_path / "mstar"


def test_inspect_counts_against_the_published_numbers(cli, mstar):
    code, out, err = cli("inspect", *mstar, "--protocol", "confusers", "--json")
    test = json.loads(out)["splits"]["test"]
    assert (code, test["count"], test["published"]["unknown"]) == (0, 10, 548)
    assert test["classes"] == {"BMP2": 2, "BTR70": 2, "T72": 2, "unknown": 4}
    assert "Warning: This copy of MSTAR differs" in err
    rows = [line.split() for line in cli("inspect", *mstar)[1].splitlines()]
    assert ["T62", "2", "299", "2", "273"] in rows
    assert ["all", "20", "2747", "20", "2425"] in rows


def test_a_plot_replaces_only_an_earlier_plot(cli, mstar, tmp_path):
    plot = ("inspect", *mstar, "--protocol", "confusers", "--plot", tmp_path / "a.png")
    (tmp_path / "a.png").write_text("mine")
    assert cli(*plot)[0] == cli(*plot, "--overwrite")[0] == 2
    assert (tmp_path / "a.png").read_text() == "mine"
    (tmp_path / "a.png").unlink()
    assert cli(*plot, "--overwrite")[0] == cli(*plot)[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_converted_file_inspects_as_its_source_does(cli, mstar, tmp_path):
    code, out, _ = cli("convert", *mstar, "--shots", 1, "--out", tmp_path / "a.npz", "--json")
    written = json.loads(out)
    read = json.loads(
        cli("inspect", "--dataset", "custom", "--source", written["path"], "--json")[1]
    )
    assert (code, read["splits"]["train"]["count"]) == (0, 10)
    assert (read["splits"], read["fingerprint"]) == (written["splits"], written["fingerprint"])


def test_a_source_alone_is_ones_own_data_unless_it_may_be_a_published_set(cli, mstar, tmp_path):
    code, _, err = cli("inspect", *mstar[2:])
    assert (code, "--dataset: mstar, mstar_hrrp for the published protocols" in err) == (2, True)
    pictures(tmp_path / "mine", "{name}/{index}.png")
    (tmp_path / "mine" / "plan.pdf").write_text("")
    code, out, err = cli("inspect", "--source", tmp_path / "mine", "--chip-size", "10,8")
    assert (code, out.splitlines()[0]) == (0, "mine: chips of shape (10, 8, 1)")
    assert "Labels: 3 classes, from the folders' names" in err
    assert "plan.pdf" in out
    result = json.loads(cli("inspect", "--source", tmp_path / "mine", "--json")[1])
    assert (result["shape"], len(result["unused"])) == ([12, 12, 1], 1)
    assert result["reading"]["values"] == "amplitudes"


def test_class_names_are_printed_as_they_are(cli, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(4, 9) * 0.5, y=["[/red]", ":smile:"] * 2)
    out = cli("inspect", "--dataset", "custom", "--source", tmp_path)[1]
    assert "[/red]" in out
    assert ":smile:" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--chip-size", "big"], "--chip-size needs one whole number or two"),
        (["--snr-db", "loud"], "--snr-db needs a number or none, not 'loud'"),
        (["--elevations-deg", "30;40"], "--elevations-deg needs numbers"),
        (["--groups", "run"], "sim_hrrp has no option groups"),
    ],
)
def test_a_fault_is_one_message(cli, arguments, message):
    code, out, err = cli("inspect", *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ([], {}),
        (["--snr-db", "None", "--data-seed", "0"], {"snr_db": None, "data_seed": 0}),
        (
            ["--snr-db", "-5", "--elevations-deg", "30, 45"],
            {"snr_db": -5, "elevations_deg": [30, 45]},
        ),
    ],
)
def test_a_command_gets_only_the_options_that_were_given(arguments, options):
    app, seen = typer.Typer(), []

    @app.command()
    @with_data
    def command(data: DataChoice, epochs: int = 3):
        seen.extend([data.options, data.given, epochs])

    app(arguments, standalone_mode=False)
    assert seen == [options, bool(options), 3]


def test_layout_options_are_those_of_read_inputs():
    app, seen = typer.Typer(), {}

    @app.command()
    @with_layout
    def command(layout: dict):
        seen.update(layout)

    app(["--variable", "x", "--sample-axis", "0"], standalone_mode=False)
    assert seen == {"variable": "x", "sample_axis": 0}


def test_the_options_import_nothing_heavy():
    check = "import sys, keras_radar.cli.inspect; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
