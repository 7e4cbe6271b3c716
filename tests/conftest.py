import os
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from keras_radar.cli.backend import cache_compilations

os.environ.setdefault("KERAS_BACKEND", "jax")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# The tests' jobs are so small that optimising a program takes longer than running it.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Each core has a process of tests.

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    # Compiled programs are shared between the tests' processes, and stay out of the user's cache.
    os.environ["XDG_CACHE_HOME"] = str(config.rootpath / ".pytest_cache/user")
    os.environ["XDG_STATE_HOME"] = str(config.rootpath / ".pytest_cache/state")
    cache_compilations()


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("KERAS_RADAR_TEST_DATA")
    if not folder:
        pytest.skip("KERAS_RADAR_TEST_DATA does not name the folder of real data")
    return Path(folder).resolve()


def unpacked(archive, cache):
    """Unpacks an archive of real data once, into pytest's ignored cache."""
    folder = cache.mkdir("real_data") / archive.name
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with tarfile.open(archive) as tar:
                tar.extractall(f"{folder}.partial", filter="data")
            Path(f"{folder}.partial").rename(folder)
    return next(folder.iterdir())


@pytest.fixture(scope="session")
def mstar_discs(real_data, pytestconfig):
    return unpacked(real_data / "mstar_discs.tar.xz", pytestconfig.cache)


@pytest.fixture(scope="session")
def mstar_folders(real_data, pytestconfig):
    return unpacked(real_data / "mstar_folders.tar.xz", pytestconfig.cache)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. Returns the exit code, stdout and stderr."""
    from keras_radar.cli.app import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def profiles():
    """A small, quick set of simulated polarimetric profiles."""
    from keras_radar import datasets

    return datasets.load("sim_hrrp", azimuth_step_deg=20)


@pytest.fixture(scope="session")
def chips():
    """A small, quick set of simulated chips."""
    from keras_radar import datasets

    return datasets.load("sim_sar", azimuth_step_deg=30)
