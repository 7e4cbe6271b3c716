"""The precision that each kind of GPU gets, on made-up devices."""

import sys
from types import SimpleNamespace

import keras
import pytest

from keras_radar.training import devices

FAST, PLAIN = "mixed_bfloat16", "float32"


@pytest.fixture
def precision_on(monkeypatch):
    def find(backend, **module):
        monkeypatch.setattr(keras.backend, "backend", lambda: backend)
        monkeypatch.setattr(devices, "accelerator", lambda: "a GPU")
        monkeypatch.setitem(sys.modules, backend, SimpleNamespace(**module))
        return devices.fast_precision()

    return find


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ({"platform": "gpu", "compute_capability": "7.5"}, PLAIN),
        ({"platform": "gpu", "compute_capability": "12.0"}, FAST),
        ({"platform": "gpu", "compute_capability": "gfx942"}, FAST),
        ({"platform": "gpu", "compute_capability": "gfx1030"}, PLAIN),
        ({"platform": "tpu"}, FAST),
        ({"platform": "METAL"}, PLAIN),
    ],
)
def test_jax_takes_bfloat16_where_it_is_native(precision_on, device, expected):
    assert precision_on("jax", local_devices=lambda: [SimpleNamespace(**device)]) == expected


@pytest.mark.parametrize(
    ("hip", "gpu", "expected"),
    [
        (None, {"major": 7}, PLAIN),
        (None, {"major": 9}, FAST),
        ("7.0", {"major": 9, "gcnArchName": "gfx90a:sramecc+:xnack-"}, FAST),
        ("7.0", {"major": 10, "gcnArchName": "gfx1030"}, PLAIN),
        (None, {}, PLAIN),  # Apple's.
    ],
)
def test_torch_takes_bfloat16_where_it_is_native(precision_on, hip, gpu, expected):
    cuda = SimpleNamespace(
        is_available=lambda: bool(gpu), get_device_properties=lambda: SimpleNamespace(**gpu)
    )
    assert precision_on("torch", cuda=cuda, version=SimpleNamespace(hip=hip)) == expected
