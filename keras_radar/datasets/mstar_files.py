"""Finding MSTAR's chips in any copy: discs, their zip files, a tar archive or class folders."""

import collections
import functools
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_radar.datasets.mstar_catalogue import STANDARD, VEHICLES, Series, serial_by_file_name
from keras_radar.datasets.names import split_of
from keras_radar.errors import DataError, DataWarning
from keras_radar.io import phoenix
from keras_radar.io.images import IMAGE_SUFFIXES, decode_image, is_photograph
from keras_radar.io.tree import Entry, walk
from keras_radar.signal import central

_SCENE = re.compile(r"hb(\d{5})(?:[._](\d{3,4})(?!\d))?", re.IGNORECASE)
_DEPRESSION = re.compile(r"(\d\d)deg(rees?)?")
_BARE_DEPRESSION = re.compile(r"(?:dep|depr|depression|el|elev|angle)?(15|17|30|45)")
_SPLIT_DEPRESSION = {"train": 17, "test": 15, "val": 15}


class Chip(NamedTuple):
    """A chip, cut to its central part. One from an image has no azimuth (NaN) and no phase."""

    file: str
    magnitude: np.ndarray
    azimuth_deg: float = np.nan
    phase: np.ndarray | None = None


class _Picture(NamedTuple):
    """An image that is not decoded yet, since its native chip may still turn up."""

    file: str
    content: bytes
    split: str | None


class _Place(NamedTuple):
    """What a file's folders say. `split` is set where it stands in for the depression."""

    name: str | None = None
    serial: str | None = None
    depression: int | None = None
    split: str | None = None
    left_out: bool = False


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


@functools.cache
def _spellings() -> dict[str, tuple[str, str | None]]:
    """Maps each way to name a class or a vehicle, made plain, to its class and serial."""
    spellings: dict[str, tuple[str, str | None]] = {}
    for name, target_type, serial, _ in VEHICLES.values():
        for start in (name, target_type, ""):
            for ending in (serial, f"sn{serial}"):
                spellings[_plain(start + ending)] = name, serial
            if start:
                spellings[_plain(start)] = name, None
    return spellings | {"zsu23": ("ZSU234", None)}


@functools.lru_cache(maxsize=1024)
def _place(folders: tuple[str, ...]) -> _Place:
    """Reads folder names. The nearest one that states a fact decides it."""
    name = serial = depression = split = None
    left_out = False
    # A source named "test" is a split only if it holds the class folders itself.
    holds_classes = len(folders) > 1 and _plain(folders[1]) in _spellings()
    for depth, folder in enumerate(folders):
        plain = _plain(folder)
        if plain in _spellings():
            name, serial = _spellings()[plain]
        elif plain in ("slicy", "slicey") or re.fullmatch(r"sn\w?\d+", plain):
            name = serial = None
        elif match := _DEPRESSION.fullmatch(plain):
            depression, split = int(match[1]), None
        elif (match := _BARE_DEPRESSION.fullmatch(plain)) and (depth or holds_classes):
            # Below a split and a class, or above both, a number may be anything.
            if not (split and name) and not any(map(split_of, folders[depth + 1 :])):
                depression, split = int(match[1]), None
        elif re.fullmatch(r"scene\d", plain):
            left_out = plain != "scene1"
        elif depression is None and (depth or holds_classes):
            split = split_of(folder) or split
    return _Place(name, serial, depression or _SPLIT_DEPRESSION.get(split or ""), split, left_out)


def find_chips(
    sources: list[Path], wanted: Collection[Series], *, with_phase: bool = False
) -> dict[Series, dict[str, Chip]]:
    """Reads the chips of the wanted series, in one pass over the sources.

    A chip counts once, however often the copy holds it: from its native file if there is one.

    Returns:
        Each series' chips in order of scene (`hb03787`), or of file name where that is lost.
    """
    natives: dict[Series, dict[str, Chip]] = {series: {} for series in wanted}
    pictures: dict[Series, dict[str, list[_Picture]]] = {series: {} for series in wanted}
    unplaced: dict[tuple[str, ...], int] = collections.Counter()
    has_chips = False
    for entry in walk(sources):
        place = _place(entry.folders)
        if place.left_out:
            continue
        if entry.suffix in IMAGE_SUFFIXES:
            if not (place.name and place.depression):
                unplaced[entry.folders] += 1
            else:
                has_chips = True
                series, scene = _identify_picture(entry, place)
                if series in natives and scene not in natives[series]:
                    picture = _Picture(entry.path, entry.read(), place.split)
                    pictures[series].setdefault(scene, []).append(picture)
        elif phoenix.NATIVE_SUFFIX.fullmatch(entry.suffix):
            has_chips = True
            _add_native(natives, entry, place, with_phase)
    if unplaced and not has_chips:
        _refuse_folders(unplaced)
    _drop_validation_folder(pictures)
    return {series: _join(natives[series], pictures.pop(series)) for series in wanted}


