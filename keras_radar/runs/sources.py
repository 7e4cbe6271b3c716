"""What a command takes as DATA, and how that stands to what its model was trained on."""

import logging
import re
import warnings
from typing import TYPE_CHECKING

from keras_radar import auditing, datasets
from keras_radar.datasets.registry import TFDS_PREFIX
from keras_radar.errors import DataError, DataWarning

if TYPE_CHECKING:
    import keras

log = logging.getLogger(__name__)

DataSource = datasets.Dataset | str | None
"""A dataset, the name of one that needs no files, or `None` for the simulated one that fits."""


def load_data(source: DataSource, default: str, *, for_training: bool = False) -> datasets.Dataset:
    """Returns the dataset that `source` stands for."""
    data = source if isinstance(source, datasets.Dataset) else datasets.load(source or default)
    if for_training and not len(data.train):
        raise DataError(f"{data.title} has no training samples. Choose another --protocol.")
    if for_training:
        auditing.refuse_copies(data)
    return data


def simulated_for(model: "keras.Model") -> str:
    """Returns the name of the simulated dataset that fits a built model."""
    shape = model.input_shape[1:]
    return "sim_sar" if len(shape) > 2 and shape[-1] == 1 else "sim_hrrp"


def training_data(model: "keras.Model") -> tuple[str, str]:
    """Returns the dataset and the protocol that a model was trained on, or empty texts."""
    return _name_and_protocol(getattr(model, "trained_on", None) or "")


def log_training_data(model: "keras.Model") -> None:
    """Says what the model was trained on, if that is known."""
    if trained_on := getattr(model, "trained_on", None):
        log.info("The model was trained on %s.", trained_on)


def warn_of_other_protocol(model: "keras.Model", data: datasets.Dataset) -> None:
    """Warns if the data is the model's own, but split in another way."""
    (name, protocol), (given, other) = training_data(model), _name_and_protocol(data.title)
    # MSTAR's protocols of the same classes share one training split.
    if name == given and name not in ("custom", "mstar", "mstar_hrrp") and protocol != other:
        warnings.warn(
            f"The model was trained under the protocol {protocol}. If the test split of {other} "
            "holds any of its training samples, the score is too high.",
            DataWarning,
            stacklevel=3,
        )


def _name_and_protocol(title: str) -> tuple[str, str]:
    """A TFDS build counts as the dataset that it was built from."""
    name, _, protocol = re.split("[ ,]", title.removeprefix(TFDS_PREFIX))[0].partition("/")
    return name, protocol
