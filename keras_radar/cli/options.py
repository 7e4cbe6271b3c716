"""The arguments that several commands share."""

import ast
import json
import reprlib
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.errors import OptionError

ModelArgument = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A preset, a .keras file, a run folder or FILE.py:FUNCTION."
    ),
]
CodeOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.py", help="Import this file, which defines the model's custom layers."
    ),
]
NAME_HELP = "A model from `keras-radar list`, or FILE.py:FUNCTION for one of your own."
JobsOption = Annotated[
    int, typer.Option(metavar="N", help="How many processes train at once. They share any GPU.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster's workers.")
]
RecipeOption = Annotated[
    str,
    typer.Option(
        metavar="best|quick|paper",
        help="How to train: for accuracy, for speed, or as in the paper.",
    ),
]
EpochsOption = Annotated[
    int | None, typer.Option(metavar="N", help="How long to train. Default: the recipe's.")
]
PrecisionOption = Annotated[
    str,
    typer.Option(metavar="POLICY", help="float32, mixed_bfloat16, or auto for the faster here."),
]
SeedOption = Annotated[
    int, typer.Option(metavar="N", help="The random seed. Each further repeat adds 1.")
]
UnlabelledOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH|rest",
        help="Also learn from unlabelled samples: these files, or the rest after --shots.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Set a model or recipe option, as in patch_size=8. Repeatable.",
    ),
]
UnknownFlag = Annotated[
    bool | None,
    typer.Option(
        "--unknown/--no-unknown",
        help='Answer "unknown" to samples unlike the training data (the default), or always name a '
        "class.",
        show_default=False,
    ),
]
RejectRateOption = Annotated[
    float | None,
    typer.Option(
        metavar="R",
        help='The share of samples like the training data to call "unknown". Default: 0.01.',
    ),
]
FromChipsFlag = Annotated[
    bool,
    typer.Option("--from-chips", help="Turn SAR chips into range profiles, as mstar_hrrp does."),
]


def parse_settings(settings: list[str] | None, epochs: int | None) -> dict[str, Any]:
    """Joins `--epochs` and each `--set NAME=VALUE`. A value is a Python literal, or else text."""
    from keras_radar.runs.toml_files import by_name
    from keras_radar.search.grids import MAX_VALUE_LENGTH

    options = {}
    for setting in settings or ():
        name, equals, text = setting.partition("=")
        if not equals or len(text) > MAX_VALUE_LENGTH:
            raise OptionError(
                f"--set needs NAME=VALUE, such as patch_size=8, with a value of at most "
                f"{MAX_VALUE_LENGTH} characters, not {reprlib.repr(setting)}."
            )
        options[name] = _value(text.strip())
    options = by_name(options, "--set")
    if epochs is not None and options.setdefault("epochs", epochs) != epochs:
        raise OptionError("--epochs and --set epochs differ. Leave one out.")
    return options


def _value(text: str) -> Any:
    try:
        # Through JSON, tuples become lists, and what no option takes stays text.
        return json.loads(json.dumps(ast.literal_eval(text), allow_nan=False))
    except (ValueError, TypeError, SyntaxError):
        return {"true": True, "false": False, "none": None, "null": None}.get(text.lower(), text)
