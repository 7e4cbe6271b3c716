"""What runs the epochs, and the engine that works on every backend."""

import contextlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import keras
import numpy as np

from keras_radar.models.state import State, read, write
from keras_radar.training.batches import Samples
from keras_radar.training.trainee import Trainee

Logs = list[dict[str, float]]
"""An epoch's metrics, for each member."""


class Engine(Protocol):
    """Trains a group of members, each from its own state."""

    runs_ahead: bool
    """Whether `run_epoch` returns at once, leaving the work to an accelerator."""

    def prepare(self, members: int, steps: int, batch_size: int) -> int:
        """Compiles for at most `members` at once, and returns how many it takes."""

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
    """Trains one member at a time through Keras' `fit`."""

    runs_ahead = False

    def __init__(self, trainee: Trainee, samples: Samples) -> None:
        self.trainee, self.samples = trainee, samples

    def prepare(self, members: int, steps: int, batch_size: int) -> int:
        # Two steps at a rate of 0 trace and compile. `load` undoes whatever else they change.
        self.run_epoch(np.broadcast_to(np.arange(batch_size), (1, 2, batch_size)), np.zeros((1, 2)))
        return 1

    def load(self, states: Sequence[State]) -> None:
        write(self.trainee.state_variables, states[0])

    def run_epoch(self, batches: np.ndarray, rates: np.ndarray) -> Callable[[], Logs]:
        epoch = _Epoch(self.samples, batches[0], rates[0])
        with _seeded_dropout(zlib.crc32(batches.tobytes())):
            history = self.trainee.fit(epoch, shuffle=False, verbose=0).history
        return lambda: [{name: float(values[0]) for name, values in history.items()}]

    def states(self) -> list[State]:
        return [read(self.trainee.state_variables)]
