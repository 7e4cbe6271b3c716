"""Real processes that meet a full disk, a closed pipe or Ctrl-C. None of them needs Keras."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from keras_radar.cli.options import parse_settings

COMMAND = [sys.executable, "-m", "keras_radar"]


@pytest.fixture
def convert(tmp_path):
    x = np.random.default_rng(0).random((40, 64, 1))
    np.savez(tmp_path / "données à lire.npz", x=x, y=np.arange(40) % 2)
    source = ["--dataset", "custom", "--source", "données à lire.npz"]

    def run(**options):
        command = [*COMMAND, "convert", *source, "--out", "ré sultat/a.npz", "--overwrite"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(command, cwd=tmp_path, text=True, **streams | options)

    return run


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_full_disk_leaves_the_old_file(convert, tmp_path):
    assert convert().returncode == 0
    old = (tmp_path / "ré sultat/a.npz").read_bytes()
    done = convert(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Can't write ré sultat/a.npz: File too")
    assert [path.read_bytes() for path in (tmp_path / "ré sultat").iterdir()] == [old]


def test_a_reader_that_leaves_gets_no_complaint(convert, closed_pipe, tmp_path):
    done = convert(stdout=closed_pipe)
    assert done.returncode == 1
    assert "Error" not in done.stderr
    assert (tmp_path / "ré sultat/a.npz").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full")
def test_results_that_cannot_be_written_are_an_error(convert):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = convert(stdout=full)
    assert done.returncode == 2
    assert "No space left on device" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_work_goes_on_when_its_messages_have_no_reader(closed_pipe):
    script = """
import logging
from keras_radar.cli.app import app, main
@app.command()
def work():
    logging.getLogger("keras_radar.work").info("Halfway.")
    print("Done.")
main(["work"])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=closed_pipe
    )
    assert (done.returncode, done.stdout) == (0, b"Done.\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_no_worker_and_no_half_written_file(stop, tmp_path):
    script = """
import multiprocessing, signal, sys, time
from keras_radar.cli.app import app, main
from keras_radar.files import write_whole
@app.command()
def work():
    worker = multiprocessing.get_context("spawn").Process(target=time.sleep, args=[60], daemon=True)
    worker.start()
    print(worker.pid, flush=True)
    with write_whole("result") as partial:
        partial.write_text("half")
        try:
            signal.raise_signal(int(sys.argv[1]))
        except BaseException:
            print("A backend swallowed it.")
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["work"])
"""
    command = [sys.executable, "-c", script, str(stop.value)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 128 + stop
    assert [line[:8] for line in done.stderr.splitlines()] == ["Stopped."]
    assert not psutil.pid_exists(int(done.stdout))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("Patch-Size = 8", {"patch_size": 8}),
        ("lambda=.5", {"attention_weight": 0.5}),
        ("kernel_sizes=1,3", {"kernel_sizes": [1, 3]}),
        ("fresh_noise=FALSE", {"fresh_noise": False}),
        ("image_size=none", {"image_size": None}),
        ("features=amplitude", {"features": "amplitude"}),
        ("gain=1e999", {"gain": "1e999"}),
        ("gain=print(1)", {"gain": "print(1)"}),
    ],
)
def test_settings_as_people_type_them(setting, expected):
    assert parse_settings([setting], None) == expected
