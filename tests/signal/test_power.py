import numpy as np
import pytest

from keras_radar import signal
from keras_radar.errors import DataError


def test_the_span_counts_the_cross_polar_channel_twice():
    x = signal.to_pairs([[[3 + 4j, 1j, 2]]])
    assert signal.amplitudes(x).tolist() == [[[5, 1, 2]]]
    assert signal.span(x).tolist() == [[25 + 2 + 4]]


def test_magnitudes_are_only_squared_and_do_not_overflow():
    chips = np.full((1, 5, 5, 1), 2.0**100, np.float32)
    assert signal.amplitudes(chips) is chips
    np.testing.assert_array_equal(signal.span(chips), np.full((1, 5, 5), 2.0**200))


def test_decibels_and_powers_become_amplitudes():
    np.testing.assert_allclose(
        signal.to_amplitudes(np.array([-20, 0, 40]), "db"), [0.1, 1, 100], 1e-6
    )
    np.testing.assert_allclose(signal.to_amplitudes(np.array([0, 4, 81]), "power"), [0, 2, 9])
    for x, values in (
        (np.ones((2, 8, 3, 2)), "db"),
        (np.array([1j]), "power"),
        (-np.ones(2), "power"),
    ):
        with pytest.raises(DataError, match="--values"):
            signal.to_amplitudes(x, values)
