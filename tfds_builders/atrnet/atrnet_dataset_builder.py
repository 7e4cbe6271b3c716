"""TFDS builder of `atrnet`."""

from typing import ClassVar

import numpy as np

from keras_radar.datasets import atrnet_files
from tfds_builders import base


class Builder(base.RadarBuilder):
    """ATRNet-STAR chips."""

    BUILDER_CONFIGS = base.configs("atrnet")
    HOMEPAGE = atrnet_files.URL
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Extract the 7z volumes that {HOMEPAGE}
    links into manual_dir: Ground_Range, or Slant_Range for the _quad configs. Choose with --config.
    """
    SAMPLE = ("chip", (128, 128, 1))
    META: ClassVar = {
        "file": str,
        "band": str,
        "polarisation": str,
        "depression_deg": np.float32,
        "azimuth_deg": np.float32,
        "scene": str,
    }
