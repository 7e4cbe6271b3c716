import pytest

from keras_radar.experiments import publishing, runner
from tests.experiments.made_up_records import made_up_records


@pytest.fixture
def trained(monkeypatch):
    """Replaces training by made-up records. Lists the cells of each call."""
    calls = []

    def train(cells, *arguments):
        calls.append(cells)
        return made_up_records(cells, *arguments)

    monkeypatch.setattr(runner, "train_cells", train)
    return calls


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(publishing, "draw", lambda *_: {})
