"""One training's settings, resolved for a dataset."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from keras_radar import models
from keras_radar.datasets import Dataset
from keras_radar.datasets.few_shots import few_shot
from keras_radar.datasets.splitting import first_alike
from keras_radar.datasets.training_record import TrainingRecord, reading_of
from keras_radar.errors import DataError, check_range
from keras_radar.models.base import VARIABLE_OPTIONS
from keras_radar.models.blueprints import Blueprint, Trainable, blueprint
from keras_radar.models.fingerprints import code_fingerprint, code_text, weights_fingerprint
from keras_radar.models.transfer import transfer_weights
from keras_radar.recipes import Recipe
from keras_radar.runs.folders import settings_hash
from keras_radar.runs.limits import MAX_REPEATS, MAX_SEED, check_model, check_steps
from keras_radar.runs.unlabelled import Unlabelled
from keras_radar.training import Member, devices


@dataclasses.dataclass(frozen=True, eq=False)
class RunConfiguration:
    """A model, its data and its recipe, trained once for each repeat. `configure` makes one.

    Attributes:
        model: What is trained.
        data: The dataset, or a function that makes it, for one that would take memory meanwhile.
        recipe_name: The recipe that was chosen.
        recipe: The same, as the options change it.
        repeats: How many models to train, with seeds `seed`, `seed + 1` and so on.
        seed: The first repeat's seed.
        precision: The dtype policy of the steps, or `"auto"`.
        init: A trained model to start from.
        unlabelled: Samples whose labels are guessed, and which are then trained on too.
        record_file: Where its record is stored in the output folder, if it is stored.
        title: How messages name it.
    """

    model: Blueprint
    data: Dataset | Callable[[], Dataset]
    recipe_name: str
    recipe: Recipe
    repeats: int = 1
    seed: int = 0
    precision: str = "auto"
    init: models.RadarModel | None = None
    unlabelled: Unlabelled | None = None
    record_file: str | None = None
    title: str = ""

    def dataset(self) -> Dataset:
        """Returns the data."""
        return self.data() if callable(self.data) else self.data

    def datasets(self, data: Dataset) -> list[Dataset]:
        """Returns each repeat's data: with few shots, each draws its own training samples."""
        shots, seed = data.options.get("shots"), data.options.get("seed", 0)
        if self.repeats > 1 and data.pool and shots:
            drawn = [few_shot(data, shots, seed + repeat) for repeat in range(self.repeats)]
            if np.array_equal(drawn[0].train.x, data.train.x):  # Else the split was changed since.
                return drawn
        return [data] * self.repeats

    def member(self, data: Dataset, repeat: int = 0) -> Member:
        """Returns a repeat's model, as its training begins."""
        seed = self.seed + repeat
        model = models.create(self.model, data, seed=seed, **self.recipe.model_options)
        if self.init is not None:
            transfer_weights(self.init, model)
        return Member(model, seed, self.recipe.learning_rate)

    def training_record(self, own: TrainingRecord, model: models.RadarModel) -> TrainingRecord:
        """Returns the record of a repeat's data, joined with that of what it started from."""
        if self.init is not None:
            return own.joined([self.init.training_record])
        return own.joined([model.training_record]) if model.training_record else own

    def check(self, data: Dataset) -> None:
        """Raises a `KerasRadarError` unless the model can be built, within the limits."""
        check_model(self.model, data, self.recipe, self.repeats)
        if self.init is not None:
            self.member(data)
        if self.unlabelled and not self.unlabelled.left_by(data).any():
            raise DataError(
                "Every unlabelled sample is among the labelled ones, or from the test split. Give "
                "--unlabelled other samples, or fewer --shots, or leave it out."
            )

    @functools.cached_property
    def step(self) -> Hashable:
        """A key that configurations share if one compiled step can train them side by side."""
        options = {k: v for k, v in self.recipe.model_options.items() if k not in VARIABLE_OPTIONS}
        recipe = dataclasses.replace(self.recipe, learning_rate=0, model_options=options)
        alone = self.unlabelled and id(self)  # Its own teacher decides what it trains on.
        return self.model.make, self.data, self.precision, repr(vars(recipe)), alone

    def settings(self, data: Dataset) -> dict[str, Any]:
        """Returns the JSON values that the results depend on."""
        recipe = {name: getattr(self.recipe, name) for name in self.recipe.option_names()}
        if not isinstance(loss := recipe["loss"], str | None):
            name = getattr(loss, "__name__", type(loss).__name__)
            recipe["loss"] = f"{name} {settings_hash({'code': code_text(loss)})}"
        own = not getattr(self.model.make, "__module__", "").startswith("keras_radar.")
        return {
            "model": self.model.name,
            "code": code_fingerprint(self.model.make, self.member(data).model) if own else None,
            "recipe": self.recipe_name,
            "model_options": self.model.defaults | dict(self.recipe.model_options),
            "recipe_options": recipe,
            "repeats": self.repeats,
            "seed": self.seed,
            "init": self.init and weights_fingerprint(self.init),
            "precision": self.precision,
            **data_settings(data),
            **({"unlabelled": self.unlabelled.fingerprint} if self.unlabelled else {}),
        }


def configure(
    model: Trainable,
    data: Dataset,
    recipe: str,
    options: Mapping[str, Any],
    *,
    repeats: int = 1,
    seed: int = 0,
    precision: str = "auto",
    **fields: Any,
) -> RunConfiguration:
    """Resolves the arguments of `train`. It builds no model: `RunConfiguration.check` does."""
    check_range("repeats", repeats, 1, MAX_REPEATS, whole=True)
    check_range("seed", seed, 0, MAX_SEED, whole=True)
    devices.check_precision(precision)
    # NumPy's numbers, as from a loop over an array, can't be stored as JSON.
    options = {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
    model = blueprint(model)
    model.check_options(options)  # Before any can be taken for an argument of `recipe_for`.
    plan = models.recipe_for(model, data, recipe, **options)
    plan.class_weights(data)
    check_steps(plan, len(data.train))
    fields.setdefault("title", f"{model.name} on {data.title}")
    return RunConfiguration(model, data, recipe, plan, int(repeats), int(seed), precision, **fields)


def data_settings(data: Dataset) -> dict[str, Any]:
    """Returns hashes of all in a dataset that training, validation or the scores depend on."""
    digest = hashlib.sha256(repr((data.snr_db, data.clutter, data.train.clean is None)).encode())
    for split in filter(None, (data.train, data.test, data.pool)):
        digest.update(split.y.astype(np.int32).tobytes())
        for name in sorted(split.meta.keys() - {"file", "index"}):
            values = np.asarray(split.meta[name])
            if name == "group":  # Which samples belong together matters, and not a file's path.
                values = first_alike(values)
            plain = values.astype(str) if values.dtype.hasobject else values
            digest.update(name.encode() + plain.tobytes())
    return {"data": data.fingerprint, "meta": digest.hexdigest()[:16], "reading": reading_of(data)}
