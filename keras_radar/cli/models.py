"""Starting Keras for the models that a command names, and reading data for a trained one."""

import contextlib
import os
import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_radar.cli.backend import start_keras
from keras_radar.cli.data_options import DataChoice

if TYPE_CHECKING:
    from keras_radar.datasets import Dataset


def start_for(
    *models: str, code: Path | None = None, training: bool = False, jobs: int = 1
) -> None:
    """Imports Keras, on PyTorch if a model needs that, and then the user's `--code`."""
    if any(map(needs_torch, models)):
        os.environ.setdefault("KERAS_BACKEND", "torch")
    if jobs > 1:
        from keras_radar.runs.workers import SHARED_GPU

        os.environ.update(SHARED_GPU | dict(os.environ))
    start_keras(models[0] if training and models else None)
    if code:
        from keras_radar.models.code import run_file

        run_file(code)


def needs_torch(model: str) -> bool:
    """Tells whether a Python file imports PyTorch, or a stored model holds a torch module."""
    with contextlib.suppress(OSError, zipfile.BadZipFile, KeyError, RuntimeError):
        if ".py:" in model.lower():
            source = Path(model.rpartition(":")[0]).expanduser().read_bytes()
            return bool(re.search(rb"^\s*(import|from) +torch\b", source, re.MULTILINE))
        path = Path(model).expanduser()
        with zipfile.ZipFile(path / "model.keras" if path.is_dir() else path) as archive:
            return b"keras_radar>TorchGraph" in archive.open("config.json").read(2**24)
    return False


def model_and_data(
    model: str, choice: DataChoice, default: str | None = None
) -> tuple[Any, "Dataset"]:
    """Returns a trained model, and the chosen data, read as its own was unless told otherwise.

    Without a choice, the data is `default`, or else the simulated set that fits the model.
    """
    from keras_radar.runs import sources

    loaded = sources.load_model(model) if sources.is_stored(model) else None
    default = default or sources.simulated_for(loaded)
    name = choice.options.get("dataset", None if "source" in choice.options else default)
    recorded = sources.recorded_options(loaded, name)
    if "seed" in recorded:
        recorded["data_seed"] = recorded.pop("seed")
    if choice.options.get("snr_db", 0) is None:
        recorded.pop("clutter", None)
    data = DataChoice(recorded | choice.options).load(default, sources.recorded_reading(loaded))
    return loaded or model, data
