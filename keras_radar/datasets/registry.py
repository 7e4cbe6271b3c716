"""The datasets by name."""

import dataclasses
import importlib
import inspect
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from keras_radar.datasets import mstar_catalogue
from keras_radar.datasets.containers import Dataset
from keras_radar.datasets.few_shots import few_shot
from keras_radar.datasets.geometry import with_stated
from keras_radar.errors import DataError, OptionError, check_choice, check_range, quoted
from keras_radar.io.archives import ARCHIVE_SUFFIX
from keras_radar.io.limits import within_memory
from keras_radar.io.tree import walk
from keras_radar.signal.geometry import Geometry

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None

TFDS_PREFIX = "tfds:"

VALUE_OPTIONS = (
    "variable",
    "sample_axis",
    "polarisations",
    "values",
    "channels",
    "chip_size",
    "frequencies",
    "window",
    "pixel_m",
    "radar_side",
    "depression_deg",
)
"""The options of `custom` that say how to read samples. `read_inputs` takes them too."""

LABEL_OPTIONS = ("labels", "groups", "pattern", "split")
"""Its further options that say how to read labels, recordings and the split."""


@dataclasses.dataclass(frozen=True)
class DatasetSpec:
    """What is known of a dataset without loading it.

    The module of the dataset's name has `load(source, protocol, *, seed=0, ...) -> Dataset`.

    Attributes:
        summary: One line on what it is.
        protocols: Its splitting rules. The first is the default.
        gives: What its samples are.
        simulated: Whether it comes from our simulator.
        needs_source: Whether it is read from the user's files.
        file_names: A regular expression for how the names of those files start.
    """

    summary: str
    protocols: tuple[str, ...]
    gives: Literal["profiles", "chips", "profiles or chips"]
    simulated: bool = False
    needs_source: bool = True
    file_names: str | None = None


_MSTAR_PROTOCOLS = tuple(mstar_catalogue.PROTOCOLS)
_ATRNET_QUAD_PROTOCOLS = ("soc", "scene", "depression", "azimuth", "band")

DATASETS = {
    "sim_hrrp": DatasetSpec(
        "Simulated vehicles, as polarimetric range profiles",
        ("soc", "eoc", "blocked"),
        "profiles",
        simulated=True,
        needs_source=False,
    ),
    "sim_sar": DatasetSpec(
        "Simulated vehicles, as SAR chips",
        ("soc", "eoc", "soc_quad", "eoc_quad"),
        "chips",
        simulated=True,
        needs_source=False,
    ),
    "afrl_hrrp": DatasetSpec(
        "AFRL Civilian Vehicle Data Domes",
        ("soc", "eoc", "blocked"),
        "profiles",
        file_names=r"\w+_el\d+\.\d{4}\.mat",
    ),
    "mstar": DatasetSpec("Measured MSTAR chips", _MSTAR_PROTOCOLS, "chips", file_names=r"hb\d{5}"),
    "mstar_hrrp": DatasetSpec(
        "Range profiles of MSTAR chips", _MSTAR_PROTOCOLS, "profiles", file_names=r"hb\d{5}"
    ),
    "sample": DatasetSpec(
        "AFRL SAMPLE: synthetic and measured chips",
        ("synthetic_to_measured", "measured"),
        "chips",
        file_names=r"\w+_elevdeg_\d+_azcenter_",
    ),
    "atrnet": DatasetSpec(
        "ATRNet-STAR: measured chips of 40 vehicles, 8-bit or quad-pol",
        (
            *("soc", "soc50", "scene", "depression", "azimuth", "band", "polarisation"),
            *(f"{protocol}_quad" for protocol in _ATRNET_QUAD_PROTOCOLS),
        ),
        "chips",
        file_names=r"(x|ku)_([hv]{2}|quad)_\d+_\d+_\d+\.",
    ),
    "atrnet_hrrp": DatasetSpec(
        "Polarimetric range profiles of ATRNet-STAR's chips",
        _ATRNET_QUAD_PROTOCOLS,
        "profiles",
        file_names=r"(x|ku)_quad_\d+_\d+_\d+\.",
    ),
    "opensarship": DatasetSpec(
        "OpenSARShip: Sentinel-1 chips of ships, in VH and VV",
        ("grd", "slc", "grd_vv", "slc_vv"),
        "chips",
        file_names=r"(cargo|tanker)_x\d+_y\d+\.tif$",
    ),
    "fusar_ship": DatasetSpec(
        "FUSAR-Ship: Gaofen-3 chips of ships",
        ("categories", "subcategories"),
        "chips",
        file_names=r"ship_c\d+s\d+n\d+",
    ),
    "sar_acd": DatasetSpec(
        "SAR-ACD: measured chips of airliners", ("copy_free", "random"), "chips"
    ),
    "custom": DatasetSpec(
        "Your own arrays or class folders",
        ("auto", "given", "stratified", "test_only"),
        "profiles or chips",
    ),
}
"""What is known of each dataset that `load` takes, by its name."""


