import numpy as np
import pytest

from keras_radar.datasets import Dataset, Split
from keras_radar.reports import contact_sheet


@pytest.mark.parametrize("shape", [(8, 8, 1), (8, 1), (8, 2), (8, 3, 2), (8, 2, 2), (8, 8, 2)])
def test_each_row_shows_its_own_class_in_decibels(tmp_path, shape):
    x = np.full((3, *shape), 0.1, np.float32)
    x[0, 2], x[1, 5], x[2] = 1, 1, 0
    names = [r"$\nothing$", "b"]
    train, test = Split(x[:2], np.array([1, 0])), Split(x[2:], np.array([-1]))
    data = Dataset(train, test, names, simulated=True)
    figure = contact_sheet.draw(data)
    shown = [
        axes.images[0].get_array()[:, 0] if axes.images else axes.lines[0].get_ydata()
        for axes in figure.axes
    ]
    expected = [np.where(np.arange(8) == peak, 0, -20) for peak in (5, 2)] + [np.full(8, -40)]
    np.testing.assert_allclose(shown, expected, atol=1e-4)
    assert {*names, "unknown", "custom/given (simulated)"} <= {t.get_text() for t in figure.texts}
    contact_sheet.save(data, tmp_path / "a.png")
    assert contact_sheet.is_contact_sheet(tmp_path / "a.png")


def test_polarimetric_chips_are_shown_in_pauli_colours():
    x = np.zeros((1, 6, 6, 3, 2), np.float32)
    # A dihedral, a dihedral at 45 degrees and a trihedral.
    x[0, 0, :3, :, 1] = (1, 0, -1), (0, 1, 0), (1, 0, 1)
    split = Split(x, np.array([0]))
    image = contact_sheet.draw(Dataset(split, split, ["a"])).axes[0].images[0].get_array()
    np.testing.assert_allclose(image[0, :3], np.eye(3), atol=1e-6)
