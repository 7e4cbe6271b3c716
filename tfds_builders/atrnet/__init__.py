"""The `atrnet` dataset."""

from tfds_builders.atrnet.atrnet_dataset_builder import Builder

__all__ = ["Builder"]