def source_paths(source: Source) -> list[Path]:
    """Returns one path or several as a list, with `~` expanded. Each must exist."""
    is_one = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable | None)
    given: list[Any] = [source] if is_one else list(source or ())  # type: ignore[arg-type]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise OptionError(f"A source must be a path or a list of paths, but is {quoted(source)}.")
    paths = [Path(os.path.expanduser(path)) for path in given]  # noqa: PTH111 (Path's can raise)
    for text, path in zip(given, paths, strict=True):
        if not os.fspath(text) or not os.path.exists(path):  # noqa: PTH110 (so can this)
            raise DataError(f"There is no file or folder {os.fspath(text)!r}. Check the path.")
    return paths


def load(
    name: str,
    source: Source = None,
    protocol: str | None = None,
    *,
    shots: int | None = None,
    seed: int = 0,
    defaults: Mapping[str, Any] | None = None,
    **options: Any,
) -> Dataset:
    """Loads a dataset's training and test splits.

    Args:
        name: A key of `DATASETS`, or `tfds:NAME/CONFIG` for a TFDS build.
        source: The file or folder to read, or several.
        protocol: The rule that makes the splits. The dataset's first by default.
        shots: Keeps this many training samples of each class. For one seed, a smaller subset
            lies inside a larger one.
        seed: Seeds the noise, a random split and the few-shot subset.
        defaults: The options that a model's training files were read with. For `custom`, they
            stand in for those not given. Other datasets and converted files ignore them.
        **options: The dataset's own, such as `snr_db` or `groups`.
    """
    check_range("seed", seed, 0, 2**32 - 1, whole=True)
    if shots is not None:
        check_range("shots", shots, 1, whole=True)
    if not isinstance(defaults, Mapping | None):
        raise OptionError(f"defaults must map options to their values, but is {quoted(defaults)}.")
    paths = source_paths(source)
    if isinstance(name, str) and name.startswith(TFDS_PREFIX):
        # This reader takes NAME/CONFIG in the protocol's place.
        module = "from_tfds"
        protocol = name.removeprefix(TFDS_PREFIX) + (f"/{protocol}" if protocol else "")
    else:
        module, protocol = name, _check_request(name, paths, protocol)
    reader = importlib.import_module(f"keras_radar.datasets.{module}").load
    parameters = inspect.signature(reader).parameters.values()
    known = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    known = [option for option in known if option not in ("seed", "defaults")]
    # Any dataset of chips can be told what it doesn't know of its geometry.
    is_told = name != "custom" and (name not in DATASETS or DATASETS[name].gives != "profiles")
    stated = {n: options.pop(n) for n in vars(Geometry()) if is_told and n in options}
    geometry = Geometry(**stated)
    for option in options:
        if option not in known:
            raise OptionError(
                f"Dataset {name} has no option {option} (--{option.replace('_', '-')}). "
                f"Its options are: {', '.join([*known, 'shots', 'seed'])}."
            )
    inherited = {"defaults": defaults} if name == "custom" else {}
    with within_memory(", ".join(map(str, paths)) or name):
        data = reader(paths, protocol, seed=seed, **inherited, **options)
    data = with_stated(data, geometry)
    given = {"seed": seed, **options, **stated}
    given = {n: value for n, value in given.items() if value is not None or n not in data.options}
    if paths:
        given["source"] = [path.absolute() for path in paths]
    if shots is not None:
        data = few_shot(data, shots, seed)
    recorded = json.loads(json.dumps({**data.options, **given}, default=_as_json))
    return dataclasses.replace(data, options=recorded)


def check_own_data(source: Source, protocol: str | None) -> None:
    """Raises `OptionError` if a source that came with no name may be one of the public datasets."""
    folders = (
        path for path in source_paths(source) if path.is_dir() or ARCHIVE_SUFFIX.search(path.name)
    )
    with warnings.catch_warnings(action="ignore"):  # Loading gives them again.
        names = [entry.name for entry in itertools.islice(walk(folders), 200)]
    meant = [
        name
        for name, spec in DATASETS.items()
        if (
            spec.file_names
            and any(re.match(spec.file_names, file, re.IGNORECASE) for file in names)
        )
        or (
            spec.needs_source
            and str(protocol) in {*spec.protocols} - {*DATASETS["custom"].protocols}
        )
    ]
    if meant:
        raise OptionError(
            f"Say what the data is with --dataset: {', '.join(meant)} for the published protocols, "
            "or custom to read it as your own."
        )


def _check_request(name: str, paths: list[Path], protocol: str | None) -> str:
    """Returns the protocol to use."""
    check_choice("dataset", name, DATASETS)
    spec = DATASETS[name]
    if spec.needs_source and not paths:
        raise OptionError(f"Dataset {name} is read from your files. Say where with --source PATH.")
    if paths and not spec.needs_source:
        raise OptionError(
            f"Dataset {name} is simulated and reads no files, but --source is {paths[0]}. "
            "Leave --source out, or name the dataset that it holds."
        )
    if protocol is None:
        return spec.protocols[0]
    check_choice(f"{name} protocol", protocol, spec.protocols)
    return protocol


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    return str(value)
