"""Reading and writing `.keras` files."""

import zipfile
from pathlib import Path

import keras

from keras_radar.errors import DataError, first_line
from keras_radar.files import write_whole


def save_model(model: keras.Model, path: Path) -> None:
    """Writes the model, whole or not at all."""
    with write_whole(path) as partial:
        model.save(partial)


def read_model(path: Path) -> keras.Model:
    """Reads a model in Keras' safe mode, without its optimiser."""
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise DataError(f"{path} is not a whole .keras file. Give one that model.save wrote.")
    try:
        return keras.saving.load_model(path, compile=False)
    except Exception as error:  # A damaged file can fail anywhere in ZIP, JSON, HDF5 or Keras.
        if "TorchGraph" in str(error) and keras.backend.backend() != "torch":
            raise DataError(f"{path} holds a torch module. Set KERAS_BACKEND=torch.") from error
        cause: BaseException = error
        while inner := cause.__cause__ or cause.__context__:  # Keras wraps it at each level.
            cause = inner
        reason = first_line(cause).partition(". ")[0].rstrip(".")
        raise DataError(
            f"Can't load the model {path}: {reason}. If it has layers of your own, import and "
            "register them, or on the command line name their file with --code FILE.py."
        ) from error
