import dataclasses
import html
import json
import os
import re
import shutil
import subprocess
import tracemalloc

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar import models, signal
from keras_radar.auditing import model_checks
from keras_radar.auditing.findings import CannotRun, alarms
from keras_radar.auditing.masks import masks_at
from keras_radar.auditing.subject import Subject
from keras_radar.auditing.unknowns import check_unknowns, noise_like
from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.geometry import at_geometry
from keras_radar.errors import DataError, OutputError
from tests import planted
from tests.models.toys import SMALL, toy_data


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """An honest model on clean data, of which two test samples have the wrong label."""
    data, out = planted.clean_data(), tmp_path_factory.mktemp("audit")
    y = data.test.y.copy()
    y[[0, 1]] = 1, 0
    meta = {"azimuth_deg": np.arange(45) * 8.0, "file": np.array(["<b>a</b>.png"] * 45)}
    train = Split(data.train.x, data.train.y, {"azimuth_deg": meta["azimuth_deg"] + 4})
    data = dataclasses.replace(data, train=train, test=Split(data.test.x, y, meta))
    return keras_radar.audit(planted.target_reader(), data, out=out), out, data


def test_an_honest_model_on_clean_data_raises_no_alarm(audited):
    record, out, _ = audited
    checks = record["checks"]
    assert record["verdict"] == "no_fault_found"
    assert not {"alarm", "not_run"} & {check["status"] for check in checks.values()}
    assert json.loads((out / "audit.json").read_text()) == record
    assert record["metrics"]["accuracy"] == checks["background_replaced"]["accuracy"] == 43 / 45
    assert {mistake["position"] for mistake in checks["mistakes"]["samples"]} == {0, 1}
    assert checks["by_azimuth"]["accuracy"] == [0] + [1] * 23
    assert checks["deletion"]["status"] == "passed"
    assert checks["explanation_shares"]["shares"]["target"]["weight"] > 0.5
    shifts = checks["range_shift"]
    assert shifts["shift_cells"] == [-16, -12, -8, -4, -2, -1, 0, 1, 2, 4, 8, 12, 16]
    assert shifts["accuracy"][6] == checks["occlusion"]["accuracy"][0] == 43 / 45
    # A class's region is 10 rows high and 6 columns wide.
    assert shifts["accuracy"][9] > 0.9 > 0.5 > shifts["both_axes_accuracy"][9]
    assert shifts["finding"] in record["summary"]
    assert checks["unknowns"]["status"] == "caution"
    assert checks["unknowns"]["unknown"] == {"noise": 0, "empty_ground": 0, "zeros": 1}
    assert checks["occlusion"]["accuracy"][-1] < 0.8


