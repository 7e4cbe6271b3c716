"""Tasks in real worker processes: loky's, and a Dask cluster's on loopback."""

import dataclasses
import functools
import os
import signal

import numpy as np
import pytest

import keras_radar
from keras_radar.datasets import Split
from keras_radar.datasets.folds import make_folds
from keras_radar.errors import OptionError, OutputError, TrainingError
from keras_radar.files import write_bytes
from keras_radar.runs import workers
from keras_radar.runs.workers import holds_mapped_array, run_tasks
from tests.models.toys import toy_data
from tests.searches import free_port


def test_workers_outlive_a_task_that_kills_its_process():
    before = dict(os.environ)
    tasks = [lambda _: os.kill(os.getpid(), signal.SIGKILL), *[lambda _: os.getpid()] * 3]
    results = dict(run_tasks([*tasks, lambda _: os.environ["KERAS_BACKEND"]], 2, None, print))
    assert isinstance(results[0], TrainingError)
    assert all(isinstance(results[i], int) and results[i] != os.getpid() for i in (1, 2, 3))
    assert results[4] == before["KERAS_BACKEND"]
    assert dict(os.environ) == before


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_place_that_cannot_be_written_stops_every_task(tmp_path, jobs):
    (tmp_path / "file").touch()
    tasks = [lambda _: write_bytes(tmp_path / "file/checkpoint", b"")]
    with pytest.raises(OutputError, match="Can't write"):
        list(run_tasks(tasks, jobs, None, print))


def test_mapped_samples_are_found_wherever_a_task_holds_them(tmp_path):
    data = toy_data("amplitude")
    np.save(tmp_path / "x.npy", data.train.x)
    split = Split(np.load(tmp_path / "x.npy", mmap_mode="r"), data.train.y)
    for one, is_mapped in ((data, False), (dataclasses.replace(data, train=split), True)):
        for holder in (one, functools.partial(print, make_folds(one, 2)[0]), lambda one=one: one):
            assert holds_mapped_array(holder) == is_mapped


DIES_ONCE = """
import os, signal
from pathlib import Path
import keras

def build(input_shape, num_classes):
    if os.getpid() != {parent} and not Path("{mark}").exists():
        Path("{mark}").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(num_classes)])
"""


def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    code, mark = tmp_path / "mine.py", tmp_path / "killed"
    code.write_text(DIES_ONCE.format(parent=os.getpid(), mark=mark))

    def table(out, **options):
        options |= {"out": tmp_path / out, "repeats": 1, "epochs": 2}
        done = keras_radar.compare(
            [f"{code}:build", "lda"], toy_data("amplitude", noise=1), **options
        )
        return [(row["model"], row["accuracy"], row["accuracy_at_0_db"]) for row in done.rows]

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", memory_limit=0, **options) as cluster:
        remote = table("remote", scheduler=cluster.scheduler_address)
    assert mark.exists()
    assert len(remote) == 2 and remote == table("local")


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.5)
    with pytest.raises(OptionError, match="No Dask scheduler answers"):
        list(run_tasks([print], 1, f"tcp://127.0.0.1:{free_port()}", print))
