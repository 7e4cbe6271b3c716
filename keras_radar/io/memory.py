"""How much memory there is, and arrays that lie in a scratch file because they would not fit."""

import contextlib
import functools
import math
import mmap
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from keras_radar.errors import OutputError

SCRATCH_VARIABLE = "KERAS_RADAR_SCRATCH"
"""Names the folder of scratch files. By default it is the user's cache folder."""

MEMORY_SHARE = 1 / 8
"""The share of memory that one array may take. A job holds a few such arrays, and a backend."""

_SMALL_BYTES = 2**24


@functools.cache
def memory_bytes() -> int:
    """Returns the machine's memory, or the lowest limit that this process is under."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with contextlib.suppress(ImportError):  # Windows has no such limits.
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_DATA)[0])
    with contextlib.suppress(OSError):
        limits += _cgroup_limits(Path("/proc/self/cgroup").read_text(), Path("/sys/fs/cgroup"))
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits(memberships: str, root: Path) -> list[int]:
    """Returns the limits of a container or batch job, and of the groups above it."""
    files = []
    for _, controller, group in (line.split(":", 2) for line in memberships.splitlines()):
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            own = Path(group.lstrip("/"))
            files += [root / controller / folder / name for folder in (own, *own.parents)]
    texts = [file.read_text().strip() for file in files if file.is_file()]
    return [int(text) for text in texts if text.isdecimal()]


def is_large(size: int) -> bool:
    """Tells whether an array of so many bytes should lie in a file."""
    return size > _SMALL_BYTES and size > MEMORY_SHARE * memory_bytes()


def mapping_of(x: object) -> mmap.mmap | None:
    """Returns the mapped file that an array's values lie in, if they do."""
    while isinstance(x, np.ndarray | memoryview):
        x = x.obj if isinstance(x, memoryview) else x.base
    return x if isinstance(x, mmap.mmap) else None


def allocate(shape: Sequence[int], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Returns an array to be filled, as `np.empty` does. A large one is mapped to a scratch file.

    The file has no name, so it goes when the array does, even if the process is killed.
    """
    size = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    if not is_large(size):
        return np.empty(shape, dtype)
    import platformdirs
    import psutil

    # Not the temporary folder, which many systems keep in memory.
    folder = Path(os.environ.get(SCRATCH_VARIABLE) or platformdirs.user_cache_path("keras-radar"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if size > (free := psutil.disk_usage(str(folder)).free):
            raise OSError(f"only {free / 1e9:,.1f} GB are free")
        with tempfile.TemporaryFile(dir=folder) as file:
            if hasattr(os, "posix_fallocate"):  # Else a disk that fills up ends the process.
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "w+", shape=tuple(shape)))
    except OSError as error:
        raise OutputError(
            f"The samples are too large for memory, and can't take {size / 1e9:,.1f} GB in "
            f"{folder}: {error.strerror or error}. Make room, or name another folder in the "
            f"environment variable {SCRATCH_VARIABLE}."
        ) from error
