"""How fast ITAViT trains, as in the paper, beside the same network in PyTorch.

Each contender runs in a process of its own, with empty compilation caches.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import keras_radar
from keras_radar.cli.backend import start_keras
from keras_radar.cli.processor import keep_freed_memory

PEERS = ("paper_stack", "fastest")
BACKENDS = ("jax", "tensorflow", "torch")


def measure(gpu: bool) -> list[dict[str, Any]]:
    """Returns a row per contender: 10 repeats on a GPU, where we run on JAX, or 1 on a CPU."""
    ours = [name for name in BACKENDS[: 1 if gpu else None] if importlib.util.find_spec(name)]
    rows = []
    for name in (*ours, *PEERS):
        # The paper's stack trains its repeats in turn, so one gives its rate.
        repeats, epochs = (1, 3) if not gpu or name == "paper_stack" else (10, 40)
        with tempfile.TemporaryDirectory() as cache:
            caches = dict.fromkeys(("JAX_COMPILATION_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), cache)
            backend = {"KERAS_BACKEND": name} if name in BACKENDS else {}
            output = subprocess.check_output(
                [sys.executable, "-m", "benchmarks.training", name, str(repeats), str(epochs)],
                env=os.environ | caches | backend,
            )
        rows.append(json.loads(output.splitlines()[-1]))
    for row in rows:
        for peer, result in zip(PEERS, rows[-len(PEERS) :], strict=True):
            row[f"times_{peer}"] = round(
                row["samples_per_second"] / result["samples_per_second"], 2
            )
    return rows


def _ours(repeats: int, epochs: int) -> tuple[str, float, float]:
    start_keras("itavit")
    with tempfile.TemporaryDirectory() as out:
        run = keras_radar.train("itavit", recipe="paper", epochs=epochs, repeats=repeats, out=out)
    done = run.record["training"]
    return f"keras-radar, {done['device']}", done["samples_per_second"], done["compile_seconds"]


def _peer(name: str, repeats: int, epochs: int) -> tuple[str, float, float]:
    keep_freed_memory()
    import torch

    from benchmarks import peer_training

    device = "cuda" if torch.cuda.is_available() else "cpu"
    train = keras_radar.datasets.load("sim_hrrp").train
    x, y = torch.tensor(train.x, device=device), torch.tensor(train.y, device=device).long()
    started = time.perf_counter()
    losses = getattr(peer_training, name)(x, y, repeats)
    first, warm = next(losses), time.perf_counter()
    *_, last = (next(losses) for _ in range(epochs))
    seconds = time.perf_counter() - warm
    if not last < first:
        raise RuntimeError(f"The peer {name} does not learn: its loss went from {first} to {last}.")
    where = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    compile_seconds = max(warm - started - seconds / epochs, 0)
    return f"PyTorch, {name}, on {where}", repeats * epochs * len(x) / seconds, compile_seconds


if __name__ == "__main__":
    _name, _repeats, _epochs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    _case, _rate, _compile_seconds = (
        _peer(_name, _repeats, _epochs) if _name in PEERS else _ours(_repeats, _epochs)
    )
    _row = {"case": _case, "repeats": _repeats, "epochs": _epochs}
    _row |= {"samples_per_second": round(_rate), "compile_seconds": round(_compile_seconds, 1)}
    print(json.dumps(_row))
