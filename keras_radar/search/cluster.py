"""One search on several machines: KerasTuner's chief and workers, with signed, bounded calls."""

import dataclasses
import hmac
import logging
import os
import queue
import secrets
import time
from collections.abc import Callable, Collection
from concurrent import futures
from pathlib import Path
from typing import Any

import grpc
import platformdirs
from filelock import FileLock
from keras_tuner.src import protos
from keras_tuner.src.distribute.oracle_chief import OracleServicer
from keras_tuner.src.distribute.oracle_client import OracleClient

from keras_radar.errors import OptionError, TrainingError, check_range
from keras_radar.files import write_whole
from keras_radar.search.oracle import GridOracle, Outcome, Schedule
from keras_radar.search.tuner import GridTuner

log = logging.getLogger(__name__)

_FAREWELL_SECONDS = 10
_REMINDER_SECONDS = 300
_SECRET_VARIABLE = "KERAS_RADAR_SECRET"
_SECRET_LENGTH = 16
_SIGNATURE_HEADER = "keras-radar-signature-bin"


@dataclasses.dataclass(frozen=True)
class Role:
    """This process's part in a search on several machines.

    Attributes:
        name: Its own name. The chief's holds "chief", as KerasTuner has it.
        address: Where the chief listens, as `HOST:PORT`.
    """

    name: str
    address: str

    @property
    def is_chief(self) -> bool:
        """Whether it hands out the trials."""
        return "chief" in self.name


def role_from_environment() -> Role | None:
    """Reads KerasTuner's variables. Returns `None` if they ask for no chief."""
    host, port, name = (
        os.environ.get(f"KERASTUNER_{key}") for key in ("ORACLE_IP", "ORACLE_PORT", "TUNER_ID")
    )
    if host is None and port is None and name is None:
        return None
    if not (port and name):
        raise OptionError(
            "A chief or a worker needs both KERASTUNER_ORACLE_PORT and KERASTUNER_TUNER_ID, but "
            f"they are {port!r} and {name!r}. Set both, or unset all KERASTUNER_ variables."
        )
    number = int(port) if port.isdecimal() else port
    check_range("KERASTUNER_ORACLE_PORT", number, 1, 65535, whole=True)
    return Role(name, f"{host or '127.0.0.1'}:{port}")


def _secret() -> tuple[bytes, str]:
    """Returns what the chief and its workers share, and the variable or file that it is from."""
    if _SECRET_VARIABLE in os.environ:
        secret, source = os.fsencode(os.environ[_SECRET_VARIABLE]), _SECRET_VARIABLE
        advice = "Set it to the chief's secret, or unset it on the chief's machine."
    else:
        path = _secret_file()
        secret, source, advice = path.read_bytes(), str(path), "Delete it, and a new one is made."
    if len(secret := secret.strip()) < _SECRET_LENGTH:
        raise OptionError(
            f"{source} must hold a secret of at least {_SECRET_LENGTH} characters, but has "
            f"{len(secret)}. {advice}"
        )
    return secret, source


def _secret_file() -> Path:
    """Returns the user's private file. The first chief or worker on a machine makes it."""
    path = platformdirs.user_state_path("keras-radar", ensure_exists=True) / "search-secret"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with write_whole(path) as partial:
                partial.touch(0o600)
                partial.write_text(secrets.token_hex(32))
    # Windows has no such modes, and its user folders are private.
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise OptionError(
            f"{path} holds the secret of your searches, but other users have access to it. "
            "Delete it, and a private one is made."
        )
    return path


def _signature(secret: bytes, method: str, request: bytes) -> bytes:
    """Signs one call, so that the secret never travels, not even to a false chief."""
    return hmac.digest(secret, method.encode() + b"\0" + request, "sha256")


