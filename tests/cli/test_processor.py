"""What a command sets up for speed on the CPU."""

import os
import platform
import subprocess
import sys

import pytest

from keras_radar.cli import backend, processor

COUNT_FAULTS = """
import resource, sys
from keras_radar.cli.processor import keep_freed_memory
if sys.argv[1] == "keep":
    keep_freed_memory()
def step():
    blocks = [b"x" * 2**22 for _ in range(8)]
step()
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(10):
    step()
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="They are glibc's settings")
def test_steps_reuse_their_memory_without_page_faults():
    clean = {name: value for name, value in os.environ.items() if name not in processor.ALLOCATOR}
    usual, kept = (
        int(subprocess.check_output([sys.executable, "-c", COUNT_FAULTS, word], env=clean))
        for word in ("usual", "keep")
    )
    assert kept < usual / 10


@pytest.mark.parametrize(
    ("model", "missing", "expected"),
    [
        ("itavit", None, "tensorflow"),
        ("hrrpnet", "tensorflow", "jax"),
        ("sarnet", "tensorflow", "torch"),
    ],
)
def test_the_backend_suits_the_model(model, missing, expected, monkeypatch):
    monkeypatch.setattr(backend, "_gpu_backend", lambda: None)
    monkeypatch.setattr(backend.importlib.util, "find_spec", lambda name: name != missing)
    assert backend.fastest_backend(model) == expected
