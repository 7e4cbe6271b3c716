import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from keras_radar.evaluation.tracks import ONE_SAMPLE, Track, fit_evidence, score_tracks


def recorded(count, *, memory=0.0, shared=0.0, seed=0, length=32):
    """Exact posteriors of three classes, in noise that lingers, or is `shared` by a recording."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=count)
    own = rng.standard_normal((count, length, 3))
    for pulse in range(1, length):
        own[:, pulse] = memory * own[:, pulse - 1] + np.sqrt(1 - memory**2) * own[:, pulse]
    noise = np.sqrt(shared) * rng.standard_normal((count, 1, 3)) + np.sqrt(1 - shared) * own
    logits = 0.7 * (0.7 * np.eye(3)[y, None] + noise)
    groups = np.arange(count).repeat(length)
    return special.softmax(logits, axis=2).reshape(-1, 3), y[groups], groups


@pytest.mark.parametrize(
    "noise", [{}, {"memory": 0.8}, {"memory": 1}, {"shared": 0.3}, {"shared": 0.2, "memory": 0.6}]
)
def test_running_answers_are_calibrated_on_other_recordings(noise):
    evidence = fit_evidence(*recorded(150, **noise))
    curve = score_tracks(*recorded(1000, seed=1, **noise), evidence)["by_samples"]
    assert [row["samples"] for row in curve] == [1, 2, 4, 8, 16, 32]
    assert max(abs(row["probability"] - row["accuracy"]) for row in curve) < 0.07


def test_neither_a_product_nor_a_mean_would_be():
    def gap(evidence):
        last = score_tracks(*recorded(500, memory=0.8), evidence)["by_samples"][-1]
        return last["probability"] - last["accuracy"]

    assert gap((1, 1, 32)) > 0.2 and gap(ONE_SAMPLE) < -0.15


def test_too_few_recordings_give_the_geometric_mean():
    assert fit_evidence(*recorded(3)) == ONE_SAMPLE


@given(st.integers(1, 31), st.integers(0, 99))
def test_independent_samples_give_bayes_rule_in_any_batches(cut, seed):
    each, track = recorded(1, seed=seed)[0], Track((1, 1, 32))
    counted = np.r_[True, np.random.default_rng(seed).random(31) < 0.8]
    running = np.r_[track.add(each[:cut], counted[:cut]), track.add(each[cut:], counted[cut:])]
    product = np.cumprod(np.where(counted[:, None], each, 1), axis=0)
    np.testing.assert_allclose(running, product / product.sum(axis=1, keepdims=True), rtol=1e-6)


def test_a_recording_is_scored_once_for_each_known_target_in_it():
    sure = np.array([[0.9, 0.1], [0.4, 0.6], [0.9, 0.1], [0.2, 0.8], [0.9, 0.1], [0.9, 0.1]])
    y, groups = np.array([0, 0, 1, 1, 0, -1]), np.array(list("aaabac"))
    scores = score_tracks(sure, y, groups, ONE_SAMPLE)
    assert (scores["count"], scores["accuracy"]) == (3, 2 / 3)
    assert [row["recordings"] for row in scores["by_samples"]] == [3, 1, 1]
    assert score_tracks(sure, y, np.arange(6), ONE_SAMPLE) is None
