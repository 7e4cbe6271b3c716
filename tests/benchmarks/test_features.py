"""The harness works, and its baselines do the work that they stand for. Nothing here is timed."""

import ast

import numpy as np
import pytest

from benchmarks import features, inputs, plain
from benchmarks.__main__ import store
from keras_radar import polarimetry, signal, simulation
from keras_radar.errors import OptionError
from keras_radar.signal.cfar import Cfar


def test_a_feature_gives_a_row_for_each_interface():
    rows = list(features.measure(["inspect"], small=True))
    assert [(row["size"], row["interface"], row["error"]) for row in rows] == [
        (53, "python", None),
        (53, "command", None),
    ]
    for row in rows:
        ratio = row["baseline_cpu_seconds"] / row["cpu_seconds"]
        assert row["speedup"] == pytest.approx(ratio, rel=0.02)


def test_measuring_again_replaces_those_rows_alone(tmp_path):
    path = tmp_path / "features.csv"
    path.write_text("feature,size,seconds\na,1,7\na,2,8\nb,1,9\n")
    rows = [{"feature": "c", "size": 1, "seconds": 4}, {"feature": "a", "size": 2, "seconds": 5}]
    store(rows, path, ("feature", "size"))
    assert path.read_text() == "feature,size,seconds\na,1,7\na,2,5\nb,1,9\nc,1,4\n"
    store(rows, path, ())
    assert path.read_text() == "feature,size,seconds\nc,1,4\na,2,5\n"


def test_a_failure_is_recorded_in_its_row(monkeypatch):
    ours = {"sound": "np.ones(n)", "broken": "1 / 0"}
    monkeypatch.setitem(features.CASES, "a", {"sizes": [1], "baseline": "pass", "ours": ours})
    sound, broken = features.measure(["a"])
    assert list(broken) == list(sound)
    assert broken["cpu_seconds"] is None
    assert "ZeroDivisionError" in broken["error"]


@pytest.mark.parametrize(("name", "message"), [("paul", "'pauli'"), ("load_real_mstar", "--mstar")])
def test_a_feature_that_cannot_run_is_refused(name, message):
    with pytest.raises(OptionError, match=message):
        list(features.measure([name]))


def test_every_case_names_inputs_and_baselines_that_exist():
    for case in features.CASES.values():
        assert set(case.get("needs", ())) <= {*inputs.MAKERS, "discs"}
        scripts = [code for code in case["ours"].values() if code.startswith("plain.")]
        for node in ast.walk(ast.parse("\n".join([case["baseline"], *scripts]))):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "plain":
                assert hasattr(plain, node.attr)


@pytest.mark.parametrize("name", ["pauli", "krogager", "cloude_pottier", "freeman_durden"])
def test_the_plain_decompositions_give_our_results(name):
    x, s = inputs.profiles(7)
    close = np.isclose(getattr(plain, name)(s), getattr(polarimetry, name)(x), 1e-2, 1e-2)
    assert close.mean() > 0.999


def test_the_plain_profiles_and_looks_are_ours():
    looks = simulation.VEHICLES[0].target(), np.array([3.0, 100.0]), 37
    ours = signal.to_complex(simulation.simulate_profiles(*looks))
    np.testing.assert_allclose(plain.simulate_profiles(*looks), ours, atol=1e-2 * abs(ours).max())
    chips = inputs.chips(2) * np.complex64(1j)
    np.testing.assert_allclose(
        plain.chip_to_looks(chips[..., 3:67]), signal.chip_to_looks(chips), atol=1e-3
    )


def test_the_plain_sweeps_and_resampling_are_ours(tmp_path):
    inputs.write_sweeps(7, tmp_path / "sweeps.npz")
    np.testing.assert_allclose(
        plain.compress(tmp_path / "sweeps.npz"), inputs.profiles(7)[0], atol=1e-4
    )
    chips = 1 + inputs.chips(2)[:, :64, :64, None]
    ours = signal.to_geometry(chips, signal.Geometry(0.25), signal.Geometry(0.2))
    assert np.abs(plain.resample(chips, 1.25) - ours).mean() < 0.03


def test_the_plain_detector_finds_our_targets(tmp_path):
    inputs.write_scene(600, tmp_path / "scene.npy")
    scene = np.load(tmp_path / "scene.npy")
    for centres in plain.cfar(scene), Cfar(scene.shape)(scene).centres:
        np.testing.assert_allclose(centres, [[300, 300]], atol=2)
