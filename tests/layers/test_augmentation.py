import numpy as np
import pytest
from keras import ops
from scipy import stats

from keras_radar import layers, signal
from keras_radar.errors import OptionError

pytestmark = pytest.mark.every_backend


def augment(layer, x):
    np.testing.assert_array_equal(ops.convert_to_numpy(layer(x)).max(), x.max())
    return ops.convert_to_numpy(layer(x, training=True))


def scenes():
    """Chips with a bright vehicle under a shadow 20 rows long, on ground that numbers them."""
    chips = (
        np.ones((32, 64, 64, 1), np.float32) + np.float32(np.arange(32) / 1000)[:, None, None, None]
    )
    chips[:, :, ::2] *= 1 + np.float32(np.arange(32) / 200)[:, None, None, None]
    chips[:, 8:28, 26:38] = 0.05
    chips[:, 28:36, 26:38] = 20
    return chips


@pytest.mark.parametrize("clutter", [None, *signal.CLUTTER_LAWS[1:]])
def test_fresh_noise_has_the_law_and_power_of_the_datasets_noise(clutter):
    clean = np.float32(np.random.default_rng(0).normal(size=(32, 64, 3, 2)))
    ours = augment(layers.RandomNoise(10, clutter=clutter, seed=0), clean) - clean
    theirs = signal.add_noise(clean, 10, clutter=clutter) - clean
    amplitudes = (np.abs(signal.to_complex(noise)).ravel() for noise in (ours, theirs))
    assert stats.ks_2samp(*amplitudes).pvalue > 1e-3


def test_fresh_noise_on_amplitudes_follows_rices_law_and_differs_between_batches():
    clean, layer = np.ones((32, 64, 1), np.float32), layers.RandomNoise(3, seed=0)
    first, second = augment(layer, clean), augment(layer, clean)
    sigma = np.sqrt(10**-0.3 / 2)
    assert stats.kstest(first.ravel(), stats.rice(1 / sigma, scale=sigma).cdf).pvalue > 1e-3
    assert not np.allclose(first, second)


def test_profiles_are_shifted_and_stretched_within_the_limits():
    x = np.zeros((200, 64, 3, 2), np.float32)
    x[:, 52] = 1
    shifted = augment(layers.RandomRangeShift(2, seed=0), x)
    assert set(shifted[:, :, 2, 1].argmax(axis=1)) == {50, 51, 52, 53, 54}
    stretched = augment(layers.RandomRangeShift(0, stretch=0.25, seed=0), x)
    cells = np.nonzero(stretched[:, :, 0, 0])[1]
    assert (cells.min(), cells.max()) == (47, 57)


def test_a_warp_without_freedom_is_the_central_crop():
    chips = np.float32(np.random.default_rng(0).random((2, 21, 18, 1)))
    found = ops.convert_to_numpy(layers.RandomWarp(10)(chips, training=True))
    np.testing.assert_array_equal(found, chips[:, 5:15, 4:14])


def test_a_warp_without_a_size_keeps_the_shape_and_moves_the_channels_together():
    chips = np.float32(np.random.default_rng(0).random((4, 21, 12, 1)) * [1, 2, 3])
    still, moved = (
        ops.convert_to_numpy(layers.RandomWarp(None, shift=shift, seed=0)(chips, training=True))
        for shift in (0, 3)
    )
    np.testing.assert_array_equal(still, chips)
    np.testing.assert_allclose(moved, moved[..., :1] * [1, 2, 3], rtol=1e-6)
    assert moved.shape == chips.shape
    assert (moved != chips).any()
    assert np.isin(moved[3], chips[3]).all()


def test_a_warp_shortens_the_shadow_and_keeps_the_vehicle():
    chips = np.pad(scenes(), [(0, 0), (32, 32), (0, 0), (0, 0)], mode="edge")
    found = augment(layers.RandomWarp(56, shadow=2, seed=0), chips)[:, :, 28, 0]
    assert ((found > 10).sum(axis=1) == 8).all()
    lengths = (found < 0.1).sum(axis=1)
    assert lengths.max() == 20
    assert 8 <= lengths.min() <= 11


def test_new_ground_comes_from_another_chip_and_spares_vehicle_and_shadow():
    chips = scenes()
    found = ops.convert_to_numpy(layers.RandomGround(1.0, seed=0)(chips, training=True))

    def stripes(x):
        return np.abs(np.log(x[:, 60, 2, 0] / x[:, 60, 3, 0]))

    is_swapped = np.isclose(stripes(found), np.roll(stripes(chips), 1), atol=1e-5)
    assert 0.35 < is_swapped.mean() < 0.95  # The rest is drawn.
    assert not np.isclose(stripes(found), stripes(chips), atol=1e-5).any()
    target = np.s_[:, 9:36, 27:37]
    np.testing.assert_allclose((found / chips)[target].std(axis=(1, 2, 3)), 0, atol=1e-5)


def test_a_floor_hides_the_shadow_and_keeps_the_vehicle():
    chips = scenes()
    found = augment(layers.RandomFloor(1.0, seed=0), chips)
    assert (found.min(axis=(1, 2, 3)) >= 0.5).all()
    assert ((found > 10) == (chips > 10)).all()


def test_gain_clips_at_the_old_peak():
    chips = scenes()
    found = augment(layers.RandomGain(6, seed=0), chips)
    gains = found[:, 0, 0] / chips[:, 0, 0]
    assert found.max() == 20
    assert gains.min() == pytest.approx(1)
    assert 3 < gains.max() <= 6


def test_speckle_leaves_each_cells_scattering_mechanism():
    x = np.float32(np.random.default_rng(0).normal(size=(32, 64, 3, 2)))
    factors = np.log(augment(layers.RandomSpeckle(0.4, seed=0), x) / x)
    np.testing.assert_allclose(factors.std(axis=(2, 3)), 0, atol=1e-5)
    assert 0.3 < factors.std(axis=1).max() < 0.5


def test_occlusion_hides_a_bounded_part_of_some_chips():
    chips = scenes()
    changed = (augment(layers.RandomOcclusion(0.4, seed=0), chips) != chips).mean(axis=(1, 2, 3))
    assert 0 < changed.max() <= 0.4**2
    assert (changed == 0).sum() >= 8


@pytest.mark.parametrize(
    ("make", "option"),
    [
        (lambda: layers.RandomWarp(16, stretch=3), "stretch"),
        (lambda: layers.RandomWarp(16, shadow=0), "shadow"),
        (lambda: layers.RandomGround(2), "rate"),
        (lambda: layers.RandomGain(0), "max_gain"),
        (lambda: layers.RandomSpeckle(-1), "strength"),
        (lambda: layers.RandomOcclusion(8), "max_side"),
        (lambda: layers.RandomRangeShift(0.5), "max_cells"),
    ],
)
def test_an_impossible_option_is_refused(make, option):
    with pytest.raises(OptionError, match=option):
        make()


def test_a_warp_mirrors_its_share_of_the_chips_across_range():
    chips = np.random.default_rng(0).random((400, 8, 8, 1), np.float32)
    found = ops.convert_to_numpy(layers.RandomWarp(8, mirror=0.25, seed=0)(chips, training=True))
    mirrored, same = ((found == x).all(axis=(1, 2, 3)) for x in (chips[:, :, ::-1], chips))
    assert (mirrored | same).all()
    assert mirrored.mean() == pytest.approx(0.25, abs=0.07)
