"""The neighbour graph, and labels spread over it."""

import numpy as np
import pytest
from scipy import sparse

from keras_radar import datasets, models
from keras_radar.datasets.few_shots import few_shot
from keras_radar.training import Member, pseudo_labels
from keras_radar.training.neighbours import neighbour_graph, outlines
from keras_radar.training.spreading import diffusion, spread_labels
from tests.planted import echo_data, echoes, scenes


def chains(*lengths):
    links = [sparse.diags_array([1.0, 1.0], offsets=(-1, 1), shape=(n, n)) for n in lengths]
    return sparse.csr_array(sparse.block_diag(links))


def test_diffusion_sums_the_random_walks():
    graph, sources = chains(7), np.eye(7)[:, :2]
    degrees = graph.sum(axis=1)[:, None]
    step = 0.8 * graph.toarray() / degrees
    walks = sum(np.linalg.matrix_power(step, n) for n in range(200)) @ (sources / degrees)
    np.testing.assert_allclose(diffusion(graph, 0.8)(sources), walks)


def spread_over_chains(y, **options):
    """Three chains of 40. The labelled samples lie at the start of the first two."""
    labelled = [0, 1, 2, 3, 4, 40, 41, 42, 43, 44]
    order = np.r_[labelled, np.setdiff1d(np.arange(120), labelled)]
    found = spread_labels(chains(40, 40, 40)[order][:, order], np.array(y), 2, **options)
    return found, found.probabilities[np.argsort(order)]


def test_labels_follow_their_chains_and_say_nothing_of_another():
    found, probabilities = spread_over_chains([0] * 5 + [1] * 5)
    assert (found.right, found.checked) == (10, 10)
    assert probabilities[:80].argmax(axis=1).tolist() == [0] * 40 + [1] * 40
    np.testing.assert_allclose(probabilities[80:], 0.5)


def test_labels_that_the_graph_does_not_bear_out_give_unsure_guesses():
    found, probabilities = spread_over_chains([0, 1] * 5)
    assert found.right <= 5
    assert probabilities.max() < 0.6


def test_a_class_of_one_recording_does_not_vouch_for_itself():
    recordings = np.array([7] * 5 + [1, 2, 3, 4, 5])
    assert spread_over_chains([0] * 5 + [1] * 5, recordings=recordings)[0].checked <= 5


@pytest.mark.parametrize("shape", [(40, 1), (40, 3, 2), (700, 2, 2), (20, 24, 2), (90, 90, 3, 2)])
def test_a_scaled_copy_is_the_nearest_neighbour_in_every_kind_of_sample(shape):
    x = np.random.default_rng(0).exponential(size=(8, *shape)).astype("f4")
    x[:, 8:16] *= np.random.default_rng(1).exponential(9, size=x[:, 8:16].shape)
    x[-1] = 0
    graph = neighbour_graph(outlines(np.concatenate([x, 1e20 * x[:-1]]), 90)).toarray()
    assert graph[:7].argmax(axis=1).tolist() == list(range(8, 15))
    assert (graph == graph.T).all()
    assert (graph.sum(axis=1) > 0).all()


def test_chips_are_joined_by_their_targets_wherever_they_lie_and_not_by_their_ground():
    split, masks = scenes(30)
    # Each run of three chips, one of each class, shares its ground.
    x = np.where(masks[..., None] == 0, split.x[::3].repeat(3, axis=0), split.x)
    x = np.stack([np.roll(chip, (at % 7, -(at % 11)), (0, 1)) for at, chip in enumerate(x)])
    rows, columns = neighbour_graph(outlines(x)).nonzero()
    assert (split.y[rows] == split.y[columns]).all()


@pytest.mark.filterwarnings("ignore:This copy of MSTAR")
def test_five_labels_spread_round_the_azimuths_of_real_vehicles(mstar_folders):
    data = few_shot(datasets.load("mstar", mstar_folders), 5, 0)
    labelled, rest = (one.take(np.isin(one.y, (1, 4, 7))) for one in (data.train, data.pool))
    graph = neighbour_graph(outlines(np.concatenate([labelled.x, rest.x])))
    guesses = spread_labels(graph, labelled.y, 10).probabilities[len(labelled) :].argmax(axis=1)
    assert np.mean(guesses == rest.y) > 0.95


def test_samples_that_are_dealt_into_parts_get_their_own_labels_back(monkeypatch):
    monkeypatch.setattr(pseudo_labels, "PART_SIZE", 50)
    data, more = echo_data(train=(3, 3, 3)), echoes((70, 40, 20), seed=5)
    data.train.x[:, 200:203], more.x[:, 200:203] = 2, 2  # Else centring makes the classes alike.
    teacher, recipe = Member(models.create("lda", data)), models.recipe_for("lda", data)
    guesses = pseudo_labels.guess_labels(teacher, recipe, data, more)
    np.testing.assert_array_equal(guesses.labels, more.y)
    assert np.bincount(more.y[guesses.kept]).tolist() == [63, 36, 18]
