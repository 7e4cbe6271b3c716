import numpy as np
import pytest

import keras_radar
from keras_radar.models import PRESETS, from_preset
from keras_radar.models.presets import FOLDER
from presets import plan


def test_the_planned_presets_ship_within_25_mb():
    assert set(PRESETS) == set(plan.PRESETS)
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 25e6


@pytest.mark.filterwarnings("ignore::keras_radar.errors.DataWarning")
@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_reaches_its_cards_score(name, request):
    job, card = plan.PRESETS[name], PRESETS[name]
    test, stated = (job.tests or [job.data])[0], card["scores"][0]
    copies = {test.copy: request.getfixturevalue(f"mstar_{test.copy}")} if test.copy else {}
    model = from_preset(name)
    metrics = keras_radar.evaluate(model, test.load(copies))
    assert (model.class_names, metrics["count"]) == (card["class_names"], stated["count"])
    # Another processor's rounding may turn a sample or two.
    assert metrics["accuracy"] == pytest.approx(stated["accuracy"], abs=2.5 / stated["count"])
    assert metrics["calibration_error"] == pytest.approx(stated["calibration_error"], abs=0.003)


@pytest.mark.every_backend
@pytest.mark.parametrize("name", ["sarnet_mstar", "lvit_mstar"])
def test_the_chip_presets_label_native_chips_at_any_scale(name, real_data):
    files = [real_data / f"mstar_native/HB03787.{suffix}" for suffix in ("000", "002", "015")]
    model = from_preset(name)
    assert [row["label"] for row in keras_radar.predict(model, files)] == ["BMP2", "BMP2", "T72"]
    chips = np.stack([np.abs(keras_radar.io.read_mstar(file).image) for file in files])
    assert [row["label"] for row in keras_radar.predict(model, chips * 1e7)] == [
        "BMP2",
        "BMP2",
        "T72",
    ]
