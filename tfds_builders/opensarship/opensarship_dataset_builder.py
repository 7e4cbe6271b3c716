"""TFDS builder of `opensarship`."""

from typing import ClassVar

import numpy as np

from keras_radar.datasets import opensarship
from tfds_builders import base


class Builder(base.RadarBuilder):
    """OpenSARShip chips."""

    BUILDER_CONFIGS = base.configs("opensarship")
    HOMEPAGE = opensarship.URL
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Get OpenSARShip from {HOMEPAGE}
    and put the scenes' zip files, under their own names, in manual_dir.
    """
    SAMPLE = ("chip", (96, 96, 2))
    META: ClassVar = {
        "file": str,
        "scene": str,
        "type": str,
        "elaborated_type": str,
        "depression_deg": np.float32,
        "group": str,
    }
