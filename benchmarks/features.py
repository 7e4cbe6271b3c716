"""Every feature beside a plain script: `python -m benchmarks features`.

The cases are in `features.toml`. This process stays small, since a child's peak memory starts from
its parent's.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import inputs
from keras_radar.cli.backend import fastest_backend
from keras_radar.errors import OptionError, check_choice

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SIZES = (53, 51_721)

_PROGRAMS = ("keras-radar", "tfds")
_NARROW = " ".join(f"--set {name}={value}" for name, value in inputs.NARROW.items())
_SCRIPT = """
import gc, time
from pathlib import Path
import numpy as np
import keras_radar as kr
from benchmarks import inputs, plain
n = {n}
{setup}
_before = time.process_time()
{code}
Path("seconds.txt").write_text(str(time.process_time() - _before))
gc.freeze()  # As our commands do: it saves a second at exit.
"""


class _Cost(NamedTuple):
    """CPU seconds, of the whole process and of any timed call in it, and the peak of memory."""

    process: float
    call: float | None
    peak_mb: float


def measure(
    names: Sequence[str] = (), *, small: bool = False, mstar: Path | None = None
) -> Iterator[dict[str, Any]]:
    """Runs each interface of each feature, and its baseline, once, in a fresh process on one core.

    Args:
        names: The features. By default all, but those that need `mstar` only if it is given.
        small: Leaves the large sizes out.
        mstar: The folder of MSTAR's discs, with chips as images.

    Yields:
        A row per feature, size, backend and interface: `cpu_seconds` (user and system) and
        `peak_mb`, the same of the baseline, and the `speedup` over it. A case that fails has its
        `error`.
    """
    possible = [name for name in CASES if mstar or "discs" not in CASES[name].get("needs", ())]
    for name in names:
        check_choice("feature", name, CASES)
        if name not in possible:
            raise OptionError(f"The feature {name} needs --mstar.")
    with tempfile.TemporaryDirectory() as store:
        if mstar:
            Path(store, "discs").symlink_to(mstar.resolve(strict=True))
        for name in names or possible:
            for n in CASES[name].get("sizes", SIZES)[: 1 if small else None]:
                for row in _rows(name, n, Path(store)):
                    print(*row.values(), file=sys.stderr)
                    yield row


def _rows(name: str, n: int, store: Path) -> Iterator[dict[str, Any]]:
    case = CASES[name]
    default = os.environ.get("KERAS_BACKEND") or fastest_backend()
    for backend in case.get("backends", [default]):
        baseline = None
        for interface, code in case["ours"].items():
            row = {"feature": name, "size": n, "backend": backend, "interface": interface}
            try:
                files = {need: _input(need, n, store, default) for need in case.get("needs", ())}
                shared = case.get("setup", ""), n, files, backend
                baseline = baseline or _run(case["baseline"], *shared)
                yield row | _compared(_run(code, *shared), baseline) | {"error": None}
            except subprocess.CalledProcessError as error:
                last = error.output.strip().rpartition("\n")[2]
                yield row | dict.fromkeys(_COLUMNS) | {"error": f"Exit {error.returncode}: {last}"}


_FIGURES = ("cpu_seconds", "peak_mb")
_COLUMNS = (*_FIGURES, *(f"baseline_{name}" for name in _FIGURES), "speedup")


def _compared(ours: _Cost, baseline: _Cost) -> dict[str, float]:
    """A command is timed from start to exit, and then so is its baseline."""
    own, other = ((ours.call and cost.call) or cost.process for cost in (ours, baseline))
    figures = own, ours.peak_mb, other, baseline.peak_mb, other / own
    return {name: float(f"{value:.3g}") for name, value in zip(_COLUMNS, figures, strict=True)}


def _input(name: str, n: int, store: Path, backend: str) -> Path:
    """Returns an input file, which is made at its first use."""
    path = store / name if name in inputs.OF_ONE_SIZE else store / str(n) / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        maker, *needs = inputs.MAKERS[name]
        paths = [str(path), *(str(_input(need, n, store, backend)) for need in needs)]
        _run(f"inputs.{maker.__name__}(n, *map(Path, {paths}))", "", n, {}, backend)
    return path


def _run(code: str, setup: str, n: int, files: dict[str, Path], backend: str) -> _Cost:
    """Runs a command line or Python in a new folder, with empty compilation caches."""
    if code.partition(" ")[0] in _PROGRAMS:
        program, *arguments = shlex.split(code.format(narrow=_NARROW))
        command = [str(Path(sys.executable).with_name(program)), *arguments]
    else:
        command = [sys.executable, "-c", _SCRIPT.format(n=n, setup=setup, code=code)]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        for name, path in files.items():
            Path(folder, name).symlink_to(path)
        environment = os.environ | {
            "KERAS_BACKEND": backend,
            "CUDA_VISIBLE_DEVICES": "-1",
            "OMP_NUM_THREADS": "1",
            "XDG_CACHE_HOME": folder,
            "PYTHONDONTWRITEBYTECODE": "",  # An installed package has its bytecode.
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        child = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        if sys.platform == "linux":  # On more cores, threads that wait would count as CPU time.
            os.sched_setaffinity(child.pid, [min(os.sched_getaffinity(0))])
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise subprocess.CalledProcessError(child.returncode, command, errors.read())
        timed = Path(folder, "seconds.txt")
        call = float(timed.read_text()) if timed.exists() else None
        peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return _Cost(usage.ru_utime + usage.ru_stime, call, peak_mb)
