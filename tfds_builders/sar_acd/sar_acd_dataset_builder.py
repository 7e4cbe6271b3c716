"""TFDS builder of `sar_acd`."""

from typing import ClassVar

from keras_radar.datasets import sar_acd
from tfds_builders import base


class Builder(base.RadarBuilder):
    """SAR-ACD chips."""

    BUILDER_CONFIGS = base.configs("sar_acd")
    HOMEPAGE = sar_acd.URL
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Get SAR-ACD from {HOMEPAGE}
    and put its class folders, or an archive of them, in manual_dir.
    """
    SAMPLE = ("chip", (128, 128, 1))
    META: ClassVar = {"file": str, "group": str}
