"""The DATA options, declared once for every command that reads data."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_radar.errors import OptionError

if TYPE_CHECKING:
    from keras_radar.datasets import Dataset

Command = Callable[..., None]


def _panel(title: str, **options: tuple[Any, str, str]) -> list[inspect.Parameter]:
    """Makes options that default to `None` from their type, placeholder and help."""
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None,
                typer.Option(
                    f"--{name.replace('_', '-')}", metavar=value, help=text, rich_help_panel=title
                ),
            ],
        )
        for name, (kind, value, text) in options.items()
    ]


_LAYOUT = _panel(
    "Data: your own files",
    variable=(str, "NAME", "The variable that holds the samples, or one per channel: hh,hv,vv."),
    sample_axis=(
        str,
        "N|none",
        "The axis that counts the samples, from 0, or none if each file is one sample.",
    ),
    polarisations=(str, "LIST", "The channels' order, if not HH,HV,VV or HH,HV,VH,VV."),
    values=(str, "amplitude|power|db", "What the stored values are."),
    channels=(str, "LIST", "What the channels are, as in VH,VV or re,im or magnitude,phase."),
    chip_size=(str, "N|R,C", "Pad or crop chips to this side, or these rows and columns."),
    frequencies=(
        str,
        "NAME|F1:F2",
        "For frequency sweeps: the variable of frequencies, or the first and last in Hz.",
    ),
    window=(str, "NAME", "The window for sweeps: none, hann, hamming, blackman or taylor."),
    pixel_m=(str, "R[,C]", "Row and column spacing in metres, if the file lacks it."),
    radar_side=(
        str,
        "bottom|top|left|right",
        "The edge that faces the radar, if the file lacks it.",
    ),
    depression_deg=(
        float,
        "DEG",
        "The depression angle, if the file lacks it. 0 for a ground-plane image.",
    ),
)
_DATA = [
    *_panel(
        "Data",
        dataset=(str, "NAME", "A name from `keras-radar list`, or tfds:NAME/CONFIG."),
        source=(
            list[Path],
            "PATH",
            "A file, folder or archive: your own data, or --dataset's. Repeatable.",
        ),
        protocol=(str, "NAME", "How the data is split. Default: the first in `keras-radar list`."),
        shots=(int, "K", "Train on K samples of each class."),
        data_seed=(int, "N", "Seeds the noise, a random split and --shots. Default: 0."),
    ),
    *_panel(
        "Data: radar and noise",
        snr_db=(str, "DB|none", "Signal-to-noise ratio in sim_hrrp and afrl_hrrp. Default: 20."),
        clutter=(
            str,
            "LAW",
            "Add rayleigh, lognormal, weibull or k clutter in place of Gaussian noise.",
        ),
        center_frequency_hz=(float, "HZ", "afrl_hrrp: the band's centre. Default: 9.6e9."),
        bandwidth_hz=(float, "HZ", "afrl_hrrp: the band's width. Default: 1.5e9."),
        elevations_deg=(str, "LIST", "afrl_hrrp: elevations. Default: 30,40,50,60."),
        azimuth_step_deg=(float, "DEG", "Azimuth between samples. Default: 1; sim_sar, 2."),
        looks=(int, "N", "mstar_hrrp, atrnet_hrrp: a profile from each of N sub-apertures."),
    ),
    *_LAYOUT,
    *_panel(
        "Data: your own files",
        labels=(
            str,
            "NAME",
            "The labels: a variable, a column, one-hot columns such as 0:3, or file-names.",
        ),
        groups=(
            str,
            "NAME",
            "Recordings, each kept in one split: a variable, a column, file, folder or none.",
        ),
        pattern=(
            str,
            "PATTERN",
            "What the parts of a path mean, as in '{split}/{label}/{group}_*.png'.",
        ),
        split=(
            str,
            "NAME",
            "Which samples are for testing: a folder's name or VARIABLE=VALUE. none draws them.",
        ),
        test_source=(list[Path], "PATH", "The test split's file or folder."),
        test_variable=(str, "NAME", "The variable of test samples."),
        test_labels=(str, "NAME", "The variable of test labels."),
        test_fraction=(
            float,
            "SHARE",
            "The share for testing, if the data has no split. Default: 0.2.",
        ),
    ),
]


@dataclasses.dataclass(frozen=True)
class DataChoice:
    """The DATA options that the user gave, by their Python names."""

    options: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def given(self) -> bool:
        """Whether any DATA option was given."""
        return bool(self.options)

    def load(self, default: str | None = None, defaults: dict[str, Any] | None = None) -> "Dataset":
        """Loads the chosen dataset, or `default` if neither a dataset nor a source was given.

        `defaults` are the options that a model's training files were read with.
        """
        from keras_radar import datasets

        options = dict(self.options)
        name = options.pop("dataset", None if "source" in options else default)
        if name is None and "source" in options:
            from keras_radar.datasets.registry import check_own_data

            check_own_data(options["source"], options.get("protocol"))
            name = "custom"
        if name is None:
            names = ", ".join(datasets.DATASETS)
            raise OptionError(f"Give your files with --source, or a name with --dataset: {names}.")
        return datasets.load(name, seed=options.pop("data_seed", 0), defaults=defaults, **options)


def _parse(name: str, value: Any) -> Any:
    """Reads the options whose values Typer has no type for."""
    try:
        if name == "snr_db":
            return None if value.lower() == "none" else float(value)
        if name == "sample_axis":
            return "none" if value.lower() == "none" else int(value)
        if name == "chip_size":
            return [int(part) for part in value.split(",", 1)] if "," in value else int(value)
        if name in ("elevations_deg", "pixel_m"):
            return [float(part) for part in value.split(",")]
        return value
    except ValueError:
        lists = {
            "elevations_deg": "numbers separated by commas",
            "pixel_m": "one number of metres or two",
            "chip_size": "one whole number or two",
        }
        allowed = lists.get(name, "a number or none")
        raise OptionError(f"--{name.replace('_', '-')} needs {allowed}, not {value!r}.") from None


def _expand(
    command: Command, name: str, options: list[inspect.Parameter], gather: Callable[[dict], Any]
) -> Command:
    """Shows Typer `options` in place of the parameter `name`, which gets those that were given."""
    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != name]
    # A command may have a form of its own for an option, as compare has a list of --shots.
    options = [option for option in options if option.name not in signature.parameters]

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        values = {option.name: arguments.pop(option.name) for option in options}
        given = {
            key: _parse(key, value) for key, value in values.items() if value not in (None, [])
        }
        command(**arguments, **{name: gather(given)})

    expanded.__signature__ = signature.replace(parameters=own + options)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in own + options}
    return expanded


def with_data(command: Command) -> Command:
    """Replaces a command's parameter `data: DataChoice` by the DATA options."""
    return _expand(command, "data", _DATA, DataChoice)


def with_layout(command: Command) -> Command:
    """Replaces a command's parameter `layout: dict` by the options of `datasets.read_inputs`."""
    return _expand(command, "layout", _LAYOUT, dict)


def with_scene_layout(command: Command) -> Command:
    """As `with_layout`, less the options that mean nothing for a whole scene."""
    others = ("sample_axis", "chip_size", "frequencies", "window")
    return _expand(command, "layout", [one for one in _LAYOUT if one.name not in others], dict)
