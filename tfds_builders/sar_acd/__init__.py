"""The `sar_acd` dataset."""

from tfds_builders.sar_acd.sar_acd_dataset_builder import Builder

__all__ = ["Builder"]
