"""Running a Python file that the user has named, as in `FILE.py:FUNCTION`."""

import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import keras

from keras_radar.errors import OptionError, check_choice, first_line

MODULE_PREFIX = "keras_radar_user_code_"


def names_function(value: Any) -> bool:
    """Tells whether the value is a text such as `FILE.py:FUNCTION`, or lacks only the function."""
    return isinstance(value, str) and (".py:" in value.lower() or value.lower().endswith(".py"))


def function_in(name: str) -> Callable[..., Any]:
    """Returns the function or class that `FILE.py:FUNCTION` names."""
    file, function = (name, "") if name.lower().endswith(".py") else name.rsplit(":", 1)
    module = run_file(file)
    own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    if not function:
        raise OptionError(
            f"Name a function of the file, as in {file}:{own[-1] if own else 'build'}."
        )
    if not callable(getattr(module, function, None)):
        check_choice(f"function of {file}:", function, own)
    return getattr(module, function)


def run_file(file: str | os.PathLike[str]) -> ModuleType:
    """Imports a file, and lets saved models be loaded that hold its layers."""
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise OptionError(f"There is no Python file {os.fspath(file)!r}. Check the path.")
    module = _imported(path, path.read_bytes())
    for value in vars(module).values():
        is_own = inspect.isclass(value) and not value.__module__.startswith("keras.")
        if is_own and issubclass(value, keras.Layer):
            keras.saving.get_custom_objects()[keras.saving.get_registered_name(value)] = value
    return module


@functools.cache
def _imported(path: Path, source: bytes) -> ModuleType:
    name = MODULE_PREFIX + hashlib.sha256(source).hexdigest()[:10]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))  # For the files beside it that it imports.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise OptionError(
            f"Importing {path} raises {type(error).__name__}: {first_line(error)} Mend that, or if "
            'it is a script, put its work under `if __name__ == "__main__":`.'
        ) from error
    return module
