"""`keras-radar inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.output import JsonFlag, print_json, print_table


@with_data
def command(
    data: DataChoice,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw a few samples of each class.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", hidden=True, help="It has no effect.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Count a dataset's samples per split and class, and list what was not read."""
    from keras_radar.workflows.inspecting import inspect

    dataset = data.load("sim_hrrp")
    result = inspect(dataset, plot=plot, overwrite=overwrite)
    if json:
        print_json(result)
        return
    kind = dataset.kind.replace("_", " ") + ("s" if dataset.has_chips else " profiles")
    noise = f", with {dataset.clutter or 'Gaussian'} noise at {dataset.snr_db} dB"
    shape = tuple(result["sample_shape"])
    print(f"{dataset.title}: {kind} of shape {shape}{'' if dataset.snr_db is None else noise}\n")
    _print_counts(result)
    print()
    for side, split in result["splits"].items():
        if facts := _facts(split):
            print(f"{side}: {'; '.join(facts)}")
    for key, text in dataset.reading.items() if dataset.name != "custom" else ():
        print(f"{key.capitalize()}: {text}")  # Loading the user's own files has told theirs.
    if dataset.has_chips and dataset.geometry.known:
        print(f"Geometry: {dataset.geometry}")
    if result["cell_m"]:
        print(f"Range cells: {result['cell_m']:.3g} m")
    for line in result["unused"]:
        print(f"Unused: {line}")
    if plot:
        print(f"Contact sheet: {plot}")


def _print_counts(result: dict[str, Any]) -> None:
    columns = []
    for side, split in result["splits"].items():
        columns.append((side, split["classes"]))
        if split["published"]:
            columns.append(("published", split["published"]))
    names = dict.fromkeys([*result["class_names"], *result["splits"]["test"]["classes"]])
    rows = [[name, *(counts.get(name, 0) for _, counts in columns)] for name in names]
    total = ["all", *(sum(counts.values()) for _, counts in columns)]
    print_table(["class", *(title for title, _ in columns)], [*rows, total])


def _facts(split: dict[str, Any]) -> list[str]:
    facts = [
        f"{angle} {', '.join(f'{value:g}' for value in values)} degrees"
        for angle in ("depression", "elevation")
        if (values := split.get(f"{angle}_deg"))
    ]
    if split["with_azimuth"]:
        facts.append(f"azimuth known for {split['with_azimuth']} samples")
    if "groups" in split:
        facts.append(f"{split['groups']} recordings")
    if "serial" in split:
        facts.append(f"serials {', '.join(map(str, split['serial']))}")
    return facts
