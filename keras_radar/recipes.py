"""What a training recipe is. Each model's file declares its own."""

import contextlib
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_radar import layers
from keras_radar.datasets import Dataset, store
from keras_radar.errors import OptionError, check_choice, check_flag, check_range
from keras_radar.layers.centring import shifted, target_offsets
from keras_radar.muon import Muon


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model is trained. The weights of the last epoch are kept.

    Attributes:
        epochs: Passes over the training split.
        min_steps: On small data, `epochs` grows until training has this many steps. An explicit
            `epochs` option turns that off.
        batch_size: Samples per step.
        optimizer: `"adam"`; `"muon"` for hidden kernels, with Adam for the rest; or `"sgd"` with
            a momentum of 0.9.
        learning_rate: The peak rate.
        schedule: `"constant"`; `"cosine"` or `"linear"`, down to 0; or `"step"`, a tenth from
            halfway.
        warmup: The share of the steps over which the rate rises to its peak.
        weight_decay: Decoupled decay, as in AdamW. Muon's kernels keep their norms instead.
        clip_norm: If above 0, the limit on the gradient's global norm.
        label_smoothing: The share of each label that is spread over all classes.
        loss: A Keras loss, its name or a function of labels and probabilities, in place of the
            cross-entropy and its label smoothing. It gets one-hot labels if it can't take indices.
        class_weight: `"balanced"` gives each class the same share of the loss, and `"auto"` does
            so if one has over three times the samples of another. Or a weight for any classes by
            name, or `None` for equal weights.
        fresh_noise: Whether the dataset's noise, if it has any, is drawn anew for every batch.
        shift: The largest random shift, in cells or pixels.
        rotation_deg: The largest random rotation of a chip.
        stretch: The largest relative change of the range scale.
        shadow: The largest factor by which a chip's shadow is shortened.
        mirror: The share of chips that are mirrored across range.
        ground: The share of chips that get another chip's ground.
        floor: The share of chips whose shadow and ground are hidden.
        occlusion: The longest side of a hidden rectangle, as a share of the chip's.
        speckle: The largest standard deviation of log-normal speckle.
        gain: The largest gain before clipping.
        augmented: The share of each batch that gets those random changes. The rest stays as it
            is, so that a difference between classes which they blur can still be learned.
        validation_fraction: If above 0, this share of the training split is never trained on. It
            calibrates the probabilities and the test for "unknown".
        model_options: Arguments for the model's constructor.
        amplitude_options: Options that replace the above when the data are amplitude profiles.
    """

    epochs: int = 100
    min_steps: int = 0
    batch_size: int = 128
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    schedule: str = "constant"
    warmup: float = 0.0
    weight_decay: float = 0.0
    clip_norm: float = 0.0
    label_smoothing: float = 0.0
    loss: Any = None
    class_weight: str | Mapping[str, float] | None = "auto"
    fresh_noise: bool = False
    shift: int = 0
    rotation_deg: float = 0.0
    stretch: float = 0.0
    shadow: float = 1.0
    mirror: float = 0.0
    ground: float = 0.0
    floor: float = 0.0
    occlusion: float = 0.0
    speckle: float = 0.0
    gain: float = 1.0
    augmented: float = 1.0
    validation_fraction: float = 0.0
    model_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    amplitude_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, ("adam", "muon", "sgd"))
        check_choice("schedule", self.schedule, ("constant", "cosine", "linear", "step"))
        if isinstance(self.class_weight, Mapping):
            for name, weight in self.class_weight.items():
                check_range(f"The class_weight of {name}", weight, 0)
        elif self.class_weight is not None:
            check_choice("class_weight", self.class_weight, ("auto", "balanced"))
        if self.loss is not None:
            _check_loss(self.loss)
        check_flag("fresh_noise", self.fresh_noise)
        for name, low in (("epochs", 1), ("batch_size", 1), ("min_steps", 0), ("shift", 0)):
            check_range(name, getattr(self, name), low, 10**7, whole=True)
        for name in ("learning_rate", "weight_decay", "clip_norm", "rotation_deg", "speckle"):
            check_range(name, getattr(self, name), 0)
        shares = ("warmup", "label_smoothing", "mirror", "ground", "floor", "occlusion")
        for name in (*shares, "augmented"):
            check_range(name, getattr(self, name), 0, 1)
        for name in ("stretch", "validation_fraction"):
            check_range(name, getattr(self, name), 0, 0.5)
        for name in ("shadow", "gain"):
            check_range(name, getattr(self, name), 1, 1000)

    @classmethod
    def option_names(cls) -> list[str]:
        """Returns the names that `with_options` takes as the recipe's own."""
        return [f.name for f in dataclasses.fields(cls) if not f.name.endswith("_options")]

    def with_options(self, **options: Any) -> "Recipe":
        """Returns a changed copy. Names that are not the recipe's own go to the model."""
        own = {name: options.pop(name) for name in self.option_names() if name in options}
        if "epochs" in own:
            own.setdefault("min_steps", 0)
        return dataclasses.replace(self, **own, model_options={**self.model_options, **options})

    def epochs_for(self, count: int) -> int:
        """Returns the number of epochs on a training split of `count` samples."""
        return max(self.epochs, math.ceil(self.min_steps / math.ceil(count / self.batch_size)))

    def rate_factors(self, steps: int) -> np.ndarray:
        """Returns each step's learning rate, as a share of the peak."""
        step, rising = np.arange(steps), int(self.warmup * steps)
        done = np.maximum(step - rising, 0) / max(steps - rising, 1)
        decay = {
            "constant": np.ones(steps),
            "cosine": 0.5 * (1 + np.cos(np.pi * done)),
            "linear": 1 - done,
            "step": np.where(step < steps / 2, 1.0, 0.1),
        }[self.schedule]
        return decay * np.minimum((step + 1) / max(rising, 1), 1)

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        """Returns the optimiser, at the peak rate."""
        shared: dict[str, Any] = {
            "learning_rate": float(self.learning_rate),
            "weight_decay": self.weight_decay or None,
            "global_clipnorm": self.clip_norm or None,
        }
        if self.optimizer == "sgd":
            return keras.optimizers.SGD(momentum=0.9, **shared)
        return (Muon if self.optimizer == "muon" else keras.optimizers.Adam)(**shared)

    def class_weights(self, data: Dataset) -> np.ndarray | None:
        """Returns each class's weight in the loss, or `None` if all are equal."""
        counts = np.bincount(data.train.y, minlength=len(data.class_names))
        if isinstance(self.class_weight, Mapping):
            given = {str(name): weight for name, weight in self.class_weight.items()}
            for name in given:
                check_choice("class in class_weight", name, data.class_names)
            return np.array([given.get(name, 1) for name in data.class_names], np.float32)
        present = counts[counts > 0]
        unequal = present.max() > 3 * present.min()
        if self.class_weight == "balanced" or (self.class_weight == "auto" and unequal):
            return (present.mean() / np.maximum(counts, 1)).astype(np.float32)
        return None

    def samples(
        self, data: Dataset, crop_size: int | None = None, centring: layers.Centring | None = None
    ) -> np.ndarray:
        """Returns the training samples that go into `make_augmentation`'s layers.

        They are moved as the model's `centring` would move them. Chips lose the margins that no
        random change brings into a crop of `crop_size`.
        """
        x: np.ndarray = data.train.clean if self._redraws_noise(data) else data.train.x  # type: ignore[assignment]
        sides = x.shape[1 : 2 + data.has_chips]
        if crop_size and not self._redraws_noise(data):  # Noise goes by the whole chip's power.
            turn = 1 + math.sin(math.radians(min(self.rotation_deg, 90)))
            reach = (crop_size / 2 + self.shift) / (1 - self.stretch) * turn * self.shadow
            sides = tuple(side - 2 * max(side // 2 - math.ceil(reach) - 1, 0) for side in sides)
        if centring is not None:
            return store.apply(lambda one: shifted(one, target_offsets(one, crop_size), sides), x)
        if sides == x.shape[1 : 1 + len(sides)]:
            return x
        top, left = ((old - new) // 2 for old, new in zip(x.shape[1:], sides, strict=False))
        return x[:, top : top + sides[0], left : left + sides[1]]

    def make_augmentation(
        self, data: Dataset, crop_size: int | None = None
    ) -> list[keras.layers.Layer]:
        """Returns the layers that training samples pass through, in order.

        Args:
            data: The dataset, for its kind and its noise.
            crop_size: The model's crop, if it has one: chips are cut to it first, to save work.
                Without one, samples keep their shape.
        """
        steps: list[keras.layers.Layer] = []
        if self._redraws_noise(data):
            steps.append(layers.RandomNoise(data.snr_db, clutter=data.clutter))  # type: ignore[arg-type]
        if not data.has_chips:
            if self.shift or self.stretch:
                steps.append(layers.RandomRangeShift(self.shift, stretch=self.stretch))
        else:
            moves = ("shift", "rotation_deg", "stretch", "mirror")
            geometry = {name: getattr(self, name) for name in moves}
            if any(geometry.values()) or self.shadow > 1:
                steps.append(layers.RandomWarp(crop_size, shadow=self.shadow, **geometry))
            elif crop_size:
                steps.append(layers.ChipCrop(crop_size))
            steps += [layers.RandomGround(self.ground)] if self.ground else []
            steps += [layers.RandomOcclusion(self.occlusion)] if self.occlusion else []
        steps += [layers.RandomSpeckle(self.speckle)] if self.speckle else []
        if self.gain > 1 and data.kind in ("chip", "amplitude"):
            steps.append(layers.RandomGain(self.gain))
        if self.floor and data.kind == "chip":
            steps.append(layers.RandomFloor(self.floor))
        return steps

    def _redraws_noise(self, data: Dataset) -> bool:
        return self.fresh_noise and data.train.clean is not None and data.snr_db is not None


def _check_loss(loss: Any) -> None:
    # Keras would also take a dict, which lets a plan or a grid name any function of Keras.
    if callable(loss) or isinstance(loss, str):
        with contextlib.suppress(ValueError, TypeError):
            keras.losses.get(loss)
            return
    raise OptionError(
        f"Unknown loss {loss!r}. Give a name in keras.losses, such as "
        "categorical_focal_crossentropy, or in Python a loss or a function."
    )
