"""TFDS builder of `fusar_ship`."""

from typing import ClassVar

import numpy as np

from keras_radar.datasets import fusar_ship
from tfds_builders import base


class Builder(base.RadarBuilder):
    """FUSAR-Ship chips."""

    BUILDER_CONFIGS = base.configs("fusar_ship")
    HOMEPAGE = fusar_ship.URL
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Get FUSAR_Ship1.0.zip from {HOMEPAGE}
    and put it, zipped or unpacked, in manual_dir.
    """
    SAMPLE = ("chip", (384, 384, 1))
    META: ClassVar = {"file": str, "length_m": np.float32, "group": str}
