"""The harness works, and its baselines do the work that they stand for. Nothing here is timed."""

import ast

import numpy as np
import pytest

from benchmarks import features, inputs, plain
from keras_radar import polarimetry, signal, simulation
from keras_radar.errors import OptionError
from keras_radar.signal.cfar import Cfar


def test_a_feature_gives_a_row_for_each_interface():
    rows = features.measure(["inspect"], small=True)
    assert [(row["size"], row["interface"], row["error"]) for row in rows] == [
        (53, "python", None),
        (53, "command", None),
    ]
    for row in rows:
        assert row["speedup"] == pytest.approx(row["baseline_seconds"] / row["seconds"], rel=0.02)


def test_a_failure_is_recorded_in_its_row(monkeypatch):
    ours = {"sound": "np.ones(n)", "broken": "1 / 0"}
    monkeypatch.setitem(features.CASES, "a", {"sizes": [1], "baseline": "pass", "ours": ours})
    sound, broken = features.measure(["a"])
    assert list(broken) == list(sound)
    assert broken["seconds"] is None
    assert "ZeroDivisionError" in broken["error"]


@pytest.mark.parametrize(("name", "message"), [("paul", "'pauli'"), ("load_real_mstar", "--mstar")])
def test_a_feature_that_cannot_run_is_refused(name, message):
    with pytest.raises(OptionError, match=message):
        features.measure([name])


def test_every_case_names_inputs_and_baselines_that_exist():
    for case in features.CASES.values():
        assert set(case.get("needs", ())) <= {*inputs.MAKERS, "discs"}
        for node in ast.walk(ast.parse(case["baseline"])):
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


def test_the_plain_detector_finds_our_targets(tmp_path):
    inputs.write_scene(600, tmp_path / "scene.npy")
    scene = np.load(tmp_path / "scene.npy")
    for centres in plain.cfar(scene), Cfar(scene.shape)(scene).centres:
        np.testing.assert_allclose(centres, [[300, 300]], atol=2)
