"""The layers that the models are built from. Importing this registers them with Keras."""

from keras_radar.layers.attention import SelfAttention
from keras_radar.layers.calibration import Calibration
from keras_radar.layers.centring import Centring
from keras_radar.layers.chip_augmentation import (
    RandomFloor,
    RandomGain,
    RandomGround,
    RandomOcclusion,
    RandomSpeckle,
    RandomWarp,
)
from keras_radar.layers.chips import ChipCrop, ChipScale
from keras_radar.layers.encoder import EncoderBlock
from keras_radar.layers.features import FEATURE_SETS, PatchSpan, PolarimetricFeatures
from keras_radar.layers.patches import PPL, PatchEmbedding, PositionEmbedding
from keras_radar.layers.profile_augmentation import RandomNoise, RandomRangeShift
from keras_radar.layers.rejection import Rejection

__all__ = [
    "FEATURE_SETS",
    "PPL",
    "Calibration",
    "Centring",
    "ChipCrop",
    "ChipScale",
    "EncoderBlock",
    "PatchEmbedding",
    "PatchSpan",
    "PolarimetricFeatures",
    "PositionEmbedding",
    "RandomFloor",
    "RandomGain",
    "RandomGround",
    "RandomNoise",
    "RandomOcclusion",
    "RandomRangeShift",
    "RandomSpeckle",
    "RandomWarp",
    "Rejection",
    "SelfAttention",
]
