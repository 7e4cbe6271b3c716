"""The oracle, the chief and the workers, on loopback, with made-up outcomes."""

import json
import logging
import socket
import stat
import threading
from concurrent.futures import Future

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras_tuner.engine.trial import TrialStatus
from keras_tuner.src import protos

from keras_radar.errors import OptionError, OutputError, TrainingError
from keras_radar.search import cluster
from keras_radar.search.oracle import OUTCOME, GridOracle, Schedule
from keras_radar.search.tuner import GridTuner
from tests.searches import free_port

SCHEDULE = Schedule("abc", [{"a": i} for i in range(6)], [[0, 2, 4], [1, 3], [5]])


def outcome(point):
    return {"score": None, "error": "Out of memory."} if point == 3 else {"score": point / 7}


def train(group, checkpoints):
    return [outcome(point) for point in SCHEDULE.groups[group]]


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


@pytest.fixture(autouse=True)
def secret_file(tmp_path, monkeypatch):
    monkeypatch.delenv("KERAS_RADAR_SECRET", raising=False)
    monkeypatch.setattr("platformdirs.user_state_path", lambda *_, **__: tmp_path)
    return tmp_path / "search-secret"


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
    for group in SCHEDULE.groups:
        assert len({takers[point] for point in group if point in takers}) <= 1


def test_a_group_is_trained_once_and_its_checkpoints_go(tmp_path):
    trained, recorded = [], {}

    def noting(group, checkpoints):
        checkpoints.mkdir()
        trained.append(group)
        return train(group, checkpoints)

    GridTuner(GridOracle(SCHEDULE, {0, 5}, recorded.__setitem__), noting, tmp_path).search()
    assert trained == [0, 1]
    assert recorded == {point: outcome(point) for point in (1, 2, 3, 4)}
    assert not list(tmp_path.glob("group*"))


def test_a_chief_outlasts_a_lost_worker_and_turns_a_stranger_away(address, work):
    recorded = []
    role = cluster.Role("chief", address)
    chief = in_background(cluster.serve, role, SCHEDULE, {5}, lambda *r: recorded.append(r))

    def crash(group, checkpoints):
        raise OutputError("The disk is full.")

    with pytest.raises(OutputError):
        work("first", crash)
    with pytest.raises(OptionError, match="another search"):
        work("stranger", schedule=Schedule("other", SCHEDULE.points, SCHEDULE.groups))
    with pytest.raises(OptionError, match="can't listen"):
        in_background(cluster.serve, role, SCHEDULE, (), None).result(20)
    work("second")
    assert not chief.done()
    work("first")
    chief.result(20)
    assert recorded == [(point, outcome(point)) for point in (1, 3, 0, 2, 4)]


@pytest.fixture
def chief(address):
    """Starts a chief, and gives a function that waits for its end and returns its outcomes."""
    recorded = {}
    role = cluster.Role("chief", address)
    serving = in_background(cluster.serve, role, SCHEDULE, (), recorded.__setitem__)
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        grpc.channel_ready_future(channel).result(20)
    return lambda: serving.result(20) or recorded


@pytest.fixture
def messages(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("keras_radar"), "propagate", True)
    with caplog.at_level(logging.DEBUG, "keras_radar"):
        yield caplog


def test_a_client_without_the_secret_gets_no_trial_and_gives_no_score(chief, address, work):
    trial = GridOracle(SCHEDULE, (), None).create_trial("abc/stranger")
    trial.hyperparameters.values[OUTCOME] = json.dumps({"score": 1.0})
    requests = protos.get_service()
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = protos.get_service_grpc().OracleStub(channel)
        for call, request in [
            (stub.CreateTrial, requests.CreateTrialRequest(tuner_id="abc/stranger")),
            (stub.EndTrial, requests.EndTrialRequest(trial=trial.to_proto())),
            (stub.GetSpace, requests.GetSpaceRequest()),
        ]:
            with pytest.raises(grpc.RpcError) as refusal:
                call(request, timeout=20)
            assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    work("ours")
    assert chief() == {point: outcome(point) for point in range(6)}


def test_a_worker_elsewhere_joins_by_following_the_messages(
    messages, chief, work, secret_file, monkeypatch
):
    secret = secret_file.read_text()
    assert stat.S_IMODE(secret_file.stat().st_mode) == 0o600
    secret_file.unlink()  # The other machine makes a file of its own.
    with pytest.raises(OptionError, match="Set KERAS_RADAR_SECRET to the chief's") as refusal:
        work("far")
    monkeypatch.setenv("KERAS_RADAR_SECRET", f"{secret}\n")
    work("far")
    assert len(chief()) == 6
    records = messages.get_records("setup") + messages.records
    said = " ".join([str(refusal.value), *(record.getMessage() for record in records)])
    assert f"the secret in {secret_file}" in said
    assert secret not in said
    assert secret_file.read_text() not in said


@pytest.mark.parametrize("value", ["", "short"])
def test_a_weak_secret_is_refused(address, monkeypatch, value):
    monkeypatch.setenv("KERAS_RADAR_SECRET", value)
    with pytest.raises(OptionError, match="at least 16 characters"):
        in_background(cluster.serve, cluster.Role("chief", address), SCHEDULE, (), None).result(20)


def test_a_secret_that_others_can_read_is_refused(work, secret_file):
    secret_file.write_text("a" * 64)
    secret_file.chmod(0o644)
    with pytest.raises(OptionError, match="other users have access"):
        work("ours", wait_seconds=1)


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
