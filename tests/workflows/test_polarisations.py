"""A model knows which polarisations it was trained on, and says so wherever that matters."""

import warnings

import numpy as np
import pytest

import keras_radar
from keras_radar.errors import DataWarning
from keras_radar.exporting.description import describe
from tests.made_up_files import complex_noise

SECOND, FIRST = complex_noise(0, 2, 30, 32)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dual")
    np.savez(folder / "trial.npz", VV=SECOND, VH=FIRST, label=np.arange(30) % 2)
    data = keras_radar.datasets.load("custom", folder / "trial.npz")
    assert data.polarisations == ["VH", "VV"]
    keras_radar.train("lda", data, out=folder / "run")
    return keras_radar.Run.load(folder / "run").model


def test_an_export_names_the_channels_in_order(model):
    assert "The channels are VH, VV, in that order." in describe(model)["input"]["values"]


def test_files_of_other_polarisations_give_a_warning(model, tmp_path):
    np.savez(tmp_path / "new.npz", HH=SECOND, HV=FIRST)
    with pytest.warns(DataWarning, match="trained on VH, VV, but these samples are HH, HV"):
        keras_radar.predict(model, tmp_path / "new.npz")


def test_hv_stands_for_vh(model, tmp_path):
    np.savez(tmp_path / "new.npz", VV=SECOND, HV=FIRST)
    with warnings.catch_warnings(action="error", category=DataWarning):
        assert len(keras_radar.predict(model, tmp_path / "new.npz")) == 30
