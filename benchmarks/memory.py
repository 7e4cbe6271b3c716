"""Trains, scores and audits on data three times the size of a cap on the process's memory.

The cap is Linux's `RLIMIT_DATA`, which doesn't count the system's file cache. So the samples
are dropped from that cache before they are timed, and each is read from the disk.
"""

import contextlib
import json
import mmap
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil

import keras_radar
from keras_radar import datasets
from keras_radar.cli.backend import start_keras
from keras_radar.datasets import Dataset, Split, store
from keras_radar.io import memory

CAP_BYTES = 2 * 10**9
_STRETCH = 32
_TEST_SHARE = 0.1


def measure() -> list[dict[str, Any]]:
    """Returns a row for each step. Each runs in a process of its own."""
    rows = []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for step in ("convert", "train", "uncentred_steps", "evaluate", "audit"):
            command = [sys.executable, "-m", "benchmarks.memory", step, folder]
            output = subprocess.check_output(
                ["bash", "-c", f'ulimit -d {CAP_BYTES // 1024} && "$@"', "-", *command]
            )
            rows.append(json.loads(output.splitlines()[-1]))
    return rows


def _data() -> Dataset:
    """Repeats simulated quad-pol chips, each time under noise of its own, to 3 caps of training."""
    seed, rng = (
        datasets.load("sim_sar", None, "soc_quad", azimuth_step_deg=30),
        np.random.default_rng(0),
    )
    splits = []
    for split, share in ((seed.train, 1), (seed.test, _TEST_SHARE)):
        rows = np.arange(-(-int(3 * CAP_BYTES * share) // split.x[0].nbytes)) % len(split)
        x = store.allocate((len(rows), *split.x.shape[1:]))
        for block in store.blocks(x):
            x[block] = split.x[rows[block]] + (rng.random(x[block].shape, np.float32) - 0.5) / 3
        splits.append(Split(x, split.y[rows]))
    return Dataset(splits[0], splits[1], seed.class_names, simulated=True)


@contextlib.contextmanager
def _timed_steps() -> Iterator[dict[str, Any]]:
    """Has each epoch take its stretches of steps in turn from the disk and from memory."""
    from keras_radar.training.batches import Samples
    from keras_radar.training.engines import FitEngine

    run_epoch, totals, result = FitEngine.run_epoch, np.zeros((2, 4)), dict[str, Any]()

    def in_turn(engine: FitEngine, batches: np.ndarray, rates: np.ndarray) -> Callable[[], Any]:
        mapped = engine.samples
        for at, start in enumerate(range(0, batches.shape[1], _STRETCH)):
            some, in_memory = batches[:, start : start + _STRETCH], at % 2
            if in_memory:
                engine.samples = Samples(*mapped.gather(some.ravel()))
                some = np.arange(some.size).reshape(some.shape)
            else:
                _evict(mapped.x)
            before = _clocks()
            logs = run_epoch(engine, some, rates[:, start : start + _STRETCH])
            totals[in_memory] += (some.shape[1] == _STRETCH) * np.r_[some.size, _clocks() - before]
            engine.samples = mapped
        return logs

    with mock.patch.object(FitEngine, "run_epoch", in_turn):
        yield result
    for name, (samples, seconds, cpu_seconds, read) in zip(("disk", "memory"), totals, strict=True):
        result[f"{name}_samples_per_second"] = round(samples / seconds)
        result[f"{name}_samples_per_cpu_second"] = round(samples / cpu_seconds)
        result[f"{name}_read_kb_per_sample"] = round(read / samples / 1000)


def _clocks() -> np.ndarray:
    read = psutil.Process().io_counters().read_bytes
    return np.array([time.perf_counter(), time.process_time(), read])


def _evict(x: np.ndarray) -> None:
    if (mapping := memory.mapping_of(x)) is None:
        raise RuntimeError("The training samples are not mapped, so there is nothing to measure.")
    mapping.flush()
    mapping.madvise(mmap.MADV_DONTNEED)
    for descriptor in Path("/proc/self/fd").iterdir():
        if descriptor.is_file() and descriptor.stat().st_size >= len(mapping):
            os.posix_fadvise(int(descriptor.name), 0, 0, os.POSIX_FADV_DONTNEED)


def _step(step: str, folder: Path) -> dict[str, Any]:
    if step == "convert":
        return {
            "data_gb": round(
                keras_radar.convert(_data(), folder / "data.npz").stat().st_size / 1e9, 2
            )
        }
    start_keras("sarnet")
    data = datasets.load("custom", folder / "data.npz")
    if step == "train":
        with _timed_steps() as rates:
            run = keras_radar.train("sarnet", data, recipe="quick", epochs=1, out=folder / "run")
        return rates | {"accuracy": run.accuracy}
    if step == "uncentred_steps":  # These read the file itself, and no copy of centred crops.
        from keras_radar.training.trainer import Member, train_members

        recipe = keras_radar.models.SARNet.recipes["quick"].with_options(epochs=1, centre=False)
        member = Member(keras_radar.models.create("sarnet", data, **recipe.model_options))
        with _timed_steps() as rates:
            train_members([member], recipe, data)
        return rates
    if step == "evaluate":
        return {"accuracy": keras_radar.evaluate(folder / "run", data)["accuracy"]}
    keras_radar.audit(folder / "run", data, out=folder / "audit")
    return {}


if __name__ == "__main__":
    found = _step(sys.argv[1], Path(sys.argv[2]))
    row = {"step": sys.argv[1], "cap_gb": memory.memory_bytes() / 1e9}
    print(json.dumps(row | {"cpu_seconds": round(time.process_time())} | found))
