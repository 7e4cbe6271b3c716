import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier

from keras_radar import evaluation
from keras_radar.auditing.answer_checks import check_calibration, check_guessing
from keras_radar.datasets import Split
from keras_radar.datasets.views import view_indices
from keras_radar.evaluation.calibration import calibrate


def test_scores_match_a_case_worked_by_hand():
    probabilities = np.array([[9, 1, 0], [7, 3, 0], [3, 7, 0], [1, 9, 0], [4, 3, 3]]) / 10
    found = evaluation.score(probabilities, np.array([0, 0, 0, 1, -1]), "abc", threshold=0.8)
    assert (found["accuracy"], found["count"]) == (0.75, 4)
    assert found["confusion"] == [[2, 1, 0], [0, 1, 0], [0, 0, 0]]
    assert found["classes"]["a"] == {"count": 3, "precision": 1, "recall": 2 / 3, "f1": 0.8}
    assert found["precision"] == pytest.approx((1 + 1 / 2) / 2)
    assert found["calibration_error"] == pytest.approx((2 * 0.1 + 2 * 0.2) / 4)
    unknown = found["unknown"]
    assert (unknown["auroc"], unknown["unknown_rejected"], unknown["known_rejected"]) == (1, 1, 0.5)


def test_intervals_match_their_tables():
    np.testing.assert_allclose(evaluation.wilson_interval(81, 263), [0.2553, 0.3662], atol=1e-4)
    np.testing.assert_allclose(evaluation.mean_interval([1, 2, 3]), [-0.4841, 4.4841], atol=1e-4)


@given(temperature=st.floats(0.03, 3000), seed=st.integers(0, 99))
def test_calibration_recovers_a_planted_temperature(temperature, seed):
    rng = np.random.default_rng(seed)
    logits = 2 * rng.normal(size=(4000, 4))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    found = calibrate(logits * temperature, y)
    assert found["temperature"] == pytest.approx(temperature, rel=0.1)
    confidence = softmax(logits * temperature / found["temperature"], axis=1).max(axis=1)
    assert np.mean(confidence < found["threshold"]) == pytest.approx(0.05, abs=0.002)


def test_validation_without_mistakes_does_not_give_certainty():
    temperature = calibrate(np.log([[0.9, 0.1]] * 48), np.zeros(48, int))["temperature"]
    assert softmax(np.log([0.9, 0.1]) / temperature)[0] == pytest.approx(49 / 50, abs=1e-4)


def test_nearest_neighbour_matches_scikit_learn(profiles):
    train, test = (
        np.linalg.norm(split.x, axis=-1).reshape(len(split), -1)
        for split in (profiles.train, profiles.test)
    )
    neighbour = KNeighborsClassifier(1, metric="correlation").fit(train, profiles.train.y)
    assert evaluation.nearest_neighbour_accuracy(profiles) == neighbour.score(test, profiles.test.y)


def test_views_fuse_by_their_geometric_mean():
    fused = evaluation.fuse_views(np.array([[0.9, 0.1], [0.5, 0.5]]))
    np.testing.assert_allclose(fused, [0.75, 0.25])


def test_views_are_distinct_looks_at_one_target_close_in_azimuth(profiles):
    azimuth_deg = np.tile(np.arange(0.0, 360, 5), 2)
    split = Split(np.zeros((144, 1, 1)), np.repeat([0, 1], 72), {"azimuth_deg": azimuth_deg})
    groups = view_indices(split, 3)
    assert (groups[:, 0] == np.arange(144)).all()
    assert (split.y[groups] == split.y[:, None]).all()
    assert all(len(set(group)) == 3 for group in groups)
    assert np.abs((azimuth_deg[groups] - azimuth_deg[:, None] + 180) % 360 - 180).max() == 20


@given(st.integers(2, 40), st.integers(1, 60), st.integers(0, 99))
def test_scores_match_scikit_learn_and_scipy(classes, count, seed):
    rng = np.random.default_rng(seed)
    probabilities, y = rng.dirichlet([1] * classes, count), rng.integers(classes, size=count)
    found = evaluation.score(probabilities, y, list(map(str, range(classes))))
    guess = probabilities.argmax(axis=1)
    rates = metrics.precision_recall_fscore_support(
        y, guess, labels=np.unique(y), average="macro", zero_division=0
    )
    assert [found[name] for name in ("precision", "recall", "f1")] == pytest.approx(rates[:3])
    interval = stats.binomtest((y == guess).sum(), count).proportion_ci(method="wilson")
    assert found["interval"] == pytest.approx(list(interval))


@pytest.mark.parametrize(("found", "status"), [(0, "alarm"), (50, "caution"), (100, "passed")])
def test_a_score_that_rests_on_the_common_class_is_named(found, status):
    y, answers = np.repeat([0, 1], [900, 100]), np.repeat([0, 1], [1000 - found, found])
    check = check_guessing(Split(y, y), np.eye(2)[answers], ["common", "rare"])
    assert (check["status"], check["mean_recall"]) == (status, (1 + found / 100) / 2)
    assert ("'rare'" in check["finding"]) == (found < 100)


def test_a_calibrated_model_is_not_blamed_for_a_small_test():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([1, 1, 1], (20, 20))
    labels = (np.log(probabilities) + rng.gumbel(size=probabilities.shape)).argmax(axis=2)
    checks = [check_calibration(Split(y, y), p) for y, p in zip(labels, probabilities, strict=True)]
    errors, by_luck = ([check[key] for check in checks] for key in ("error", "error_by_luck"))
    assert np.mean(by_luck) == pytest.approx(np.mean(errors), rel=0.2)
    assert np.mean(errors) > 0.2
    assert sum(check["status"] == "caution" for check in checks) <= 2
