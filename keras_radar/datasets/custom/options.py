"""What the user, or a model's record, says about how to read files."""

import dataclasses
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from keras_radar.datasets.chip_files import checked_size
from keras_radar.datasets.registry import LABEL_OPTIONS, VALUE_OPTIONS
from keras_radar.errors import (
    DataError,
    DataWarning,
    OptionError,
    check_choice,
    check_range,
    quoted,
)
from keras_radar.signal.compression import WINDOWS
from keras_radar.signal.geometry import Geometry
from keras_radar.signal.power import VALUES, holds_pairs
from keras_radar.signal.sweeps import Sweep

POLARISATIONS = ("hh", "hv", "vh", "vv")
FILE_NAMES, FOLDER_NAMES, VARIABLE_NAMES = "file-names", "folder-names", "variable-names"

_BAND = re.compile(":".join([r"(\d+(?:\.\d*)?(?:e\+?\d{1,2})?)"] * 2), re.IGNORECASE)

Names = str | Sequence[str] | None
SampleAxis = int | Literal["none"] | None
Result = TypeVar("Result")


class AbsentError(DataError):
    """An option points to something that the files don't have."""

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


def as_list(names: Names) -> list[str]:
    """Returns names given as `"a,b"` or as a sequence."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or ())]


def check_names(option: str, names: object) -> None:
    """Raises `OptionError` unless an option is `None`, a text or a list of texts."""
    some = names if isinstance(names, list | tuple) else [names]
    if names is not None and not all(isinstance(name, str) for name in some):
        raise OptionError(f"{option} must be a name or a list of names, but is {quoted(names)}.")


def listed(names: Iterable[object], joint: str = ", ", most: int = 12) -> str:
    """Joins the first few of the distinct names, for messages."""
    texts = list(dict.fromkeys(map(str, names)))
    return joint.join(texts[:most] + [f"{len(texts) - most} more"] * (len(texts) > most))


@dataclasses.dataclass(frozen=True)
class Expected:
    """What a model takes, to which samples are brought as they are read.

    `shape` is that of its input. The other attributes are those of its `TrainingRecord`.
    """

    shape: tuple[int | None, ...] | None = None
    geometry: Geometry = dataclasses.field(default_factory=Geometry)
    largest_side: int | None = None
    cell_m: float | None = None
    sweep: Sweep | None = None
    polarisations: list[str] | None = None

    @property
    def keeps_phase(self) -> bool:
        """Whether polarimetric samples stay complex. A model of their magnitudes gets those."""
        return self.shape is None or holds_pairs(self.shape)


@dataclasses.dataclass(frozen=True)
class Options:
    """The options of `custom.load` of the same names. What is `None` is left to the files.

    `inherited` names those that came from a model, and `expected` says what that model takes.
    `geometry` joins its three options, and `size` is the rows and columns of `chip_size`.
    """

    variable: Names = None
    sample_axis: SampleAxis = None
    polarisations: Names = None
    values: str | None = None
    channels: Names = None
    chip_size: int | Sequence[int] | None = None
    frequencies: str | None = None
    window: str | None = None
    pixel_m: Any = None
    radar_side: str | None = None
    depression_deg: float | None = None
    labels: str | None = None
    groups: str | None = None
    pattern: str | None = None
    split: str | None = None
    inherited: Collection[str] = ()
    expected: Expected = dataclasses.field(default_factory=Expected)
    geometry: Geometry = dataclasses.field(init=False)
    size: tuple[int, int] | None = dataclasses.field(init=False, default=None)

    def __post_init__(self) -> None:
        for name in (*LABEL_OPTIONS, "frequencies"):  # A column's place is a number.
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value))
        for name in ("variable", "polarisations", "channels"):
            check_names(name, getattr(self, name))
            object.__setattr__(self, name, getattr(self, name) or None)
        geometry = Geometry(self.pixel_m, self.radar_side, self.depression_deg)
        object.__setattr__(self, "geometry", geometry)
        if self.band and self.band[0] == self.band[1]:
            raise OptionError(f"--frequencies is {self.frequencies}, but its ends must differ.")
        if self.sample_axis is not None and str(self.sample_axis) != "none":
            check_range("sample_axis", self.sample_axis, -8, 7, whole=True)
        check_choice("values", self.values or "amplitude", VALUES)
        check_choice("window", self.window or "none", WINDOWS)
        if self.chip_size is not None:
            object.__setattr__(self, "size", checked_size(self.chip_size))
        names = [name.lower() for name in as_list(self.polarisations)]
        lacks_copolar = len(names) > 2 and not {"hh", "vv"} <= set(names)
        if len(set(names) & set(POLARISATIONS)) != len(names) or lacks_copolar:
            raise OptionError(
                f"--polarisations is {self.polarisations!r}, but must name each channel once, "
                "from HH, HV, VH and VV, with both HH and VV among three."
            )

    def is_given(self, name: str) -> bool:
        """Tells whether the user set an option, and no model."""
        return getattr(self, name) is not None and name not in self.inherited

    def check_fit(self, origin: str, *, has_chips: bool, has_sweeps: bool) -> None:
        """Raises `AbsentError` for an option that is for another kind of sample."""
        kinds = dict.fromkeys(() if has_chips else ("chip_size", *self.geometry.known), "chips")
        if not has_sweeps:
            kinds |= {"frequencies": "sweeps", "window": "sweeps, which --frequencies names"}
        for name, kind in kinds.items():
            if getattr(self, name) not in (None, "none"):
                message = f"--{name.replace('_', '-')} is for {kind}, and {origin} has none."
                raise AbsentError(f"{message} Leave it out.", name)

    @property
    def given_geometry(self) -> Geometry:
        """The part of `geometry` that the user set."""
        return Geometry(**{n: v for n, v in self.geometry.known.items() if self.is_given(n)})

    @property
    def band(self) -> tuple[float, float] | None:
        """The first and last frequency, if `frequencies` gives them and names no variable."""
        ends = _BAND.fullmatch(self.frequencies or "")
        return (float(ends[1]), float(ends[2])) if ends else None

    @property
    def is_span(self) -> bool:
        """Whether a chip's channels are made one."""
        return as_list(self.channels) == ["span"]

    @property
    def names_planes(self) -> bool:
        """Whether two planes of a chip are channels, unless `channels` calls them parts."""
        return bool(self.channels or self.polarisations) or self.values in ("db", "power")

    @property
    def apart(self) -> list[str]:
        """The variables and columns that are named for something other than samples."""
        frequencies = None if self.band else self.frequencies
        names = self.labels, self.groups, frequencies, (self.split or "").partition("=")[0]
        return [name for name in names if name]


