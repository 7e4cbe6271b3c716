import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from keras_radar.errors import OptionError
from keras_radar.signal import Geometry, to_complex, to_geometry, to_pairs
from tests.made_up_files import complex_noise

SIDES = {"bottom": (1, 0), "top": (-1, 0), "right": (0, 1), "left": (0, -1)}
spacings, angles = st.floats(0.15, 0.4), st.floats(0, 50)
geometries = st.builds(Geometry, st.tuples(spacings, spacings), st.sampled_from([*SIDES]), angles)


def imaged(geometry, shape):
    """A smooth blob that lies 3 m toward the radar on the ground, and 2 m to one side."""
    down, right = np.ix_(
        *((np.arange(n) - (n - 1) / 2) * step for n, step in zip(shape, geometry.pixel_m))  # noqa: B905
    )
    a, b = SIDES[geometry.radar_side]
    toward = (a * down + b * right) / np.cos(np.radians(geometry.depression_deg))
    return np.exp(-((toward - 3) ** 2 + (a * right - b * down - 2) ** 2) / 4)


@given(geometries, geometries)
def test_a_chip_looks_as_if_imaged_at_the_other_geometry(source, target):
    chip = to_geometry(imaged(source, (101, 90))[None, ..., None], source, target)[0, ..., 0]
    assert_allclose(chip, imaged(target, chip.shape), atol=0.06)


def test_what_is_unknown_or_nearly_equal_changes_nothing():
    chips = np.abs(complex_noise(0, 2, 20, 20, 1))
    known = Geometry((0.202, 0.203), "bottom", 17)
    for source in (Geometry(), Geometry(0.2, "bottom", 15)):
        assert np.shares_memory(to_geometry(chips, source, known), chips)
        assert_array_equal(to_geometry(chips, known, source), chips)


@pytest.mark.parametrize("carrier", [0, 0.5])
def test_complex_pixels_keep_their_speckle_wherever_their_spectrum_lies(carrier):
    def sampled(count):
        """One band-limited field, at `count` places a side."""
        waves = np.exp(2j * np.pi * np.outer((np.arange(count) + 0.5) / count, np.arange(-12, 13)))
        return np.einsum("rk,klp,cl->rcp", waves, complex_noise(0, 25, 25, 3), waves, optimize=True)

    coarse = sampled(40) * np.exp(2j * np.pi * carrier * np.arange(40))[:, None, None]
    chip = to_complex(to_geometry(to_pairs(coarse[None]), Geometry(0.3), Geometry(0.2)))[0]
    found, truth = chip[6:-6, 6:-6], sampled(60)[6:-6, 6:-6]
    products = [z * z[..., :1].conj() for z in (found, truth)]  # Powers and relative phases.
    assert np.abs(products[0] - products[1]).mean() < 0.03 * np.abs(products[1]).mean()


@pytest.mark.parametrize(
    "values",
    [{"pixel_m": 0}, {"pixel_m": (1, 2, 3)}, {"radar_side": "up"}, {"depression_deg": 90}],
)
def test_an_impossible_geometry_is_refused(values):
    with pytest.raises(OptionError, match=next(iter(values))):
        Geometry(**values)
