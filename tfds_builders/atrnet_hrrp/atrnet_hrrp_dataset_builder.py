"""TFDS builder of `atrnet_hrrp`."""

from typing import ClassVar

import numpy as np

from keras_radar.datasets import atrnet_files
from tfds_builders import atrnet, base


class Builder(base.RadarBuilder):
    """Polarimetric range profiles of ATRNet-STAR's chips."""

    BUILDER_CONFIGS = base.configs("atrnet_hrrp")
    HOMEPAGE = atrnet_files.URL
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Extract the 7z volumes of Slant_Range/Complex_Float_Quad that
    {HOMEPAGE}
    links into manual_dir.
    """
    SAMPLE = ("profile", (128, 3, 2))
    META: ClassVar = atrnet.Builder.META | {"group": str, "look": np.int32}
