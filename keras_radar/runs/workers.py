"""Doing tasks here or in worker processes, so that one that fails doesn't stop the others."""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from keras_radar.errors import OutputError

log = logging.getLogger(__name__)

Report = Callable[[float], None]
Task = Callable[[Report], Any]
"""Returns a result, and reports the share that is done on the way."""

SHARED_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
"""Keeps a process from taking a whole GPU's memory at its start."""


class Outcome(NamedTuple):
    """A task's result, or else why it has none."""

    result: Any = None
    error: str | None = None


def run_tasks(
    tasks: Sequence[Task],
    jobs: int,
    report: Callable[[int, float], None],
    environment: Mapping[str, str],
) -> Iterator[tuple[int, Outcome]]:
    """Starts the tasks in order, and yields each one's position and outcome as it ends.

    An `OutputError`, such as a full disk, is no fault of one task: it stops them all.

    Args:
        tasks: What to do. They must be picklable if `jobs` is above 1.
        jobs: How many to do at once, each in a process of its own. At 1 they are done here.
        report: Is told a task's position and the share of it that is done.
        environment: Variables for the workers.
    """
    if jobs == 1:
        for index, task in enumerate(tasks):
            yield index, _attempt(task, lambda share, index=index: report(index, share))  # type: ignore[misc]
        return
    threads = str(max(1, (os.cpu_count() or 1) // jobs))
    defaults = SHARED_GPU | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    waiting = list(enumerate(tasks))[::-1]
    workers: dict[Connection, Any] = {}
    busy: dict[Connection, int] = {}
    try:
        while waiting or busy:
            while len(workers) < min(jobs, len(busy) + len(waiting)):
                workers |= _start(variables | dict(environment))
            for pipe in [pipe for pipe in workers if pipe not in busy]:
                if waiting:
                    busy[pipe], task = waiting.pop()
                    with contextlib.suppress(OSError):  # A dead worker is found below.
                        pipe.send(task)
                else:
                    _stop(workers.pop(pipe))
            for pipe in wait(list(busy)):  # type: ignore[assignment]
                try:
                    message = pipe.recv()
                except (EOFError, OSError):
                    workers[pipe].join(5)
                    code = workers[pipe].exitcode
                    message = Outcome(error=f"Its process ended with code {code}.")
                if isinstance(message, OutputError):
                    raise message
                if not isinstance(message, Outcome):
                    report(busy[pipe], message)
                    continue
                if message.error:  # What failed may have left its GPU context unusable.
                    _stop(workers.pop(pipe))
                yield busy.pop(pipe), message
    finally:
        for process in workers.values():
            _stop(process)


def _attempt(task: Task, report: Report) -> Outcome:
    try:
        return Outcome(task(report))
    except OutputError:
        raise
    except Exception as error:
        log.debug("A task failed.", exc_info=True)
        return Outcome(error=traceback.format_exception_only(error)[0].strip())


def _start(variables: Mapping[str, str]) -> dict[Connection, Any]:
    # A forked process can't use the GPU, and a spawned one reads the environment as it starts.
    context, before = multiprocessing.get_context("spawn"), dict(os.environ)
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    os.environ.update(variables)
    # The worker inherits this, so Ctrl-C prints no traceback there, even while it is importing.
    own_thread = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if own_thread else None
    try:
        process.start()
    finally:
        if handler is not None:
            signal.signal(signal.SIGINT, handler)
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
    theirs.close()
    return {ours: process}


def _stop(process: Any) -> None:
    process.kill()
    process.join()


def _serve(pipe: Connection) -> None:
    """Does tasks until the parent stops it, or is itself gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The parent has loaded the same data, and has given its warnings.
    warnings.filterwarnings("ignore", module=r"keras_radar\.datasets")
    with contextlib.suppress(EOFError, OSError):
        while True:
            try:
                pipe.send(_attempt(pipe.recv(), pipe.send))
            except OutputError as error:
                pipe.send(error)
