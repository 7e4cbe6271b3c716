import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar import datasets, signal
from keras_radar.auditing import baselines, check_data, copies, nearest_neighbour_accuracy
from keras_radar.auditing.findings import against_chance, alarms
from keras_radar.auditing.leaks import check_azimuth_gap
from keras_radar.auditing.sampling import by_class
from keras_radar.datasets import Dataset, Split
from tests import planted


def with_test(data, x):
    return dataclasses.replace(data, test=dataclasses.replace(data.test, x=x))


def test_clean_data_raises_no_alarm(chips):
    for data in (planted.clean_data(), chips):
        statuses = {name: check["status"] for name, check in check_data(data).items()}
        assert set(statuses.values()) <= {"passed", "not_run"}
        assert statuses["background"] == "passed"


def test_copies_are_found_and_named():
    data = planted.clean_data()
    x = data.test.x.copy()
    x[[4, 7]] = data.train.x[[10, 1]]
    data = with_test(data, x)
    assert copies(data) == [(4, 10), (7, 1)]
    checks = check_data(data)
    assert list(alarms(checks)) == ["duplicates"]
    assert checks["duplicates"]["pairs"][0] == {"test": "[4]", "train": "[10]"}


@pytest.mark.parametrize("name", ["chips", "profiles"])
def test_rescaled_noisy_copies_are_found(name, request):
    data = request.getfixturevalue(name)
    x = data.test.x.copy()
    x[:3] = 7 * signal.add_noise(data.train.x[5:8], 40)
    checks = check_data(with_test(data, x))
    assert list(alarms(checks)) == ["near_duplicates"]
    assert [pair["train"] for pair in checks["near_duplicates"]["pairs"]] == ["[5]", "[6]", "[7]"]


def test_a_faint_class_mark_in_the_ground_is_found():
    checks = check_data(planted.marked(planted.clean_data(), gain=2))
    assert list(alarms(checks)) == ["background"]
    assert checks["background"]["readers"]["class_mean"]["accuracy"] > 0.8


def test_a_ground_level_that_differs_by_class_is_found():
    data = planted.clean_data()
    train, test = (
        Split(s.x * np.float32(1.1) ** s.y[:, None, None, None], s.y)
        for s in (data.train, data.test)
    )
    readers = check_data(Dataset(train, test, data.class_names))["background"]["readers"]
    assert [name for name, reader in readers.items() if reader["above_chance"]] == ["level"]


def test_a_class_mark_beside_a_profile_is_found(profiles):
    def mark(split):
        x = split.x.copy()
        x[np.arange(len(x)), 3 + split.y] += 0.2 * np.abs(x).max(axis=(1, 2, 3))[:, None, None]
        return dataclasses.replace(split, x=x)

    data = dataclasses.replace(profiles, train=mark(profiles.train), test=mark(profiles.test))
    assert list(alarms(check_data(data))) == ["background"]


def test_the_random_split_is_flagged_for_neighbours_and_the_blocked_one_is_not():
    soc, blocked = (check_data(datasets.load("sim_hrrp", protocol=p)) for p in ("soc", "blocked"))
    assert list(alarms(soc)) == ["azimuth_gap"]
    # Each of a test profile's two neighbours is a test profile with a chance of one in five.
    assert soc["azimuth_gap"]["twin_share"] == pytest.approx(1 - 0.2**2, abs=0.01)
    assert not alarms(blocked)
    assert not any(blocked["azimuth_gap"]["look_gap_counts"][:5])


def test_mstars_ground_gives_the_class_away(mstar_discs):
    checks = check_data(datasets.load("mstar", mstar_discs))
    assert list(alarms(checks)) == ["background"]
    readers = checks["background"]["readers"]
    assert readers["corners"]["accuracy"] == pytest.approx(0.81, abs=0.01)
    assert readers["neighbour"]["accuracy"] > 0.9
    assert checks["azimuth_gap"]["status"] == "not_run"


angles = st.lists(st.floats(-720, 720), min_size=1, max_size=8)


@given(angles, angles)
def test_the_azimuth_gap_goes_round_the_circle(train, test):
    def split(values):
        count = len(values)
        return Split(
            np.ones((count, 4, 1)), np.zeros(count, int), {"azimuth_deg": np.array(values)}
        )

    gaps = np.abs((np.subtract.outer(test, train) + 180) % 360 - 180).min(axis=1)
    found = check_azimuth_gap(Dataset(split(train), split(test), ["a"]))
    assert found["median_azimuth_gap_deg"] == pytest.approx(np.median(gaps), abs=1e-3)


def test_always_giving_the_commonest_answer_is_chance():
    y = np.repeat([0, 1], [900, 100])
    assert against_chance(np.zeros_like(y), y)["chance"] == pytest.approx(0.9)
    assert not against_chance(np.zeros_like(y), y)["above_chance"]
    assert against_chance(y, y)["above_chance"]


def test_what_the_data_cannot_support_is_listed_with_the_reason():
    data = planted.clean_data()
    one_class = check_data(dataclasses.replace(data, test=data.test.take(data.test.y == 1)))
    assert one_class["class_balance"]["status"] == "alarm"
    assert "two classes" in one_class["background"]["finding"]
    alone = dataclasses.replace(data, train=data.train.take(slice(0)), protocol="test_only")
    assert "no training split" in check_data(alone)["duplicates"]["finding"]
    in_db = Dataset(*(Split(np.log(s.x), s.y) for s in (data.train, data.test)), data.class_names)
    assert check_data(in_db)["background"]["status"] == "not_run"


def test_returns_that_lie_far_apart_are_no_background():
    assert check_data(planted.echo_data())["background"]["status"] == "passed"


def test_the_level_that_scaling_leaves_is_only_a_caution():
    data = planted.echo_data()
    train, test = (
        Split(s.x / np.linalg.norm(s.x, axis=1, keepdims=True), s.y)
        for s in (data.train, data.test)
    )
    check = check_data(Dataset(train, test, data.class_names))["background"]
    assert check["readers"]["level"]["above_chance"]
    assert check["status"] == "caution"


def test_samples_that_are_all_alike_are_not_called_copies():
    check = check_data(planted.echo_data(noise=1e-4, variety=0))["near_duplicates"]
    assert check["highest_correlation"] > check["threshold"]
    assert (check["status"], check["count"]) == ("caution", 0)


def test_a_handful_of_samples_cannot_clear_the_background():
    data = planted.marked(planted.clean_data())
    check = check_data(dataclasses.replace(data, test=data.test.take(slice(2))))["background"]
    assert check["status"] == "not_run"
    assert "too few" in check["finding"]


@given(st.integers(2, 6), st.integers(2, 6))
def test_classes_that_take_turns_are_all_sampled(classes, stride):
    y = np.arange(10 * classes * stride) % classes
    assert np.bincount(y[by_class(y, 10 * classes)]).tolist() == [10] * classes


@pytest.mark.parametrize("values", [1, 2000, 2**23])
def test_neighbours_do_not_depend_on_the_blocks(monkeypatch, values):
    data = planted.echo_data(noise=2)
    true = np.corrcoef(data.test.x[..., 0], data.train.x[..., 0])[:60, 60:]
    monkeypatch.setattr(baselines, "_BLOCK_VALUES", values)
    index, best = baselines.nearest(data, np.arange(60), lambda x: x, 3)
    np.testing.assert_array_equal(index, true.argmax(axis=1))
    np.testing.assert_allclose(best, -np.sort(-true)[:, :3], atol=1e-5)
    assert nearest_neighbour_accuracy(data) == np.mean(data.train.y[index] == data.test.y)
