"""What the presets answer on data as it comes: off centre, at another geometry, or unknown.

python -m benchmarks.robustness --discs DIR --folders DIR --unknown NAME=DIR...
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from scipy import fft
from sklearn.metrics import roc_auc_score

import keras_radar
from keras_radar import datasets, models, signal
from keras_radar.evaluation.rejection import answer
from keras_radar.files import write_csv
from presets.plan import PRESETS

Case = tuple[str, np.ndarray, dict[str, Any]]


def changed(x: np.ndarray) -> Iterator[Case]:
    """Yields the test samples in other forms, with the options that state them."""
    rng, is_chip = np.random.default_rng(0), signal.is_chip(x.shape[1:])
    yield "as they are", x, {}
    shifts = (
        rng.integers(-24, 25, (len(x), 2)) if is_chip else rng.integers(0, x.shape[1], (len(x), 1))
    )
    axes = (0, 1)[: shifts.shape[1]]
    yield "shifted", np.stack([np.roll(a, b, axes) for a, b in zip(x, shifts, strict=True)]), {}
    if not is_chip:
        return
    # A cut of the spectrum is not the interpolation that the reader undoes it with.
    coarse = fft.idctn(fft.dctn(x, axes=(1, 2))[:, :86, :86], axes=(1, 2))
    yield "0.3 m pixels, stated", np.abs(coarse), {"pixel_m": 0.2025 * x.shape[1] / 86}
    yield "radar at the top, stated", np.rot90(x, 2, (1, 2)), {"radar_side": "top"}
    yield "transposed, unstated", x.swapaxes(1, 2), {}
    yield "decibels, unstated", 20 * np.log10(255 * x / x.max() + 1), {}


def featureless(x: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yields samples like `x` that hold no target."""
    rng, shape = np.random.default_rng(0), (500, *x.shape[1:])
    yield (
        "noise",
        rng.normal(size=shape) if signal.holds_pairs(shape[1:]) else rng.rayleigh(size=shape),
    )
    yield "zeros", np.zeros_like(x[:8])
    if signal.is_chip(shape[1:]):  # The four corners, put together.
        yield "empty ground", signal.centre(np.roll(x[::5], (64, 64), (1, 2)), 64)


def measure(
    name: str, source: Any, copies: dict[str, Path], unknowns: dict[str, np.ndarray]
) -> Iterator[dict[str, Any]]:
    """Yields a row of percentages for each case, on the first test split of a preset's card."""
    job, model = PRESETS[name], models.storage.read_model(source)
    test = (job.tests or [job.data])[0]
    split = test.load(copies).test
    truth = np.array(model.class_names)[split.y]

    def row(case: str, count: int, **shares: Any) -> dict[str, Any]:
        percent = {key: round(100 * float(np.mean(value)), 2) for key, value in shares.items()}
        empty = dict.fromkeys(("accuracy", "named_rightly", "named_wrongly", "unknown", "auroc"))
        return {"preset": name, "test": str(test), "case": case, "count": count} | empty | percent

    for case, x, options in changed(split.x):
        rows = keras_radar.predict(model, x, **options)
        labels, guesses = (np.array([one[key] for one in rows]) for key in ("label", "best_guess"))
        named = labels != "unknown"
        right = guesses == truth
        shares = {"named_rightly": named & right, "named_wrongly": named & ~right}
        yield row(case, len(x), accuracy=right, unknown=~named, **shares)
    known = answer(model, split.x).typicality
    others = unknowns if test.name == "mstar" else {}
    for case, x in (*featureless(split.x), *others.items()):
        found = answer(model, x.astype(np.float32))
        is_known = np.arange(len(known) + len(x)) < len(known)
        auroc = roc_auc_score(is_known, np.r_[known, found.typicality])
        yield row(case, len(x), unknown=found.unknown, auroc=auroc)


def main(
    discs: Annotated[Path, typer.Option(help="MSTAR as the discs' tree of JPEG files.")],
    folders: Annotated[Path, typer.Option(help="MSTAR as class folders.")],
    unknown: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=DIR", help="Chips of other targets. SAMPLE's are also squared."),
    ] = None,
    out: Path = Path("runs/benchmarks/robustness.csv"),
) -> None:
    """Measure every preset."""
    unknowns = {}
    for name, _, folder in (text.partition("=") for text in unknown or ()):
        batches = datasets.read_inputs(folder, (None, None, 1), chip_size=128)
        unknowns[name] = np.concatenate([x for _, x in batches])
        if name == "SAMPLE":  # Its PNG files hold the root of the magnitude.
            unknowns["SAMPLE, in linear scale"] = unknowns[name] ** 2
    rows: list[dict[str, Any]] = []
    for name in PRESETS:
        source = models.presets.FOLDER / f"{name}.keras"
        rows += measure(name, source, {"discs": discs, "folders": folders}, unknowns)
    write_csv(out, rows)


if __name__ == "__main__":
    typer.run(main)
