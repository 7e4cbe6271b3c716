"""What MSTAR holds: its vehicles, their published counts, the protocols and the downloads."""

from typing import NamedTuple

import numpy as np

from keras_radar.io.phoenix import PIXEL_M
from keras_radar.signal import Geometry


class Vehicle(NamedTuple):
    """One physical vehicle.

    Attributes:
        name: Its class.
        target_type: The class as native headers spell it.
        serial: As native headers spell it. No two vehicles share one.
        counts: Its published number of chips at each depression in degrees, in scene 1.
    """

    name: str
    target_type: str
    serial: str
    counts: dict[int, int]


def _vehicles(name: str, target_type: str, counts: dict[str, tuple[int, ...]]) -> list[Vehicle]:
    return [
        Vehicle(name, target_type, serial, dict(zip((17, 15, 30, 45), numbers, strict=False)))
        for serial, numbers in counts.items()
    ]


_T72_VARIANTS = {
    "A04": (299, 274),
    "A05": (299, 274),
    "A07": (299, 274),
    "A10": (296, 271),
    "A32": (298, 274),
    "A62": (299, 274),
    "A63": (299, 274),
    "A64": (299, 274, 288, 303),
}

VEHICLES = {
    vehicle.serial: vehicle
    for vehicle in [
        *_vehicles("2S1", "2s1_gun", {"b01": (299, 274, 288, 303)}),
        *_vehicles(
            "BMP2", "bmp2_tank", {"9563": (233, 195), "9566": (232, 196), "c21": (233, 196)}
        ),
        *_vehicles("BRDM2", "brdm2_truck", {"E-71": (298, 274, 287, 303)}),
        *_vehicles("BTR60", "btr60_transport", {"k10yt7532": (256, 195)}),
        *_vehicles("BTR70", "btr70_transport", {"c71": (233, 196)}),
        *_vehicles("D7", "d7_bulldozer", {"92v13015": (299, 274)}),
        *_vehicles("T62", "t62_tank", {"A51": (299, 273)}),
        *_vehicles("T72", "t72_tank", {"132": (232, 196), "812": (231, 195), "s7": (228, 191)}),
        *_vehicles("T72", "t72_tank", _T72_VARIANTS),
        *_vehicles("ZIL131", "zil131_truck", {"E12": (299, 274)}),
        *_vehicles("ZSU234", "zsu23-4_gun", {"d08": (299, 274, 288, 303)}),
    ]
}
"""By serial, in order of class. A class's standard vehicle is its first."""

STANDARD = {vehicle.name: vehicle.serial for vehicle in reversed(VEHICLES.values())}
"""The serial of each class in `soc`."""

GEOMETRY = Geometry(PIXEL_M, "bottom")
"""As native headers give it. SAMPLE's chips share it, once they are turned back."""

Series = tuple[str, int]
"""All the chips of one serial at one depression in degrees."""


def _at(serials: str, *depressions: int) -> list[Series]:
    return [(serial, depression) for serial in serials.split() for depression in depressions]


_TEN = " ".join(STANDARD.values())
_STEEP = "b01 E-71 A64 d08"
_FOUR = "9563 E-71 c71 132"

PROTOCOLS: dict[str, tuple[list[Series], list[Series]]] = {
    "soc": (_at(_TEN, 17), _at(_TEN, 15)),
    "soc_variants": (_at(_TEN, 17), _at(f"{_TEN} 9566 c21 812 s7", 15)),
    "depression": (_at(_STEEP, 17), _at(_STEEP, 30)),
    "depression45": (_at(_STEEP, 17), _at(_STEEP, 45)),
    "configuration": (_at(_FOUR, 17), _at("s7 A32 A62 A63 A64", 15, 17)),
    "version": (_at(_FOUR, 17), _at("9566 c21 812 A04 A05 A07 A10", 15, 17)),
    "confusers": (_at("9563 c71 132", 17), _at("9563 c71 132 b01 E12", 15)),
}
"""The training and the test series. A test class that is not trained on is unknown."""


def row_ranges_m(rows: int) -> np.ndarray:
    """Returns how much further from the radar each row of a chip is than its middle one."""
    return (rows // 2 - np.arange(rows)) * PIXEL_M[0]


def download_of(series: Series) -> str:
    """Names the download that holds a series."""
    serial, depression = series
    disc = "CD1" if depression in (15, 45) else "CD2"
    if serial in _T72_VARIANTS:
        return f"the T-72 variants disc {disc} (MSTAR_PUBLIC_T_72_VARIANTS_{disc})"
    if VEHICLES[serial].name in ("BMP2", "BTR70", "T72"):
        return "MSTAR-PublicTargetChips-T72-BMP2-BTR70-SLICY.zip"
    return f"MSTAR-PublicMixedTargets-{disc}.zip"


def serial_by_file_name(name: str, scene: int, suffix: int) -> str:
    """Tells a class's vehicles apart where no folder does, by their place in the scene."""
    if name == "BMP2":
        by_suffix = {1: "9566", 2: "c21"}
    elif name == "T72" and scene < 10_000:  # The first collection's scenes have low numbers.
        by_suffix = {16: "812", 17: "s7"}
    else:
        by_suffix = dict(enumerate(_T72_VARIANTS, 17)) if name == "T72" else {}
    return by_suffix.get(suffix, STANDARD[name])
