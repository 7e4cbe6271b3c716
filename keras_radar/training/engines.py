"""What runs the epochs, and the engine that works on every backend."""

import contextlib
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import keras
import numpy as np

from keras_radar.datasets import store
from keras_radar.keras_internals import run_steps
from keras_radar.models.state import State, read, write
from keras_radar.training.batches import Samples
from keras_radar.training.small_maps import padding_small_maps
from keras_radar.training.trainee import Trainee

Logs = list[dict[str, float]]
"""An epoch's metrics, for each member."""


class Engine(Protocol):
    """Trains a group of members, each from its own state."""

    runs_ahead: bool
    """Whether `run_epoch` returns at once, leaving the work to an accelerator."""

    def prepare(self, members: int, steps: int, batch_size: int) -> int:
        """Compiles for at most `members` at once, and returns how many it takes."""

    def time_epoch(self, steps: int, batch_size: int) -> float | None:
        """Returns an epoch's expected seconds, if less than an epoch can tell. Call `load` next."""

    def load(self, states: Sequence[State]) -> None:
        """Takes up a group."""

    def run_epoch(self, batches: np.ndarray, rates: np.ndarray) -> Callable[[], Logs]:
        """Starts an epoch, and returns a function that waits for its metrics.

        Args:
            batches: Positions in the training split, `(members, steps, batch size)`.
            rates: Learning rates, `(members, steps)`.
        """

    def states(self) -> list[State]:
        """Returns the group's present states."""


class _Epoch(keras.utils.PyDataset):
    """Gathers each batch when it is needed, so that the data is never copied whole."""

    def __init__(self, samples: Samples, batches: np.ndarray, rates: np.ndarray) -> None:
        super().__init__()
        self.samples, self.batches, self.rates = samples, batches, rates

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        # Mapped samples are read from the disk while the steps before them run.
        store.prefetch(self.samples.x, self.batches[step + 2 : step + 3])
        x, y = self.samples.gather(self.batches[step])
        return x, y, np.full(len(y), self.rates[step], np.float32)


@contextlib.contextmanager
def _seeded_dropout(seed: int) -> Iterator[None]:
    """On PyTorch, Keras' dropout draws from the global generator, which no checkpoint holds."""
    if keras.backend.backend() != "torch":
        yield
        return
    import torch

    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


class FitEngine:
    """Trains one member at a time by the steps of Keras' `fit`."""

    runs_ahead = False

    def __init__(self, trainee: Trainee, samples: Samples) -> None:
        self.trainee, self.samples = trainee, samples

    def prepare(self, members: int, steps: int, batch_size: int) -> int:
        self._idle_steps(2, batch_size)
        return 1

    def time_epoch(self, steps: int, batch_size: int) -> float:
        started, count = time.perf_counter(), min(steps, 4)
        self._idle_steps(count, batch_size)
        return (time.perf_counter() - started) * steps / count

    def _idle_steps(self, count: int, batch_size: int) -> None:
        """Takes steps at a rate of 0. `load` undoes whatever else they change."""
        batches = np.broadcast_to(np.arange(batch_size), (1, count, batch_size))
        self.run_epoch(batches, np.zeros((1, count)))

    def load(self, states: Sequence[State]) -> None:
        write(self.trainee.state_variables, states[0])

    def run_epoch(self, batches: np.ndarray, rates: np.ndarray) -> Callable[[], Logs]:
        epoch = _Epoch(self.samples, batches[0], rates[0])
        if keras.backend.backend() == "tensorflow":
            with padding_small_maps(self.trainee):
                logs = run_steps(self.trainee, (epoch[step] for step in range(len(epoch))))
            return lambda: [logs]
        with _seeded_dropout(zlib.crc32(batches.tobytes())):
            history = self.trainee.fit(epoch, shuffle=False, verbose=0).history
        return lambda: [{name: float(values[0]) for name, values in history.items()}]

    def states(self) -> list[State]:
        return [read(self.trainee.state_variables)]
