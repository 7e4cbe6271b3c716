import json
import os
import signal
import subprocess
import sys

import pytest

from keras_radar.models.fingerprints import weights_fingerprint
from keras_radar.runs.records import Run
from tests.searches import KILLS


@pytest.fixture(scope="module")
def searches(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("searches")
    # With no state folder yet, the chief and its workers all set out to make the secret.
    homes = {"XDG_CACHE_HOME": str(folder / "cache"), "XDG_STATE_HOME": str(folder / "state")}
    done = subprocess.run(
        [sys.executable, "-m", "tests.searches", folder],
        cwd=pytestconfig.rootpath,
        env=os.environ | homes | {"KERAS_BACKEND": "tensorflow"},
        stdout=subprocess.PIPE,
        check=True,
        timeout=900,
    )
    return folder, json.loads(done.stdout)


def results(folder):
    texts = [(folder / name).read_text() for name in ("results.csv", "search.json", "history.csv")]
    return texts, weights_fingerprint(Run.load(folder).model)


def events(folder):
    return folder.with_suffix(".log").read_text().splitlines()


def test_a_search_killed_during_and_between_trials_ends_as_an_undisturbed_one(searches):
    folder, codes = searches
    assert codes["killed"] == [-signal.SIGKILL] * len(KILLS) + [0]
    assert results(folder / "killed") == results(folder / "undisturbed")
    # Two epochs and a result for each of four trials, then the winner's epochs: each just once.
    assert len(events(folder / "undisturbed")) == 4 * 3 + 2
    assert events(folder / "killed") == events(folder / "undisturbed")


def test_a_chief_and_two_workers_end_as_one_process_does(searches):
    folder, codes = searches
    assert codes["cluster"] == [0, 0, 0]
    assert results(folder / "cluster") == results(folder / "undisturbed")
    assert sorted(events(folder / "cluster")) == sorted(events(folder / "undisturbed"))
    assert not list((folder / "cache" / "keras-radar" / "workers").iterdir())
