import dataclasses
import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar import models
from keras_radar.errors import OutputError
from keras_radar.models.blueprints import seeded
from keras_radar.recipes import Recipe
from keras_radar.training import Member, devices, train_members, trainer
from keras_radar.training.batches import epoch_batches
from keras_radar.training.side_by_side import SideBySideEngine

TINY = {"ppl_dim": 4, "hidden_dim": 8, "mlp_dim": 8, "num_heads": 2, "num_layers": 1}
RECIPE = Recipe(epochs=2, batch_size=32, learning_rate=2e-3, schedule="cosine", weight_decay=0.1)
AUGMENTED = RECIPE.with_options(epochs=4, fresh_noise=True, shift=2, speckle=0.2)

only_jax = pytest.mark.skipif(keras.backend.backend() != "jax", reason="JAX's own engine")


@pytest.fixture(scope="module")
def data(profiles):
    return dataclasses.replace(profiles, train=profiles.train.take(slice(0, 500, 5)))


def itavit(data, seed, dropout=0.2):
    options = {"dropout": dropout, "attention_weight": 50.0 * seed, **TINY}
    return models.create("itavit", data, seed=seed, **options)


def plain(data, seed, dropout=0.2):
    """Not one of ours: logits, batch normalisation and dropout."""
    with seeded(seed):
        stack = [keras.layers.Flatten(), keras.layers.Dense(6, use_bias=False)]
        stack += [keras.layers.BatchNormalization(), keras.layers.Dropout(dropout)]
        return keras.Sequential([keras.Input((144, 3, 2)), *stack, keras.layers.Dense(10)])


def trained(make, data, recipe=AUGMENTED, seeds=(0, 1), **options):
    members = [Member(make(data, seed), seed) for seed in seeds]
    return train_members(members, recipe, data, **options)


def assert_same_answers(first, second, data, tolerance=1e-4):
    for one, other in zip(first, second, strict=True):
        x = data.test.x[:8]
        one, other = (keras.ops.convert_to_numpy(model(x)) for model in (one, other))
        np.testing.assert_allclose(one, other, atol=tolerance)


@given(count=st.integers(1, 300), batch_size=st.integers(1, 64), seed=st.integers(0, 99))
def test_an_epoch_drops_no_sample(count, batch_size, seed):
    batches = epoch_batches(count, batch_size, seed, 1)
    assert set(batches.ravel()) == set(range(count))
    assert batches.size < count + batch_size
    assert all(len(set(batch)) == len(batch) for batch in batches)


@pytest.mark.every_backend
@pytest.mark.parametrize("make", [itavit, plain])
def test_each_member_matches_the_same_model_trained_alone_by_fit(make, data):
    # On PyTorch, plain `fit` takes its dropout masks from the global generator.
    rates, dropout = (2e-3, 5e-3), 0.0 if keras.backend.backend() == "torch" else 0.2
    members = [Member(make(data, seed, dropout), seed, rates[seed]) for seed in (0, 1)]
    done = train_members(members, RECIPE, data, precision="float32", group_size=2)
    assert done.samples == 2 * 2 * 100
    for seed, rate in enumerate(rates):
        alone = make(data, seed, dropout)
        optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(rate, 8), 0.1)
        alone.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(make is plain))
        for epoch in (1, 2):
            order = epoch_batches(100, 32, seed, epoch).ravel()
            x, y = data.train.x[order], data.train.y[order]
            (loss,) = alone.fit(x, y, batch_size=32, shuffle=False, verbose=0).history["loss"]
        assert done.histories[seed][-1]["loss"] == pytest.approx(loss, rel=1e-4)
        if make is plain:
            # Ours are averages over the 8 batches alone, without the initial mean 0 and variance 1.
            norm, remainder = alone.layers[2], 0.99**8
            norm.moving_mean.assign(norm.moving_mean / (1 - remainder))
            norm.moving_variance.assign((norm.moving_variance - remainder) / (1 - remainder))
        assert_same_answers([done.models[seed]], [alone], data)
    assert not np.allclose(*(model.get_weights()[0] for model in done.models))


