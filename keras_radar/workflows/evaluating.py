"""`evaluate`: a trained model's scores on a dataset's test split."""

from typing import Any

from keras_radar.errors import check_range
from keras_radar.evaluation import score_models
from keras_radar.runs.sources import DataSource, ModelSource, load_with_data


def evaluate(
    model: ModelSource, data: DataSource = None, *, views: int = 1, keep_trained: bool = False
) -> dict[str, Any]:
    """Scores a model on the test samples that it was not trained on.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run`, a trained Keras model or
            torch module, or a function that returns one.
        data: A dataset with the model's classes. By default the simulated one that fits.
        views: Judges each sample together with `views - 1` other views of its target.
        keep_trained: Whether to score the samples that it was trained on too.

    Returns:
        JSON values: `accuracy` (the mean of a run's repeats), its `interval`, `count`, `left_out`,
        `recordings`, `worst_class`, `dataset` and `simulated`; the averaged repeats'
        `ensemble_accuracy`, `ensemble_interval`, `precision`, `recall`, `f1`, `calibration_error`,
        `classes` and `confusion`; and where they apply, `repeats`, `views` and `unknown`.
        Where the samples come in recordings, `tracks` scores the answers of `predict --running`:
        see `evaluation.tracks.score_tracks`.
    """
    check_range("views", views, 1, whole=True)
    return score_models(*load_with_data(model, data), views=views, keep_trained=keep_trained)
