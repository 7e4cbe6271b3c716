"""The inputs of the zoo's models, and the first steps that several of them share."""

from collections.abc import Sequence

import keras

from keras_radar import layers
from keras_radar.errors import OptionError, check_choice, check_range
from keras_radar.models.base import shared_option
from keras_radar.polarimetry.pairs import Tensor
from keras_radar.signal.power import holds_pairs


def profile_input(input_shape: Sequence[int]) -> Tensor:
    """Returns the input for profiles `(cells, 3 or 2, 2)` or `(cells, channels)`.

    Under the model's option `centre`, they come aligned.
    """
    shape = tuple(input_shape)
    if len(shape) != 2 + holds_pairs(shape):
        raise OptionError(
            f"input_shape must be (cells, 3 or 2, 2) or (cells, channels), but is {shape}."
        )
    profiles = keras.Input([int(size) for size in shape], dtype="float32", name="profiles")
    return layers.Centring()(profiles) if shared_option("centre") else profiles


def chip_input() -> Tensor:
    """Returns the input for chips of any size, in the model's `channels`.

    Under its option `centre`, they come cropped about their targets.
    """
    return chip_views(None)[0]


def chip_views(count: int | None) -> list[Tensor]:
    """Returns each view of an input of so many chips a sample: see `chip_input`."""
    if (channels := shared_option("channels")) != "polarimetric":
        check_range("channels", channels, 1, 4, whole=True)
    shape = (None, None, *((3, 2) if channels == "polarimetric" else (channels,)))
    chips = keras.Input((count, *shape) if count else shape, dtype="float32", name="chips")
    views = [chips[:, view] for view in range(count)] if count else [chips]
    if not shared_option("centre"):
        return views
    return list(map(layers.Centring(shared_option("crop_size")), views))


def chip_pixels(
    chips: Tensor,
    crop_size: int,
    scale: str = "log",
    size: int | None = None,
    *,
    features: str | None = None,
    ppl_dim: int = 0,
) -> Tensor:
    """Returns the chips' centres, normalised: `ChipCrop`, then `ChipScale`.

    Polarimetric chips become `features` between the two, and then pass any PPL of `ppl_dim`.
    """
    check_range("ppl_dim", ppl_dim, 0, whole=True)
    check_choice("feature set in features", features or "amplitude", layers.FEATURE_SETS)
    x = layers.ChipCrop(crop_size)(chips)
    if not holds_pairs(x.shape[1:]):
        return layers.ChipScale(scale, size=size)(x)
    x = layers.PolarimetricFeatures(features, knee=0.02 * (scale == "log"))(x)
    x = layers.ChipScale("peak", size=size)(x)
    return layers.PPL(ppl_dim)(x) if ppl_dim else x


def flat_features(profiles: Tensor, features: str | None, knee: float) -> Tensor:
    """Returns each profile's `PolarimetricFeatures` as one float32 vector."""
    cells = layers.PolarimetricFeatures(features, knee=knee)(profiles)
    return keras.layers.Flatten(dtype="float32")(cells)
