import pytest

from keras_radar.experiments import publishing
from keras_radar.runs import runner
from tests.experiments.made_up_records import made_up_outcomes


@pytest.fixture
def trained(monkeypatch):
    """Replaces training by made-up records. Lists the configurations of each group."""
    calls = []

    def train(group, *arguments):
        calls.append(group)
        return made_up_outcomes(group, *arguments)

    monkeypatch.setattr(runner, "_run_group", train)
    return calls


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(publishing, "draw", lambda *_: {})
