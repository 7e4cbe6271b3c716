"""Starting a new model from a trained one."""

from typing import Any

import numpy as np

from keras_radar.errors import OptionError
from keras_radar.models.base import RadarModel
from keras_radar.models.own import OwnModel
from keras_radar.models.state import read, torch_buffers, write


def transfer_weights(source: RadarModel, target: RadarModel) -> None:
    """Gives `target` what `source` has learned.

    The classifier keeps its fresh weights, but for the classes that both know by name. The
    calibration and the attention loss's weight stay the target's own.
    """
    theirs, ours = _learned(source), _learned(target)
    if own := isinstance(target, OwnModel):
        # Nothing marks the user's classifier but its size.
        sizes = source.output_shape[1], target.output_shape[1]
        pairs = list(zip(theirs, ours, strict=False)) if len(theirs) == len(ours) else []
        kept = [(a, b) for a, b in pairs if not _is_classifier(a.shape, b.shape, *sizes)]
        theirs, ours = map(list, zip(*kept, strict=True)) if kept else (theirs, ours)
    if [tuple(weight.shape) for weight in theirs] != [tuple(weight.shape) for weight in ours]:
        raise OptionError(
            f"The --init model takes samples of shape {source.input_shape[1:]}, and its weights "
            f"don't fit a model for {target.input_shape[1:]} with the options given. Use data of "
            "its shape, and change no option that sets a size."
        )
    write(ours, read(theirs))
    known = [] if own else source.class_names or []
    if shared := [name for name in target.class_names or [] if name in known]:
        rows = [known.index(name) for name in shared]
        columns = [(target.class_names or []).index(name) for name in shared]
        weights = [np.array(w) for w in target.get_layer("classifier").get_weights()]
        for fresh, trained in zip(
            weights, source.get_layer("classifier").get_weights(), strict=True
        ):
            fresh[..., columns] = trained[..., rows]
        target.get_layer("classifier").set_weights(weights)


def _is_classifier(old: Any, new: Any, old_classes: int, new_classes: int) -> bool:
    changed = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
    return changed == [(old_classes, new_classes)]


def _learned(model: RadarModel) -> list[Any]:
    layers = [layer for layer in model.layers if layer.name not in ("classifier", "calibration")]
    return [
        w for layer in layers for w in layer.weights if w.name != "penalty_weight"
    ] + torch_buffers(model)
