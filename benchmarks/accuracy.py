"""The time from start to exit, and the accuracy, of whole jobs: ours and PyTorch peers'.

Each runs in a process of its own, with empty compilation caches.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from keras_radar import datasets
from keras_radar.cli.processor import keep_freed_memory
from keras_radar.errors import check_choice


class Job(NamedTuple):
    """A training: a model of ours with its recipe, or a peer with its epochs, and a task."""

    model: str
    recipe: str | int
    task: str


JOBS = {
    f"{job.model}-{job.task}" + ("-quick" if job.recipe == "quick" else ""): job
    for job in [
        Job("small_cnn", 8, "folders"),
        Job("sarnet", "quick", "folders"),
        Job("resnet18", 8, "folders"),
        Job("sarnet", "best", "folders"),
        Job("lvit", "quick", "folders"),
        Job("lvit", "best", "folders"),
        Job("paper_stack", 80, "sim_hrrp"),
        Job("itavit", "quick", "sim_hrrp"),
        Job("itavit", "quick", "sim_hrrp_uncentred"),
        Job("itavit", "best", "sim_hrrp"),
        Job("hrrpnet", "quick", "mstar_hrrp"),
        Job("hrrpnet", "best", "mstar_hrrp"),
        Job("lvit", "best", "variants"),
        Job("small_cnn", 8, "discs"),
        Job("sarnet", "quick", "discs"),
        # No recipe was chosen on these two tasks.
        Job("small_cnn", 8, "depression"),
        Job("sarnet", "quick", "depression"),
        Job("sarnet", "best", "depression"),
        Job("itavit", "quick", "few_long"),
        Job("itavit", "best", "few_long"),
        Job("hrrpnet", "quick", "few_long"),
    ]
}


def _tasks(discs: Path | None, folders: Path | None, scratch: Path) -> dict[str, dict[str, Any]]:
    """Returns each task's dataset, source and protocol, where its files are at hand."""
    tasks: dict[str, dict[str, Any]] = {
        "sim_hrrp": {"dataset": "sim_hrrp"},
        "sim_hrrp_uncentred": {"dataset": "sim_hrrp", "set": "centre=false"},
        "few_long": {"dataset": "custom", "source": _few_long(scratch / "few_long.npz")},
    }
    if folders:
        tasks["folders"] = {"dataset": "mstar", "source": folders}
    if discs:
        tasks["discs"] = {"dataset": "mstar", "source": discs}
        tasks["variants"] = tasks["discs"] | {"protocol": "soc_variants"}
        tasks["depression"] = tasks["discs"] | {"protocol": "depression"}
        tasks["mstar_hrrp"] = {"dataset": "mstar_hrrp", "source": discs}
    return tasks


def _few_long(path: Path) -> Path:
    """Writes 320 simulated training profiles of four vehicles, as 256 cells of HH amplitude."""
    from scipy.signal import resample

    data = datasets.load("sim_hrrp")
    arrays: dict[str, Any] = {}
    for name, split, count in (("train", data.train, 320), ("test", data.test, 1000)):
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(split.y >= 6))[:count]
        hh = split.x[chosen, :, 0] @ np.array([1, 1j])
        arrays |= {f"x_{name}": np.abs(resample(hh, 256, axis=1)), f"y_{name}": split.y[chosen]}
    np.savez(path, **arrays)
    return path


def measure(
    names: Sequence[str], seeds: int, discs: Path | None, folders: Path | None
) -> Iterator[dict[str, Any]]:
    """Yields a row for each job named, or for all whose data is at hand."""
    with tempfile.TemporaryDirectory() as scratch:
        tasks = _tasks(discs, folders, Path(scratch))
        possible = [name for name, job in JOBS.items() if job.task in tasks]
        for name in names:
            check_choice("job (those on MSTAR need --mstar or --folders)", name, possible)
        for name in names or possible:
            job = JOBS[name]
            results, seconds, cpu = zip(
                *(_run(job, tasks[job.task], s) for s in range(seeds)), strict=True
            )
            yield {
                "job": name,
                "simulated": job.task.startswith(("sim_hrrp", "few_long")),
                "count": results[0]["count"],
                "accuracy": round(mean(result["accuracy"] for result in results), 5),
                "accuracies": " ".join(f"{result['accuracy']:.5f}" for result in results),
                "calibration_errors": " ".join(
                    f"{r['calibration_error']:.3f}" for r in results if "calibration_error" in r
                ),
                "seconds": round(mean(seconds), 1),
                "cpu_seconds": round(mean(cpu), 1),
                "epochs": results[0]["epochs"],
                "device": results[0]["device"],
                "cores": len(getattr(os, "sched_getaffinity", lambda _: [])(0)) or os.cpu_count(),
            }


def _run(job: Job, task: dict[str, Any], seed: int) -> tuple[dict[str, Any], float, float]:
    """Returns what the job printed, its seconds, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as out:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{out}/cache"}
        if isinstance(job.recipe, int):
            command = ["benchmarks.accuracy", json.dumps([*job[:2], task, seed], default=str)]
        else:
            options = task | {"recipe": job.recipe, "seed": seed, "out": f"{out}/run"}
            command = ["keras_radar", "train", job.model, "--json"]
            command += [f"--{name}={value}" for name, value in options.items()]
        started, before = time.perf_counter(), sum(os.times()[2:4])
        output = subprocess.check_output([sys.executable, "-m", *command], env=environment)
        return json.loads(output), time.perf_counter() - started, sum(os.times()[2:4]) - before


def _peer(name: str, epochs: int, task: dict[str, Any], seed: int) -> dict[str, Any]:
    keep_freed_memory()  # As the command line does.
    import torch

    from benchmarks import peer_chips, peer_training

    torch.manual_seed(seed)
    data = datasets.load(task.pop("dataset"), **task)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    arrays = data.train.x, data.train.y.astype(np.int64), data.test.x
    x, y, test = (torch.as_tensor(array, device=device) for array in arrays)
    if name == "paper_stack":
        labels = peer_training.fit_and_predict(x, y, test, epochs)
    else:
        labels = peer_chips.fit_and_predict(name, x, y, test, epochs)
    accuracy = float(np.mean(labels.cpu().numpy() == data.test.y))
    return {
        "accuracy": accuracy,
        "count": len(test),
        "epochs": epochs,
        "device": f"torch on {device}",
    }


if __name__ == "__main__":
    print(json.dumps(_peer(*json.loads(sys.argv[1]))))
