"""Getting the most from the CPU. These settings are the whole process's: for commands alone."""

import contextlib
import ctypes
import os
import platform
from pathlib import Path

ALLOCATOR = {
    "MALLOC_TRIM_THRESHOLD_": (-1, 2**30),
    "MALLOC_TOP_PAD_": (-2, 2**26),
    "MALLOC_MMAP_THRESHOLD_": (-3, 2**25),
}
"""glibc's variables, each with its number in `mallopt` and our value in bytes."""


def keep_freed_memory() -> None:
    """Stops glibc from handing a step's memory back, to fault it in again at the next step.

    Worker processes inherit the settings. Any that the user has made stay as they are.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    for variable, (number, size) in ALLOCATOR.items():
        if variable not in os.environ:
            os.environ[variable] = str(size)
            ctypes.CDLL(None).mallopt(number, size)


def features() -> set[str]:
    """Returns the names of the processor's features on Linux, such as `avx2`, and else none."""
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return next((set(line.split()[2:]) for line in lines if line.startswith("flags")), set())
    return set()
