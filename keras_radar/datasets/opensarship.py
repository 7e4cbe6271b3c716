"""OpenSARShip: Sentinel-1 chips of ships, labelled by their AIS messages."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_radar import signal
from keras_radar.datasets import chip_files
from keras_radar.datasets.chip_files import is_vessel_number, passed_over
from keras_radar.datasets.containers import Dataset
from keras_radar.datasets.splitting import hold_out
from keras_radar.errors import DataError, check_choice
from keras_radar.io.opensarship import Scene, parse_patch, read_patch, read_ships, scene_of
from keras_radar.io.tree import Entry, walk

URL = "https://opensar.sjtu.edu.cn/"

_GEOMETRY = {
    "GRD": signal.Geometry((10, 10), "bottom", 0),
    "SLC": signal.Geometry((2.33, 13.93), "bottom"),
}
_LARGEST_SIDE = 445
_PICTURES = ("patch_cal", "patch_rgb", "patch_uint8")


class _Ship(NamedTuple):
    file: str
    scene: Scene
    type: str
    elaborated_type: str
    vessel: str
    depression_deg: float


def load(
    source: list[Path],
    protocol: str,
    *,
    seed: int = 0,
    labels: str = "type",
    chip_size: int | Sequence[int] = 96,
) -> Dataset:
    """Loads the chips of one Sentinel-1 product, from version 1, version 2 or both.

    Classes: the ships' AIS types, such as Cargo and Tanker, that five or more vessels have.

    Split: there is no official one, so a fifth of each class is drawn, in whole vessels.

    Source: https://opensar.sjtu.edu.cn/

    Citation: Huang et al., IEEE Journal of Selected Topics in Applied Earth Observations and Remote
    Sensing 11(1), 195-208, 2018, doi:10.1109/JSTARS.2017.2755672.

    Args:
        source: The scenes' zip files as downloaded, a folder of them, or the unpacked scenes.
        protocol: `grd` or `slc` gives VH and VV of that product. `grd_vv` or `slc_vv` gives VV
            alone, and so takes the scenes of one polarisation too.
        seed: Seeds the split.
        labels: `type`, or `elaborated_type` for MarineTraffic's finer classes.
        chip_size: The side, or the rows and columns, to pad or crop chips to.

    Returns:
        Amplitudes as stored, with the radar at the bottom. `meta` has `file`, `scene`, `type`,
        `elaborated_type`, `depression_deg` (90 less the incidence) and `group`: the vessel's MMSI,
        or its chip's name.
    """
    check_choice("opensarship labels", labels, ("type", "elaborated_type"))
    size, origin = chip_files.checked_size(chip_size), ", ".join(map(str, source))
    product, channels = protocol[:3].upper(), 1 if protocol.endswith("_vv") else 2
    ships, unused = _find(source, origin)

    def serves(ship: _Ship, name: str) -> bool:
        return ship.scene.product == name[:3].upper() and (ship.scene.is_dual or "_vv" in name)

    others = [ship.file for ship in ships if not serves(ship, protocol)]
    if len(others) == len(ships):
        choices = [
            p for p in ("grd", "grd_vv", "slc", "slc_vv") if any(serves(s, p) for s in ships)
        ]
        raise DataError(
            f"{origin} has no {product} scenes{' in both VH and VV' * (channels == 2)}. Give "
            f"--protocol {' or '.join(choices)}."
        )
    unused += passed_over(f"Ships in scenes that {protocol} does not take", others)
    ships = [ship for ship in ships if serves(ship, protocol)]
    unused += passed_over(
        f"Ships with no {labels}", [s.file for s in ships if not getattr(s, labels)]
    )
    ships = [ship for ship in ships if getattr(ship, labels)]
    class_names, rare = chip_files.common_classes(
        [getattr(ship, labels) for ship in ships], [s.vessel for s in ships], origin, "vessels"
    )
    ships = [ship for ship in ships if getattr(ship, labels) in class_names]
    files, scenes, types, finer_types, vessels, depressions = zip(*ships, strict=True)
    scene_by_file = dict(zip(files, scenes, strict=True))

    def read(entry: Entry) -> np.ndarray:
        return read_patch(entry, scene_by_file[entry.path])[..., -channels:]

    meta = {
        "file": files,
        "scene": [scene.name for scene in scenes],
        "type": types,
        "elaborated_type": finer_types,
        "depression_deg": np.array(depressions, np.float32),
        "group": vessels,
    }
    x = chip_files.read_chips(source, files, read, (*size, channels))
    whole = chip_files.labelled(x, types if labels == "type" else finer_types, class_names, meta)
    return Dataset(
        *hold_out(whole, chip_files.TEST_FRACTION, seed=seed),
        class_names,
        name="opensarship",
        protocol=protocol,
        reading={
            "channels": "VH and VV" if channels == 2 else "VV",
            "split": f"drawn with the seed {seed}",
            "groups": f"{len(set(vessels)):,} vessels, by MMSI",
        },
        unused=rare + unused,
        geometry=_GEOMETRY[product],
        options={"stored": {"largest_side": _LARGEST_SIDE}},
    )


def _find(source: list[Path], origin: str) -> tuple[list[_Ship], list[str]]:
    """Returns each ship once, in order of scene and place, and lines on the other files."""
    patches: dict[tuple[Scene, tuple[int, int]], tuple[str, str]] = {}
    lists: dict[Scene, dict[tuple[int, int], dict[str, str]]] = {}
    others = collections.defaultdict(list)
    for entry in walk(source):
        scene = scene_of(entry)
        if scene and (patch := parse_patch(entry)):
            if patches.setdefault((scene, patch[1]), (entry.path, patch[0]))[0] != entry.path:
                others["Ships that were given before"].append(entry.path)
        elif scene and entry.name.lower() == "ship.xml":
            lists[scene] = lists.get(scene, {}) | read_ships(entry)
        elif "".join(entry.folders[-1:]).lower() in _PICTURES:
            others["Other renderings of the same ships"].append(entry.path)
        else:
            others["Other files"].append(entry.path)
    if not patches:
        raise DataError(
            f"{origin} has none of OpenSARShip's scenes, which are zip files or folders with names "
            f"such as S1A_IW_GRDH_1SDV_..., that hold Patch and Ship.xml. Get them from {URL}, "
            "keep their names, and unpack any archive that holds the zip files."
        )
    ships = []
    for (scene, place), (file, kind) in sorted(patches.items()):
        if scene not in lists:
            raise DataError(
                f"The scene of {file} has no Ship.xml, which tells one vessel from another. "
                "Download the scene again, or remove it."
            )
        fields = lists[scene].get(place, {})
        mmsi, finer = fields.get("MMSI", ""), fields.get("Elaborated_type", "")
        vessel = mmsi if is_vessel_number(mmsi) else f"{scene.name}_x{place[0]}_y{place[1]}"
        finer = "" if finer.lower() in ("na", "nan", "null", "-") else finer
        depression = 90 - chip_files.number(fields.get("Incidence", ""))
        ships.append(_Ship(file, scene, kind, finer, vessel, depression))
    return ships, [line for what, paths in others.items() for line in passed_over(what, paths)]
