"""The old name of `base_recipes`."""

from keras_radar.models.base_recipes import general_recipes as general_recipes
