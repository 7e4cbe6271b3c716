"""CDSPP: class-dependent structure preserving projections, for SAR chips."""

from typing import Any, ClassVar

import keras
import numpy as np
from keras import ops
from scipy import linalg

from keras_radar.datasets import Split
from keras_radar.layers.base import Shape, serializable
from keras_radar.models.base import CHIPS, RadarModel, check_sizes
from keras_radar.models.base_recipes import FITTED_RECIPE
from keras_radar.models.batching import predict_batches
from keras_radar.models.fitted import FittedLayer, Projection, check_classes, squared_distances
from keras_radar.models.inputs import chip_input, chip_pixels
from keras_radar.models.registry import register
from keras_radar.polarimetry.pairs import Tensor


@serializable
class NearestExemplar(FittedLayer):
    """Minus half the squared distance to the nearest exemplar of each class."""

    def build(self, input_shape: Shape) -> None:
        self.exemplars = self.array("exemplars", self.units * self.count, input_shape[-1])

    def call(self, x: Tensor) -> Tensor:
        distances = ops.reshape(squared_distances(x, self.exemplars), (-1, self.units, self.count))
        return -0.5 * ops.min(distances, axis=-1)


def _neighbour_scatter(x: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    """Sums the outer products of the steps from each of `x` to its nearest `others`."""
    from sklearn.neighbors import NearestNeighbors

    nearest = NearestNeighbors(n_neighbors=min(count, len(others))).fit(others).kneighbors(x)[1]
    steps = (others[nearest] - x[:, None]).reshape(-1, x.shape[1])
    return steps.T @ steps


def preserving_directions(x: np.ndarray, labels: np.ndarray, num_neighbours: int) -> np.ndarray:
    """Returns directions as columns, first those that best part the classes' neighbourhoods.

    Each maximises the spread between neighbours of different classes, for a spread of about 1
    between neighbours of the same class.
    """
    within, between = np.zeros((2, x.shape[1], x.shape[1]))
    for label in np.unique(labels):
        own = x[labels == label]
        within += _neighbour_scatter(own, own, num_neighbours + 1)  # The nearest is itself.
        between += _neighbour_scatter(own, x[labels != label], num_neighbours)
    # The ridge matters with few chips, whose neighbours leave most directions unexplored.
    within += (0.01 * np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    return linalg.eigh(between, within / (len(x) * num_neighbours))[1][:, ::-1]


@register("cdspp")
class CDSPP(RadarModel):
    """A linear projection that keeps neighbours of one class close and parts the classes.

    A chip takes the class of its nearest training chip in that projection. After reference 17 of
    the LViT paper, which we know only in outline: the graphs and all sizes are ours.

    Args:
        num_classes: The number of classes.
        crop_size: The side of the central square that is read.
        image_size: The side to which the crop is resampled.
        num_components: The principal components that are kept first.
        projection_dim: The most directions of the projection.
        num_neighbours: The neighbours of each chip in its own class, and in the others.
        num_exemplars: The training chips of the largest class. Set by fitting.
        **kwargs: `class_names`, `classifier_activation`, `dtype` and `name`: see `RadarModel`.
    """

    kinds = CHIPS
    recipes: ClassVar = {"best": FITTED_RECIPE, "quick": FITTED_RECIPE}

    def __init__(
        self,
        *,
        num_classes: int = 10,
        crop_size: int = 64,
        image_size: int = 32,
        num_components: int = 80,
        projection_dim: int = 40,
        num_neighbours: int = 5,
        num_exemplars: int = 1,
        **kwargs: Any,
    ) -> None:
        check_sizes(image_size=image_size, num_components=num_components)
        check_sizes(projection_dim=projection_dim, num_neighbours=num_neighbours)
        check_sizes(num_exemplars=num_exemplars)
        chips = chip_input()
        x = chip_pixels(chips, crop_size, size=image_size)
        pixels = keras.layers.Flatten(dtype="float32", name="pixels")(x)
        embedding = Projection(projection_dim, name="projection")(pixels)
        logits = NearestExemplar(num_classes, num_exemplars, name="classifier")(embedding)
        super().__init__(chips, logits, embedding=embedding, **kwargs)
        self.num_components, self.num_neighbours = num_components, num_neighbours

    def finish(self, train: Split, seed: int) -> RadarModel:
        from sklearn.decomposition import PCA

        check_classes(self, train)
        pixels = keras.Model(self.input, self.get_layer("pixels").output)
        x = predict_batches(pixels, train.x).astype(np.float64)
        pca = PCA(min(self.num_components, *x.shape), random_state=seed).fit(x)
        kernel = np.zeros(self.get_layer("projection").kernel.shape)
        directions = preserving_directions(pca.transform(x), train.y, self.num_neighbours)
        directions = directions[:, : kernel.shape[1]]
        kernel[:, : directions.shape[1]] = pca.components_.T @ directions
        projected, counts = (x - pca.mean_) @ kernel, np.bincount(train.y)
        # Smaller classes repeat their chips, which changes no nearest distance.
        shape = (counts.max(), kernel.shape[1])
        exemplars = [np.resize(projected[train.y == label], shape) for label in range(len(counts))]
        model = self.with_options(num_exemplars=int(counts.max()))
        model.get_layer("projection").set_weights([kernel, -pca.mean_ @ kernel])
        model.get_layer("classifier").set_weights([np.concatenate(exemplars)])
        return model
