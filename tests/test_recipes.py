import inspect

import numpy as np
import pytest

from keras_radar.datasets import Dataset, Split
from keras_radar.errors import DataError, OptionError
from keras_radar.layers import RandomWarp
from keras_radar.models import MODELS, recipe_for
from keras_radar.recipes import Recipe
from keras_radar.search.grids import read_grid, shipped_grids
from tests.models.toys import toy_data


def test_schedules_warm_up_and_decay():
    np.testing.assert_allclose(Recipe(schedule="step").rate_factors(4), [1, 1, 0.1, 0.1])
    factors = Recipe(schedule="cosine", warmup=0.2).rate_factors(10)
    np.testing.assert_allclose(factors[[0, 1, 2, 6]], [0.5, 1, 1, 0.5])
    factors = Recipe(schedule="linear", warmup=0.2).rate_factors(10)
    np.testing.assert_allclose(factors[[0, 2, 4, 9]], [0.5, 1, 0.75, 0.125])


def test_small_data_gets_more_epochs_unless_they_were_given():
    recipe = Recipe(epochs=10, min_steps=100, batch_size=10)
    assert [recipe.epochs_for(count) for count in (1000, 20)] == [10, 50]
    assert recipe.with_options(epochs=3).epochs_for(20) == 3


def test_the_paper_recipes_are_the_papers(profiles, chips):
    itavit, lvit = recipe_for("itavit", profiles, "paper"), recipe_for("lvit", chips, "paper")
    assert (itavit.epochs, itavit.learning_rate, itavit.batch_size) == (2000, 5e-4, 128)
    assert (lvit.epochs, lvit.learning_rate, lvit.batch_size) == (80, 1e-3, 64)
    assert itavit.make_augmentation(profiles) == []
    assert itavit.samples(profiles) is profiles.train.x
    assert recipe_for("itavit", profiles).samples(profiles) is profiles.train.clean


def test_aconvnets_paper_recipe_is_its_authors_solver():
    recipe = recipe_for("aconvnet", toy_data("chip"), "paper")
    assert (recipe.epochs_for(2700) * 27, recipe.batch_size) == (27_000, 100)
    assert (recipe.learning_rate, recipe.schedule) == (1e-3, "step")
    model = MODELS["aconvnet"](**recipe.model_options)
    before = model.get_weights()[:10]
    assert np.std(before[6]) == pytest.approx(0.01, rel=0.02)
    assert all((bias == np.float32(0.1)).all() for bias in before[1::2])
    # Under a loss without a gradient, two of Caffe's steps leave (1 - d)^2 - 0.9 d of a kernel.
    optimizer = recipe.with_options(learning_rate=10.0).make_optimizer()
    model.compile(optimizer, lambda labels, scores: 0 * scores[:, 0])
    model.fit(np.ones((2, 14, 14, 1)), np.zeros(2), batch_size=1, verbose=0)
    for old, new in zip(before, model.get_weights(), strict=False):
        left = 1 if old.ndim == 1 else 0.96**2 - 0.9 * 0.04
        np.testing.assert_allclose(new, left * old, rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_a_quick_recipe_that_is_shorter_and_neither_mirrors(name):
    for kind in MODELS[name].kinds:
        best, quick = (recipe_for(name, toy_data(kind), recipe) for recipe in ("best", "quick"))
        assert best.mirror == quick.mirror == 0
        for count in (320, 3000) if best.min_steps else ():
            assert quick.epochs_for(count) <= 0.55 * best.epochs_for(count)
            assert max(best.augmented, quick.augmented) < 1


@pytest.mark.parametrize("recipe", ["paper", "best"])
@pytest.mark.parametrize("grid", shipped_grids())
def test_the_default_grids_hold_the_recipes_own_points(grid, recipe):
    cls = MODELS[grid.removesuffix("_small")]
    arguments = inspect.signature(cls.__init__).parameters
    chosen = cls.recipes[recipe]
    values = {name: argument.default for name, argument in arguments.items()}
    values |= vars(chosen) | dict(chosen.model_options)
    sizes = {"patch_size", "hidden_dim", "num_heads", "learning_rate"}
    points = read_grid(grid).with_fixed({"epochs": chosen.epochs}).points()
    # What a grid leaves out comes from `best`, so the paper's value must be the same.
    best = values | dict(cls.recipes["best"].model_options)
    assert all(name in points[0] or values[name] == best[name] for name in sizes)
    assert {name: values[name] for name in points[0]} in points


@pytest.mark.parametrize("shape", [(101, 96), (80, 40)])
def test_chips_lose_only_margins_that_no_random_change_reaches(shape):
    x = np.float32(np.random.default_rng(0).random((200, *shape, 1)))
    split = Split(x, np.arange(200) % 2)
    data = Dataset(split, split, ["a", "b"])
    moves = {"shift": 3, "rotation_deg": 20, "stretch": 0.2, "shadow": 1.3}
    cut = Recipe(**moves).samples(data, 24)
    assert cut.size < x.size
    whole, part = (RandomWarp(24, seed=0, **moves)(each, training=True) for each in (x, cut))
    # A position halfway between two pixels can round either way.
    assert np.mean(np.array(whole) != np.array(part)) < 1e-3


def test_mistakes_are_named(profiles):
    with pytest.raises(OptionError, match="Did you mean 'learning_rate'"):
        recipe_for("itavit", profiles, learning_rat=0.1)
    with pytest.raises(OptionError, match="batch_size must be a whole number"):
        recipe_for("itavit", profiles, batch_size=0)
    with pytest.raises(DataError, match="lvit takes SAR chips"):
        recipe_for("lvit", profiles)
