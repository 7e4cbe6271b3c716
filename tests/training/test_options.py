"""The user's loss, class weights and callbacks, and wrapped torch modules."""

import csv

import keras
import numpy as np
import pytest

from keras_radar.datasets import Dataset, Split
from keras_radar.errors import OptionError
from keras_radar.recipes import Recipe
from keras_radar.training import Member, train_members
from keras_radar.training.losses import make_loss
from tests.models.toys import toy_data

pytestmark = pytest.mark.every_backend

DATA = toy_data("amplitude")
P = np.array([[0.7, 0.2, 0.1], [0.25, 0.25, 0.5]], "f4")


def linear():
    return keras.Sequential([keras.Input((22, 1)), keras.layers.Flatten(), keras.layers.Dense(3)])


def losses(data=DATA, **options):
    loss = make_loss(Recipe(**options), data, from_logits=False)
    return keras.ops.convert_to_numpy(loss(keras.ops.array([0, 2]), keras.ops.array(P)))


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("sparse_categorical_crossentropy", -np.log([0.7, 0.5])),
        (keras.losses.CategoricalCrossentropy(from_logits=True), -np.log([0.7, 0.5])),
        ("categorical_focal_crossentropy", -0.25 * np.log([0.7, 0.5]) * [0.09, 0.25]),
        (lambda y, p: keras.ops.sum((y - p) ** 2, axis=-1), [0.14, 0.375]),
    ],
)
def test_a_loss_of_the_users_gets_the_labels_that_it_was_written_for(loss, expected):
    np.testing.assert_allclose(losses(loss=loss), expected, rtol=1e-4)


def test_only_very_unequal_classes_are_balanced_by_default():
    def of(*counts):
        y = np.repeat(np.arange(3), counts)
        return Dataset(Split(np.ones((len(y), 22, 1), "f4"), y), DATA.test, DATA.class_names)

    plain = -np.log([0.7, 0.5])
    np.testing.assert_allclose(losses(of(6, 3, 3)), plain, rtol=1e-5)
    np.testing.assert_allclose(losses(of(20, 8, 2)), plain * [0.5, 5], rtol=1e-5)
    np.testing.assert_allclose(losses(of(20, 8, 2), class_weight=None), plain, rtol=1e-5)
    np.testing.assert_allclose(losses(class_weight={"class 2": 3}), plain * [1, 3], rtol=1e-5)
    with pytest.raises(OptionError, match="Did you mean 'class 2'"):
        losses(class_weight={"class2": 3})


def test_callbacks_see_each_epoch_and_change_no_result(tmp_path):
    logged = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.TensorBoard(tmp_path),
    ]
    first, second = linear(), linear()
    second.set_weights(first.get_weights())
    done = train_members([Member(first)], Recipe(epochs=3), DATA, callbacks=logged)
    with (tmp_path / "log.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["loss"]) for row in rows] == [row["loss"] for row in done.histories[0]]
    assert b"epoch_loss" in next((tmp_path / "train").glob("events*")).read_bytes()
    assert train_members([Member(second)], Recipe(epochs=3), DATA).histories == done.histories


def test_a_callback_can_stop_training_but_not_set_the_rate():
    stop = keras.callbacks.EarlyStopping("loss", min_delta=10, patience=1)
    done = train_members([Member(linear())], Recipe(epochs=9), DATA, callbacks=[stop])
    assert len(done.histories[0]) == 2
    with pytest.raises(OptionError, match="no effect"):
        train_members(
            [Member(linear())], Recipe(), DATA, callbacks=[keras.callbacks.ReduceLROnPlateau()]
        )


@pytest.mark.skipif(keras.backend.backend() != "torch", reason="It wraps a torch module")
def test_torch_members_keep_their_own_batch_statistics():
    import torch
    from torch import nn

    def member(seed):
        torch.manual_seed(seed)
        module = nn.Sequential(nn.Flatten(), nn.Linear(22, 3), nn.BatchNorm1d(3))
        wrapped = keras.layers.TorchModuleWrapper(module, output_shape=(None, 3))
        return Member(keras.Sequential([keras.Input((22, 1)), wrapped]), seed)

    recipe = Recipe(epochs=3, batch_size=8)
    together = train_members([member(seed) for seed in range(3)], recipe, DATA).models
    for seed, model in enumerate(together):
        alone = train_members([member(seed)], recipe, DATA).models[0]
        np.testing.assert_allclose(*(m.predict_on_batch(DATA.test.x) for m in (model, alone)))
