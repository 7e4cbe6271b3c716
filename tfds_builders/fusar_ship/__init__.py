"""The `fusar_ship` dataset."""

from tfds_builders.fusar_ship.fusar_ship_dataset_builder import Builder

__all__ = ["Builder"]