@pytest.mark.every_backend
def test_a_short_training_leaves_batch_normalisation_with_the_datas_statistics(data):
    faint = dataclasses.replace(data.train, x=data.train.x / data.train.x.std() / 20)
    model, still = plain(data, 0), Recipe(epochs=3, learning_rate=0)
    train_members(
        [Member(model)], still, dataclasses.replace(data, train=faint), precision="float32"
    )
    seen = faint.x.reshape(100, -1) @ model.get_weights()[0]
    *_, mean, variance = model.layers[2].get_weights()
    np.testing.assert_allclose(mean, seen.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(variance, seen.var(axis=0), rtol=0.02)


@pytest.mark.every_backend
def test_watching_changes_nothing(data, monkeypatch):
    monkeypatch.setattr(devices, "device_memory_bytes", lambda: 1000)
    watched = trained(plain, data, seeds=[0], watch=lambda model: {"seen": True})
    assert all(row["seen"] for row in watched.histories[0])
    assert_same_answers(watched.models, trained(plain, data, seeds=[0]).models, data)


@only_jax
def test_data_too_large_for_the_device_goes_through_fit_to_the_same_end(data, monkeypatch):
    together = trained(plain, data, group_size=2)
    monkeypatch.setattr(devices, "device_memory_bytes", lambda: 1000)
    monkeypatch.delattr(SideBySideEngine, "prepare")
    assert_same_answers(trained(plain, data).models, together.models, data)


@only_jax
def test_members_are_split_into_groups_that_fit_memory(data, monkeypatch):
    whole = trained(plain, data, seeds=range(5), group_size=5)
    sizes, load = [], SideBySideEngine.load
    monkeypatch.setattr(SideBySideEngine, "load", lambda e, s: sizes.append(len(s)) or load(e, s))
    monkeypatch.setattr("keras_radar.training.side_by_side.device_memory_bytes", lambda: 2.5e6)
    split = trained(plain, data, seeds=range(5), group_size=5)
    assert sum(sizes) == 5
    assert max(sizes) < 5
    assert_same_answers(split.models, whole.models, data)


@pytest.mark.every_backend
def test_training_goes_on_exactly_from_a_checkpoint(data, tmp_path, monkeypatch):
    undisturbed = trained(plain, data)
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)

    def stop(task, done, note):
        if done > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(plain, data, checkpoints=tmp_path, progress=stop)
    shares = []
    resumed = trained(plain, data, checkpoints=tmp_path, progress=lambda *a: shares.append(a[1]))
    assert shares == [0.875, 1.0]
    assert resumed.histories == undisturbed.histories
    assert_same_answers(resumed.models, undisturbed.models, data, tolerance=0)

    next(tmp_path.iterdir()).write_bytes(b"PK torn")
    with pytest.raises(OutputError, match="damaged"):
        trained(plain, data, checkpoints=tmp_path)


def test_bfloat16_steps_leave_a_float32_model_close_to_float32_training(data):
    wide, narrow = (
        trained(itavit, data, seeds=[1], precision=name) for name in ("float32", "mixed_bfloat16")
    )
    assert narrow.precision == "mixed_bfloat16"
    assert narrow.models[0].dtype_policy.name == "float32"
    losses = [[row["loss"] for row in done.histories[0]] for done in (wide, narrow)]
    assert losses[0] != losses[1]
    np.testing.assert_allclose(*losses, rtol=0.02)


def test_watching_reports_each_members_own_state_and_divergence_is_marked(data):
    members = [Member(plain(data, 0), 0, 1e-3), Member(plain(data, 1), 1, 1e30)]
    members.append(Member(plain(data, 2), 2))

    def watch(model):
        return {"sum": float(model.get_weights()[0].sum())}

    done = train_members(members, AUGMENTED, data, watch=watch, watch_points=2, group_size=3)
    assert done.diverged == [False, True, False]
    for index in (0, 2):
        assert [row["epoch"] for row in done.histories[index] if "sum" in row] == [2, 4]
        assert done.histories[index][-1]["sum"] == watch(done.models[index])["sum"]


ON_FOUR_DEVICES = """
import dataclasses, sys, numpy as np, keras_radar
from tests.training.test_trainer import SideBySideEngine, plain, trained
load = SideBySideEngine.load
def spy(engine, states):
    load(engine, states)
    assert engine.by_member.mesh.shape == {"members": 2, "batch": 2}
    assert len(engine.values[0].sharding.device_set) == 4
SideBySideEngine.load = spy
data = keras_radar.datasets.load("sim_hrrp", azimuth_step_deg=20)
done = trained(plain, dataclasses.replace(data, train=data.train.take(slice(0, 500, 5))))
np.save(sys.argv[1], [model.get_weights()[0] for model in done.models])
"""


@only_jax
def test_members_and_batches_are_shared_out_among_devices(data, tmp_path, pytestconfig):
    subprocess.run(
        [sys.executable, "-c", ON_FOUR_DEVICES, tmp_path / "weights.npy"],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "4"},
        cwd=pytestconfig.rootpath,
        check=True,
    )
    expected = [model.get_weights()[0] for model in trained(plain, data).models]
    np.testing.assert_allclose(np.load(tmp_path / "weights.npy"), expected, atol=1e-4)
