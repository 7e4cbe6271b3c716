"""Doing tasks here, in worker processes or on a Dask cluster."""

import contextlib
import functools
import io
import logging
import os
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

import numpy as np

from keras_radar.datasets import store
from keras_radar.errors import MissingExtraError, OptionError, TrainingError, check_range

log = logging.getLogger(__name__)

MAX_JOBS = 256
"""The most processes that train at once."""

SHARED_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
"""Keeps a process from taking a whole GPU's memory at its start."""

CONNECT_SECONDS = 20

_Send = Callable[[bytes], Any]
_ONE_AT_A_TIME = threading.Lock()


def run_tasks(
    tasks: Sequence[Callable[[Any], Any]],
    jobs: int,
    scheduler: str | None,
    report: Callable[..., None],
) -> Iterator[tuple[int, Any]]:
    """Starts the tasks in order, and yields each one's position and result as it ends.

    Args:
        tasks: What to do. Each is given a function for its progress, or `None` in a worker.
        jobs: How many to do at once, each in a process of its own. At 1 they are done here.
        scheduler: The address of a Dask cluster, whose workers do them instead.
        report: Is told a task's position, and whatever the task says of its progress.

    Yields:
        For a task whose worker died, a `TrainingError` in place of its result.
    """
    check_range("jobs", jobs, 1, MAX_JOBS, whole=True)
    if not tasks or (jobs == 1 and not scheduler):
        for index, task in enumerate(tasks):
            yield index, task(functools.partial(report, index))
        return
    import cloudpickle

    for name, module in list(sys.modules.items()):
        if name.startswith("keras_radar_user_code_"):  # No worker could import these.
            cloudpickle.register_pickle_by_value(module)
    workers = _cluster(scheduler, jobs) if scheduler else _processes(min(jobs, len(tasks)))
    threads = futures.ThreadPoolExecutor(MAX_JOBS)
    with workers as (send, count):
        # Each task holds its data, so no more are sent than can be worked on.
        waiting = list(enumerate(tasks))[::-1]
        running: dict[futures.Future[Any], int] = {}
        try:
            while waiting or running:
                while waiting and len(running) < count():
                    index, task = waiting.pop()
                    running[threads.submit(send, cloudpickle.dumps(task))] = index
                for future in futures.wait(running, 5, futures.FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            threads.shutdown(wait=False)


def holds_mapped_array(value: Any) -> bool:
    """Tells whether sending the value to a worker would copy an array that lies in a file."""
    import cloudpickle

    arrays = []

    class Finder(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if isinstance(part, np.ndarray):
                arrays.append(part)
                return 0  # It stands for the array, which is not read.
            return None

    Finder(io.BytesIO()).dump(value)
    return any(map(store.is_mapped, arrays))


def _work(task: bytes, backend: str) -> Any:
    """Does a task in a worker. It comes as bytes, so that Keras is imported only after this."""
    import cloudpickle

    os.environ.setdefault("KERAS_BACKEND", backend)
    with _ONE_AT_A_TIME:  # Keras keeps seeds and policies for the whole process.
        return cloudpickle.loads(task)(None)


def _backend() -> str:
    return sys.modules["keras"].backend.backend()


@contextlib.contextmanager
def _processes(count: int) -> Iterator[tuple[_Send, Callable[[], int]]]:
    """Gives each worker an executor of its own, since a worker's death ends all its executor's."""
    import loky

    threads = str(max(1, loky.cpu_count() // count))
    shared = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")
    defaults = SHARED_GPU | dict.fromkeys(shared, threads)
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    variables["KERAS_BACKEND"] = _backend()
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
    started = []

    def start() -> None:
        options = {"initializer": _follow, "initargs": (os.getpid(),), "env": variables}
        started.append(loky.ProcessPoolExecutor(1, **options))
        idle.put(started[-1])

    def send(task: bytes) -> Any:
        executor = idle.get()
        try:
            result = executor.submit(_work, task, variables["KERAS_BACKEND"]).result()
        except futures.BrokenExecutor:
            start()
            return TrainingError("Its process was killed, or crashed. Give fewer --jobs.")
        idle.put(executor)
        return result

    for _ in range(count):
        start()
    try:
        yield send, lambda: count
    finally:
        for executor in started:
            executor.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends this worker when the parent is gone."""
    import psutil

    def wait() -> None:
        while psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextlib.contextmanager
def _cluster(address: str, least: int) -> Iterator[tuple[_Send, Callable[[], int]]]:
    """Dask gives the task of a worker that dies to another."""
    try:
        import distributed
    except ImportError:
        raise MissingExtraError("--scheduler", "dask") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error

    def send(task: bytes) -> Any:
        try:
            return client.submit(_work, task, _backend(), pure=False).result()
        except distributed.KilledWorker:
            return TrainingError("Each worker that took it was killed, or crashed.")
        except futures.CancelledError as error:
            raise TrainingError(
                f"The scheduler at {address} is gone. Start it, and give the same command again."
            ) from error

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The data must go somehow.
        log.info("The cluster at %s has %d workers.", address, len(client.nthreads()))
        yield send, lambda: max(least, len(client.nthreads()))
