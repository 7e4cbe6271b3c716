"""The choice of a backend and the advice about an unused GPU, on made-up machines."""

import logging
import os
from pathlib import Path
from types import SimpleNamespace

import keras
import pytest

from keras_radar.cli import backend
from keras_radar.training import devices

# The system, the processor, and what the GPU's driver leaves there.
MACHINES = {
    "linux": ("Linux", "x86_64", None),
    "linux nvidia": ("Linux", "x86_64", "/dev/nvidiactl"),
    "linux amd": ("Linux", "x86_64", "/dev/kfd"),
    "wsl nvidia": ("Linux", "x86_64", "/usr/lib/wsl/lib/nvidia-smi"),
    "wsl intel": ("Linux", "x86_64", "/dev/dxg"),
    "windows": ("Windows", "AMD64", None),
    "windows nvidia": ("Windows", "AMD64", "nvidia-smi"),
    "mac": ("Darwin", "arm64", None),
}


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Makes up a machine that has TensorFlow and these packages. `torch+cuda` names a build."""

    def make(name, packages):
        system, processor, driver = MACHINES[name]
        builds = dict(package.partition("+")[::2] for package in ["tensorflow", *packages.split()])
        toolkits = (f"{kit} = {builds.get('torch') == kit or None}" for kit in ("cuda", "hip"))
        (tmp_path / "version.py").write_text("\n".join(toolkits))
        spec = SimpleNamespace(origin=str(tmp_path / "__init__.py"))
        exists, drivers = Path.exists, {driver for *_, driver in MACHINES.values()}

        def made_up_exists(path, **options):
            return str(path) == driver if str(path) in drivers else exists(path, **options)

        def distributions(name=None):
            needs = ['jax[cuda13]; extra == "cuda"', 'torch; extra == "torch"']
            return [SimpleNamespace(name=package, requires=needs) for package in builds]

        monkeypatch.setattr("platform.system", lambda: system)
        monkeypatch.setattr("platform.machine", lambda: processor)
        monkeypatch.setattr("shutil.which", lambda program: driver if program == driver else None)
        monkeypatch.setattr(Path, "exists", made_up_exists)
        monkeypatch.setattr("importlib.metadata.distributions", distributions)
        monkeypatch.setattr("importlib.util.find_spec", lambda n: spec if n in builds else None)
        for variable in ("CUDA_VISIBLE_DEVICES", "JAX_PLATFORMS", "KERAS_TORCH_DEVICE"):
            monkeypatch.delenv(variable, raising=False)

    return make


@pytest.fixture
def start(monkeypatch, caplog):
    """Starts a backend that finds this device, and returns the messages."""
    monkeypatch.setattr(logging.getLogger("keras_radar"), "propagate", True)

    def run(name, find_device=lambda: None):
        monkeypatch.setattr(keras.backend, "backend", lambda: name)
        monkeypatch.setattr(devices, "accelerator", find_device)
        with caplog.at_level(logging.WARNING, "keras_radar"):
            backend.start_keras()
        return caplog.text

    return run


@pytest.mark.parametrize(
    ("name", "packages", "expected"),
    [
        ("linux", "jax jax-cuda13-plugin torch+cuda", "tensorflow"),
        ("linux nvidia", "jax jax_cuda12_plugin torch+cuda", "jax"),
        ("linux nvidia", "jax torch+cuda", "torch"),
        ("linux nvidia", "jax torch triton", "tensorflow"),
        ("linux amd", "jax jax-rocm7-plugin", "jax"),
        ("linux amd", "jax torch+hip", "torch"),
        ("linux amd", "jax jax-cuda13-plugin torch+cuda", "tensorflow"),
        ("wsl nvidia", "jax jax-cuda13-plugin", "jax"),
        ("windows", "torch+cuda", "tensorflow"),
        ("windows nvidia", "jax torch+cuda", "torch"),
        ("windows nvidia", "jax torch", "tensorflow"),
        ("mac", "jax torch", "torch"),
        ("mac", "jax", "tensorflow"),
    ],
)
def test_a_backend_that_is_built_for_the_gpu_comes_first(machine, name, packages, expected):
    machine(name, packages)
    assert backend.fastest_backend() == expected


@pytest.mark.parametrize(
    ("name", "packages", "running", "advice"),
    [
        ("linux nvidia", "", "tensorflow", "-m pip install 'jax[cuda13]'"),
        ("linux nvidia", "", "tensorflow", "not in use. Using it needs"),
        ("linux nvidia", "torch", "torch", "Unset KERAS_BACKEND. Using it needs"),
        ("linux nvidia", "jax jax-cuda13-plugin", "tensorflow", "Set KERAS_BACKEND=jax"),
        ("linux nvidia", "jax jax-cuda13-plugin", "jax", "Update the driver"),
        ("windows nvidia", "torch", "tensorflow", "--torch-backend auto"),
        ("mac", "", "tensorflow", "-m pip install torch"),
    ],
)
def test_an_unused_gpu_gets_advice(machine, start, monkeypatch, name, packages, running, advice):
    machine(name, packages)
    monkeypatch.setenv("KERAS_BACKEND", running if "KERAS_BACKEND" in advice else "")
    messages = start(running)
    assert "GPU is not in use" in messages
    assert advice in messages


@pytest.mark.parametrize(
    ("name", "variables", "device"),
    [
        ("linux", {}, None),
        ("wsl intel", {}, None),
        ("linux nvidia", {}, "NVIDIA H100"),
        ("linux nvidia", {"CUDA_VISIBLE_DEVICES": "-1"}, None),
        ("linux nvidia", {"JAX_PLATFORMS": "cpu"}, None),
    ],
)
def test_a_gpu_that_is_absent_used_or_turned_off_gets_none(
    machine, start, monkeypatch, name, variables, device
):
    machine(name, "jax")
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    assert not start("jax", lambda: device)


def test_the_backends_own_warning_is_passed_on(start):
    lines = [
        b"WARNING: All log messages before absl::InitializeLog() is called are written to STDERR\n"
        b"I0000 00:00:1.2 34 port.cc:153] oneDNN custom operations are on.\n"
        b"W0000 00:00:1.2 34 gpu_device.cc:2342] Cannot dlopen some GPU libraries.\n"
    ]

    def find_device():
        while lines:
            os.write(2, lines.pop())

    messages = start("tensorflow", find_device)
    assert "Cannot dlopen some GPU libraries" in messages
    assert "oneDNN" not in messages
    assert "absl" not in messages
