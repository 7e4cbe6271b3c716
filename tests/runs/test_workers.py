import functools
import operator
import os
import sys

import pytest

from keras_radar.errors import OutputError
from keras_radar.files import write_bytes
from keras_radar.runs.workers import run_tasks

# Tasks are made of built-in parts, which a spawned process can import. Each is given `report`.
REPORTS = operator.methodcaller("__call__", 0.5)
RAISES = functools.partial(operator.truediv, 1)
ENDS_ITS_PROCESS = sys.exit


def test_workers_outlive_a_task_that_raises_or_ends_its_process():
    reports, before = [], dict(os.environ)
    reads = [functools.partial(os.getenv, name) for name in ("ONLY_THERE", "OMP_NUM_THREADS")]
    tasks = [ENDS_ITS_PROCESS, RAISES, REPORTS, *reads]
    outcomes = dict(
        run_tasks(tasks, 2, lambda *report: reports.append(report), {"ONLY_THERE": "1"})
    )
    assert outcomes[0].error == "Its process ended with code 1."
    assert outcomes[1].error.startswith("TypeError: unsupported operand")
    assert outcomes[2] == (None, None) and reports == [(2, 0.5)]
    assert outcomes[3].result == "1" and int(outcomes[4].result) >= 1
    assert dict(os.environ) == before


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_place_that_cannot_be_written_stops_every_task(tmp_path, jobs):
    (tmp_path / "file").touch()
    tasks = [functools.partial(write_bytes, tmp_path / "file/checkpoint")]
    with pytest.raises(OutputError, match="Can't write"):
        list(run_tasks(tasks, jobs, print, {}))
