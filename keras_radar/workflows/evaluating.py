"""`evaluate`: a trained model's scores on a dataset's test split."""

from typing import Any

from keras_radar.errors import check_range
from keras_radar.evaluation import score_models
from keras_radar.runs.records import ModelSource, load_members
from keras_radar.runs.sources import (
    DataSource,
    load_data,
    log_training_data,
    simulated_for,
    warn_of_other_protocol,
)


def evaluate(model: ModelSource, data: DataSource = None, *, views: int = 1) -> dict[str, Any]:
    """Scores a model on the test split. A run's repeats are scored as an ensemble, and singly.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run` or a Keras classifier.
        data: A dataset with the model's classes. By default the simulated one that fits.
        views: Judges each sample together with `views - 1` other looks at its target.

    Returns:
        JSON values: `accuracy`, `count`, `interval`, `precision`, `recall`, `f1`,
        `calibration_error`, `classes`, `confusion`, `dataset` and `simulated`; and where they
        apply, `repeats`, `views` and `unknown`.
    """
    check_range("views", views, 1, whole=True)
    members = load_members(model)
    log_training_data(members[0])
    dataset = load_data(data, simulated_for(members[0]))
    warn_of_other_protocol(members[0], dataset)
    return score_models(members, dataset, views=views)
