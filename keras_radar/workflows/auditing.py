"""`audit`: what a model's score on a dataset rests on."""

import contextlib
import hashlib
import os
from typing import Any

import keras
import numpy as np

from keras_radar import __version__
from keras_radar.auditing.audit import audit_model
from keras_radar.auditing.masks import MaskSource, masks_at, masks_for
from keras_radar.datasets import Dataset
from keras_radar.errors import check_range
from keras_radar.evaluation.inference import check_views
from keras_radar.evaluation.scoring import labels_for, leave_out_trained
from keras_radar.files import write_json, write_text
from keras_radar.models import OwnModel, RadarModel
from keras_radar.models.ensemble import joined, members_of
from keras_radar.models.fingerprints import weights_fingerprint
from keras_radar.reports.audit_report import audit_report
from keras_radar.runs.folders import FORMAT_VERSION, claim_folder
from keras_radar.runs.limits import MAX_SEED
from keras_radar.runs.sources import (
    DataSource,
    ModelSource,
    check_apart,
    load_with_data,
    recorded_geometry,
)
from keras_radar.training.trainer import Progress

PAGE, RECORD = "audit.html", "audit.json"
"""The files that an audit writes."""


def audit(
    model: ModelSource,
    data: DataSource = None,
    *,
    out: str | os.PathLike[str] | None = None,
    masks: MaskSource | None = None,
    samples: int = 500,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Checks the data, the model and its explanations, and says whether to trust the score.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run` or a Keras classifier.
        data: A dataset with the model's classes. By default the simulated one that fits.
        out: The folder for `audit.html` and `audit.json`, or `None` to write nothing.
        masks: Masks of the test samples, in place of those that are found: see `masks_for`.
        samples: How many test samples are altered and explained. The score uses them all.
        seed: Draws those samples, and every alteration.
        overwrite: Whether to replace what keras-radar wrote in `out` before.
        progress: Is told a task's name, the share of it that is done, and a note.

    Returns:
        The content of `audit.json`: the `verdict`, its `summary` in sentences, the `metrics` and
        the `checks`, each with a `status`, a `finding` and its numbers.
    """
    check_range("samples", samples, 2, whole=True)
    check_range("seed", seed, 0, MAX_SEED, whole=True)
    check_apart(model, out)
    members, data = load_with_data(model, data)
    loaded = joined(members)
    # Faults in the input are found before the folder is touched.
    check_views(loaded, data.test.x[:1])
    whole, (data, left_out) = data, leave_out_trained(members, data)
    labels = labels_for(loaded, data)
    given = {} if masks is None else _kept_masks(masks_for(masks, whole), loaded, whole, left_out)
    settings = {
        "weights": weights_fingerprint(loaded),
        "data": data.fingerprint,
        "masks": hashlib.sha256(b"".join(mask.tobytes() for mask in given.values())).hexdigest(),
        "samples": samples,
        "seed": seed,
    }

    def tell(done: float, note: str) -> None:
        if progress:
            progress("Audit", done, note)

    with contextlib.ExitStack() as stack:
        if out is not None:
            folder = stack.enter_context(claim_folder(out, "audit", settings, overwrite=overwrite))
            page, file = folder.files([PAGE, RECORD])
        results, subject = audit_model(
            loaded,
            data,
            labels,
            masks=given,
            left_out=left_out,
            samples=samples,
            seed=seed,
            progress=tell,
        )
        record = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "model": _name(loaded),
            **results,
            "settings": settings,
        }
        if out is not None:
            write_text(page, audit_report(record, data, subject))
            write_json(file, record)
    tell(1, "done")
    return record


def _name(model: keras.Model) -> str:
    first, *others = members_of(model)
    name = (
        type(first).__name__
        if isinstance(first, RadarModel) and not isinstance(first, OwnModel)
        else first.name
    )
    return f"{name} (ensemble of {1 + len(others)})" if others else name


def _kept_masks(
    masks: dict[int, np.ndarray], model: keras.Model, data: Dataset, left_out: int | None
) -> dict[int, np.ndarray]:
    """Returns the masks at the model's geometry, by their positions among the samples it scores."""
    if left_out:
        kept = np.flatnonzero(~model.training_record.recognise(data)).tolist()
    else:
        kept = list(range(len(data.test)))
    masks = masks_at(masks, data, recorded_geometry(model))
    return {new: masks[old] for new, old in enumerate(kept) if old in masks}
