"""The builders, the `tfds build` command, and `tfds:` datasets."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from keras_radar import datasets, simulation
from keras_radar.datasets import afrl_hrrp, sample, sim_hrrp, sim_sar
from keras_radar.errors import DataError, DataWarning, OptionError
from tests.datasets import public_files
from tests.made_up_files import write_native

tfds = pytest.importorskip("tensorflow_datasets")
pytestmark = pytest.mark.filterwarnings("ignore:This copy of")

CHECKOUT = Path(__file__).parents[2]
NAMES = [name for name in datasets.DATASETS if name != "custom"]
MSTAR_CLASSES = "2S1 BMP2 BRDM2 BTR60 BTR70 D7 T62 T72 ZIL131 ZSU234"
NO_NETWORK = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print("Network use:", event, arguments, file=sys.stderr, flush=True)
        os._exit(99)
sys.addaudithook(refuse)
"""


@pytest.fixture(autouse=True)
def no_bucket(monkeypatch):
    """Switches TFDS's bucket on, as some releases do, with a look-up that fails the test."""
    import tfds_builders  # noqa: F401

    bucket = tfds.core.utils.gcs_utils
    monkeypatch.setattr(bucket, "exists", lambda path: pytest.fail(f"Looked for {path}"))
    monkeypatch.setattr(bucket, "_is_gcs_disabled", False)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A tiny copy of each dataset that needs files. MSTAR's chips are cut to 64 x 64."""
    root, rng = tmp_path_factory.mktemp("sources"), np.random.default_rng(0)

    def picture(path, side):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (side, side), np.uint8)).save(path)

    for name in MSTAR_CLASSES.split():
        for index, side in enumerate(["train", "train", "test"]):
            picture(root / "mstar" / side / name / f"chïp{index}.png", 64)
    for name in sample.CLASS_NAMES:
        for kind, elevation in (("synth", 15), ("real", 17)):
            file = f"{name}_{kind}_A_elevDeg_0{elevation}_azCenter_011_22_serial_b01.png"
            picture(root / "sample" / "qpm" / kind / name / file, 128)
    radar = simulation.Radar()
    vehicles = [
        simulation.Vehicle(name, seed=i) for i, name in enumerate(afrl_hrrp.CLASS_NAMES[:2])
    ]
    simulation.write_domes(root / "afrl_hrrp", vehicles, azimuth_deg=np.arange(360), radar=radar)
    looks = {"depressions_deg": [15], "azimuths_deg": [0, 90], "settings": ["SOC_40classes"]}
    simulation.write_atrnet(root / "atrnet", vehicles, **looks)
    public_files.write_opensarship(root / "opensarship")
    public_files.write_fusar_ship(root / "fusar_ship")
    public_files.write_sar_acd(root / "sar_acd")
    folders = {"mstar_hrrp": "mstar", "atrnet_hrrp": "atrnet"}
    return {name: root / folders.get(name, name) for name in NAMES if "sim_" not in name}


def build(name, data_dir, source=None, file_format=None, **config):
    builder = tfds.builder(name, data_dir=data_dir, file_format=file_format)
    config = tfds.download.DownloadConfig(manual_dir=source, **config)
    builder.download_and_prepare(download_config=config)
    return builder


def assert_same(built, direct):
    assert built.fingerprint == direct.fingerprint
    for field in ("class_names", "protocol", "simulated", "snr_db", "clutter", "published"):
        assert getattr(built, field) == getattr(direct, field)
    assert built.geometry == direct.geometry
    assert built.options.get("stored") == direct.options.get("stored")
    np.testing.assert_array_equal(built.range_m, direct.range_m)
    for ours, theirs in ((built.train, direct.train), (built.test, direct.test)):
        np.testing.assert_equal(ours.meta, theirs.meta)
        np.testing.assert_array_equal(ours.clean, theirs.clean, strict=True)
        np.testing.assert_array_equal(ours.y, theirs.y, strict=True)


def run(command, folder, *paths):
    """Runs a command with `paths` importable, and ends it if it reaches for the network."""
    (folder / "guard").mkdir(exist_ok=True)
    (folder / "guard" / "sitecustomize.py").write_text(NO_NETWORK)
    python_path = os.pathsep.join(map(str, [folder / "guard", *paths]))
    environment = os.environ | {"PYTHONPATH": python_path}
    command = list(map(str, command))
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def tfds_build(*arguments):
    pytest.importorskip("mlcroissant", reason="The tfds command needs the 'tfds' extra")
    return [Path(sys.executable).with_name("tfds"), "build", *arguments]


def assert_records_are_the_clean_samples(name, data_dir, source):
    clean = {"snr_db": None} if name == "afrl_hrrp" else {}
    data = datasets.load(name, source, **clean)
    records, info = tfds.load(name, data_dir=data_dir, batch_size=-1, with_info=True)
    assert info.features["label"].names == data.class_names
    assert info.metadata["fingerprint"] == data.fingerprint
    for side, split in (("train", data.train), ("test", data.test)):
        columns = tfds.as_numpy(records[side])
        order = np.argsort(columns["index"])
        np.testing.assert_array_equal(columns[info.supervised_keys[0]][order], split.x, strict=True)
        np.testing.assert_array_equal(columns["label"][order], split.y)


@pytest.mark.parametrize("name", NAMES)
def test_a_build_gives_what_load_gives(name, sources, tmp_path, monkeypatch):
    for module in (sim_hrrp, sim_sar):
        monkeypatch.setattr(module, "load", functools.partial(module.load, azimuth_step_deg=60))
    builder = build(name, tmp_path, sources.get(name))
    assert tuple(builder.builder_configs) == datasets.DATASETS[name].protocols
    assert builder.info.citation.startswith("@")
    assert bool(builder.MANUAL_DOWNLOAD_INSTRUCTIONS) == (name in sources)
    assert ("profile" in builder.info.description) == name.endswith("hrrp")
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    assert_same(datasets.load(f"tfds:{name}"), datasets.load(name, sources.get(name)))


