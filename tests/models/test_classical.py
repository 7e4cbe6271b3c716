"""The classical methods against scikit-learn's own answers."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from keras_radar.errors import DataError, DataWarning
from keras_radar.models import MODELS, create
from keras_radar.models.chips.cdspp import preserving_directions
from tests.models.toys import SMALL, toy_data

FITTED = ["gmm", "lda", "svm", "cdspp"]
two_and_three_classes = pytest.mark.parametrize("classes", [2, 3])


def hard_data(kind, classes):
    """Classes that overlap and differ in size, so that boundaries and priors both matter."""
    data = toy_data(kind, classes=classes, count=90, noise=2.0)
    keep = (data.train.y > 0) | (np.arange(90) < 50)
    return dataclasses.replace(data, train=data.train.take(keep))


def fit(name, data, **options):
    return create(name, data, **options).finish(data.train, seed=0)


def amplitudes(split):
    x = np.linalg.norm(split.x.astype(np.float64), axis=-1).reshape(len(split), -1)
    return x / x.max(axis=1, keepdims=True)


def assert_agrees(model, data, probabilities, labels):
    found = model.predict_on_batch(data.test.x)
    np.testing.assert_allclose(found, probabilities, atol=1e-3)
    np.testing.assert_array_equal(found.argmax(axis=1), labels)
    assert len(set(labels)) > 1
    assert probabilities.max(axis=1).min() < 0.9


def softmax_of_margins(margins):
    return softmax(margins if margins.ndim == 2 else np.outer(margins, [0, 1]), axis=1)


@two_and_three_classes
def test_lda_is_scikit_learns(classes):
    data = hard_data("polarimetric", classes)
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)
    peer.fit(amplitudes(data.train), data.train.y)
    x, model = amplitudes(data.test), fit("lda", data, knee=0, shrinkage=0.3)
    assert_agrees(model, data, peer.predict_proba(x), peer.predict(x))


@pytest.mark.parametrize(("cells", "shrinkage"), [(8, 0.0), (8, 0.3), (60, 0.3)])
def test_lda_weights_its_classes_with_more_features_than_samples_or_fewer(cells, shrinkage):
    data = toy_data("polarimetric", count=90, cells=cells, noise=2.0)
    weights = np.array([3.0, 1.0, 0.5])
    data.train.meta["weight"] = weights[data.train.y]
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage, priors=weights / weights.sum())
    peer.fit(amplitudes(data.train), data.train.y)
    x, model = amplitudes(data.test), fit("lda", data, shrinkage=shrinkage)
    assert_agrees(model, data, peer.predict_proba(x), peer.predict(x))


def test_lda_on_long_profiles_takes_less_memory_than_their_covariance():
    data = toy_data("amplitude", cells=20_000)
    model = create("lda", data)
    model.embed(data.train.x)
    tracemalloc.start()
    model.finish(data.train, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 * 8 / 50
    np.testing.assert_array_equal(model.predict_on_batch(data.train.x).argmax(1), data.train.y)


def weighted(data):
    data.train.meta["weight"] = np.array([4.0, 0.1])[data.train.y]
    return data


def test_the_machines_weight_their_classes_as_scikit_learns_do():
    data = weighted(hard_data("polarimetric", 2))
    weights = data.train.meta["weight"]
    peer = SVC(C=2).fit(amplitudes(data.train), data.train.y, weights / weights.mean())
    expected = softmax_of_margins(peer.decision_function(amplitudes(data.test)))
    found = fit("svm", data, cost=2, gamma=1).predict_on_batch(data.test.x)
    np.testing.assert_allclose(found, expected, atol=1e-3)

    data = weighted(hard_data("chip", 2))
    model = fit("cnn_svm", data, **SMALL["cnn_svm"])
    peer = LinearSVC(C=2.0, dual=False, class_weight={0: 4.0, 1: 0.1})
    peer.fit(model.embed(data.train.x), data.train.y)
    expected = softmax_of_margins(peer.decision_function(model.embed(data.test.x)))
    np.testing.assert_allclose(model.predict_on_batch(data.test.x), expected, atol=1e-3)


def test_class_weights_multiply_gmms_odds():
    data = hard_data("amplitude", 2)
    plain, heavy = fit("gmm", data), fit("gmm", weighted(data))
    before, after = (m.probe("logits").predict_on_batch(data.test.x) for m in (plain, heavy))
    change = after["logits"] - before["logits"]
    np.testing.assert_allclose(change[:, 0] - change[:, 1], np.log(40), atol=1e-2)


@two_and_three_classes
def test_svm_is_scikit_learns(classes):
    data = hard_data("polarimetric", classes)
    peer = OneVsRestClassifier(SVC(C=2, gamma="scale")).fit(amplitudes(data.train), data.train.y)
    x, model = amplitudes(data.test), fit("svm", data, knee=0, cost=2, gamma=1)
    assert_agrees(model, data, softmax_of_margins(peer.decision_function(x)), peer.predict(x))
    support = {index for machine in peer.estimators_ for index in machine.support_}
    assert model.get_config()["num_support_vectors"] == len(support)


def test_gmm_joins_scikit_learns_mixtures_by_bayes_rule():
    data = hard_data("polarimetric", 3)
    scores = []
    for label in range(3):
        own = data.train.take(data.train.y == label)
        peer = GaussianMixture(3, covariance_type="diag", reg_covar=0.02, random_state=0)
        peer.fit(amplitudes(own))
        scores.append(peer.score_samples(amplitudes(data.test)) + np.log(len(own)))
    model = fit("gmm", data, knee=0, num_components=3, variance_floor=0.02)
    assert_agrees(model, data, softmax(scores, axis=0).T, np.argmax(scores, axis=0))


@two_and_three_classes
def test_cnn_svm_ends_in_scikit_learns_machine(classes):
    data = hard_data("chip", classes)
    model = fit("cnn_svm", data, **SMALL["cnn_svm"])
    peer = LinearSVC(C=2.0, dual=False).fit(model.embed(data.train.x), data.train.y)
    x = model.embed(data.test.x)
    assert_agrees(model, data, softmax_of_margins(peer.decision_function(x)), peer.predict(x))


def test_cdspp_takes_the_nearest_neighbour_in_its_projection():
    data = hard_data("chip", 3)
    model = fit("cdspp", data, **SMALL["cdspp"])
    train, x = model.embed(data.train.x), model.embed(data.test.x)
    peer = KNeighborsClassifier(1).fit(train, data.train.y)
    distances, nearest = peer.kneighbors(x, len(train))
    closest = [np.where(data.train.y[nearest] == c, distances, np.inf).min(1) for c in range(3)]
    assert_agrees(model, data, softmax(-0.5 * np.square(closest), axis=0).T, peer.predict(x))


def test_cdspp_finds_a_direction_that_neither_variance_nor_class_means_show():
    rng = np.random.default_rng(0)
    stripe = np.arange(300) % 3
    x = rng.normal(size=(300, 3)) * [2, 0.02, 2] + np.outer(stripe - 1, [0, 1, 0])
    first = preserving_directions(x, stripe % 2, 5)[:, 0]
    assert abs(first[1]) / np.linalg.norm(first) > 0.99


@pytest.mark.filterwarnings("ignore:Only one sample")
@pytest.mark.parametrize("name", FITTED)
def test_a_class_of_one_sample_is_fitted_and_a_class_of_none_is_refused(name):
    data = toy_data(MODELS[name].kinds[0])
    model = create(name, data, **SMALL[name])
    assert not model.trainable_variables
    with pytest.raises(DataError, match="'class 2': 0"):
        model.finish(data.train.take(data.train.y < 2), seed=0)
    few = data.train.take((data.train.y < 2) | (np.arange(24) == 2))
    found = model.finish(few, seed=0).predict_on_batch(few.x)
    np.testing.assert_array_equal(found.argmax(axis=1), few.y)


def test_svm_says_when_it_leaves_samples_out():
    with pytest.warns(DataWarning, match="15 of the 24"):
        model = fit("svm", toy_data("amplitude"), max_samples=15)
    assert model.get_config()["num_support_vectors"] <= 15


@pytest.mark.parametrize("seed", range(3))
def test_svm_keeps_a_rare_class_among_the_samples_that_it_draws(seed):
    data = toy_data("amplitude", count=90)
    train = data.train.take((data.train.y < 2) | (np.arange(90) == 2))
    with pytest.warns(DataWarning, match="6 of the 61"):
        model = create("svm", data, max_samples=6).finish(train, seed)
    assert model.predict_on_batch(data.train.x[2:3]).argmax() == 2
