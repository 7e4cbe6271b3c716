"""Several trained models that answer as one."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.errors import OptionError
from keras_radar.layers import Centring, Rejection
from keras_radar.layers.base import serializable
from keras_radar.models.base import RadarModel


@serializable
class Ensemble(RadarModel):
    """Averages the probabilities, and any attention, of a run's repeats.

    Args:
        members: Models of the zoo with the same input and classes, or their serialised configs.
            The ensemble shares their weights.
        **kwargs: See `RadarModel`. The class names are the members'.
    """

    def __init__(self, members: Sequence[RadarModel | dict[str, Any]], **kwargs: Any) -> None:
        models = [
            keras.saving.deserialize_keras_object(member) if isinstance(member, dict) else member
            for member in members
        ]
        if not all(isinstance(model, RadarModel) for model in models):
            raise OptionError("An ensemble's members must be subclasses of models.RadarModel.")
        forms = {(m.input_shape, m.output_shape, str(m.class_names)) for m in models}
        if len(forms) != 1 or not all(m.calibration.activation for m in models):
            raise OptionError(
                "An ensemble needs models that give probabilities, with one input shape and one "
                f"list of classes, but these have: {sorted(forms, key=str)}."
            )
        first = models[0]
        inputs = keras.Input(first.input_shape[1:], dtype="float32", name=first.input.name)
        names = ["probabilities", "embedding", "contrast"]
        patches = {
            m.probe("attention").output["attention"].shape
            if "attention" in m.intermediates
            else None
            for m in models
        }
        names += ["attention"] if len(patches) == 1 and None not in patches else []
        outputs = [model.probe(*names)(inputs) for model in models]

        def mean(name: str) -> Any:
            return ops.mean(ops.stack([output[name] for output in outputs]), axis=0)

        super().__init__(
            inputs,
            ops.log(mean("probabilities") + 1e-30),
            embedding=ops.concatenate([output["embedding"] for output in outputs], axis=-1),
            attention=mean("attention") if "attention" in names else None,
            contrast=outputs[0]["contrast"],
            **{"class_names": first.class_names, "trained_on": first.trained_on, **kwargs},
        )
        self._untracked.members = models
        self.training_record = joint_record(models)
        if hasattr(first, "num_views"):
            self.num_views = first.num_views
        self.calibration.threshold.assign(np.mean([model.threshold for model in models]))
        self.set_rejection(Rejection.joined([model.rejection for model in models]))

    @property
    def members(self) -> list[RadarModel]:
        """The models that are averaged."""
        return self._untracked.members

    @classmethod
    def shared_options(cls) -> dict[str, Any]:
        return {}

    @property
    def centring(self) -> Centring | None:
        return self.members[0].centring

    @property
    def network_key(self) -> None:
        return None

    @property
    def crop_size(self) -> int | None:
        return max(member.crop_size or 0 for member in self.members) or None


def members_of(model: keras.Model) -> list[keras.Model]:
    """Returns an ensemble's members, or any other model alone."""
    return model.members if isinstance(model, Ensemble) else [model]


def joint_record(models: Sequence[keras.Model]) -> TrainingRecord | None:
    """Returns the record of all that any of the models was trained on, if any has one."""
    records = [getattr(model, "training_record", None) for model in models]
    first = next(filter(None, records), None)
    return first if all(record is first for record in records) else first.joined(records)  # type: ignore[union-attr]


def joined(members: Sequence[keras.Model]) -> keras.Model:
    """Returns a single model as it is, and several as an `Ensemble`."""
    return members[0] if len(members) == 1 else Ensemble(members)
