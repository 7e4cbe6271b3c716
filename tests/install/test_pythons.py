"""The range of Pythons that the project declares: a new user's install at each end, and `make`."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from tests.install.environments import FreshEnvironment, assert_a_preset_labels_profiles
from tests.made_up_files import write_mstar

CHECKOUT = Path(__file__).parents[2]
DECLARED = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["requires-python"]
KNOWN = [f"3.{minor}" for minor in range(9, 20)]
SUPPORTED = list(SpecifierSet(DECLARED).filter(KNOWN))


def interpreter(version):
    command = [find_uv_bin(), "python", "find", "--no-project", version]
    found = subprocess.run(command, capture_output=True, text=True)
    if found.returncode and not os.environ.get("KERAS_RADAR_TEST_ALL_PYTHONS"):
        pytest.skip(f"Python {version} is not installed")
    assert found.returncode == 0, found.stderr
    return found.stdout.strip()


@pytest.mark.parametrize("version", [SUPPORTED[0], SUPPORTED[-1]])
def test_an_install_without_constraints_trains_and_predicts(version, wheel, profiles, tmp_path):
    environment = FreshEnvironment(tmp_path, wheel, interpreter(version))
    write_mstar(tmp_path / "chips")
    data = "--dataset", "mstar", "--source", "chips"
    tiny = "--epochs", 1, "--set", "num_layers=1", "--set", "validation_fraction=0"
    done = environment.run("keras-radar", "train", "lvit", *data, *tiny, "--out", "run", "--json")
    assert done.stderr.startswith("Backend: tensorflow")
    assert json.loads(done.stdout)["count"] > 0
    assert (tmp_path / "run/model.keras").is_file()
    assert_a_preset_labels_profiles(environment, profiles)
    shutil.rmtree(tmp_path / "venv")  # It takes gigabytes, and pytest keeps its last folders.


@pytest.mark.parametrize("version", KNOWN)
def test_make_takes_the_declared_pythons_and_names_them_to_another(version, tmp_path):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho {version}\n")
    python.chmod(0o700)
    command = ["make", "-f", CHECKOUT / "Makefile", f"PYTHON={python}", ".venv/bin/python"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0) == (version in SUPPORTED)
    assert (f"{' '.join(SUPPORTED)}, but {python} is {version}" in done.stderr) != (
        version in SUPPORTED
    )
