"""Metrics and calibration. The names of `explanation` and `auditing` can be had from here too."""

import importlib
from typing import Any

import lazy_loader

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    for part in map(importlib.import_module, ("keras_radar.explanation", "keras_radar.auditing")):
        if name in part.__all__:
            return getattr(part, name)
    return _own(name)
