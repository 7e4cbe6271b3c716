"""`train` and `compare` with unlabelled samples."""

import dataclasses
import json

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.few_shots import few_shot
from keras_radar.errors import OutputError
from keras_radar.training import trainer


def turning(angles, seed):
    """Three targets of 12 scatterers each, which move in range as the target turns."""
    y = np.repeat(np.arange(3, dtype=np.int32), len(angles))
    turned = np.exp(1j * np.tile(angles, 3))[:, None]
    points = np.random.default_rng(0).normal(0, 9, (3, 12, 2)) @ [1, 1j]
    x = np.exp(-((np.arange(64) - 32 - (points[y] * turned).real[..., None]) ** 2) / 2).sum(axis=1)
    x += np.random.default_rng(seed).rayleigh(0.1, x.shape)
    return Split(x[..., None].astype(np.float32), y)


ANGLES = np.linspace(0, 3, 100)
WHOLE = Dataset(turning(ANGLES, 1), turning(ANGLES[::4] + 0.015, 2), ["a", "b", "c"])
DATA = few_shot(WHOLE, 2, 0)


def small(input_shape, num_classes):
    hidden = keras.layers.Dense(64, activation="relu")
    return keras.Sequential([keras.layers.Flatten(), hidden, keras.layers.Dense(num_classes)])


def test_a_plan_learns_from_the_rest_and_stores_it_in_the_record(cli, tmp_path):
    keras_radar.convert(WHOLE, tmp_path / "data.npz")
    plan = 'models = ["svm"]\nshots = [2, "all"]\nrepeats = 2\n{}\n[data]\nsource = "data.npz"'
    rows = []
    for line in ("", 'unlabelled = "rest"'):
        (tmp_path / "plan.toml").write_text(plan.format(line))
        code, out, _ = cli("compare", tmp_path / "plan.toml", "--out", tmp_path / "out", "--json")
        assert code == 0
        rows.append(json.loads(out)["rows"])
    (alone, all_labels), (helped, same) = rows
    assert alone["accuracy"] < 0.7
    assert helped["accuracy"] > 0.85
    assert helped["count"] == len(WHOLE.test)
    assert same["runs"] == all_labels["runs"]

    run = keras_radar.Run.load(tmp_path / "out" / helped["runs"])
    assert [draw["count"] for draw in run.record["unlabelled"]] == [294, 294]
    seen = run.models[1].training_record.recognise(dataclasses.replace(WHOLE, test=WHOLE.train))
    assert seen.all()


def test_a_stopped_run_ends_the_same_and_never_reads_the_hidden_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    options = {"epochs": 8, "validation_fraction": 0.0, "learning_rate": 0.01}
    whole = keras_radar.train(small, DATA, unlabelled="rest", out=tmp_path / "a", **options)
    told = []

    def stop(task, done, note):
        told.append(task)
        if told.count("Training") == 3 and told[-1] == "Training":
            raise KeyboardInterrupt

    options |= {"unlabelled": WHOLE.train.x, "out": tmp_path / "b", "progress": stop}
    with pytest.raises(KeyboardInterrupt):
        keras_radar.train(small, DATA, **options)
    before = len(told)
    resumed = keras_radar.train(small, DATA, **options)
    assert told[before:] == ["Training"] * 5
    for ours, theirs in zip(resumed.model.get_weights(), whole.model.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(OutputError, match="unlabelled"):
        keras_radar.train(small, DATA, **options | {"unlabelled": WHOLE.train.x[:200]})


def test_a_model_is_no_surer_than_its_guessed_labels_allow(cli, tmp_path):
    labelled = few_shot(WHOLE, 20, 0).train
    noisy = np.where(np.arange(60) % 2, labelled.y, np.random.default_rng(0).integers(3, size=60))
    data = dataclasses.replace(WHOLE, train=Split(labelled.x, noisy))
    keras_radar.convert(data, tmp_path / "data.npz")
    np.save(tmp_path / "more.npy", np.concatenate([WHOLE.train.x, WHOLE.test.x[:9]])[..., 0])
    given = ("--source", tmp_path / "data.npz", "--unlabelled", tmp_path / "more.npy")
    code, out, _ = cli("train", "svm", *given, "--out", tmp_path / "run", "--json")
    result = json.loads(out)
    [draw] = result["unlabelled"]
    assert (code, draw["count"], draw["left_out"], result["left_out"]) == (0, 240, 9, 0)
    assert draw["right"] < 0.7 * draw["checked"]
    model = keras_radar.Run.load(tmp_path / "run").model
    assert model.predict(WHOLE.test.x, verbose=0).max(axis=1).mean() < 0.85
