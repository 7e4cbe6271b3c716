"""Follows a page as its reader would: each block in turn, in a folder and a home of its own."""

import contextlib
import multiprocessing
import os
import re
import runpy
import shlex
import subprocess
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from tests.docs.pages import CHECKOUT, blocks, saved_as

NOT_RUN = {
    "pip install": "It needs a package registry.",
    r"make |(\w+=\w+ )?\.venv/bin/": "It needs the checkout's own environment.",
    r"KERASTUNER_TUNER_ID=": "It needs GPUs, and a chief that listens on a port.",
    r"tensorflow_model_server": "It starts a server that is no Python package.",
    r"python -m benchmarks": "It times full-size jobs on an idle machine.",
    r"python -m presets": "It trains at full length, and writes into the package.",
}
"""How the lines start that can't run in CI, and why. The options of our own are still parsed."""

SITE = Path(__file__).with_name("site")


@contextlib.contextmanager
def reader(backend):
    """Yields `follow` in a process of its own, which has a tiny budget and no network."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, [backend]) as pool:

        def run(*arguments):
            failure = pool.submit(_failure, *arguments).result()
            assert failure is None, failure

        yield run


def _failure(*arguments):
    """Returns any failure as text: an error's causes can't always be pickled."""
    try:
        follow(*arguments)
    except AssertionError:
        return traceback.format_exc()


def _prepare(backend):
    os.environ.pop("TFDS_DATA_DIR", None)
    os.environ.update(
        KERAS_BACKEND=backend,
        CUDA_VISIBLE_DEVICES="-1",
        OMP_NUM_THREADS="1",
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        PYTHONPATH=str(SITE),
    )
    runpy.run_path(SITE / "sitecustomize.py")
    from tests.docs import tiny_budget

    tiny_budget.cut()


def follow(page, text, folder):
    """Runs the page's `python` and `sh` blocks. A failure gives the page and the line."""
    from tests.docs.given_files import give

    for name in ("tfds_builders", "tuning"):
        (folder / name).symlink_to(CHECKOUT / name)
    with contextlib.chdir(folder), mock.patch.dict(os.environ, HOME=str(folder / "home")):
        names = {"__name__": "__main__", **give(text)}
        for language, first, code in blocks(text):
            if name := saved_as(language, code):
                Path(name).write_text(code, encoding="utf-8")
            elif language == "python":
                with _at(page, first):
                    exec(compile("\n" * (first - 1) + code, CHECKOUT / page, "exec"), names)
            elif language == "sh":
                for number, line in enumerate(code.replace("\\\n", " ").splitlines(), first):
                    with _at(page, number):
                        _shell(line)


@contextlib.contextmanager
def _at(page, line):
    try:
        yield
    except (Exception, SystemExit) as error:
        raise AssertionError(f"{page}, line {line}: {error!r}") from error


def _shell(line):
    words = [os.path.expanduser(word) for word in shlex.split(line, comments=True)]  # noqa: PTH111
    if any(re.match(start, line) for start in NOT_RUN):
        words = [word for word in words if word != "&" and not re.match(r"[A-Z_]+=", word)]
        if _is_ours(words):
            with mock.patch("typer.core.TyperCommand.invoke"):
                _run_ours(words)
        elif words[0] == "make":
            subprocess.run([*words, "--dry-run"], cwd=CHECKOUT, check=True)
    elif words[-2:-1] == [">"] and _is_ours(words):
        with Path(words[-1]).open("w") as file, contextlib.redirect_stdout(file):
            _run_ours(words[:-2])
    elif _is_ours(words):
        _run_ours(words)
    else:
        subprocess.run(["bash", "-ec", line], check=True)


def _is_ours(words):
    return words[:1] in (["keras-radar"], ["python"])


def _run_ours(words):
    """Runs a command in this process, where the budget is cut and Keras is already loaded."""
    words = ["python", "-m", "keras_radar", *words[1:]] if words[0] == "keras-radar" else words
    run, arguments = (
        (runpy.run_module, words[2:]) if words[1] == "-m" else (runpy.run_path, words[1:])
    )
    with mock.patch.object(sys, "argv", arguments):
        try:
            run(arguments[0], run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
