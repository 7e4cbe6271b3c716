import numpy as np
import pytest

from keras_radar.auditing.leaks import check_near_duplicates
from keras_radar.datasets import Dataset, Split, hold_out
from keras_radar.datasets.copies import equal_pairs, near_pairs


def twins(shape, count=600):
    """Sample `i` comes again as `count + i`, rescaled and with a little noise."""
    rng = np.random.default_rng(0)
    x = rng.rayleigh(1, (count, *shape))
    again = 3 * np.abs(x + rng.normal(0, 0.01, x.shape))
    return np.concatenate([x, again]).astype(np.float32), np.arange(2 * count) % count % 3


@pytest.mark.parametrize(
    "shape", [(48, 1), (40, 3, 2), (40, 2, 2), (40, 40, 1), (16, 16, 2), (24, 24, 3, 2)]
)
def test_near_copies_are_found_and_nothing_else(shape):
    x, y = twins(shape)
    assert np.unique(near_pairs(x, y), axis=1).T.tolist() == [[at, at + 600] for at in range(600)]
    rest, held = hold_out(Split(x, y, {"id": np.arange(1200) % 600}))
    assert set(rest.meta["id"]).isdisjoint(held.meta["id"])
    assert np.bincount(held.y).tolist() == [80, 80, 80]


def test_equal_samples_are_told_from_those_of_equal_sums():
    x = np.array([[1, 2], [2, 1], [1, 2], [0, 0], [2, 1], [1, 2]], np.float32)[..., None]
    assert equal_pairs(x).T.tolist() == [[2, 0], [4, 1], [5, 0]]


def test_a_class_that_hardly_varies_is_no_set_of_copies():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    x = (rng.rayleigh(1, (3, 64, 1))[y] + 1e-3 * rng.random((300, 64, 1))).astype(np.float32)
    assert near_pairs(x, y).size == 0


def test_a_class_that_is_one_slow_track_can_still_be_held_out():
    turn = np.linspace(0, 1, 200)[:, None, None]
    ends = np.random.default_rng(0).rayleigh(1, (2, 2, 64, 1))
    x = np.concatenate([turn * a + (1 - turn) * b for a, b in ends]).astype(np.float32)
    assert np.bincount(hold_out(Split(x, np.arange(400) // 200))[1].y).min() >= 20


def test_chips_in_another_grey_scale_with_coarse_levels_are_copies():
    rng = np.random.default_rng(0)
    x = rng.rayleigh(1, (90, 40, 40, 1))
    regraded = np.round(4 * np.log1p(np.abs(x + rng.normal(0, 0.3, x.shape))))
    pairs = near_pairs(np.concatenate([x, regraded]).astype(np.float32), np.arange(180) % 3)
    assert np.unique(pairs, axis=1).T.tolist() == [[at, at + 90] for at in range(90)]


@pytest.mark.parametrize("channels", [(1,), (2,), (3, 2)])
def test_a_copy_that_was_cut_elsewhere_is_kept_with_its_chip_and_flagged(channels):
    scenes = np.random.default_rng(0).rayleigh(1, (60, 60, 60, *channels)).astype(np.float32)
    scenes[:, 28:31, 28:31] += 9  # All have one outline.
    y = np.arange(60) % 3
    chips, recut = scenes[:, :48, :48], 5 * scenes[:20, 7:55, 11:59] ** 0.8
    pairs = near_pairs(np.concatenate([chips, recut]), np.r_[y, y[:20]])
    assert np.unique(pairs, axis=1).T.tolist() == [[at, at + 60] for at in range(20)]
    train, test = Split(chips[:40], y[:40]), Split(np.r_[recut, chips[40:]], np.r_[y[:20], y[40:]])
    found = check_near_duplicates(Dataset(train, test, ["a", "b", "c"]))
    assert found["pairs"] == [{"test": f"[{at}]", "train": f"[{at}]"} for at in range(20)]
    assert (found["status"], found["count"]) == ("alarm", 20)
