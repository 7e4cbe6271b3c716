"""`detect` on real vehicles that are pasted into simulated clutter.

python -m benchmarks.scenes MSTAR_FOLDERS --masks mstar_masks.npz
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from scipy import ndimage, spatial

import keras_radar
from keras_radar import signal
from keras_radar.files import csv_text
from keras_radar.io import read_image
from keras_radar.runs.sources import load_model

LEVELS = ("smooth", "steps")
_PITCH, _FIELD, _NEAR = 200, 500, 20
_OTHER_SERIALS = re.compile(r"BMP2/.*\.00[12]|T72/.*\.01[67]")


def pasted(
    chips: np.ndarray, masks: np.ndarray, law: str, level: str, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Returns a scene, and the middle of each chip in it.

    Args:
        chips: Amplitudes `(n, side, side)`. Each is scaled so that its ground is at the clutter's.
        masks: Marks the part of each that is pasted, with two more pixels around it.
        law: The clutter's, of `signal.CLUTTER_LAWS`. Its pixels are independent.
        level: `"smooth"` rises and falls by 20 dB. `"steps"` has square fields, over 12 dB.
        seed: Draws the clutter and the places.
    """
    rng, across, side = np.random.default_rng(seed), math.isqrt(len(chips) - 1) + 1, len(chips[0])
    scene = np.abs(signal.draw_noise((across * _PITCH,) * 2, rng, law))
    scene /= scene.mean()
    corners = _PITCH * np.stack(np.divmod(np.arange(len(chips)), across), axis=1)
    corners += rng.integers(0, _PITCH - side, corners.shape)
    for chip, mask, (top, left) in zip(chips, masks, corners, strict=True):
        mask = ndimage.binary_dilation(mask, iterations=2)
        scene[top : top + side, left : left + side][mask] = chip[mask] / chip[~mask].mean()
    at = np.arange(len(scene))
    fields = rng.uniform(-6, 6, (len(scene) // _FIELD + 1,) * 2)[np.ix_(at // _FIELD, at // _FIELD)]
    level_db = 5 * np.sin(at / 300)[:, None] + 5 * np.sin(at / 200) if level == "smooth" else fields
    return scene * (10 ** (level_db / 20)).astype(np.float32), corners + side // 2


def counted(rows: list[dict[str, Any]], places: np.ndarray, names: list[str]) -> dict[str, int]:
    """Counts the vehicles by what became of them. Every further detection is a false one."""
    tree = spatial.KDTree(np.reshape([(row["row"], row["column"]) for row in rows], (-1, 2)))
    nearest = tree.query(places, distance_upper_bound=_NEAR)[1]
    found = [(rows[at], name) for at, name in zip(nearest, names, strict=True) if at < len(rows)]
    false = [rows[at] for at in np.setdiff1d(np.arange(len(rows)), nearest)]
    return {
        "vehicles": len(places),
        "found": len(found),
        "named": sum(row["label"] == name for row, name in found),
        "unknown": sum(row["label"] == "unknown" for row, _ in found),
        "best_guess_right": sum(row["best_guess"] == name for row, name in found),
        "false": len(false),
        "false_named": sum(row["label"] != "unknown" for row in false),
    }


def vehicles(
    folder: Path, masks: Path, most: int | None = None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Returns the chips in class folders that have a mask, shuffled, with masks and classes."""
    with np.load(masks) as stored:
        # A class's other serial numbers have the same stems, and are not in the folders.
        names = enumerate(stored["names"].tolist())
        known = {_key(name): at for at, name in names if not _OTHER_SERIALS.fullmatch(name)}
        keys = {file: _key(f"{file.parent.name}/{file.name}") for file in folder.glob("*/*")}
        files = sorted(file for file, key in keys.items() if key in known)
        files = [files[at] for at in np.random.default_rng(0).permutation(len(files))[:most]]
        marked = stored["masks"][[known[keys[file]] for file in files]] > 0
    chips = np.array([signal.central(read_image(file)) for file in files], np.float32)
    return chips, marked, [keys[file].partition("/")[0] for file in files]


def _key(name: str) -> str:
    return name.partition(".")[0].upper().replace("_", "")


def measure(model: str, folders: Path, masks: Path, split: str) -> Iterator[dict[str, Any]]:
    """Shares the vehicles out among scenes of each law and level, and yields each one's counts.

    They are pasted twice: as vehicle and shadow alone, and as a square chip with its own ground.
    """
    loaded, (chips, marked, names) = load_model(model), vehicles(folders / split, masks)
    cases = [(law, level) for level in LEVELS for law in signal.CLUTTER_LAWS]
    squares = np.zeros_like(marked)
    signal.central(squares, 96, 96)[:] = True
    for part, kept in {"vehicle": marked, "chip": squares}.items():
        for seed, (law, level) in enumerate(cases):
            own = slice(seed, None, len(cases))
            scene, places = pasted(chips[own], kept[own], law, level, seed)
            counts = counted(keras_radar.detect(loaded, scene), places, names[own])
            yield {"pasted": part, "clutter": law, "level": level, "pixels": scene.size, **counts}


def main(
    folders: Annotated[Path, typer.Argument(exists=True, help="MSTAR's class folders.")],
    masks: Annotated[Path, typer.Option(exists=True, help="SARBake's `names` and `masks`.")],
    model: Annotated[str, typer.Option(help="A model of MSTAR's ten classes.")] = "sarnet_mstar",
    split: Annotated[str, typer.Option(help="Choose any setting on train.")] = "test",
) -> None:
    """Print, as CSV, how many pasted vehicles are found and named."""
    print(csv_text(list(measure(model, folders, masks, split))), end="")


if __name__ == "__main__":
    typer.run(main)
