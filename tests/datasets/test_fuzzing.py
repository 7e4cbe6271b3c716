"""Short runs of the fuzzers, each in a process of its own under a cap on memory."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are those of Linux")


@pytest.mark.parametrize(
    ("name", "count", "least_right"),
    [
        ("mstar_header", 200, 40),
        ("mstar_paths", 12, 12),
        ("sample_names", 15, 15),
        ("cvdomes_names", 20, 14),
        ("tables", 200, 180),
        ("layouts", 200, 150),
        ("odd_arrays", 400, 30),
        ("damaged_files", 500, 70),
        ("sweeps_and_chips", 200, 30),
        ("odd_tables", 200, 20),
        ("odd_trees", 130, 25),
        ("odd_scenes", 150, 25),
        ("damaged_scenes", 100, 15),
        ("damaged_sources", 200, 25),
    ],
)
def test_every_outcome_is_right_or_our_own_error(name, count, least_right, pytestconfig):
    done = subprocess.run(
        [sys.executable, "-m", "tests.datasets.fuzzing", name, str(count)],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread reserves address space.
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads(done.stdout)["right"] >= least_right
