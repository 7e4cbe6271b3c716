import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from keras_radar import datasets, signal

SOC = ("soc", "soc_quad")


@pytest.mark.parametrize(("protocol", "depression_deg"), [("soc", 15), ("eoc", 30)])
def test_test_chips_have_another_depression_and_other_azimuths(protocol, depression_deg):
    data = datasets.load("sim_sar", protocol=protocol, azimuth_step_deg=90)
    assert data.train.x.shape == data.test.x.shape == (40, 128, 128, 1)
    assert data.simulated
    assert set(data.train.meta["depression_deg"]) == {17}
    assert set(data.test.meta["depression_deg"]) == {depression_deg}
    assert set(data.test.meta["azimuth_deg"]) == {45, 135, 225, 315}


def test_the_vehicle_tells_the_class_and_the_ground_does_not():
    data = datasets.load("sim_sar", azimuth_step_deg=6)

    def accuracy(pixels):
        train, test = (
            np.log(split.x[:, pixels, pixels] + 0.02).reshape(len(split), -1)
            for split in (data.train, data.test)
        )
        model = KNeighborsClassifier(1, metric="correlation").fit(train, data.train.y)
        return model.score(test, data.test.y)

    assert accuracy(slice(40, 88)) > 0.25
    assert accuracy(slice(100, 128)) < 0.15


def test_the_seed_draws_the_ground():
    prints = [datasets.load("sim_sar", azimuth_step_deg=180, seed=s).fingerprint for s in (0, 0, 1)]
    assert prints[0] == prints[1] != prints[2]


def test_the_quad_form_adds_hv_and_vv_to_the_same_hh():
    single, quad = (datasets.load("sim_sar", None, p, azimuth_step_deg=180) for p in SOC)
    assert quad.kind == "polarimetric_chip"
    assert quad.geometry == signal.Geometry((0.2, 0.2), "bottom")
    np.testing.assert_allclose(signal.amplitudes(quad.test.x)[..., :1], single.test.x, rtol=1e-5)
    hh, hv, vv = signal.to_complex(quad.test.x[:, 100:]).reshape(-1, 3).T
    covariance = np.abs(np.cov([hh, hv, vv]))
    ground = covariance[0, 0] - (noise := 10**-3.7)
    assert covariance[1, 1] == pytest.approx(ground * 10**-0.8 + noise, rel=0.05)
    assert covariance[2, 2] == pytest.approx(covariance[0, 0], rel=0.05)
    assert covariance[0, 2] == pytest.approx(0.6 * ground, rel=0.05)
    assert covariance[0, 1] < 0.02 * ground
