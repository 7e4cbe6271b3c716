"""Nothing of the test split gets in among the unlabelled samples."""

import dataclasses

import numpy as np
import pytest

from keras_radar import datasets
from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.few_shots import few_shot
from keras_radar.errors import DataError, OptionError
from keras_radar.runs.unlabelled import Unlabelled, read_unlabelled
from tests.planted import clean_data, echo_data, echoes, scenes


def checked(source, data):
    return Unlabelled.of(read_unlabelled(source, data), data)


def test_test_chips_are_left_out_in_any_grey_scale_and_cut():
    data = clean_data()
    test = data.test.x
    copies = [test[:2], np.round(9 * np.sqrt(test[2:4])), np.roll(test[4:6], (3, -5), (1, 2))]
    copies.append(np.round(test[6:8] / 7))  # So dark that the ground is gone.
    x = np.concatenate([*copies, scenes(9, seed=5)[0].x])
    assert checked(x[..., 0], data).usable.tolist() == [False] * 8 + [True] * 9


def test_test_profiles_are_left_out_when_scaled_shifted_or_noisy():
    data = echo_data()
    test, noise = data.test.x, np.random.default_rng(0).normal(1, 0.01, (2, 256, 1))
    copies = [test[:2], 7 * test[20:22], np.roll(test[40:42], 30, 1), test[2:4] * noise]
    x = np.concatenate([*copies, echoes((4, 4, 4), seed=5).x])
    assert checked(x, data).usable.tolist() == [False] * 8 + [True] * 12


def test_the_rest_is_what_a_draw_leaves_without_its_labels_or_test_recordings():
    data = echo_data()
    meta = {"group": np.arange(90) // 3, "serial": data.train.y}
    test = dataclasses.replace(data.test, meta={"group": np.full(60, 29)})
    data = few_shot(Dataset(Split(data.train.x, data.train.y, meta), test, data.class_names), 2, 1)
    rest = checked("rest", data).beside(data)
    assert {x.tobytes() for x in rest.x} == {x.tobytes() for x in data.pool.x[:87]} - {
        x.tobytes() for x in data.train.x
    }
    assert set(rest.y) == {-1}
    assert list(rest.meta) == ["group"]


@pytest.mark.parametrize("way", ["variable", "pattern", "folder"])
def test_new_samples_of_a_test_recording_are_left_out(tmp_path, way):
    def save(folder, name, seed, label):
        x = echoes((6, 6), seed=seed).x[6 * label : 6 * label + 6, :, 0]
        stem = {"variable": f"{seed}", "pattern": f"{name}_{seed}", "folder": f"{name}/{seed}"}[way]
        (path := tmp_path / folder / f"{stem}.npz").parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, profiles=x, **({"track": [name] * 6} if way == "variable" else {}))

    for seed, name in enumerate(["ash", "elm", "fir", "oak"]):
        save(
            f"data/{['train', 'test'][seed // 2]}/{['car', 'van'][seed % 2]}", name, seed, seed % 2
        )
    for seed, name in enumerate(["ash", "oak", "yew"], 7):
        save("more", name, seed, 1)
    options = {
        "variable": {"groups": "track"},
        "pattern": {"pattern": "{split}/{label}/{group}_*.npz"},
        "folder": {"groups": "folder"},
    }
    data = datasets.load("custom", tmp_path / "data", **options[way])
    found = checked(tmp_path / "more", data)
    assert found.samples.meta["group"][found.usable].tolist() == ["ash"] * 6 + ["yew"] * 6


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("rest", OptionError, "Give --shots"),
        (["rest", "more"], OptionError, "rest alone"),
        ([], OptionError, "rest alone"),
        (7, OptionError, "rest alone"),
        ("nowhere", DataError, "no file or folder"),
        (np.ones((3, 100, 1)), DataError, r"shape \(100, 1\)"),
        (np.full((3, 256), np.nan), DataError, "NaN"),
        (echo_data().test.x, DataError, "leaves none"),
    ],
)
def test_what_gives_no_samples_to_learn_from_is_refused(source, error, words):
    with pytest.raises(error, match=words):
        checked(source, echo_data())
