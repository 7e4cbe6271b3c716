"""`explain`: for each sample, a picture of where the model looks, and the arrays behind it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import keras
import numpy as np

from keras_radar import polarimetry, simulation
from keras_radar.datasets import sample_kind
from keras_radar.datasets.mstar_catalogue import row_ranges_m
from keras_radar.datasets.registry import Source, source_paths
from keras_radar.errors import DataError, check_range
from keras_radar.evaluation.inference import check_views
from keras_radar.evaluation.rejection import answer
from keras_radar.evaluation.scoring import class_names_of
from keras_radar.explanation.explanations import explain_samples
from keras_radar.explanation.placing import offsets_of
from keras_radar.files import write_bytes, write_csv, write_whole
from keras_radar.models.batching import single_views
from keras_radar.models.fingerprints import weights_fingerprint
from keras_radar.reports.explanation import explanation_figure
from keras_radar.reports.figures import shortened
from keras_radar.reports.page import png_bytes
from keras_radar.runs.folders import claim_folder
from keras_radar.runs.sources import ModelSource, check_apart, load_model, training_dataset
from keras_radar.signal import is_chip, span
from keras_radar.training.trainer import Progress
from keras_radar.workflows.samples import Batch, answer_rows, array_for, numbered_stem, read_for

MAX_SAMPLES = 10_000
"""The most samples that get a picture each."""
_AT_ONCE = 32


def explain(
    model: ModelSource,
    inputs: Source | np.ndarray,
    *,
    out: str | os.PathLike[str],
    limit: int | None = None,
    cell_m: float | None = None,
    from_chips: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    **layout: Any,
) -> list[dict[str, Any]]:
    """Writes a `.png` and a `.npz` file for each sample, and `index.csv`, which lists them.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run` or a Keras classifier.
        inputs: Files, folders or archives; or an array of samples.
        out: The folder to write to.
        limit: Explains only this many samples, the first.
        cell_m: The length of a profile's range cell. By default it comes from a single `.npz`
            file's `range_m`, else from the model's training data, where it is known.
        from_chips: Whether files of SAR chips are turned into profiles, as in `predict`.
        overwrite: Whether to replace what keras-radar wrote in `out` before.
        progress: Is told a task's name, the share of it that is done, and a note.
        **layout: How to read the inputs, as in `predict`.

    Returns:
        Each sample's `source`, `label`, `probability`, `method` and `best_guess`, and the names in
        `out` of its `picture` and `arrays`.
    """
    if limit is not None:
        check_range("limit", limit, 1, MAX_SAMPLES, whole=True)
    if cell_m is not None:
        check_range("cell_m", cell_m, 1e-6)
    check_apart(model, out)
    shape = inputs.shape[1:] if isinstance(inputs, np.ndarray) else None
    model = load_model(model, shape=shape)
    names = class_names_of(model)
    # Faults in the input are found before the folder is touched.
    batches = list(_batches(model, inputs, limit, layout | {"from_chips": from_chips}))
    digest = hashlib.sha256()
    for sources, x in batches:
        digest.update(repr(sources).encode() + x.tobytes())
    settings = {"model": weights_fingerprint(model), "inputs": digest.hexdigest(), "cell_m": cell_m}
    trained_on = getattr(model, "trained_on", None)
    origin = f" Trained on {trained_on}." if trained_on else ""
    range_m = _range_m(inputs, model, batches[0][1].shape[1], cell_m)

    files = [PurePath(source).name for sources, _ in batches for source in sources]
    stems = [numbered_stem(index, file) for index, file in enumerate(files)]
    explained = (one for batch in batches for one in _explained(model, names, batch, range_m))
    rows: list[dict[str, Any]] = []
    with claim_folder(out, "explain", settings, overwrite=overwrite) as folder:
        folder.files(f"{stem}.{kind}" for stem in stems for kind in ("png", "npz"))
        for file, stem, (row, arrays) in zip(files, stems, explained, strict=True):
            rows.append(row := row | {"picture": f"{stem}.png", "arrays": f"{stem}.npz"})
            told = "Answer" if row["label"] == row["best_guess"] else "Unknown. Best guess"
            title = f"{told}: {shortened(row['best_guess'], 50)}, at {row['probability']:.1%}"
            note = f"Sample {shortened(file, 40)}.{origin}"
            figure = explanation_figure(arrays, row["method"], title, note)
            write_bytes(folder.path / row["picture"], png_bytes(figure))
            with write_whole(folder.path / row["arrays"]) as partial:
                np.savez_compressed(partial, **arrays)
            if progress:
                told = f"{len(rows):,} of {len(files):,} samples"
                progress("Explaining", len(rows) / len(files), told)
        write_csv(folder.file("index.csv"), rows)
    return rows


def _batches(
    model: keras.Model, inputs: Source | np.ndarray, limit: int | None, layout: dict[str, Any]
) -> Iterator[Batch]:
    if isinstance(inputs, np.ndarray):
        sources, x = array_for(model, inputs[:limit], layout)
        read: Iterable[Batch] = [(sources, check_views(model, x))]
    else:
        read = read_for(model, inputs, batch_size=min(limit or _AT_ONCE, _AT_ONCE), **layout)
    count = 0
    for sources, x in read:
        sources = sources[: limit and limit - count]
        count += len(sources)
        if count > MAX_SAMPLES:
            raise DataError(
                f"There are more than {MAX_SAMPLES:,} samples, and each would get a picture. "
                "Give fewer, or --limit."
            )
        for start in range(0, len(sources), _AT_ONCE):
            names = sources[start : start + _AT_ONCE]
            yield names, check_views(model, x[start : start + len(names)], names[0])
        if count == limit:
            return


def _explained(
    model: keras.Model, names: list[str], batch: Batch, range_m: np.ndarray | None
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yields each sample's row of `index.csv`, and its arrays."""
    sources, x = batch
    answers = answer(model, x, index=single_views(model, len(x)))
    scores, explanation = answers.probabilities, explain_samples(model, x)
    each = {"sample": x, "probabilities": scores, "typicality": answers.typicality}
    each |= {"offset": offsets_of(model, x), "part_weights": explanation.weights}
    each |= {"parts": explanation.parts, "weights": explanation.spread(explanation.weights)}
    shared = {"class_names": np.array(names)}
    if explanation.heads is not None:
        each["heads"] = explanation.spread(explanation.heads)
    chips = is_chip(x.shape[1:])
    if not chips or x.shape[3:] != (1,):
        each["span"] = span(x)
    if not chips and range_m is not None and len(range_m) == x.shape[1]:
        shared["range_m"] = range_m
    if sample_kind(x.shape[1:]) in ("polarimetric", "polarimetric_chip"):
        each["pauli"] = polarimetry.pauli(x)
    for index, row in enumerate(answer_rows(names, sources, answers)):
        # `best_guess` goes after `method`, whose column readers may count on.
        row |= {"method": explanation.method}
        row["best_guess"] = row.pop("best_guess")
        yield row, shared | {name: values[index] for name, values in each.items()}


def _range_m(
    inputs: Source | np.ndarray, model: keras.Model, cells: int, cell_m: float | None
) -> np.ndarray | None:
    """Returns each cell's range: by `cell_m`, else by the file, else by the training data."""
    places = np.arange(cells) - cells // 2
    if cell_m is not None:
        return places * cell_m
    paths = [] if isinstance(inputs, np.ndarray) else source_paths(inputs)
    if len(paths) == 1 and paths[0].suffix.lower() == ".npz":
        # The file passed the readers' checks as its samples were read. This takes one array.
        with np.load(paths[0], allow_pickle=False) as arrays:
            stored = arrays.get("range_m", np.empty(0))
        if stored.shape == (cells,) and stored.dtype.kind in "fi" and np.isfinite(stored).all():
            return stored
    known = {"sim_hrrp": simulation.Radar().range_m, "mstar_hrrp": row_ranges_m(cells)}
    recorded_m = getattr(getattr(model, "training_record", None), "cell_m", None)
    return known.get(training_dataset(model), places * recorded_m if recorded_m else None)
