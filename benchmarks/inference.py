"""How fast exports run: `python -m benchmarks inference`."""

import functools
import os
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import keras_radar
from benchmarks import peers
from keras_radar.errors import DataWarning
from keras_radar.exporting.formats import format_module

ROUNDS = 5
# The calls in a round, at each batch size.
CALLS = {1: 200, 256: 5}
# The format and quantisation of each export.
EXPORTS = {
    "onnx": ("onnx", None),
    "litert": ("litert", None),
    "saved_model": ("saved_model", None),
    "onnx int8": ("onnx", "int8"),
}
PEER = "PyTorch eager, Hugging Face layers"


def measure() -> list[dict[str, Any]]:
    """Times the papers' ITAViT and LViT, from raw NumPy arrays to probabilities, on one thread.

    The networks are untrained, which changes no timing.

    Returns:
        A row per model, batch size and runtime: `model`, `batch_size`, `runtime`, `milliseconds`,
        `samples_per_second` and `speedup` over PyTorch. A time is the CPU time of the median call,
        in the best of `ROUNDS` that the runtimes take in turn.
    """
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
    torch.set_num_threads(1)
    rows = []
    for name, dataset in (("itavit", "sim_hrrp"), ("lvit", "sim_sar")):
        data = keras_radar.datasets.load(dataset, azimuth_step_deg=10)
        peer = functools.partial(_run_peer, getattr(peers, f"{name}_peer")())
        runners: dict[str, Callable[[np.ndarray], object]] = {
            PEER: peer,
            **_exports(keras_radar.models.create(name, data), data),
        }
        for batch_size, calls in CALLS.items():
            x = np.resize(data.test.x, (batch_size, *data.test.x.shape[1:]))
            times = _seconds([functools.partial(run, x) for run in runners.values()], calls)
            rows += [
                {
                    "model": name,
                    "batch_size": batch_size,
                    "runtime": runtime,
                    "milliseconds": round(1e3 * seconds, 3),
                    "samples_per_second": round(batch_size / seconds),
                    "speedup": round(times[0] / seconds, 2),
                }
                for runtime, seconds in zip(runners, times, strict=True)
            ]
    return rows


def _exports(model: Any, data: Any) -> dict[str, Callable[[np.ndarray], object]]:
    # A new model's biases are zeros, which a converter would drop and a trained model has to add.
    rng = np.random.default_rng(0)
    model.set_weights([w + rng.normal(0, 0.01, w.shape) for w in model.get_weights()])
    runners = {}
    # What int8 costs an untrained model is of no interest.
    quietly = warnings.catch_warnings(action="ignore", category=DataWarning)
    with quietly, tempfile.TemporaryDirectory() as folder:
        for name, (format, quantize) in EXPORTS.items():
            path = Path(folder, name)
            keras_radar.export(
                model, path, format=format, quantize=quantize, data=data if quantize else None
            )
            options = {} if format == "saved_model" else {"threads": 1}
            runners[name] = format_module(format).load(path, **options)
    return runners


def _run_peer(network: torch.nn.Module, x: np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        return network(torch.from_numpy(x)).numpy()


def _seconds(jobs: Sequence[Callable[[], object]], calls: int) -> list[float]:
    def turn(job: Callable[[], object]) -> float:
        return float(np.median(timeit.repeat(job, timer=time.process_time, number=1, repeat=calls)))

    return np.min([[turn(job) for job in jobs] for _ in range(ROUNDS)], axis=0).tolist()