@pytest.mark.parametrize("config", ["atrnet/soc_quad", "sar_acd/random"])
def test_a_config_of_another_shape_or_other_facts_builds_too(config, sources, tmp_path):
    name, protocol = config.split("/")
    build(config, tmp_path, sources[name], "array_record")
    direct = datasets.load(name, sources[name], protocol)
    assert_same(datasets.load(f"tfds:{config}", tmp_path), direct)


@pytest.mark.parametrize("name", ["afrl_hrrp", "mstar"])
def test_the_tfds_command_builds_from_the_checkout(name, sources, tmp_path):
    config = ["--config", "soc"] * (name == "mstar")  # Class folders supply no other.
    options = *config, "--manual_dir", sources[name], "--data_dir", tmp_path / "data"
    run(tfds_build(CHECKOUT / "tfds_builders" / name, *options), tmp_path)
    assert_records_are_the_clean_samples(name, tmp_path / "data", sources[name])


def test_supervised_batches_go_straight_into_fit(sources, tmp_path):
    from keras_radar import models

    for name, make in (("afrl_hrrp", models.ITAViT), ("mstar", models.LViT)):
        build(name, tmp_path, sources[name])
        batches = tfds.load(name, data_dir=tmp_path, split="train[:16]", as_supervised=True)
        model = make()
        model.compile("adam", "sparse_categorical_crossentropy")
        assert 0 < model.fit(batches.batch(8), shuffle=False, verbose=0).history["loss"][0] < 1e3


def test_options_apply_to_a_build_in_array_records(sources, tmp_path):
    build("afrl_hrrp/eoc", tmp_path, sources["afrl_hrrp"], "array_record")
    options = {"snr_db": 3, "clutter": "weibull", "seed": 5, "shots": 7}
    built = datasets.load("tfds:afrl_hrrp/eoc", tmp_path, **options)
    assert_same(built, datasets.load("afrl_hrrp", sources["afrl_hrrp"], "eoc", **options))
    assert datasets.load(built.name, tmp_path, built.protocol, snr_db=None).train.clean is None


def test_a_stale_build_is_refused_but_one_may_outlive_its_source(sources, tmp_path):
    source = shutil.copytree(sources["mstar"], tmp_path / "source")
    data_dir = source / "builds"
    first = build("mstar", data_dir, source).info.metadata["source_fingerprint"]
    chip = source / "test" / "D7" / "chïp2.png"
    chip.touch()
    (source / "Thumbs.db").write_text("stray")
    before = datasets.load("tfds:mstar/soc", data_dir).fingerprint

    Image.new("L", (64, 64), 9).save(chip)
    for reuse in (
        lambda: datasets.load("tfds:mstar/soc", data_dir),
        lambda: tfds.load("mstar", data_dir=data_dir),
        lambda: build("mstar", data_dir, source),
    ):
        with pytest.raises(DataError, match=r"stale.*tfds build mstar/soc .*--overwrite"):
            reuse()

    again = build("mstar", data_dir, source, download_mode=tfds.GenerateMode.REUSE_CACHE_IF_EXISTS)
    assert again.info.metadata["source_fingerprint"] != first
    data_dir = data_dir.rename(tmp_path / "moved")
    shutil.rmtree(source)
    assert datasets.load("tfds:mstar/soc", data_dir).fingerprint != before


def test_a_partial_or_damaged_build_is_named(sources, tmp_path):
    builder = build("mstar", tmp_path, sources["mstar"], max_examples_per_split=4)
    with pytest.raises(DataError, match="4 of its 20 samples"):
        datasets.load("tfds:mstar", tmp_path)
    shard = next(Path(builder.data_dir).glob("*train.tfrecord*"))
    shard.write_bytes(shard.read_bytes()[:999])
    with pytest.raises(DataError, match=r"Can't read .* as a TFDS build"):
        datasets.load("tfds:mstar", tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("tfds:mstar/soc", {}, DataError, "tfds build mstar/soc --imports tfds_builders --manual"),
        ("tfds:mnist", {}, OptionError, "Unknown TFDS dataset 'mnist'"),
        ("tfds:mstar/eoc", {}, OptionError, "Unknown mstar config 'eoc'"),
        ("tfds:mstar", {"snr_db": 5}, OptionError, "no option snr_db"),
    ],
)
def test_bad_requests_are_named(tmp_path, name, options, error, message):
    with pytest.raises(error, match=message):
        datasets.load(name, tmp_path, **options)


def test_another_seed_warns_that_the_split_stays(sources, tmp_path):
    build("afrl_hrrp", tmp_path, sources["afrl_hrrp"])
    with pytest.warns(DataWarning, match="stay those of seed 0"):
        datasets.load("tfds:afrl_hrrp", tmp_path, seed=1)


def test_a_source_with_accents_and_loops_builds_and_a_gigantic_chip_is_named(sources, tmp_path):
    source = shutil.copytree(sources["mstar"], tmp_path / "mes donne\u0301es [1]")
    for name in ("here", "there", "loop"):
        (source / name).symlink_to("loop" if name == "loop" else source)
    build("mstar", tmp_path / "données", source)
    assert_same(datasets.load("tfds:mstar", tmp_path / "données"), datasets.load("mstar", source))
    write_native(source / "HB03333.015", np.ones((5, 5)), NumberOfRows=60_000)
    with pytest.raises(DataError, match=r"HB03333\.015 declares 60000 x 5"):
        build("mstar", tmp_path / "other", source)