def _refuse_folders(counts: dict[tuple[str, ...], int]) -> None:
    """Says why none of a source's pictures can be placed."""
    names = sorted({folders[-1] for folders in counts if folders})
    lack = "no depression or split" if all(_place(f).name for f in counts) else "no MSTAR class"
    raise DataError(
        f"The source's {sum(counts.values()):,} pictures lie in folders ({', '.join(names[:10])}) "
        f"that name {lack}. Read them with --dataset custom, or put them in folders such as "
        "train/T72 or 17_DEG/T72."
    )


def _identify_picture(entry: Entry, place: _Place) -> tuple[Series, str]:
    assert place.name and place.depression
    serial = place.serial
    match = _SCENE.search(entry.name)
    if match and not serial:
        serial = serial_by_file_name(place.name, int(match[1]), int(match[2] or 0))
    scene = f"hb{match[1]}" if match else entry.name.lower().removesuffix(entry.suffix)
    return (serial or STANDARD[place.name], place.depression), scene


def _add_native(
    natives: dict[Series, dict[str, Chip]], entry: Entry, place: _Place, with_phase: bool
) -> None:
    start = entry.read(phoenix.HEADER_BYTES)
    if not (phoenix.has_header(start) or place.name or _SCENE.search(entry.name)):
        return  # Other files end in digits too.
    header = phoenix.parse_header(entry.path, start)
    stated = _plain(header.get("TargetType", "") + header.get("TargetSerNum", ""))
    name, serial = _spellings().get(stated, (None, None))
    if not phoenix.is_chip(header) or stated.startswith("slic"):
        return
    if not name:
        warnings.warn(
            f"{entry.path} is left out: no protocol has type {header.get('TargetType')!r} with "
            f"serial {header.get('TargetSerNum')!r}. If its header is damaged, copy it again.",
            DataWarning,
            stacklevel=2,
        )
        return
    number = functools.partial(phoenix.header_number, entry.path, header)
    chips = natives.get((serial or STANDARD[name], round(number("DesiredDepression"))))
    match = _SCENE.search(entry.name) or _SCENE.search(header.get("Filename", ""))
    scene = f"hb{match[1]}" if match else entry.name.lower()
    if chips is not None and scene not in chips:
        magnitude, phase = central(phoenix.read_planes(entry, header))
        azimuth = number("TargetAz") if header.get("TargetAz") else np.nan
        chips[scene] = Chip(
            entry.path, magnitude.copy(), azimuth, phase.copy() if with_phase else None
        )


def _drop_validation_folder(pictures: dict[Series, dict[str, list[_Picture]]]) -> None:
    """A `val` folder is the test split, unless there is a `test` folder too."""
    every = [copies for scenes in pictures.values() for copies in scenes.values()]
    examples = {picture.split: picture.file for copies in every for picture in copies}
    if "val" in examples and "test" in examples:
        warnings.warn(
            f"There is a test folder, so the validation folder, with {examples['val']}, is left "
            "out. Move its chips back to the split that they came from.",
            DataWarning,
            stacklevel=2,
        )
        for copies in every:
            copies[:] = [picture for picture in copies if picture.split != "val"]


def _join(natives: dict[str, Chip], pictures: dict[str, list[_Picture]]) -> dict[str, Chip]:
    """Adds the images that are chips, and have no native file, to one series."""
    # Where chips have kept their names, any other picture beside them is a stray.
    named = bool(natives) or any(map(_SCENE.match, pictures))
    chips = dict(natives)
    for scene, copies in pictures.items():
        if scene in natives or not copies:
            continue
        # Where two copies lie together, the discs' tree wins in whatever order they were met.
        file, content, _ = min(copies, key=lambda copy: (bool(copy.split), copy.file.lower()))
        if _SCENE.match(scene) or not (named or is_photograph(file, content)):
            if (pixels := decode_image(file, content)).ndim > 2:
                raise DataError(f"{file} has several bands. Read it with --dataset custom.")
            chips[scene] = Chip(file, central(np.abs(pixels)).copy())
    return dict(sorted(chips.items()))


def is_scene(key: str) -> bool:
    """Tells whether a key of `find_chips` is a scene, which identifies a vehicle's chip."""
    return bool(_SCENE.fullmatch(key))
