import dataclasses
import json
from functools import partial

import numpy as np
import pytest

from keras_radar import models
from keras_radar.evaluation import score_models
from keras_radar.experiments import figures, records
from keras_radar.experiments.budgets import Budget
from keras_radar.experiments.catalogue import EXPERIMENTS
from keras_radar.experiments.configurations import plan_setup
from keras_radar.experiments.data import DataSpec
from keras_radar.experiments.declarations import Setup
from keras_radar.experiments.tables import table_rows
from keras_radar.runs.runner import groups_of, run_trainings
from keras_radar.signal import span

BUDGET = Budget(repeats=2, epochs={"profiles": 6, "chips": 3})
TINY = {"hidden_dim": 16, "mlp_dim": 16, "num_layers": 1}


@pytest.fixture
def train():
    """Trains setups in one group. Returns their records as stored, and the models."""

    def run(setups, dataset, **options):
        spec = DataSpec(dataset, json.dumps({"azimuth_step_deg": 60}))
        planned = [plan_setup(setup, spec, BUDGET, 7) for setup in setups]
        settings = {one.file: one.settings for one in planned}
        group = [
            dataclasses.replace(one, recipe=one.recipe.with_options(**options))
            for one, _ in planned
        ]
        assert len(groups_of(group)) == 1
        measure, watch = (partial(f, settings) for f in (records.measure, records.watch_test))
        done = [outcome for _, outcome in run_trainings(group, measure, watch=watch)]
        stored = json.loads(json.dumps([outcome.record for outcome in done]))
        trained = [model for outcome in done for model in outcome.models]
        return dict(zip(setups, stored, strict=True)), trained, spec()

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
