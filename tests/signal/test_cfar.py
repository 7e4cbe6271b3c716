import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from keras_radar import signal
from keras_radar.signal import cfar
from keras_radar.signal.cfar import Cfar, cell_means
from tests.made_up_scenes import speckle, with_blocks


@pytest.mark.parametrize(("looks", "size", "rate"), [(1, 64, 3e-5), (4, 64, 1e-4), (1, 16, 3e-5)])
def test_false_alarms_come_at_the_rate_asked_for(looks, size, rate):
    scene = 1e-4 * np.sqrt(np.random.default_rng(0).standard_gamma(looks, (1600, 1600), "f"))
    found = len(Cfar(scene.shape, size, rate)(scene).centres)
    assert 0.5 < found / (rate * scene.size) < 2


@pytest.mark.parametrize("law", signal.CLUTTER_LAWS)
def test_targets_in_a_crowd_are_found_in_any_clutter_at_any_level(law):
    centres = np.mgrid[50:400:70, 50:400:70].reshape(2, -1).T
    scene = with_blocks(np.abs(speckle(420, 420, law=law)), centres, gain=5)
    scene *= np.logspace(0, 0.6, 420)
    found = Cfar(scene.shape)(scene)
    assert len(found.centres) == len(centres)
    assert np.abs(found.centres[:, None] - centres).max(axis=2).min(axis=0).max() < 4
    assert 9 < np.median(found.contrast_db) < 16


@given(st.integers(3, 40), st.integers(20, 380), st.integers(20, 380))
def test_tiles_change_nothing(tile, row, column):
    scene = with_blocks(np.abs(speckle(400, 400)), [(row, column)], side=30)
    detector = Cfar(scene.shape, false_alarm_rate=1e-4)
    whole = detector(scene)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cfar, "_TILE_CELLS", 8 + tile)
        tiled = detector(scene)
    np.testing.assert_allclose(tiled.centres, whole.centres)
    assert (tiled.boxes == whole.boxes).all() and (tiled.contrast_db > 10).sum() == 1


def test_a_speck_beside_a_target_is_no_target_of_its_own():
    scene = with_blocks(np.abs(speckle(200, 300)), [(100, 60), (100, 108)], side=24)
    scene = with_blocks(scene, [(60, 60), (60, 260)], side=8, gain=4)
    centres = Cfar(scene.shape)(scene).centres
    np.testing.assert_allclose(centres, [(60, 260), (100, 60), (100, 108)], atol=1.5)


@pytest.mark.parametrize("value", [0, 1, 255, np.nan])
def test_a_flat_scene_has_no_targets(value):
    assert Cfar((200, 90))(np.full((200, 90), value)).boxes.shape == (0, 4)


def test_cells_are_means_that_pass_over_a_few_missing_pixels():
    scene = np.abs(speckle(37, 50))
    expected = ndimage.uniform_filter(scene, 5)[2:35:5, 2::5]
    np.testing.assert_allclose(cell_means(scene, 5), expected, rtol=1e-5)
    scene[0, 0] = scene[5, :5] = np.nan
    expected[:2, 0] = np.nanmean(scene[:5, :5]), np.nan
    np.testing.assert_allclose(cell_means(scene, 5), expected, rtol=1e-5)
