import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar import datasets
from keras_radar.auditing import masks_for
from keras_radar.auditing.background import common_ground
from keras_radar.datasets import Dataset, Split
from keras_radar.errors import DataError
from keras_radar.explanation import blank_target, replace_ground, segment
from keras_radar.explanation.ground import draw_donors, widened
from keras_radar.signal import Geometry
from tests import planted


def overlap(found, true):
    """The mean over samples of the intersection over the union."""
    return np.mean((found & true).sum(axis=(1, 2)) / np.maximum((found | true).sum(axis=(1, 2)), 1))


@given(st.integers(0, 1000), st.sampled_from([1e-20, 1.0, 1e20]))
def test_a_planted_target_is_found_on_any_scale_and_a_mark_is_not(seed, scale):
    split, true = planted.scenes(3, seed=seed)
    split.x[:, 56:62, 2:6] *= 20
    found = segment(split.x * np.float32(scale))
    assert overlap(found == 1, true == 1) > 0.65
    assert overlap(found == 2, true == 2) > 0.5
    assert not found[:, 50:].any()


@pytest.mark.parametrize(("turns", "side"), [(1, "right"), (2, "top"), (3, "left")])
def test_the_shadow_lies_away_from_the_radar(turns, side):
    data = planted.clean_data()
    splits = (Split(np.rot90(one.x, turns, (1, 2)), one.y) for one in (data.train, data.test))
    turned = Dataset(*splits, data.class_names, geometry=Geometry(radar_side=side))
    expected = np.rot90(segment(data.test.x[:2]), turns, (1, 2))
    np.testing.assert_array_equal(segment(turned.test.x[:2], side), expected)
    np.testing.assert_array_equal(common_ground(turned), np.rot90(common_ground(data), turns))


def test_a_profiles_target_runs_from_its_first_return_to_its_last():
    x = np.random.default_rng(0).rayleigh(0.02, (1, 120, 1))
    x[0, [50, 57, 66, 5]] = 1
    assert np.flatnonzero(segment(x)[0]).tolist() == list(range(49, 68))
    assert not segment(np.zeros((1, 20, 20, 1))).any()


def test_the_masks_agree_with_sarbakes(mstar_discs, real_data):
    data = datasets.load("mstar", mstar_discs)
    public = masks_for(real_data / "mstar_masks.npz", data)
    assert len(public) == len(data.test)
    chosen = list(public)[::10]
    found, true = segment(data.test.x[chosen]), np.stack([public[i] for i in chosen])
    assert overlap(found == 1, true == 1) > 0.58
    assert overlap(found == 2, true == 2) > 0.63
    assert overlap(found > 0, true > 0) > 0.73


def test_the_ground_is_another_classs_at_the_old_level():
    data = planted.marked(planted.clean_data(), gain=30)
    masks, y = planted.scenes()[1], data.test.y
    x = data.test.x * np.geomspace(1, 1000, len(y), dtype=np.float32)[:, None, None, None]
    swapped = replace_ground(x, y, masks, seed=3)
    np.testing.assert_array_equal(swapped[masks > 0], x[masks > 0])
    marks = [swapped[:, 56:62, planted.mark_columns(k)].mean(axis=(1, 2, 3)) for k in range(3)]
    np.testing.assert_array_equal(np.argmax(marks, axis=0), y[draw_donors(y, seed=3)])
    assert (np.argmax(marks, axis=0) != y).all()
    np.testing.assert_allclose(*(a[:, :12].mean(axis=(1, 2, 3)) for a in (swapped, x)), rtol=0.2)
    with pytest.raises(DataError, match="two classes"):
        replace_ground(x, 0 * y, masks)
    with pytest.raises(DataError, match="masks of shape"):
        replace_ground(x, y, masks[1:])


@given(st.integers(0, 40), st.integers(1, 20))
def test_blanking_leaves_only_values_of_the_ground(start, length):
    masks = np.zeros((1, 64), np.uint8)
    masks[0, start : start + length] = 1
    x = np.arange(1, 64 * 6 + 1, dtype=np.float32).reshape(1, 64, 3, 2)
    hole, blanked = widened(masks, 4), blank_target(x, masks)
    np.testing.assert_array_equal(blanked[~hole], x[~hole])
    assert np.isin(blanked[hole], x[~hole]).all()


def test_masks_are_matched_by_order_or_by_name(tmp_path):
    data, masks = planted.clean_data(), planted.scenes()[1]
    masks[5] = 0
    np.save(tmp_path / "larger.npy", np.pad(masks, ((0, 0), (3, 3), (3, 3))))
    np.testing.assert_array_equal(list(masks_for(tmp_path / "larger.npy", data).values()), masks)

    files = np.array([f"test/any/hb{i}.001.jpeg" for i in range(45)])
    test = dataclasses.replace(data.test, meta={"file": files})
    data = dataclasses.replace(data, test=test, class_names=["a", "b", "ZSU234"])
    names = ["ZSU_23_4/HB5.000", "zsu-23-4\\HB5.001", "a/HB5.001", "A/HB3"]
    np.savez(tmp_path / "named.npz", Names=names, masks=masks[4:8])
    found = masks_for(tmp_path / "named.npz", data)
    assert {position: bool(mask.any()) for position, mask in found.items()} == {3: True, 5: False}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"other": [1]}, "needs an array `masks`"),
        ({"masks": np.zeros((45, 8, 8))}, r"shape \(masks, 64, 64\)"),
        ({"masks": np.zeros((44, 64, 64))}, "44 masks for 45 test samples"),
        ({"masks": np.full((45, 64, 64), 255)}, "the value 255"),
        ({"masks": np.zeros((1, 64, 64)), "names": ["a/b"]}, "None of the names"),
    ],
)
def test_bad_masks_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "masks.npz", **arrays)
    with pytest.raises(DataError, match=message):
        masks_for(tmp_path / "masks.npz", planted.clean_data())
