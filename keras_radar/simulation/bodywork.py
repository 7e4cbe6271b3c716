"""Placing scatterers on a vehicle's body."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keras_radar.errors import OptionError, check_range
from keras_radar.simulation.targets import Scatterer, Target

_SEGMENT_M = 0.35
_CLEARANCE_M = 0.2
_TOLERANCE_M = 0.01
_BED_DEPTH_M = 0.45
_BED_WALL_M = 0.12
_GLASS = 0.4
_QUARTER = {"half_angle_deg": 50.0}  # A surface that rounds off a right angle.
_FORWARD, _LEFT, _UP = np.eye(3)


@dataclasses.dataclass(frozen=True)
class Vehicle:
    """A hull on wheels with a cabin on top. The defaults are a saloon's.

    Attributes:
        name: Its class name.
        length_m: The hull's length.
        width_m: The hull's width.
        height_m: The height of the roof.
        belt_share: The share of that height at which the hull ends and the cabin starts.
        bonnet_share: The share of the length in front of the cabin.
        boot_share: The share of the length behind it.
        cabin_share: The share of the width that the cabin takes. A narrow one is a turret.
        front_rake_deg: How far the windscreen leans from upright.
        rear_rake_deg: How far the rear window does.
        wheelbase_share: The distance between the outer axles, as a share of the length.
        axles: How many pairs of wheels it has.
        open_bed: Whether the boot is a pickup's open bed.
        fittings: How many small corner reflectors stand for trim, handles and equipment.
        seed: Draws the fittings, and the size and set of every other detail.
    """

    name: str
    length_m: float = 4.7
    width_m: float = 1.8
    height_m: float = 1.44
    belt_share: float = 0.64
    bonnet_share: float = 0.26
    boot_share: float = 0.14
    cabin_share: float = 0.92
    front_rake_deg: float = 58.0
    rear_rake_deg: float = 56.0
    wheelbase_share: float = 0.58
    axles: int = 2
    open_bed: bool = False
    fittings: int = 40
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            check_range(name, getattr(self, name), low, high, whole=isinstance(low, int))
        body = _Body(self)
        if body.roof_front - body.roof_rear < 0.1:
            raise OptionError(
                f"Vehicle {self.name} has no room for a roof. Make bonnet_share, boot_share or "
                "the rakes smaller, or belt_share larger."
            )
        if self.open_bed and (body.cabin_rear - body.rear < 0.5 or body.belt < 0.8):
            raise OptionError(
                f"An open bed needs a boot 0.5 m long and 0.8 m high, but that of {self.name} is "
                f"{body.cabin_rear - body.rear:.2f} m and {body.belt:.2f} m."
            )

    def target(self) -> Target:
        """Returns its scatterers and solids."""
        body = _Body(self)
        parts = (body.hull, body.cabin, body.ends, body.wheels, body.bed, body.fittings)
        return Target([scatterer for part in parts for scatterer in part()], body.solids())


def folder_name(vehicle: Vehicle) -> str:
    """Returns a vehicle's name, which must serve as a folder's."""
    if Path(name := vehicle.name).name != name or name in ("", ".."):
        raise OptionError(f"A vehicle's name must serve as a folder's, but is {name!r}.")
    return name


_LIMITS = {
    "length_m": (2.0, 20.0),
    "width_m": (1.0, 6.0),
    "height_m": (1.0, 6.0),
    "belt_share": (0.4, 0.95),
    "bonnet_share": (0.0, 0.9),
    "boot_share": (0.0, 0.9),
    "cabin_share": (0.2, 1.0),
    "front_rake_deg": (0.0, 80.0),
    "rear_rake_deg": (0.0, 80.0),
    "wheelbase_share": (0.2, 0.9),
    "axles": (2, 12),
    "fittings": (0, 5000),
    "seed": (0, 2**63),
}


class _Body:
    """A vehicle's main lines in metres, and the scatterers of each of its parts."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.vehicle = vehicle
        self.rng = np.random.default_rng(vehicle.seed)
        self.front, self.rear = vehicle.length_m / 2, -vehicle.length_m / 2
        self.side, self.roof = vehicle.width_m / 2, vehicle.height_m
        self.belt = vehicle.belt_share * self.roof
        self.corner = self.rng.uniform(0.2, 0.35)
        self.cabin_front = self.front - vehicle.bonnet_share * vehicle.length_m
        self.cabin_rear = self.rear + vehicle.boot_share * vehicle.length_m
        self.cabin_side = vehicle.cabin_share * self.side
        rise = self.roof - self.belt
        self.roof_front = self.cabin_front - rise * math.tan(math.radians(vehicle.front_rake_deg))
        self.roof_rear = self.cabin_rear + rise * math.tan(math.radians(vehicle.rear_rake_deg))
        self.roof_side = 0.78 * self.cabin_side

    def solids(self) -> list[list[tuple[float, float, float]]]:
        def level(back: float, ahead: float, side: float, z: float) -> list[Any]:
            return [(x, y, z) for x in (back, ahead) for y in (-side, side)]

        def hull(back: float, cut: float, top: float) -> list[Any]:
            # Two crossed rectangles, whose convex hull has cut corners.
            long = back, self.front, self.side - self.corner
            wide = back + cut, self.front - self.corner, self.side
            return [c for z in (_CLEARANCE_M, top) for c in level(*long, z) + level(*wide, z)]

        cabin = level(self.cabin_rear, self.cabin_front, self.cabin_side, self.belt)
        cabin += level(self.roof_rear, self.roof_front, self.roof_side, self.roof)
        if not self.vehicle.open_bed:
            return [cabin, hull(self.rear, self.corner, self.belt)]
        floor, inner = self.belt - _BED_DEPTH_M, self.side - _BED_WALL_M

        def box(back: float, ahead: float, right: float, left: float) -> list[Any]:
            return [(x, y, z) for x in (back, ahead) for y in (right, left) for z in heights]

        heights = (floor, self.belt)
        walls = [box(self.rear, self.cabin_rear, s * inner, s * self.side) for s in (-1, 1)]
        walls.append(box(self.rear, self.rear + _BED_WALL_M, -inner, inner))
        return [cabin, hull(self.cabin_rear, 0, self.belt), hull(self.rear, 0, floor), *walls]

    def one(self, shape: str, at: ArrayLike, size: tuple[float, float], **more: Any) -> Scatterer:
        # No panel is true to a fraction of a wavelength, so the two sides never add up alike.
        position = np.add(at, self.rng.uniform(-_TOLERANCE_M, _TOLERANCE_M, 3))
        return Scatterer(shape, position, length_m=size[0], width_m=size[1], **more)

    def row(
        self,
        shape: str,
        ends: ArrayLike,
        facing: np.ndarray,
        width_m: float,
        bow_deg: float,
        **more: float,
    ) -> Iterator[Scatterer]:
        """Yields straight segments along an arc, which turns by `bow_deg` each way."""
        start, end = np.asarray(ends)
        length = float(np.linalg.norm(end - start))
        axis, bow = (end - start) / length, math.radians(bow_deg)
        facing = facing / np.linalg.norm(facing)
        count = max(1, round(length / _SEGMENT_M))
        for place in (2 * np.arange(count) + 1) / count - 1:
            bulge = bow * length / 4 * (1 - place**2) * facing
            yield self.one(
                shape,
                (start + end) / 2 + place * length / 2 * axis + bulge,
                (length / count, width_m),
                facing=facing + place * bow * axis,
                axis=axis - place * bow * facing,
                **more,
            )

    def pair(self, shape: str, at: ArrayLike, facing: ArrayLike, size: float) -> list[Scatterer]:
        """Returns a corner reflector on the left, of this model's own make, and its twin."""
        position = np.add(at, self.rng.uniform(-0.06, 0.06, 3) * [1, 0, 1])
        opening = np.add(facing, self.rng.uniform(-0.25, 0.25, 3))
        axis = self.rng.uniform(-1, 1, 3)
        size *= self.rng.uniform(0.8, 1.2)
        sizes = _corner_sizes(shape, size)
        return [
            self.one(shape, position * flip, sizes, facing=opening * flip, axis=axis * flip)
            for flip in np.array([[1, 1, 1], [1, -1, 1]])
        ]

    def hull(self) -> Iterator[Scatterer]:
        """Upright panels, which form dihedrals with the ground, and their rounded shoulders."""
        x, y = self.front - self.corner, self.side - self.corner
        side_bow, end_bow = self.rng.uniform(3, 5), self.rng.uniform(10, 16)
        shoulder, middle = self.rng.uniform(0.1, 0.2), (self.belt + _CLEARANCE_M) / 2
        for sign in (1, -1):
            flank = [(-x, sign * self.side), (x, sign * self.side)], sign * _LEFT, side_bow
            end = [(sign * self.front, -y), (sign * self.front, y)], sign * _FORWARD, end_bow
            for ends, facing, bow in (flank, end):
                yield from self.row("plate", [(*e, middle) for e in ends], facing, 0.06, bow)
                top = [(*e, self.belt) for e in ends]
                yield from self.row("cylinder", top, facing + _UP, shoulder, 1.4 * bow, **_QUARTER)
            for left in (1, -1):
                corner = sign * (x + 0.7 * self.corner), left * (y + 0.7 * self.corner)
                size, out = (0.08, 2 * self.corner), (sign, left, 0)
                yield self.one("cylinder", (*corner, middle), size, facing=out, **_QUARTER)
                yield self.one("sphere", (*corner, self.belt), size, facing=out + _UP, **_QUARTER)

    def cabin(self) -> Iterator[Scatterer]:
        """Glass, pillars, the roof's edges, mirrors, and the gutters below the glass."""
        windows = (1, self.cabin_front, self.roof_front), (-1, self.cabin_rear, self.roof_rear)
        for sign, foot, top in windows:
            out = sign * _FORWARD
            normal = out * (self.roof - self.belt) + _UP * abs(foot - top)
            sill = np.array([(foot + sign * 0.02, s * self.cabin_side, self.belt) for s in (-1, 1)])
            brow = np.array([(top, s * self.roof_side, self.roof) for s in (-1, 1)])
            yield from self.row("plate", (sill + brow) / 2, normal, 0.08, 8, reflectivity=_GLASS)
            yield from self.row("dihedral", sill + 0.02 * _UP, out + _UP, 0.04, 10)
            yield from self.row("cylinder", brow, out + _UP, 0.15, 8, **_QUARTER)
            for left, pillar in zip((-1, 1), zip(sill, brow, strict=True), strict=True):
                corner = normal / np.linalg.norm(normal) + left * _LEFT
                yield from self.row("cylinder", pillar, corner, 0.1, 4, **_QUARTER)
                yield self.one("sphere", pillar[1], (0, 0.4), facing=corner + out, **_QUARTER)
        centre = (self.roof_front + self.roof_rear) / 2
        for left in (1, -1):
            rail = [
                (x, left * self.roof_side, self.roof) for x in (self.roof_rear, self.roof_front)
            ]
            post = [(centre, left * self.cabin_side, self.belt), np.mean(rail, axis=0)]
            yield from self.row("edge", rail, left * _LEFT, 0, 4)
            yield from self.row("edge", post, left * _LEFT, 0, 4)
        mirror = (self.cabin_front - 0.35, self.cabin_side + 0.14, self.belt + 0.1)
        yield from self.pair("trihedral", mirror, (-0.8, 0.3, 0.6), 0.1)
        yield from self.pair("dihedral", mirror, (0.7, 0.4, 0.7), 0.08)

    def ends(self) -> Iterator[Scatterer]:
        """Lamps, the grille, and the steps of the bumpers."""
        y = self.side - self.corner
        for sign in (1, -1):
            x = sign * (self.front + 0.04)
            yield from self.pair("trihedral", (x, y, 0.8 * self.belt), (sign, 0.5, 0.6), 0.11)
            yield from self.pair("dihedral", (x, y, 0.45 * self.belt), (sign, 0.5, 0.9), 0.09)
            step = [(x, -y, 0.55 * self.belt), (x, y, 0.55 * self.belt)]
            yield from self.row("dihedral", step, sign * _FORWARD + _UP, 0.04, 12)
        grille = (self.front + 0.04, y / 2, 0.7 * self.belt)
        yield from self.pair("trihedral", grille, (1, 0, 0.5), 0.09)

    def wheels(self) -> Iterator[Scatterer]:
        """The corners of each arch, and the dish of each wheel."""
        reach = self.vehicle.wheelbase_share * self.front
        radius, y = min(0.35 * self.belt, 0.5), self.side + 0.02
        for x in np.linspace(-reach, reach, self.vehicle.axles) + self.rng.uniform(0, 0.1):
            yield from self.pair("dihedral", (x, y, radius), (0, 1, 0.8), 0.09)
            for sign in (1, -1):
                arch = (x + sign * radius, y, 1.3 * radius)
                yield from self.pair("trihedral", arch, (-0.7 * sign, 0.8, 0.6), 0.1)
                lip = (x + sign * 0.7 * radius, y, 1.7 * radius)
                yield from self.pair("dihedral", lip, (-0.7 * sign, 0.8, 0.8), 0.09)

    def bed(self) -> Iterator[Scatterer]:
        """The inside corners of a pickup's bed."""
        if not self.vehicle.open_bed:
            return
        z, y = self.belt - _BED_DEPTH_M + 0.02, self.side - _BED_WALL_M - 0.02
        for sign, x in ((1, self.rear + _BED_WALL_M + 0.02), (-1, self.cabin_rear - 0.02)):
            fold = [(x, -y, z), (x, y, z)]
            yield from self.row("dihedral", fold, sign * _FORWARD + _UP, 0.15, 0)
            for left in (1, -1):
                yield self.one("trihedral", (x, left * y, z), (0.2, 0), facing=(sign, -left, 1))

    def fittings(self) -> Iterator[Scatterer]:
        """Small corners of any set, on the flanks and on top."""
        outline = (self.cabin_rear, self.roof_rear, self.roof_front, self.cabin_front)
        for _ in range(self.vehicle.fittings):
            x, y, place, turn, lift, size, kind = self.rng.uniform(
                (self.rear, -self.side, 0, -math.pi, 0.1, 0.04, 0),
                (self.front, self.side, 1, math.pi, 1.1, 0.09, 1),
            )
            z = self.belt
            if place < 0.4:
                z = _CLEARANCE_M + place / 0.4 * (self.belt - _CLEARANCE_M)
                y, turn = math.copysign(self.side + 0.02, y), math.copysign(turn, y)
            elif abs(y) < self.cabin_side:
                z = float(np.interp(x, outline, (z, self.roof, self.roof, z)))
            shape = "trihedral" if kind < 0.5 else "dihedral"
            facing = (math.cos(turn), math.sin(turn), math.tan(lift))
            axis = self.rng.uniform(-1, 1, 3)
            at = (x, y, z + 0.03)
            yield self.one(shape, at, _corner_sizes(shape, size), facing=facing, axis=axis)


def _corner_sizes(shape: str, size_m: float) -> tuple[float, float]:
    """A small dihedral has a short fold, so it is seen over tens of degrees as a trihedral is."""
    return (0.4 * size_m if shape == "dihedral" else size_m), size_m
