"""Choosing the Keras backend, which must be done before Keras is imported."""

import contextlib
import gc
import importlib.metadata
import importlib.util
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from keras_radar.errors import MissingExtraError, check_choice

log = logging.getLogger(__name__)

# TensorFlow is the fastest for most of the zoo. PyTorch can beat it on ITAViT: see docs/speed.md.
_ON_CPU = ("tensorflow", "torch", "jax")
# Each backend, with how the name of a package that gives it a GPU begins.
_ON_GPU = {"jax": ("jax-cuda", "jax_cuda"), "torch": ("triton",), "tensorflow": ("nvidia",)}
# Keras imports these if they are installed, for parts of it that no command uses.
_UNUSED_BY_KERAS = ("matplotlib", "pandas", "scipy.signal", "sklearn")


def has_gpu() -> bool:
    """Tells whether an NVIDIA GPU is visible, on Linux or WSL."""
    found = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))
    return found and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def fastest_backend() -> str:
    """Returns the fastest backend that is installed, without importing any."""
    order = list(_ON_CPU)
    if has_gpu():
        packages = [package.name or "" for package in importlib.metadata.distributions()]
        ready = [
            name for name, start in _ON_GPU.items() if any(p.startswith(start) for p in packages)
        ]
        order = ready + order
    for name in order:
        if importlib.util.find_spec(name):
            return name
    raise MissingExtraError("Keras has no backend here, and", "jax")


@contextlib.contextmanager
def _without_native_logs() -> Iterator[None]:
    """TensorFlow's libraries write to standard error as they load, before any setting applies."""
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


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
        for name in hidden:
            del sys.modules[name]


def start_keras() -> None:
    """Imports Keras on `KERAS_BACKEND`, else on the `fastest_backend`, and says which it took."""
    with _without_native_logs():
        if "keras" not in sys.modules:
            name = os.environ.get("KERAS_BACKEND") or fastest_backend()
            check_choice("KERAS_BACKEND", name, _ON_CPU)
            if not importlib.util.find_spec(name):
                raise MissingExtraError(f"KERAS_BACKEND={name}", name)
            os.environ["KERAS_BACKEND"] = name
            _import_keras(name)
        from keras_radar.training import devices

        devices.cache_compilations()
        device = devices.describe_device()
    # TensorFlow takes the tracing of several models for the retracing of one, and warns.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    log.info("Backend: %s", device)
