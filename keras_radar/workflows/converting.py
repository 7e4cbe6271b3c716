"""The `convert` command."""

import os
from pathlib import Path

from keras_radar.datasets import portable
from keras_radar.datasets.containers import Dataset
from keras_radar.errors import OptionError, OutputError
from keras_radar.files import write_whole


def convert(data: Dataset, out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Saves a dataset as one `.npz` file, which `datasets.load("custom", out)` reads back.

    The file keeps the splits, class names, `meta`, clean samples and whether it is simulated.

    Args:
        data: The dataset.
        out: The file to write.
        overwrite: Replaces a file that `convert` wrote, unless `data` was read from it.

    Returns:
        The file's path.
    """
    path = check_destination(out, overwrite=overwrite)
    read = [*data.options.get("source", []), *data.train.meta.get("file", [])]
    read += list(data.test.meta.get("file", []))
    if path.exists() and any(path.resolve() == Path(file).resolve() for file in set(read)):
        raise OutputError(f"The data was read from {path}. Give --out another name.")
    with write_whole(path) as partial:
        portable.write(data, partial)
        check_destination(out, overwrite=overwrite)  # Another may have written it meanwhile.
    return path


def check_destination(out: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Returns the path that `convert` would write, or raises what it would."""
    path = Path(out).expanduser()
    if path.suffix.lower() != ".npz":
        raise OptionError(f"--out must name a .npz file, but is {path}.")
    if path.exists() and not portable.is_converted(path):
        raise OutputError(
            f"{path} exists, and `convert` did not write it. Give --out another name."
        )
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists. Give another name, or --overwrite to replace it.")
    return path
