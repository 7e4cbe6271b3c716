import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def project(tmp_path_factory, pytestconfig):
    """A copy of the checkout without its hidden files and the leavings of earlier builds."""
    folder = tmp_path_factory.mktemp("project") / "keras-radar"
    leavings = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")

    def ignore(parent, names):
        outputs = {"build", "dist", "runs"} if Path(parent) == pytestconfig.rootpath else set()
        return leavings(parent, names) | outputs

    return shutil.copytree(pytestconfig.rootpath, folder, ignore=ignore)


@pytest.fixture(scope="session")
def wheel(project, tmp_path_factory):
    """The wheel, made from the source archive, so that it lacks whatever that lacks."""
    out = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", out, project]
    subprocess.run(build, check=True)
    return next(out.glob("*.whl"))
