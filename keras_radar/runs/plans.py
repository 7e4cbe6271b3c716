"""Plans for `compare`: models by datasets by shots by seeds or folds, and their TOML files."""

import dataclasses
import os
import reprlib
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from keras_radar import datasets
from keras_radar.datasets import Dataset
from keras_radar.datasets.folds import MAX_FOLDS
from keras_radar.datasets.registry import check_own_data, source_paths
from keras_radar.errors import OptionError, check_choice, check_range
from keras_radar.models import PRESETS
from keras_radar.models.code import names_function
from keras_radar.runs.entrants import Entrant
from keras_radar.runs.toml_files import by_name, or_none, read_toml
from keras_radar.runs.unlabelled import UnlabelledSource, is_rest

MAX_FILE_KIB = 64
MAX_RUNS = 10_000
PATH_OPTIONS = ("source", "test_source")

_EXAMPLE = 'models = ["sarnet", "lvit"], then a table [data] with dataset and source'
# A dataset's own notes among its options, which its loader does not take.
_NOT_ARGUMENTS = ("simulator_version", "build_version", "converted_from", "shots", "stored")
_TEXTS = ("model", "label", "recipe", "init", "dataset", "protocol")


@dataclasses.dataclass(frozen=True)
class Plan:
    """What a comparison trains. The attributes are `compare`'s arguments, and a file's keys.

    Attributes:
        models: The rows of the table.
        data: Datasets, or for each the arguments of `datasets.load`, with `dataset` for its name,
            `data_seed` for its seed, and optionally `protocols` of its own and a `label`.
        options: Options of `Recipe`, for every network.
    """

    models: Sequence[Entrant] = ()
    data: Sequence[Dataset | Mapping[str, Any]] = ()
    protocols: Sequence[str] = ()
    shots: Sequence[int | None] = ()
    unlabelled: UnlabelledSource | None = None
    repeats: int | None = None
    folds: int | None = None
    recipe: str = "best"
    epochs: int | None = None
    seed: int = 0
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.folds is not None:
            check_range("folds", self.folds, 2, MAX_FOLDS, whole=True)
        tables = [data if isinstance(data, Mapping) else {} for data in self.data or [{}]]
        columns = sum(len(as_list(one.get("protocols", self.protocols))) or 1 for one in tables)
        runs = len(self.models) * columns * (len(self.shots) or 1) * (self.folds or 1)
        if runs > MAX_RUNS:
            raise OptionError(
                f"The comparison has {runs:,} runs, but the limit is {MAX_RUNS:,}. Give fewer "
                "models, protocols, shots or folds."
            )

    @property
    def shared_options(self) -> dict[str, Any]:
        """The options of every network: `options`, and over them any `epochs`."""
        return {**self.options, **({} if self.epochs is None else {"epochs": self.epochs})}

    def datasets(self, default: str) -> Iterator[tuple[str, Dataset]]:
        """Loads each dataset under each protocol, and yields it after its title."""
        for data in self.data or [{}]:
            if isinstance(data, Dataset):
                options = {k: v for k, v in data.options.items() if k not in _NOT_ARGUMENTS}
                for protocol in self.protocols or [data.protocol]:
                    own = protocol == data.protocol
                    loaded = data if own else datasets.load(data.name, protocol=protocol, **options)
                    yield loaded.title, loaded
                continue
            options = dict(data)
            if "dataset" not in options and options.get("source"):
                check_own_data(source_paths(options["source"]), options.get("protocol"))
            name = options.pop("dataset", "custom" if options.get("source") else default)
            label, seed = options.pop("label", None), options.pop("data_seed", 0)
            protocols = as_list(options.pop("protocols", self.protocols))
            single = options.pop("protocol", None)
            for protocol in protocols or [single]:
                loaded = datasets.load(name, protocol=protocol, seed=seed, **options)
                yield loaded.title + (f", {label}" if label else ""), loaded


