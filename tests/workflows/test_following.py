import json

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar.datasets import Dataset, Split
from keras_radar.errors import OptionError
from keras_radar.evaluation.tracks import ONE_SAMPLE, evidence_of

PULSES = 16


def flights(count, seed):
    """Each pulse says little, and is independent of the others."""
    rng, groups = np.random.default_rng(seed), np.arange(count).repeat(PULSES)
    y = (groups % 2).astype(np.int32)
    x = 10 + rng.standard_normal((len(y), 16, 1))
    x[np.arange(len(y)), 7 + y] += 0.9
    return Split(x.astype(np.float32), y, {"group": groups + 10_000 * seed})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    data = Dataset(flights(120, 0), flights(60, 1), ["a", "b"])
    out = tmp_path_factory.mktemp("run")
    keras_radar.train("lda", data, out=out, validation_fraction=0.3, centre=False)
    return out / "model.keras", data


@pytest.fixture(scope="module")
def plain():
    """Its logits are the first two cells."""
    model = keras.Sequential([keras.Input((16, 1)), keras.layers.Flatten()])
    model.add(keras.layers.Dense(2, "softmax"))
    model.set_weights([np.eye(16, 2), np.zeros(2)])
    return model


def odds(*values):
    x = np.full((len(values), 16, 1), 5, np.float32)
    x[:, 0, 0] += np.log(values)
    return x


def test_a_saved_model_gains_confidence_as_its_recordings_warrant(trained, cli, tmp_path):
    path, data = trained
    assert evidence_of([keras.saving.load_model(path)]) != ONE_SAMPLE
    tracks = keras_radar.evaluate(path, data)["tracks"]
    first, *_, last = tracks["by_samples"]
    assert (tracks["count"], last["samples"]) == (60, PULSES)
    assert first["accuracy"] + 0.1 < last["accuracy"] == tracks["accuracy"]
    assert last["probability"] == pytest.approx(last["accuracy"], abs=0.06)

    order = np.arange(len(data.test)).reshape(-1, PULSES).T.ravel()  # The targets take turns.
    np.savez(tmp_path / "a.npz", x=data.test.x[order], track=data.test.meta["group"][order])
    rows = json.loads(cli("predict", path, tmp_path / "a.npz", "--running", "--json")[1])[-60:]
    assert len({row["recording"] for row in rows}) == 60
    assert np.mean([row["probability"] for row in rows]) == pytest.approx(last["probability"])


def test_a_recording_is_decided_once_and_passes_over_empty_samples(plain):
    x = odds(1, 1, 4, 16, 1 / 64, 1)
    x[[0, 1, 5]] = 0
    rows = keras_radar.predict(plain, x, running=True, confidence=0.85)
    assert [row["label"] for row in rows[:4]] == ["unknown"] * 3 + ["0"]
    assert [row["probability"] for row in rows[2:]] == pytest.approx([0.8, 8 / 9, 0.5, 0.5], 1e-5)
    assert [row["decided_at"] for row in rows] == [None, None, None, 4, 4, 4]


def test_files_folders_and_an_arrays_targets_are_recordings(plain, tmp_path):
    for name, count in {"a.npy": 300, "b.npy": 2, "c/1.npy": 1, "c/2.npy": 1, "d/1.npy": 1}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, odds(*[3] * count))
    rows = keras_radar.predict(plain, tmp_path, running=True)
    lengths = {row["recording"].removeprefix(str(tmp_path)): row["samples"] for row in rows}
    assert lengths == {"/a.npy": 300, "/b.npy": 2, "/c": 2, "/d": 1}
    rows = keras_radar.predict(plain, np.stack([odds(3, 3), odds(0.5, 0.5)]), running=True)
    assert [(row["label"], row["samples"]) for row in rows] == [
        ("0", 1),
        ("0", 2),
        ("1", 1),
        ("1", 2),
    ]


@pytest.mark.parametrize(
    "options",
    [{"running": True, "fuse": True}, {"confidence": 0.9}, {"running": 1, "confidence": 95}],
)
def test_options_that_cannot_be_met_are_refused(plain, options):
    with pytest.raises(OptionError, match=list(options)[-1]):
        keras_radar.predict(plain, odds(2), **options)
