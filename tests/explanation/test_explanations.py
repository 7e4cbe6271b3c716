import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar import models
from keras_radar.auditing import explanation_checks, robustness
from keras_radar.auditing.subject import Subject
from keras_radar.datasets import Split
from keras_radar.explanation.explanations import Explanation, explain_samples, rollout
from keras_radar.signal import amplitudes
from tests import planted
from tests.models.toys import SMALL, toy_data


def test_rollout_follows_a_token_through_two_layers():
    # In the first layer token 1 reads token 2; in the second, token 0 reads token 1.
    first, second = np.eye(3)[[0, 2, 2]], np.eye(3)[[1, 1, 2]]
    rolled = rollout(np.stack([first, second])[None, :, None])
    np.testing.assert_allclose(rolled[0, 0], [0.5, 0.25, 0.25])


@pytest.mark.every_backend
def test_occlusion_finds_the_region_that_a_model_reads():
    split = planted.scenes(3)[0]
    explanation = explain_samples(planted.target_reader(), split.x)
    assert explanation.method == "occlusion"
    for label, weights in enumerate(explanation.spread(explanation.weights)):
        region = weights[30:40, planted.target_columns(label)]
        assert region.max() == weights.max() > 0
        np.testing.assert_allclose(weights[:20], 0, atol=1e-4)


@pytest.mark.every_backend
def test_rollout_lies_on_the_crop_and_an_ensembles_is_its_members_mean():
    data = toy_data("chip")
    members = [models.create("lvit", data, seed=seed, **SMALL["lvit"]) for seed in (0, 1)]
    one, two = (explain_samples(member, data.test.x[:2]) for member in members)
    assert one.method == "attention rollout"
    np.testing.assert_array_equal(one.parts[0, 1:13:4, :12:4], np.arange(9).reshape(3, 3))
    assert (one.parts >= 0).sum() == 2 * 12 * 12
    # With one layer, rollout is the class token's own attention.
    np.testing.assert_allclose(one.weights, members[0].attention(data.test.x[:2]), atol=1e-5)
    both = explain_samples(models.Ensemble(members), data.test.x[:2])
    np.testing.assert_allclose(both.weights, (one.weights + two.weights) / 2, atol=1e-5)


@pytest.mark.parametrize(("region", "status"), [(1, "passed"), (0, "caution")])
def test_deletion_tells_a_true_explanation_from_a_false_one(region, status):
    split, masks = planted.scenes()
    parts = np.arange(64).reshape(8, 8).repeat(8, 0).repeat(8, 1)
    on_target = np.bincount(parts.ravel(), masks[0].ravel() == 1) > 0
    weights = np.tile(on_target == region, (len(split), 1)).astype(float)
    subject = Subject(planted.target_reader(), split, given_masks=dict(enumerate(masks)))
    vars(subject)["explanation"] = Explanation("attention", weights, np.tile(parts, (45, 1, 1)))
    assert explanation_checks.check_deletion(subject)["status"] == status
    shares = explanation_checks.check_explanation_shares(subject)["shares"]
    assert shares["target"]["area"] == pytest.approx(180 / 64**2)
    assert shares["target"]["weight"] == pytest.approx(region * 180 / (64 * on_target.sum()))
    assert sum(share["weight"] for share in shares.values()) == pytest.approx(1)


@given(st.floats(0, 1), st.sampled_from([(10, 10, 1), (100, 2), (100, 3, 2), (10, 10, 3, 2)]))
def test_the_stated_share_is_replaced_and_stays_under_the_peak(share, shape):
    x = np.full((2, *shape), 3, np.float32)
    spoiled = robustness.replace_pixels(x, share)
    changed = (spoiled != x).reshape(2, 100, -1).any(axis=2)
    assert changed.sum(axis=1).tolist() == [round(100 * share)] * 2
    assert amplitudes(spoiled).max() <= amplitudes(x).max() + 1e-5
    np.testing.assert_array_equal(spoiled, robustness.replace_pixels(x, share))


def test_occlusion_hides_a_share_of_the_target_from_one_end():
    masks = np.zeros((20, 40), np.uint8)
    masks[:, 10:30] = 1
    ends = {tuple(np.flatnonzero(row)) for row in robustness.occluded_part(masks, 0.25)}
    assert ends == {tuple(range(10, 15)), tuple(range(25, 30))}


@pytest.mark.every_backend
def test_occlusion_explains_a_model_that_is_entirely_sure():
    data = planted.echo_data()
    model = models.create("gmm", data).finish(data.train, 0)
    explanation = explain_samples(model, data.test.x[:1])
    strongest = explanation.spread(explanation.weights)[0].argmax()
    assert explanation.weights.max() > 100  # Far past what a float32 probability can hold.
    assert np.abs(strongest - np.array([60, 120, 170])).min() < 22


@pytest.mark.parametrize(
    ("name", "shifts"), [("lvit", [(0, 0), (9, -13), (-20, 22)]), ("cnn1d", [0, 40, 131])]
)
def test_explanations_and_masks_move_with_the_target(name, shifts):
    data = planted.clean_data() if name == "lvit" else planted.echo_data()
    options = SMALL[name] | ({"crop_size": 48, "patch_size": 16} if name == "lvit" else {})
    model, axes = models.create(name, data, centre=True, **options), (0, 1)[: data.test.x.ndim - 2]
    x = np.stack([np.roll(data.test.x[0], shift, axes) for shift in shifts])
    subject = Subject(model, Split(x, np.zeros(len(x), int)))
    maps = subject.explanation.spread(subject.explanation.weights)
    assert np.ptp(maps[0]) > 1e-4
    assert (subject.explanation.parts[subject.masks == 1] >= 0).all()
    for shift, weights, mask in zip(shifts, maps, subject.masks, strict=True):
        np.testing.assert_allclose(weights, np.roll(maps[0], shift, axes), atol=1e-5)
        np.testing.assert_array_equal(mask, np.roll(subject.masks[0], shift, axes))