def as_list(value: Any) -> list[Any]:
    """Returns a list, tuple or array as a list, and any other value as the only entry of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def names_plan(value: Any) -> bool:
    """Tells whether the value is the path of a TOML file."""
    return isinstance(value, str | os.PathLike) and os.fspath(value).lower().endswith(".toml")


def read_plan(file: str | os.PathLike[str], code: Sequence[str] = ()) -> Plan:
    """Reads a plan. Its paths may hold `$VARIABLES`, and start from the file's own folder.

    Args:
        file: The TOML file.
        code: Each `FILE.py:FUNCTION` that the user named beside it. Its models may be no others.
    """
    path = Path(file).expanduser()
    if not path.is_file():
        raise OptionError(f"There is no plan {os.fspath(file)!r}. Check the path.")
    table = _table(read_toml(path, "a plan", MAX_FILE_KIB, _EXAMPLE), path, Plan)
    table["models"] = [_entrant(model, path, code) for model in as_list(table.get("models", []))]
    table["data"] = [_data(data, path) for data in as_list(table.get("data", []))]
    table["options"] = _options(table, path)
    table["protocols"] = as_list(table.get("protocols", []))
    table["shots"] = [None if one == "all" else one for one in as_list(table.get("shots", []))]
    if "unlabelled" in table and not is_rest(table["unlabelled"]):
        table["unlabelled"] = [_path(one, path) for one in as_list(table["unlabelled"])]
    return Plan(**table)


def _table(value: Any, path: Path, fields_of: Any = None) -> dict[str, Any]:
    """Returns a table under its keys' usual spelling, which must be fields of any given class."""
    table = by_name(value, str(path), _EXAMPLE)
    for key in table if fields_of else ():
        check_choice(f"key of {path}:", key, [one.name for one in dataclasses.fields(fields_of)])
    for key in _TEXTS:
        if not isinstance(text := table.get(key, ""), str):
            raise OptionError(
                f"{path}: {key} must be one text in quotes, not {reprlib.repr(text)}."
            )
    return table


def _options(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    options = by_name(table.get("options", {}), str(path), "options = {epochs = 5}")
    return {name: or_none(value) for name, value in options.items()}


def _entrant(value: Any, path: Path, code: Sequence[str]) -> Entrant:
    table = _table({"model": value} if isinstance(value, str) else value, path, Entrant)
    if "model" not in table:
        raise OptionError(f'Each model of {path} needs a name, as in {{model = "svm"}}.')
    if names_function(table["model"]) and table["model"] not in code:
        raise OptionError(
            f"{path} names the code {table['model']}, but a plan runs none by itself. To allow it, "
            f"name it too: {shlex.join(['keras-radar', 'compare', str(path), table['model']])}"
        )
    if names_function(table.get("init")):
        raise OptionError(
            f"{path} has the code {table['init']} as init, but a plan runs none. Give a preset, a "
            ".keras file or a run folder."
        )
    if "init" in table and table["init"] not in PRESETS:
        table["init"] = _path(table["init"], path)
    table["options"] = _options(table, path)
    return Entrant(**table)


def _data(value: Any, path: Path) -> dict[str, Any]:
    table = _table({"dataset": value} if isinstance(value, str) else value, path)
    own = {field.name for field in dataclasses.fields(Plan)} - {"protocols", "shots"}
    if misplaced := table.keys() & (own | {"name", "defaults"}):
        raise OptionError(
            f"{path} has {min(misplaced)} inside [data]. The plan's own keys go above its first "
            "table, and a dataset has `dataset` for its name and `data_seed` for its seed."
        )
    for key in table.keys() & PATH_OPTIONS:
        table[key] = [_path(one, path) for one in as_list(table[key] or "")]
    return table | {key: or_none(table[key]) for key in table.keys() & {"snr_db", "clutter"}}


def _path(value: Any, plan: Path) -> Path:
    text = os.path.expandvars(value) if isinstance(value, str) else ""
    if not text.strip():  # It would stand for the plan's whole folder.
        raise OptionError(
            f"{plan} has {reprlib.repr(value)} in place of a path. Give one in quotes."
        )
    if text.startswith("$"):
        raise OptionError(f"{plan} reads {text}, but that environment variable is not set. Set it.")
    return plan.parent / os.path.expanduser(text)  # noqa: PTH111 (Path's can raise)
