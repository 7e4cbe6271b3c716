"""What every model of the zoo is: a Functional Keras model from raw arrays to probabilities."""

import contextlib
import contextvars
import functools
import inspect
import json
import types
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import numpy as np

from keras_radar.datasets import Split
from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.errors import OptionError, check_choice, check_flag, check_range
from keras_radar.layers import Calibration, Centring, Rejection
from keras_radar.layers.centring import array_offsets, shifted
from keras_radar.layers.rejection import Contrast
from keras_radar.models.batching import check_input_shape, check_inputs, predict_batches
from keras_radar.models.side_losses import SideLosses
from keras_radar.polarimetry.pairs import Tensor, refuse_complex
from keras_radar.recipes import Recipe
from keras_radar.signal.power import is_chip

PROFILES = ("polarimetric", "dual_polarimetric", "amplitude")
"""The `kinds` of a model for range profiles."""
CHIPS = ("chip", "polarimetric_chip")
"""The `kinds` of a model for SAR chips."""

_RECORD_FILE, _REJECTION_FILE = "training_record.npz", "rejection.npz"

VARIABLE_OPTIONS = ("attention_weight",)
"""The options that are held in a variable, and so leave the compiled network as it is."""

SHARED_OPTIONS = {"centre": False, "channels": 1}
"""The options that no constructor lists, with their defaults. The models' inputs apply them."""

_building: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar(
    "options", default=types.MappingProxyType(SHARED_OPTIONS)
)


def shared_option(name: str) -> Any:
    """Returns an option of the model that is being built, or `None` if it has none such."""
    return _building.get().get(name)


@contextlib.contextmanager
def layer_defaults(policy: Any = None) -> Iterator[None]:
    """Gives new layers a dtype policy, and channels last whatever `keras.json` says."""
    before, data_format = keras.config.dtype_policy(), keras.config.image_data_format()
    keras.config.set_dtype_policy(policy or before)
    keras.config.set_image_data_format("channels_last")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
        keras.config.set_image_data_format(data_format)


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return keras.saving.serialize_keras_object(value)


def check_sizes(**sizes: int) -> None:
    """Raises `OptionError` unless each size is a whole number of at least 1."""
    for name, size in sizes.items():
        check_range(name, size, 1, whole=True)


def classify(embedding: Tensor, num_classes: int) -> Tensor:
    """Adds the dense layer that gives the logits. Fine-tuning knows it by its name."""
    check_range("num_classes", num_classes, 2, whole=True)
    return keras.layers.Dense(num_classes, name="classifier", dtype="float32")(embedding)


