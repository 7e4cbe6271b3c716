"""Trains the presets, and installs them."""

from pathlib import Path
from typing import Annotated

import typer

import keras_radar
from keras_radar.cli.backend import start_keras
from keras_radar.errors import check_choice
from presets.plan import PRESETS

app = typer.Typer(help=__doc__, add_completion=False)

Names = Annotated[
    list[str] | None, typer.Argument(help="Presets of presets/plan.py. Default: all.")
]
Discs = Annotated[Path, typer.Option(help="MSTAR as the discs' tree of JPEG files.")]
Folders = Annotated[Path, typer.Option(help="MSTAR as train/CLASS and test/CLASS folders.")]
Runs = Annotated[Path, typer.Option(help="The folder of run folders.")]


@app.command()
def train(
    discs: Discs,
    folders: Folders,
    names: Names = None,
    runs: Runs = Path("runs/presets"),
) -> None:
    """Train the presets, each into a run folder."""
    for name in names or ():
        check_choice("preset", name, PRESETS)
    for name in names or PRESETS:
        preset = PRESETS[name]
        data = preset.data.load({"discs": discs, "folders": folders}, for_training=True)
        keras_radar.train(preset.model, data, out=runs / name, epochs=preset.epochs)


@app.command()
def install(
    discs: Discs,
    folders: Folders,
    masks: Annotated[Path, typer.Option(help="SARBake's masks, as `names` and `masks`.")],
    names: Names = None,
    runs: Runs = Path("runs/presets"),
) -> None:
    """Copy each preset's first seed into the package, measure it, and write its card."""
    for name in names or ():
        check_choice("preset", name, PRESETS)
    from presets.cards import install_preset

    for name in names or PRESETS:
        install_preset(name, runs / name, {"discs": discs, "folders": folders}, masks)


if __name__ == "__main__":
    start_keras()
    app()
