import json

import numpy as np
import pytest

from keras_radar import datasets
from keras_radar.experiments.budgets import BUDGETS
from keras_radar.experiments.catalogue import EXPERIMENTS
from keras_radar.experiments.configurations import plan_setup
from keras_radar.experiments.data import DataSpec
from keras_radar.experiments.declarations import Setup

PROFILES = DataSpec("sim_hrrp", json.dumps({"azimuth_step_deg": 20}))


def planned(setup, budget="paper"):
    return plan_setup(setup, PROFILES, BUDGETS[budget], 0)


def test_the_papers_budget_is_the_papers_and_as_long_for_baselines():
    itavit, baseline = planned(Setup("itavit")), planned(Setup("taran"))
    assert (itavit.settings["recipe"], itavit.configuration.recipe.learning_rate) == ("paper", 5e-4)
    for one in (itavit, baseline):
        assert (one.configuration.recipe.epochs_for(1000), one.settings["repeats"]) == (2000, 10)
        assert one.configuration.recipe.validation_fraction == 0


def test_a_single_fit_serves_every_budget():
    assert planned(Setup("svm"), "quick").file == planned(Setup("svm")).file


@pytest.mark.parametrize(
    ("snr_db", "clutter"), [(5, None), (20, None), (10, "k"), (10, "rayleigh")]
)
def test_noise_is_that_of_the_dataset_at_that_ratio(snr_db, clutter):
    one = planned(Setup("itavit", "eoc", snr_db=snr_db, clutter=clutter))
    stored = {key: one.settings["data"][key] for key in ("snr_db", "clutter", "protocol")}
    expected, data = (
        datasets.load("sim_hrrp", azimuth_step_deg=20, **stored),
        one.configuration.dataset(),
    )
    np.testing.assert_array_equal(data.train.x, expected.train.x)
    np.testing.assert_array_equal(data.test.x, expected.test.x)


def test_published_sums_agree_with_their_terms():
    """The papers print averages and differences, which catch a figure that is copied wrongly."""
    checked = 0
    for experiment in EXPERIMENTS.values():
        entries = [e for t in experiment.tables for e in t.entries if e.published is not None]
        single = {next(iter(e.setups)): e.published for e in entries if len(e.setups) == 1}
        for entry in (entry for entry in entries if len(entry.setups) > 1):
            total = sum(weight * single[setup] for setup, weight in entry.setups.items())
            assert entry.published == pytest.approx(total, abs=0.011)
            checked += 1
    assert checked == 2 + 11 + 8 + 8 + 4 + 1
    for shares in EXPERIMENTS["itavit-confusion"].tables[1].entries[0].published.values():
        assert sum(shares.values()) == pytest.approx(100, abs=0.021)
