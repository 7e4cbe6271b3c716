import dataclasses
import json

import numpy as np
import pytest
from keras_radar.experiments.cells import make_cell

from keras_radar import models
from keras_radar.evaluation import score_models
from keras_radar.experiments import figures, records
from keras_radar.experiments.budgets import Budget
from keras_radar.experiments.catalogue import EXPERIMENTS
from keras_radar.experiments.data import DataSpec
from keras_radar.experiments.declarations import Setup
from keras_radar.experiments.tables import table_rows
from keras_radar.signal import span

BUDGET = Budget(repeats=2, epochs={"profiles": 6, "chips": 3})
TINY = {"hidden_dim": 16, "mlp_dim": 16, "num_layers": 1}


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains setups in one call. Returns their records as stored, and the models."""
    train_members, calls = records.train_members, []

    def keeping(*arguments, **options):
        calls.append(train_members(*arguments, **options))
        return calls[-1]

    def run(setups, dataset, **options):
        spec, cells = DataSpec(dataset, json.dumps({"azimuth_step_deg": 60})), []
        for setup in setups:
            cell = make_cell(setup, spec, BUDGET, 7)
            cells.append(dataclasses.replace(cell, recipe=cell.recipe.with_options(**options)))
        stored = json.loads(json.dumps(records.train_cells(cells, tmp_path, lambda *_: None)))
        (done,) = calls
        return dict(zip(setups, stored, strict=True)), done.models, spec.load()

    monkeypatch.setattr(records, "train_members", keeping)
    return run


def test_both_sides_of_the_attention_loss_train_together(train):
    experiment = EXPERIMENTS["itavit-attention"]
    options = {"learning_rate": 0.01, "batch_size": 256, **TINY}
    stored, trained, data = train(experiment.setups, "sim_hrrp", **options)
    with_loss, without = stored.values()
    # The last model is the one that ran on another's compilation.
    last = without["repeats"][1]
    assert last["confusion"] == score_models(trained[3:], data)["confusion"]
    spans = span(data.test.x).reshape(-1, 24, 6).sum(axis=2)
    pairs = zip(spans, trained[3].attention(data.test.x), strict=True)
    expected = np.mean([np.corrcoef(pair)[0, 1] for pair in pairs])
    assert last["span_correlation"] == pytest.approx(expected, abs=1e-3)

    # The first epoch is one step, so its metrics are those of the starting weights.
    assert with_loss["curve"][0]["attention_loss"] == without["curve"][0]["attention_loss"]
    assert with_loss["curve"][-1]["attention_loss"] < without["curve"][-1]["attention_loss"]
    mean = np.mean([repeat["accuracy"] for repeat in without["repeats"]])
    assert without["curve"][-1]["test_accuracy"] == pytest.approx(mean, abs=1e-3)
    assert with_loss["tsne"]["y"] == data.test.y.tolist() and "tsne" not in without
    assert len(figures.draw(experiment, table_rows(experiment, stored), stored)) == 4


def test_stages_run_from_the_untrained_model_to_the_final_one(train):
    stored, trained, data = train([Setup("lvit")], "sim_sar", **TINY)
    (record,) = stored.values()
    assert [stage["epoch"] for stage in record["stages"]] == [0, 1, 3]
    untrained = models.create("lvit", data, seed=7, pixel_scale="peak", **TINY)
    for stage, model in ((0, untrained), (-1, trained[0])):
        assert record["stages"][stage]["confusion"] == score_models([model], data)["confusion"]


def test_a_fitted_model_of_another_size_is_scored_itself(train):
    stored, trained, data = train([Setup("svm")], "sim_hrrp")
    (record,) = stored.values()
    assert [r["confusion"] for r in record["repeats"]] == [score_models(trained, data)["confusion"]]
