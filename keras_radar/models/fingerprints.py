"""Hashes that change when a model's weights or the user's code do."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_radar.keras_internals import all_layers
from keras_radar.models.state import torch_modules


def weights_fingerprint(model: keras.Model) -> str:
    """Returns a hash of the model's weights."""
    digest = hashlib.sha256()
    for weight in model.get_weights():
        digest.update(np.ascontiguousarray(weight).tobytes())
    return digest.hexdigest()


def is_plain(value: Any) -> bool:
    """Tells whether the value is a number, a text, `None` or a list of those."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, str | int | float)


def code_text(value: Any) -> str:
    """Returns a text that changes when a function, class or loss of the user's is edited."""
    if isinstance(value, functools.partial):
        return code_text(value.func) + repr([_plain_values(value.keywords)])
    if hasattr(value, "get_config") and not inspect.isclass(value):
        return code_text(type(value)) + _plain_values(value.get_config())
    if getattr(value, "__module__", "").split(".")[0] in ("keras", "keras_radar", "torch"):
        return value.__name__
    # A notebook or a prompt keeps no source of a class, but its methods have their bytecode.
    parts = vars(value).values() if inspect.isclass(value) else [value]
    functions = [inspect.unwrap(part) for part in parts if inspect.isfunction(part)]
    return "".join(_bytecode(function.__code__) for function in functions)


def _bytecode(code: Any) -> str:
    constants = [
        _bytecode(c) if inspect.iscode(c) else c
        for c in code.co_consts
        if not isinstance(c, frozenset)
    ]
    return repr((code.co_code, code.co_names, constants))


def _plain_values(values: Mapping[str, Any]) -> str:
    return repr({key: value for key, value in values.items() if is_plain(value) and key != "name"})


def code_fingerprint(make: Any, built: keras.Model) -> str:
    """Returns a hash of the user's function, its layers' code and options, and its weights."""
    texts = [code_text(make), weights_fingerprint(built)]
    for layer in all_layers(built)[1:]:
        texts.append(code_text(type(layer)))
        if isinstance(layer, keras.Model | keras.layers.TorchModuleWrapper):
            continue  # Their configs hold their parts, which come next.
        with contextlib.suppress(NotImplementedError):
            texts.append(_plain_values(layer.get_config()))
    for module in torch_modules(built):
        texts += [code_text(type(part)) + _plain_values(vars(part)) for part in module.modules()]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]