class RadarModel(SideLosses, keras.Model):
    """The base of the zoo's models. A subclass builds its graph, then calls this constructor.

    A subclass needs no `get_config`: its config is the arguments that it was given. Its `dtype`
    argument, such as `"mixed_bfloat16"`, reaches every layer that it creates.

    Args:
        inputs: The `keras.Input` of raw samples, or what `profile_input` or `chip_input` gave.
        logits: The class scores, `(batch, classes)`.
        embedding: The features that the classifier reads, `(batch, width)`.
        attention: If the model has one, its weight on each patch, `(batch, patches)`.
        attention_scores: Each transformer layer's scores, `(batch, heads, tokens, tokens)`.
        contrast: An ensemble's stand-in for the contrast of its inputs, which `rejection` reads.
        class_names: The name of each class. Training sets them, and saved files keep them.
        trained_on: The title of the dataset that it was trained on, set and kept likewise.
        classifier_activation: `"softmax"` for probabilities, or `None` for logits.
        centre: Whether the model finds the target: see `layers.Centring`.
        channels: A chip model's: 1 to 4, or `"polarimetric"` for `(rows, columns, 3, 2)`.

    Attributes:
        kinds: The kinds of sample that the class can be built for.
        recipes: Its training recipes by name. Every class in `MODELS` has `"best"`.
    """

    kinds: ClassVar[tuple[str, ...]]
    recipes: ClassVar[Mapping[str, Recipe]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        construct, signature = cls.__init__, inspect.signature(cls.__init__)

        @functools.wraps(construct)
        def recording(self: RadarModel, *args: Any, **kwargs: Any) -> None:
            policy = kwargs.pop("dtype", None)
            shared = {name: kwargs.pop(name) for name in self.shared_options() if name in kwargs}
            check_flag("centre", shared.get("centre", True))
            bound = signature.bind(self, *args, **kwargs)
            bound.apply_defaults()
            given = dict(list(bound.arguments.items())[1:])
            given |= given.pop("kwargs", {}) | shared
            token = _building.set({**_building.get(), **given})
            try:
                with layer_defaults(policy):
                    construct(self, *args, **kwargs)
            finally:
                _building.reset(token)
            self._untracked.options = functools.cache(lambda: json.dumps(given, default=_as_json))

        recording.__signature__ = signature  # type: ignore[attr-defined]
        cls.__init__ = recording  # type: ignore[method-assign, assignment]

    def __init__(
        self,
        inputs: Tensor,
        logits: Tensor,
        *,
        embedding: Tensor,
        attention: Tensor | None = None,
        attention_scores: Sequence[Tensor] = (),
        contrast: Tensor | None = None,
        class_names: Sequence[str] | None = None,
        trained_on: str | None = None,
        classifier_activation: str | None = "softmax",
        name: str | None = None,
        trainable: bool = True,
        **unknown: Any,
    ) -> None:
        for option in unknown:
            names = [*self.option_names(), *self.shared_options()]
            check_choice(f"{type(self).__name__} option", option, names)
        if class_names is not None and len(class_names) != logits.shape[-1]:
            raise OptionError(
                f"class_names has {len(class_names)} names, but num_classes is {logits.shape[-1]}."
            )
        outputs = Calibration(classifier_activation, name="calibration")(logits)
        [raw] = keras.tree.flatten(keras.utils.get_source_inputs(inputs))
        super().__init__(inputs=raw, outputs=outputs, name=name or type(self).__name__.lower())
        if not trainable:
            self.trainable = False
        self.track_side_losses()
        self.class_names = None if class_names is None else [str(name) for name in class_names]
        self.trained_on = trained_on
        # `call` checks the input itself, with messages that say what to do.
        self.input_spec = None
        tensors = {"probabilities": outputs, "logits": logits, "embedding": embedding}
        size = shared_option("crop_size") if is_chip(inputs.shape[1:]) else None
        tensors["contrast"] = Contrast(size)(inputs) if contrast is None else contrast
        tensors |= {} if attention is None else {"attention": attention}
        tensors |= {f"attention_scores_{i}": t for i, t in enumerate(attention_scores)}
        # Keras would otherwise save the probes as parts of this model.
        self._untracked = types.SimpleNamespace(tensors=tensors, probes={}, record=None)
        self._untracked.rejection = None

    @classmethod
    def option_names(cls) -> list[str]:
        """Returns the names of the constructor's own arguments."""
        parameters = list(inspect.signature(cls.__init__).parameters)[1:]
        return [name for name in parameters if name != "kwargs"]

    @classmethod
    def shared_options(cls) -> dict[str, Any]:
        """Returns the default of each of `SHARED_OPTIONS` that applies, unless it is its own."""
        applies = {"centre": True, "channels": "chip" in getattr(cls, "kinds", ())}
        names = [
            name for name in SHARED_OPTIONS if applies[name] and name not in cls.option_names()
        ]
        return {name: SHARED_OPTIONS[name] for name in names}

    def get_config(self) -> dict[str, Any]:
        return json.loads(self._untracked.options()) | {
            "class_names": None if self.class_names is None else list(self.class_names),
            "trained_on": self.trained_on,
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype_policy.name,
        }

    def with_options(self, **options: Any) -> Self:
        """Returns an untrained model like this one, but for `options`."""
        return type(self)(**self.get_config() | options)

    def call(self, inputs: Tensor, training: bool | None = None, mask: Any = None) -> Tensor:
        for x in keras.tree.flatten(inputs):
            refuse_complex(x)
            check_input_shape(self, tuple(x.shape[1:]))
        return super().call(inputs, training=training, mask=mask)

    @property
    def options(self) -> dict[str, Any]:
        """The values of `option_names` and `shared_options` that the model was built with."""
        given = self.shared_options() | json.loads(self._untracked.options())
        return {name: given[name] for name in (*self.option_names(), *self.shared_options())}

    @property
    def training_record(self) -> TrainingRecord | None:
        """What `train` trained it on, as hashes. Saved `.keras` files keep it."""
        return self._untracked.record

    @training_record.setter
    def training_record(self, record: TrainingRecord | None) -> None:
        self._untracked.record = record

    @property
    def rejection(self) -> Rejection | None:
        """The test for "unknown" that `train` fitted. Saved `.keras` files keep it."""
        return self._untracked.rejection

    def set_rejection(self, layer: Rejection | None) -> None:
        """Sets the test for "unknown", whose result `probe` gives as `"typicality"`."""
        own = self._untracked
        own.rejection = layer
        own.probes = {
            names: probe for names, probe in own.probes.items() if "typicality" not in names
        }
        own.tensors.pop("typicality", None)
        if layer is not None:
            own.tensors["typicality"] = layer([own.tensors["contrast"], own.tensors["embedding"]])

    def save_assets(self, dir_path: str) -> None:
        if self.rejection is not None:
            self.rejection.write(Path(dir_path, _REJECTION_FILE))
        if self.training_record:
            self.training_record.save(Path(dir_path, _RECORD_FILE))

    def load_assets(self, dir_path: str | None) -> None:
        if dir_path and Path(dir_path, _RECORD_FILE).exists():
            self.training_record = TrainingRecord.load(Path(dir_path, _RECORD_FILE))
        if dir_path and Path(dir_path, _REJECTION_FILE).exists():
            self.set_rejection(Rejection.read(Path(dir_path, _REJECTION_FILE)))

    @property
    def network_key(self) -> str | None:
        """A text that models share if they differ in their variables alone."""
        options = {k: v for k, v in self.options.items() if k not in VARIABLE_OPTIONS}
        return repr((type(self), options, self.calibration.activation, self.dtype_policy.name))

    @property
    def crop_size(self) -> int | None:
        """The side of the central square that a chip model reads."""
        return self.options.get("crop_size")

    @property
    def centring(self) -> Centring | None:
        """The layer that finds the target, under the option `centre`."""
        return next((layer for layer in self.layers if isinstance(layer, Centring)), None)

    def offsets(self, x: np.ndarray) -> np.ndarray:
        """Returns how far from the middle it finds each target: `(batch, 1)` or `(batch, 2)`."""
        if self.centring is None:
            return np.zeros((len(x), 1 + is_chip(x.shape[1:])), int)
        return array_offsets(x, self.centring.size).astype(int)

    def centred(self, x: np.ndarray) -> np.ndarray:
        """Returns the samples at their own size, each with what it finds in the middle."""
        return x if self.centring is None else shifted(x, list(self.offsets(x).T))

    @property
    def calibration(self) -> Calibration:
        """The last layer, which holds the temperature."""
        return self.get_layer("calibration")

    @property
    def threshold(self) -> float:
        """The top probability that 5% of validation samples fell under, or 0."""
        return float(keras.ops.convert_to_numpy(self.calibration.threshold))

    @property
    def intermediates(self) -> list[str]:
        """The names that `probe` takes."""
        return list(self._untracked.tensors)

    def probe(self, *names: str) -> keras.Model:
        """Returns a model on the same weights whose output is a dict of named intermediates."""
        for name in names:
            check_choice(f"{type(self).__name__} output", name, self.intermediates)
        if names not in self._untracked.probes:
            outputs = {name: self._untracked.tensors[name] for name in names}
            self._untracked.probes[names] = keras.Model(self.input, outputs)
        return self._untracked.probes[names]

    def attention(self, x: np.ndarray) -> np.ndarray:
        """Returns the attention on each patch, `(batch, patches)`. Each row sums to 1."""
        return predict_batches(self.probe("attention"), check_inputs(self, x))["attention"]

    def embed(self, x: np.ndarray) -> np.ndarray:
        """Returns the features that the classifier reads, `(batch, width)`."""
        return predict_batches(self.probe("embedding"), check_inputs(self, x))["embedding"]

    def finish(self, train: Split, seed: int) -> "RadarModel":
        """Returns the final model, after any gradient steps. Classical methods are fitted here.

        Where classes are weighted, `train.meta["weight"]` has each sample's weight.
        """
        return self
