"""The wheel, installed outside the checkout with no more than what it declares."""

import json
import shlex
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from keras_radar import datasets
from tests.install.environments import Environment, assert_a_preset_labels_profiles, needed
from tests.made_up_files import write_mstar

PACKAGES = {
    "keras_radar": "keras_radar",
    "tfds_builders": "tfds_builders",
    "tuning": "keras_radar/grids",
}
TINY = "--epochs", 1, "--set", "hidden_dim=16", "--set", "validation_fraction=0", "--json"
FEW_PROFILES = "--dataset", "sim_hrrp", "--azimuth-step-deg", 45


@pytest.fixture(scope="module")
def base(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("base"), wheel)


def assert_a_search_finishes(environment, backend):
    (environment.folder / "grid.toml").write_text("[grid]\nlearning_rate = [0.001, 0.002]")
    options = "--grid", "grid.toml", "--out", "search", *TINY, *FEW_PROFILES
    done = environment.run("keras-radar", "tune", "itavit", *options)
    assert f"Backend: {backend}" in done.stderr
    assert [trial["score"] is not None for trial in json.loads(done.stdout)["trials"]] == [True] * 2
    assert "ITAViT" in (environment.folder / "search/report.html").read_text()


def advised_packages(environment, *arguments):
    """Returns what the install command in a command's refusal would bring."""
    done = environment.run("keras-radar", *arguments, code=2)
    python, *command = shlex.split(done.stderr.partition("Run: ")[2])
    assert [Path(python).parent, *command[:3]] == [environment.bin, "-m", "pip", "install"]
    # No index has the project, so pip must not be asked for it by name.
    assert "keras-radar" not in [Requirement(line).name for line in command[3:]]
    return needed(command[3:])


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(project, wheel):
    expected = {
        f"{installed}/{file.relative_to(project / folder).as_posix()}"
        for folder, installed in PACKAGES.items()
        for file in (project / folder).rglob("*")
        if file.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_carries_the_terms_of_its_presets(wheel):
    (about,) = (path for path in zipfile.Path(wheel).iterdir() if path.suffix == ".dist-info")
    metadata = message_from_bytes((about / "METADATA").read_bytes())
    files = metadata.get_all("License-File")
    terms = "".join((about / "licenses" / name).read_text() for name in files)
    assert "Apache License" in terms
    assert "CC BY-NC 4.0" in terms
    assert metadata["License-Expression"] != "Apache-2.0"


def test_the_base_dependencies_predict_tune_and_export(base, profiles):
    assert_a_preset_labels_profiles(base, profiles)
    assert_a_search_finishes(base, "tensorflow")
    done = base.run("keras-radar", "export", "search", "--out", "saved", "--json")
    assert json.loads(done.stdout)["class_names"] == profiles.class_names
    assert (base.folder / "saved/saved_model.pb").is_file()


def test_the_base_dependencies_import_every_module_and_build_with_tfds(base):
    write_mstar(base.folder / "chips")
    script = """if True:
        import importlib, pathlib, sys
        import keras_radar, tensorflow_datasets as tfds, tfds_builders

        site, missing = pathlib.Path(keras_radar.__file__).parents[1], []
        assert site.is_relative_to(sys.prefix)
        for file in site.glob("keras_radar/**/*.py"):
            parts = file.relative_to(site).with_suffix("").parts
            try:
                importlib.import_module(".".join(parts).removesuffix(".__init__"))
            except ModuleNotFoundError as error:
                missing.append(error.name)

        config = tfds.download.DownloadConfig(manual_dir="chips")
        tfds.builder("mstar/soc", data_dir="built").download_and_prepare(download_config=config)
        assert len(keras_radar.datasets.load("tfds:mstar/soc", "built").train.x) == 20
        print(*missing)
    """
    missing = set(base.run("python", "-c", script).stdout.splitlines()[-1].split())
    assert {"onnx"} <= missing <= {"ai_edge_litert", "jax", "onnx", "onnxruntime"}


def test_the_advised_install_command_makes_the_export_work(wheel, tmp_path):
    environment = Environment(tmp_path, wheel)
    command = "export", "hrrpnet_mstar_hrrp", "--out", "model.onnx", "--json"
    environment.add(advised_packages(environment, *command))
    assert json.loads(environment.run("keras-radar", *command).stdout)["format"] == "onnx"


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_another_backend_can_take_tensorflows_place(backend, wheel, profiles, tmp_path):
    environment = Environment(tmp_path, wheel, extras=(backend,), without=("tensorflow",))
    assert_a_preset_labels_profiles(environment, profiles)
    assert_a_search_finishes(environment, backend)
    assert "tensorflow" in advised_packages(environment, "export", "search", "--out", "saved")


@pytest.mark.filterwarnings("ignore:This copy of")
def test_the_tfds_extra_makes_the_tfds_command_work(wheel, tmp_path):
    environment = Environment(tmp_path, wheel, extras=("tfds",))
    write_mstar(tmp_path / "chips")
    # The environment has no scripts of its dependencies: this is the `tfds` command's.
    tfds = "-m", "tensorflow_datasets.scripts.cli.main"
    options = "--imports", "tfds_builders", "--manual_dir", "chips", "--data_dir", "built"
    environment.run("python", *tfds, "build", "mstar/soc", *options)
    built = datasets.load("tfds:mstar/soc", tmp_path / "built")
    assert built.fingerprint == datasets.load("mstar", tmp_path / "chips").fingerprint