def with_defaults(
    read: Callable[[Options], Result], given: Mapping[str, Any], defaults: Mapping[str, Any] | None
) -> tuple[Result, dict[str, Any]]:
    """Reads with the given options, and those of a model that point to something in the files.

    Returns:
        The result, and the model's options that were used.
    """
    given = {name: value for name, value in given.items() if value is not None}
    names = {*VALUE_OPTIONS, *LABEL_OPTIONS} - set(given)
    names -= {"polarisations"} if "channels" in given else set()
    names -= {"pixel_m"} if "radar_side" in given else set()  # Its rows may be these columns.
    expected = (defaults or {}).get("expected") or Expected()
    kept = {n: value for n, value in (defaults or {}).items() if n in names and value is not None}
    while True:
        try:
            return read(Options(**kept, **given, inherited=set(kept), expected=expected)), kept
        except AbsentError as error:
            if not (absent := [name for name in error.options if name in kept]):
                raise
            if kept.pop(absent[0]) != "none" and absent[0] == "frequencies":
                message = "The model was trained on sweeps, but these files lack their frequencies."
                warnings.warn(f"{message} They are read as range profiles.", DataWarning, 1)


def as_flags(options: Mapping[str, Any]) -> str:
    """Spells options as the command line takes them."""
    texts = {n: ",".join(map(str, v)) if isinstance(v, list) else v for n, v in options.items()}
    return " ".join(f"--{name.replace('_', '-')} {text}" for name, text in texts.items())