class _SignatureCheck(grpc.ServerInterceptor):
    """Refuses each call that is not signed with the secret, before its request is parsed."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret

    def intercept_service(self, proceed: Any, details: Any) -> Any:
        handler = proceed(details)
        given = dict(details.invocation_metadata).get(_SIGNATURE_HEADER, b"")

        def answer(request: bytes, context: grpc.ServicerContext) -> Any:
            if not hmac.compare_digest(given, _signature(self.secret, details.method, request)):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "Not signed with the secret.")
            return handler.unary_unary(handler.request_deserializer(request), context)

        return handler and grpc.unary_unary_rpc_method_handler(
            answer, response_serializer=handler.response_serializer
        )


def serve(
    role: Role,
    schedule: Schedule,
    finished: Collection[int],
    record: Callable[[int, Outcome], None],
) -> None:
    """Hands trials to workers until every point has an outcome. See `GridOracle` for the rest."""
    arrived: queue.SimpleQueue[tuple[int, Outcome]] = queue.SimpleQueue()
    oracle = GridOracle(schedule, finished, lambda *result: arrived.put(result))
    left = len(oracle.left)
    secret, source = _secret()
    # One thread, so that the oracle needs no lock. By default, gRPC shares a port that is in use.
    server = grpc.server(
        futures.ThreadPoolExecutor(1),
        interceptors=[_SignatureCheck(secret)],
        options=[("grpc.so_reuseport", 0)],
    )
    protos.get_service_grpc().add_OracleServicer_to_server(OracleServicer(oracle), server)
    try:
        server.add_insecure_port(role.address)
    except RuntimeError as error:
        raise OptionError(
            f"The chief can't listen on {role.address}. Set KERASTUNER_ORACLE_IP to an address of "
            "this machine, and KERASTUNER_ORACLE_PORT to a free port."
        ) from error
    server.start()
    try:
        log.info(
            "Waiting for workers on %s. Other machines need %s set to the secret in %s.",
            *(role.address, _SECRET_VARIABLE, source),
        )
        while left:
            try:
                record(*arrived.get(timeout=_REMINDER_SECONDS))
                left -= 1
            except queue.Empty:
                names = ", ".join(list(oracle.holders)) or "a worker to join"
                log.info("%d trials are left. Waiting for %s.", left, names)
        # Each worker asks once more, and is told to stop.
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while oracle.holders and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        server.stop(grace=2).wait()


class _Signer(grpc.UnaryUnaryClientInterceptor):
    """Signs each call, and replaces KerasTuner's wait of an hour."""

    def __init__(self, secret: bytes, seconds: float) -> None:
        self.secret, self.seconds = secret, seconds

    def intercept_unary_unary(self, proceed: Any, details: Any, request: Any) -> Any:
        signature = _signature(self.secret, details.method, request.SerializeToString())
        metadata = [(_SIGNATURE_HEADER, signature)]
        return proceed(details._replace(timeout=self.seconds, metadata=metadata), request)


class _Client(OracleClient):
    def __init__(self, oracle: GridOracle, channel: grpc.Channel) -> None:
        self._oracle, self.stub = oracle, protos.get_service_grpc().OracleStub(channel)
        self.multi_worker, self.should_report = False, True

    # Outcomes travel with `end_trial`, so these need no call that could fail.
    def get_trial(self, trial_id: str) -> Any:
        return self._oracle.get_trial(trial_id)

    def update_trial(self, trial_id: str, metrics: Any, step: int = 0) -> Any:
        return self.get_trial(trial_id)


def work(role: Role, tuner: GridTuner, oracle: GridOracle, wait_seconds: float) -> None:
    """Runs the tuner on the chief's trials in place of `oracle`'s, until it has no more."""
    secret, source = _secret()
    log.info("Working as %s for the chief at %s.", role.name, role.address)
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 2000)]
    with grpc.insecure_channel(role.address, options) as channel:
        signed = grpc.intercept_channel(channel, _Signer(secret, wait_seconds))
        tuner.oracle = _Client(oracle, signed)
        try:
            tuner.search()
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise OptionError(
                    f"The chief at {role.address} has another secret than the one in {source}. "
                    f"Set {_SECRET_VARIABLE} to the chief's: it says where that is as it starts."
                ) from error
            raise TrainingError(
                f"The chief at {role.address} did not answer within {wait_seconds:g} s "
                f"({error.code().name}). Unless the search has ended, start the chief, then this "
                "worker again."
            ) from error
