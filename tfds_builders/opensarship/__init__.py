"""The `opensarship` dataset."""

from tfds_builders.opensarship.opensarship_dataset_builder import Builder

__all__ = ["Builder"]
