"""Choosing and starting the Keras backend, which must be done before Keras is imported."""

import atexit
import contextlib
import gc
import importlib.metadata
import importlib.util
import logging
import os
import platform
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from keras_radar.cli import processor
from keras_radar.errors import MissingExtraError, check_choice

log = logging.getLogger(__name__)

CACHE_BYTES = 2**30
"""The size to which each command trims JAX's compiled programs as it starts."""

# From the fastest, for most of the zoo. docs/speed.md has the measurements.
_ON_CPU = ("tensorflow", "torch", "jax")
_ON_CPU_FOR = dict.fromkeys(("hrrpnet", "cnn1d"), ("tensorflow", "jax", "torch"))
# Keras imports these if they are installed, for parts of it that no command uses.
_UNUSED_BY_KERAS = ("matplotlib", "pandas", "scipy.signal", "sklearn")
# TensorFlow's libraries write such lines as they load, before any setting applies.
_ROUTINE_LINE = re.compile(
    r"I\d{4} |[-\d]+ [:.\d]+: I |WARNING: All log messages before absl::InitializeLog"
)


def has_gpu() -> bool:
    """Tells whether an NVIDIA GPU is visible, on Linux, WSL or Windows."""
    if platform.system() == "Windows":
        found = shutil.which("nvidia-smi") is not None
    else:
        found = any(Path(p).exists() for p in ("/dev/nvidiactl", "/usr/lib/wsl/lib/nvidia-smi"))
    return found and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _has_apple_gpu() -> bool:
    return (platform.system(), platform.machine()) == ("Darwin", "arm64")


def _gpu_backend() -> str | None:
    """Returns JAX, or else PyTorch, if its installed build is made for this machine's GPU."""
    if has_gpu():
        plugin, toolkit = "jax.cuda", "cuda"
    elif Path("/dev/kfd").exists():  # AMD's driver.
        plugin, toolkit = "jax.rocm", "hip"
    else:
        return "torch" if _has_apple_gpu() and importlib.util.find_spec("torch") else None
    if any(re.match(plugin, found.name or "") for found in importlib.metadata.distributions()):
        return "jax"
    torch = importlib.util.find_spec("torch")
    # This small file is `torch.version`. Importing it would load all of PyTorch.
    if (
        torch
        and torch.origin
        and runpy.run_path(f"{Path(torch.origin).parent}/version.py")[toolkit]
    ):
        return "torch"
    return None


def fastest_backend(model: str | None = None) -> str:
    """Returns the installed backend that is fastest, at training `model` if one is named."""
    for name in (_gpu_backend(), *_ON_CPU_FOR.get((model or "").lower(), _ON_CPU)):
        if name and importlib.util.find_spec(name):
            return name
    raise MissingExtraError("Keras has no backend here, and", "jax")


def _unused_gpu_advice(backend: str, *, named_by_user: bool) -> str | None:
    """Returns how to move a backend that runs on the CPU to the GPU, if the user has one."""
    variable = {"jax": "JAX_PLATFORMS", "torch": "KERAS_TORCH_DEVICE"}.get(backend)
    if not (has_gpu() or _has_apple_gpu()) or (variable and os.environ.get(variable) == "cpu"):
        return None
    ready = _gpu_backend()
    if ready == backend:
        update = "the driver that nvidia-smi shows" if has_gpu() else "macOS"
        return f"{backend} is built for it, but could not start it. Update {update}."
    if ready:
        return f"Set KERAS_BACKEND={ready} to use it."
    first = "Unset KERAS_BACKEND. " if named_by_user else ""
    if platform.system() == "Windows":
        # pip alone finds only PyTorch's CPU build there. uv picks the build for the driver.
        python = subprocess.list2cmdline([sys.executable, "-m"])
        return (
            f"{first}Using it needs PyTorch's CUDA build. Run: {python} pip install uv, and then: "
            f"{python} uv pip install --torch-backend auto --reinstall-package torch torch"
        )
    return first + str(MissingExtraError("Using it", "cuda" if has_gpu() else "torch"))


def cache_compilations() -> None:
    """Has JAX keep its compiled programs between commands, unless the user chose their folder.

    Call it before JAX is imported. Worker processes inherit the setting.
    """
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = platformdirs.user_cache_path("keras-radar") / "jax"
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # JAX's own limit reads the whole folder at every write, and fails for good after a kill.
    with contextlib.suppress(FileNotFoundError):  # Another command is trimming it.
        files, size = {file: file.stat() for file in folder.glob("*-cache")}, 0
        for file in sorted(files, key=lambda file: files[file].st_atime, reverse=True):
            size += files[file].st_size
            if size > CACHE_BYTES:
                file.unlink()


@contextlib.contextmanager
def _without_routine_lines() -> Iterator[None]:
    """Holds standard error back, native code's too, and passes on all but the routine lines."""
    saved = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            held.seek(0)
            for line in held.read().splitlines():
                if not _ROUTINE_LINE.match(line):
                    log.warning("%s", line)


def _import_keras(backend: str) -> None:
    """Imports Keras as if no other backend and no optional package were installed.

    That saves seconds. They can all be imported afterwards, but Keras goes on without them,
    so this is for the command's own process alone.
    """
    others = [name for name in _ON_CPU if name != backend]
    hidden = [name for name in (*others, *_UNUSED_BY_KERAS) if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    # JAX's cache would load TensorFlow to open its files.
    os.environ.setdefault("EPATH_USE_TF", "false")
    # The imports make a great many lasting objects, which each collection would search again.
    gc.disable()
    try:
        import keras

        keras.KerasTensor([1])  # Keras looks for TensorFlow here, and then never again.
    finally:
        gc.freeze()
        gc.enable()
        if backend == "torch":  # Triton lists its objects as leaks unless they are collected.
            atexit.register(gc.unfreeze)
        for name in hidden:
            del sys.modules[name]


def _choose_and_import(model: str | None) -> None:
    name = os.environ.get("KERAS_BACKEND") or fastest_backend(model)
    check_choice("KERAS_BACKEND", name, _ON_CPU)
    if not importlib.util.find_spec(name):
        raise MissingExtraError(f"KERAS_BACKEND={name}", name)
    os.environ["KERAS_BACKEND"] = name
    processor.keep_freed_memory()
    if "avx2" in processor.features():
        # TensorFlow leaves these kernels off on most such processors, where they are faster too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if name == "jax":
        cache_compilations()
    elif name == "torch":
        # Apple's GPUs lack some operations, which then run on the CPU.
        os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    elif has_gpu() and os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3":
        # At the command line's usual level, TensorFlow would not say why it can't use the GPU.
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "1"
    _import_keras(name)


def start_keras(model: str | None = None) -> None:
    """Imports Keras on `KERAS_BACKEND`, else on the `fastest_backend`, and says which it took."""
    named_by_user = bool(os.environ.get("KERAS_BACKEND"))
    with _without_routine_lines():
        if "keras" not in sys.modules:
            _choose_and_import(model)
        import keras

        from keras_radar.training import devices

        device = devices.describe_device()
    # TensorFlow takes the tracing of several models for the retracing of one, and warns.
    logging.getLogger("tensorflow").addFilter(_is_not_about_retracing)
    log.info("Backend: %s", device)
    if devices.accelerator():
        return
    if advice := _unused_gpu_advice(keras.backend.backend(), named_by_user=named_by_user):
        log.warning("Warning: This machine's GPU is not in use. %s", advice)


def _is_not_about_retracing(record: logging.LogRecord) -> bool:
    return "triggered tf.function retracing" not in record.getMessage()