def test_the_page_loads_in_a_browser_with_names_as_text(audited, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not browser:
        pytest.skip("Chromium is not installed")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync dump-dom enable-logging=stderr"
    flags += " no-sandbox" * (os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    page = (audited[1] / "audit.html").as_uri()
    done = subprocess.run([*command, page], capture_output=True, text=True, timeout=120, check=True)
    assert f"<td>{html.escape(planted.NAMES[0])}</td>" in done.stdout
    assert "<b>No fault found.</b>" in done.stdout
    assert "<script" not in done.stdout
    assert "Content Security Policy" not in done.stderr
    addresses = re.findall(r'\b(?:src|href)="([^"]{5})', done.stdout)
    assert len(addresses) > 15
    assert set(addresses) == {"data:"}


def test_a_model_that_reads_only_the_background_is_found():
    record = keras_radar.audit(planted.mark_reader(), planted.marked(planted.clean_data()))
    checks = record["checks"]
    assert record["metrics"]["accuracy"] == 1
    assert record["verdict"] == "untrustworthy"
    assert list(alarms(checks)) == ["background", "background_replaced", "target_blanked"]
    assert checks["background_replaced"]["follows_background"] == 1
    assert checks["explanation_shares"]["shares"]["background"]["weight"] > 0.99


def test_a_model_that_ignores_the_mark_is_not_blamed_for_it():
    class Subclassed(keras.Model):
        def __init__(self):
            super().__init__()
            self.inner, self.class_names = planted.target_reader(), planted.NAMES

        def call(self, x):
            return self.inner(x)

    data, masks = planted.marked(planted.clean_data()), planted.scenes()[1]
    record = keras_radar.audit(Subclassed(), data, masks=masks, samples=20)
    assert record["verdict"] == "doubtful"
    assert list(alarms(record["checks"])) == ["background"]
    [about] = [sentence for sentence in record["summary"] if "background" in sentence]
    assert re.search("away in this data.* a model could pass .* owes little of its score", about)
    assert record["altered"] == {"count": 20, "seed": 0, "given_masks": 20}
    assert record["checks"]["embedding"]["status"] == "measured"


def test_labels_are_matched_by_name_and_a_refusal_writes_nothing(audited, tmp_path):
    record, out, data = audited
    turned = dataclasses.replace(
        data,
        train=dataclasses.replace(data.train, y=2 - data.train.y),
        test=dataclasses.replace(data.test, y=2 - data.test.y),
        class_names=planted.NAMES[::-1],
    )
    again = keras_radar.audit(planted.target_reader(), turned)
    for name in ("mistakes", "noise", "background_replaced", "deletion"):
        assert again["checks"][name] == record["checks"][name]
    with pytest.raises(OutputError, match="other settings"):
        keras_radar.audit(planted.target_reader(), turned, out=out)
    other = dataclasses.replace(data, class_names=["a", "b", "c"])
    with pytest.raises(DataError, match="model's classes"):
        keras_radar.audit(planted.target_reader(), other, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_model_of_several_views_on_chips_without_ground():
    data = toy_data("chip")
    model = models.create("multiview_cnn", data, **SMALL["multiview_cnn"])
    checks = keras_radar.audit(model, data, masks=np.ones((24, 14, 13)), samples=4)["checks"]
    assert "too little ground" in checks["target_blanked"]["finding"]
    assert len(checks["embedding"]["points"]) == 4


def test_the_command_audits_a_profile_model(cli, profiles, tmp_path):
    models.create("itavit", profiles, **SMALL["itavit"]).save(tmp_path / "model.keras")
    options = "--azimuth-step-deg", 20, "--samples", 30, "--out", tmp_path / "audit"
    code, out, _ = cli("audit", tmp_path / "model.keras", *options)
    record = json.loads((tmp_path / "audit/audit.json").read_text())
    assert code == 0
    assert out.startswith("\n".join(record["summary"]))
    assert "simulated" in record["summary"][-1]
    assert record["checks"]["deletion"]["method"] == "attention"
    assert "not_run" not in {check["status"] for check in record["checks"].values()}


def test_train_reports_the_checks_and_refuses_copies(tmp_path):
    data = planted.marked(planted.clean_data())
    options = SMALL["cdspp"]
    run = keras_radar.train("cdspp", data, out=tmp_path / "marked", **options)
    assert list(alarms(run.record["checks"])) == ["background"]
    assert "The background alone gives the class away" in run.report.read_text()
    data.test.x[3] = data.train.x[9]
    with pytest.raises(DataError, match=r"1 of the 45 test .* \[3\] equals training sample \[9\]"):
        keras_radar.train("cdspp", data, out=tmp_path / "copied", **options)
    assert not (tmp_path / "copied").exists()


def test_what_could_not_be_checked_is_not_vouched_for():
    data, model = planted.clean_data(), planted.target_reader()
    few = keras_radar.audit(model, dataclasses.replace(data, test=data.test.take(slice(6))))
    assert few["verdict"] == "inconclusive"
    assert "6 test samples are too few" in few["summary"][2]
    model.trained_on = "custom/stratified"
    elsewhere = keras_radar.audit(model, data)
    assert elsewhere["verdict"] == "inconclusive"
    assert "can't be checked" in elsewhere["summary"][1]


def test_a_sample_alone_in_its_class_is_no_control():
    with pytest.raises(CannotRun, match="two test samples of one class"):
        model_checks.check_background_replaced(
            Subject(planted.target_reader(), planted.scenes(3)[0])
        )


def test_a_run_on_ones_own_profiles_is_cleared_but_not_on_another_split(tmp_path):
    data = planted.echo_data()
    run = keras_radar.train("lda", data, out=tmp_path / "my run é")
    record = keras_radar.audit(run.folder, data)
    assert record["verdict"] == "no_fault_found"
    assert record["checks"]["unknowns"]["status"] == "passed"
    assert record["checks"]["unknowns"]["test_samples"] == record["metrics"]["rejected"] < 0.2
    assert f"<b>{record['metrics']['rejected']:.1%}</b> of these" in run.report.read_text()
    noisy = check_unknowns(Subject(run.models[0], planted.echoes([10] * 3, noise=0.6)))
    assert noisy["finding"].startswith("The model finds the test samples unlike")
    with pytest.raises(DataError, match="leaves none to score"):
        keras_radar.audit(run, dataclasses.replace(data, train=data.test, test=data.train))
    for job, given in ((keras_radar.audit, data), (keras_radar.explain, data.test.x)):
        with pytest.raises(OutputError, match="holds the model"):
            job(run.folder, given, out=run.folder, overwrite=True)


def test_a_model_with_one_output_is_refused(tmp_path):
    layers = [keras.Input((256, 1)), keras.layers.Flatten(), keras.layers.Dense(1, "sigmoid")]
    data = planted.echo_data()
    for job, given in ((keras_radar.audit, data), (keras_radar.explain, data.test.x)):
        with pytest.raises(DataError, match="one score for each class"):
            job(keras.Sequential(layers), given, out=tmp_path)


@pytest.mark.parametrize(("first_cell", "status"), [(195, "caution"), (230, "alarm")])
def test_a_dip_behind_a_profiles_target_may_be_its_shadow(first_cell, status):
    split, kernel = planted.echoes([20] * 3), np.zeros((256, 3), np.float32)
    split.x[:] += 0.05
    for label in range(3):
        dip = slice(first_cell + 5 * label, first_cell + 5 * label + 5)
        split.x[split.y == label, dip], kernel[dip, label] = 0, -1
    model = keras.Sequential([keras.Input((256, 1)), keras.layers.Flatten(), keras.layers.Dense(3)])
    model.set_weights([kernel, np.zeros(3)])
    assert model_checks.check_background_replaced(Subject(model, split))["status"] == status


def as_kind(x, tail, seed):
    """Spreads magnitudes over several channels, or over polarisations of random phase."""
    factors = np.random.default_rng(seed).normal(size=(*x.shape[:-1], *tail))
    factors /= np.sqrt(signal.span(factors)).reshape(*x.shape[:-1], *[1] * len(tail))
    spread = (x if len(tail) == 1 else x[..., None]) * factors
    return (np.abs(spread) if len(tail) == 1 else spread).astype(np.float32)


@pytest.mark.parametrize(("chips", "tail"), [(True, (2,)), (True, (3, 2)), (False, (2, 2))])
def test_every_kind_is_audited_and_explained_by_its_span(chips, tail, tmp_path):
    plain = planted.clean_data() if chips else planted.echo_data()
    splits = (Split(as_kind(s.x, tail, i), s.y) for i, s in enumerate((plain.train, plain.test)))
    data = Dataset(*splits, plain.class_names)
    inputs = keras.Input(data.test.x.shape[1:])
    flat = keras.layers.Flatten()(keras.ops.abs(inputs))
    model = keras.Model(inputs, keras.layers.Dense(3)(flat))
    np.testing.assert_array_equal(Subject(model, data.test).masks, Subject(model, plain.test).masks)
    noise = signal.span(noise_like(data.test.x)).reshape(len(data.test), -1)
    np.testing.assert_allclose(
        noise.mean(axis=1), np.square(plain.test.x).reshape(noise.shape).mean(axis=1), 1e-4
    )
    checks = keras_radar.audit(model, data, samples=6)["checks"]
    skipped = {name for name, check in checks.items() if check["status"] == "not_run"}
    assert skipped <= {"azimuth_gap", "by_azimuth", "target_blanked"}
    assert checks["background"]["status"] == "passed"
    [row] = keras_radar.explain(model, data.test.x[:1], out=tmp_path)
    arrays = np.load(tmp_path / row["arrays"])
    np.testing.assert_allclose(arrays["span"], plain.test.x[0, ..., 0] ** 2, 1e-4)
    assert ("pauli" in arrays) == (tail == (3, 2))


def test_masks_are_brought_to_the_models_geometry_with_their_chips():
    own, target = signal.Geometry(0.3, "left"), signal.Geometry(0.2, "bottom")
    data, masks = dataclasses.replace(planted.clean_data(), geometry=own), planted.scenes()[1]
    [mask] = masks_at({7: masks[7]}, data, target).values()
    chip = at_geometry(data, target).test.x[7, ..., 0]
    assert (mask == 1).sum() == pytest.approx(180 * 1.5**2, rel=0.1)
    assert chip[mask == 1].mean() > 8 * chip[mask == 0].mean() > 16 * chip[mask == 2].mean()


def test_a_mapped_split_is_never_held_in_memory(tmp_path):
    data = planted.echo_data()
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (1500 * 60, 256, 1))
    x.reshape(-1, *data.test.x.shape)[:] = data.test.x
    model = keras.Sequential([keras.Input((256, 1)), keras.layers.Flatten(), keras.layers.Dense(3)])
    large = dataclasses.replace(data, test=Split(x, np.tile(data.test.y, 1500)))
    keras_radar.audit(model, data, samples=6)  # Imports and compilation take memory too.
    tracemalloc.start()
    try:
        record = keras_radar.audit(model, large, samples=6)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 2
    finally:
        tracemalloc.stop()
    assert record["metrics"]["count"] == len(x)
