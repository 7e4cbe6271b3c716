"""Losses and metrics that layers contribute beyond `add_loss`."""

from typing import Any

import keras

from keras_radar.keras_internals import all_layers
from keras_radar.layers import SelfAttention
from keras_radar.polarimetry.pairs import Tensor


class SideLosses:
    """Mixed into a model, shows the attention penalty as a metric and lets layers see the labels.

    A layer with a method `label_loss(labels)` has its result added to the loss. The metric is
    updated here, since updating one inside a layer breaks `fit` on JAX and spoils exported files.
    """

    def track_side_losses(self) -> None:
        """Adds the `attention_loss` metric if a layer needs it. Call it once the layers exist."""
        if self._penalised_layers():
            self.attention_loss = keras.metrics.Mean(name="attention_loss", dtype="float32")

    def _penalised_layers(self) -> list[SelfAttention]:
        found = all_layers(self)
        return [layer for layer in found if isinstance(layer, SelfAttention) and layer.penalised]

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)  # type: ignore[misc]
        for layer in all_layers(self):
            if hasattr(layer, "label_loss"):
                loss = loss + layer.label_loss(y)
        for layer in self._penalised_layers():
            # Keras also calls this on symbolic tensors, after a call that may have left none.
            if layer.penalty is not None:
                self.attention_loss.update_state(
                    keras.ops.stop_gradient(layer.penalty), keras.ops.shape(y_pred)[0]
                )
                layer.penalty = None
        return loss
