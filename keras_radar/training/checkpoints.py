"""A group's progress on disk, from which training goes on exactly as it would have."""

import dataclasses
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from keras_radar.errors import OutputError
from keras_radar.files import write_whole
from keras_radar.models.state import State

FORMAT_VERSION = 1


@dataclasses.dataclass
class Checkpoint:
    """Where a group of members stands.

    Attributes:
        states: Each member's variables.
        histories: Each member's rows of metrics, one per finished epoch.
        seconds: The time that those epochs took.
    """

    states: list[State]
    histories: list[list[dict[str, Any]]]
    seconds: float = 0.0

    def save(self, path: Path) -> None:
        """Writes it, whole or not at all."""
        stacked = [np.stack(values) for values in zip(*self.states, strict=True)]
        record = {"format_version": FORMAT_VERSION, "variables": len(stacked)}
        text = json.dumps(record | {"histories": self.histories, "seconds": self.seconds})
        with write_whole(path) as partial:
            np.savez(partial, *stacked, record=np.frombuffer(text.encode(), np.uint8))

    @classmethod
    def load(cls, path: Path, like: "Checkpoint | None" = None) -> "Checkpoint":
        """Reads what `save` wrote. Its variables must have the shapes of those in `like`."""
        try:
            with zipfile.ZipFile(path) as zipped:
                # Reading a whole member checks its checksum, before NumPy trusts its header.
                def array(name: str) -> np.ndarray:
                    return np.load(io.BytesIO(zipped.read(f"{name}.npy")))

                record = json.loads(array("record").tobytes())
                known = record["format_version"] == FORMAT_VERSION
                stacked = [array(f"arr_{i}") for i in range(record["variables"] if known else 0)]
        except Exception as error:  # A torn archive has many ways to fail.
            raise OutputError(
                f"The checkpoint {path} is damaged. Delete it to train that part again."
            ) from error
        states = [list(state) for state in zip(*stacked, strict=True)]
        if not known or (like and _shapes(states) != _shapes(like.states)):
            raise OutputError(
                f"The checkpoint {path} is from another version of keras-radar or Keras. Finish "
                "with that version, or delete it to train that part again."
            )
        return cls(states, record["histories"], record["seconds"])


def _shapes(states: list[State]) -> list[list[tuple[int, ...]]]:
    return [[np.shape(value) for value in state] for state in states]
