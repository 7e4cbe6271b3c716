"""The oracle, the chief and the workers, on loopback, with made-up outcomes."""

import socket
import threading
from concurrent.futures import Future

import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras_tuner.engine.trial import TrialStatus

from keras_radar.errors import OptionError, OutputError, TrainingError
from keras_radar.search import cluster
from keras_radar.search.oracle import OUTCOME, GridOracle, Schedule
from keras_radar.search.tuner import GridTuner
from tests.searches import free_port

SCHEDULE = Schedule("abc", [{"a": i} for i in range(6)], [[0, 2, 4], [1, 3], [5]])


def outcome(point):
    return {"score": None, "error": "Out of memory."} if point == 3 else {"score": point / 7}


def train(bundle, checkpoints):
    return [outcome(point) for point in SCHEDULE.bundles[bundle]]


def in_background(function, *arguments):
    """Unlike an executor's thread, this one can't keep a failed test from ending."""
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def work(address, tmp_path):
    def run(name, train=train, schedule=SCHEDULE, wait_seconds=20):
        oracle = GridOracle(schedule, (), None)
        tuner = GridTuner(oracle, train, tmp_path / name, name)
        cluster.work(cluster.Role(name, address), tuner, oracle, wait_seconds)

    return run


@given(st.sets(st.integers(0, 5)), st.lists(st.tuples(st.sampled_from("xyz"), st.booleans())))
def test_each_point_is_recorded_once_however_tuners_take_turns(finished, turns):
    recorded, takers = [], {}
    oracle = GridOracle(SCHEDULE, finished, lambda point, _: recorded.append(point))
    for name, survives in [*turns, *((name, True) for name in "xyz" * 6)]:
        trial = oracle.create_trial(f"abc/{name}")
        if trial.status == TrialStatus.RUNNING and survives:
            takers[SCHEDULE.point_of(trial)] = name
            trial.hyperparameters.values[OUTCOME] = "{}"
            oracle.end_trial(trial)
            oracle.end_trial(trial)
    assert sorted(recorded) == sorted(set(range(6)) - finished)
    for bundle in SCHEDULE.bundles:
        assert len({takers[point] for point in bundle if point in takers}) <= 1


def test_a_bundle_is_trained_once_and_its_checkpoints_go(tmp_path):
    trained, recorded = [], {}

    def noting(bundle, checkpoints):
        checkpoints.mkdir()
        trained.append(bundle)
        return train(bundle, checkpoints)

    GridTuner(GridOracle(SCHEDULE, {0, 5}, recorded.__setitem__), noting, tmp_path).search()
    assert trained == [0, 1]
    assert recorded == {point: outcome(point) for point in (1, 2, 3, 4)}
    assert not list(tmp_path.glob("bundle*"))


def test_a_chief_outlasts_a_lost_worker_and_turns_a_stranger_away(address, work):
    recorded = []
    role = cluster.Role("chief", address)
    chief = in_background(cluster.serve, role, SCHEDULE, {5}, lambda *r: recorded.append(r))

    def crash(bundle, checkpoints):
        raise OutputError("The disk is full.")

    with pytest.raises(OutputError):
        work("first", crash)
    with pytest.raises(OptionError, match="another search"):
        work("stranger", schedule=Schedule("other", SCHEDULE.points, SCHEDULE.bundles))
    with pytest.raises(OptionError, match="can't listen"):
        in_background(cluster.serve, role, SCHEDULE, (), None).result(20)
    work("second")
    assert not chief.done()
    work("first")
    chief.result(20)
    assert recorded == [(point, outcome(point)) for point in (1, 3, 0, 2, 4)]


def test_a_worker_waits_only_so_long(address, work):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", int(address.split(":")[1])))
        with pytest.raises(TrainingError, match="did not answer within 1 s"):
            work("alone", wait_seconds=1)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        ({"ORACLE_PORT": "8470", "TUNER_ID": "chief"}, cluster.Role("chief", "127.0.0.1:8470")),
        ({"ORACLE_IP": "[::1]", "ORACLE_PORT": "9", "TUNER_ID": "a"}, cluster.Role("a", "[::1]:9")),
        ({"TUNER_ID": "chief"}, "needs both"),
        ({"ORACLE_PORT": "http", "TUNER_ID": "chief"}, "from 1 to 65535"),
    ],
)
def test_the_role_comes_from_kerastuners_variables(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(f"KERASTUNER_{name}", value)
    if isinstance(expected, str):
        with pytest.raises(OptionError, match=expected):
            cluster.role_from_environment()
    else:
        assert cluster.role_from_environment() == expected
