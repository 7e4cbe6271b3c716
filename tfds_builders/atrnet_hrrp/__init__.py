"""The `atrnet_hrrp` dataset."""

from tfds_builders.atrnet_hrrp.atrnet_hrrp_dataset_builder import Builder

__all__ = ["Builder"]
