"""The JAX engine: an epoch is one compiled scan, and members train together under `vmap`.

These networks are too small to fill a GPU alone. The step is Keras' own `train_step`, so a member
ends as it would have under `fit`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from keras_radar.keras_internals import build_metrics
from keras_radar.models.state import State
from keras_radar.training.batches import Samples
from keras_radar.training.devices import accelerator, device_memory_bytes
from keras_radar.training.engines import Logs
from keras_radar.training.trainee import Trainee

# Lets kernels that don't depend on each other overlap. Most of ours are too small to fill a GPU.
_GPU_OPTIONS = {"xla_gpu_command_buffer_scheduling_mode": "CONCURRENT"}


class SideBySideEngine:
    """Trains a group of members at once, on all the devices that JAX sees."""

    def __init__(self, trainee: Trainee, samples: Samples) -> None:
        self.trainee, self.samples = trainee, samples
        self.runs_ahead = accelerator() is not None

    def prepare(self, members: int, steps: int, batch_size: int) -> int:
        x, y = self.samples.gather(np.arange(batch_size))
        # The metrics' variables must exist before a step is traced.
        build_metrics(self.trainee, x, y)
        size = members
        while True:
            self._compile(size, steps, batch_size)
            use = self.epoch.memory_analysis()
            needed = use.temp_size_in_bytes + use.output_size_in_bytes
            free = 0.8 * device_memory_bytes() - self.samples.x.nbytes
            if needed <= free or size == 1:
                break
            # Groups are made equal, since a short last one is filled up with idle copies.
            fitting = max(1, int(size * free / needed))
            size = math.ceil(members / math.ceil(members / fitting))
        self.on_device = jax.block_until_ready(jax.device_put(self.samples, self.everywhere))
        return size

    def time_epoch(self, steps: int, batch_size: int) -> None:
        return None

    def _compile(self, size: int, steps: int, batch_size: int) -> None:
        # Members are shared out among the devices; any devices left over split each batch.
        devices = jax.local_devices()
        across = math.gcd(size, len(devices))
        along = math.gcd(batch_size, len(devices) // across)
        mesh = Mesh(np.reshape(devices[: across * along], (across, along)), ("members", "batch"))
        self.everywhere = NamedSharding(mesh, PartitionSpec())
        self.by_member = NamedSharding(mesh, PartitionSpec("members"))
        by_sample = NamedSharding(mesh, PartitionSpec("members", None, "batch"))
        stacked = [
            jax.ShapeDtypeStruct((size, *variable.shape), variable.dtype)
            for variable in self.trainee.state_variables
        ]
        epoch = jax.jit(
            jax.vmap(self._member_epoch, in_axes=(0, 0, 0, None)),
            in_shardings=(self.by_member, by_sample, self.by_member, self.everywhere),
            out_shardings=self.by_member,
            donate_argnums=0,
        )
        batches = jax.ShapeDtypeStruct((size, steps, batch_size), np.int32)
        rates = jax.ShapeDtypeStruct((size, steps), np.float32)
        lowered = epoch.lower(stacked, batches, rates, self.samples)
        try:
            self.epoch = lowered.compile(_GPU_OPTIONS if devices[0].platform == "gpu" else None)
        except jax.errors.JaxRuntimeError:
            # XLA's options are not a stable interface, and speed is all that this one gives.
            self.epoch = lowered.compile()
        self.size = size

    def _member_epoch(self, values: list[Any], batches: Any, rates: Any, samples: Samples) -> Any:
        def step(state: Any, batch: Any) -> Any:
            index, rate = batch
            logs, state = self.trainee.train_step(state, (*samples.gather(index), rate[None]))
            return tuple(map(list, state)), logs

        first = len(self.trainee.trainable_variables)
        second = first + len(self.trainee.non_trainable_variables)
        metrics = [jnp.zeros(v.shape, v.dtype) for v in self.trainee.metrics_variables]
        state = (values[:first], values[first:second], values[second:], metrics)
        (weights, others, optimizer, _), logs = jax.lax.scan(step, state, (batches, rates))
        return weights + others + optimizer, {name: running[-1] for name, running in logs.items()}

    def _filled(self, members: Sequence[Any] | np.ndarray) -> np.ndarray:
        return np.stack([members[index % len(members)] for index in range(self.size)])

    def load(self, states: Sequence[State]) -> None:
        self.count = len(states)
        stacked = [self._filled(values) for values in zip(*states, strict=True)]
        self.values = jax.device_put(stacked, self.by_member)

    def run_epoch(self, batches: np.ndarray, rates: np.ndarray) -> Callable[[], Logs]:
        arguments = self._filled(batches), self._filled(rates).astype(np.float32), self.on_device
        self.values, logs = self.epoch(self.values, *arguments)

        def wait() -> Logs:
            done = jax.device_get(logs)
            return [{name: float(done[name][i]) for name in done} for i in range(self.count)]

        return wait

    def states(self) -> list[State]:
        stacked = [np.array(values) for values in jax.device_get(self.values)]
        return [[values[index] for values in stacked] for index in range(self.count)]
