"""The datasets that the presets are trained and tested on."""

import dataclasses
import re
from pathlib import Path

import numpy as np

from keras_radar import datasets, signal, simulation
from keras_radar.datasets import Dataset, Split

FLEET_SIZE = 32


@dataclasses.dataclass(frozen=True)
class Data:
    """A dataset, and which copy of MSTAR it is read from: `discs`, `folders` or `both`."""

    name: str
    protocol: str = "soc"
    copy: str | None = None

    def __str__(self) -> str:
        copy = {None: " (simulated)", "both": ", both copies"}.get(self.copy, f", {self.copy} copy")
        return f"{self.name}/{self.protocol}{copy}"

    def load(self, copies: dict[str, Path], *, for_training: bool = False) -> Dataset:
        if self.name == "sim_fleet":
            return _fleet(train_step_deg=1 if for_training else 360)
        if self.copy == "both":
            return _joined(*(datasets.load(self.name, copies[c]) for c in ("folders", "discs")))
        source = copies[self.copy] if self.copy else None
        return datasets.load(self.name, source, self.protocol)


def _joined(first: Dataset, second: Dataset) -> Dataset:
    """Joins two renderings of one training split. Validation takes both of a chip, or neither."""
    splits = (first.train, second.train)
    chips = [
        f"{label}/{re.findall(r'hb[0-9]+', file.lower())[-1]}"
        for split in splits
        for label, file in zip(split.y, split.meta["file"], strict=True)
    ]
    x, y = (np.concatenate([getattr(split, part) for split in splits]) for part in "xy")
    angles = np.concatenate([split.meta["depression_deg"] for split in splits])
    train = Split(x, y, {"group": np.array(chips), "depression_deg": angles})
    return dataclasses.replace(first, train=train, published=None)


def _fleet(train_step_deg: int) -> Dataset:
    """Simulates chips of made-up tracked and wheeled vehicles. No measured chip goes into them."""
    rng = np.random.default_rng(0)
    train: list[np.ndarray] = []
    test: list[np.ndarray] = []
    for index in range(FLEET_SIZE):
        target = simulation.Vehicle(
            f"vehicle_{index}",
            length_m=rng.uniform(5.0, 7.8),
            width_m=rng.uniform(2.3, 3.6),
            height_m=rng.uniform(2.0, 3.0),
            belt_share=rng.uniform(0.55, 0.85),
            bonnet_share=rng.uniform(0.1, 0.35),
            boot_share=rng.uniform(0.1, 0.35),
            cabin_share=rng.uniform(0.35, 0.95),
            front_rake_deg=rng.uniform(0, 35),
            rear_rake_deg=rng.uniform(0, 35),
            axles=int(rng.integers(2, 7)),
            wheelbase_share=0.7,
            fittings=int(rng.integers(1000, 3000)),
            seed=index,
        ).target()
        for side, (chips, step_deg, depression_deg) in enumerate(
            ((train, train_step_deg, 17), (test, 12, 15))
        ):
            azimuth_deg = np.arange(0, 360, step_deg)
            looks = simulation.simulate_chips(
                target, azimuth_deg, depression_deg, seed=[index, side]
            )
            chips.append(np.abs(looks))

    def split(chips: list[np.ndarray]) -> Split:
        labels = np.arange(FLEET_SIZE, dtype=np.int32).repeat(len(chips[0]))
        return Split(np.concatenate(chips), labels)

    names = [f"vehicle_{index}" for index in range(FLEET_SIZE)]
    geometry = signal.Geometry((simulation.ChipRadar().pixel_m,) * 2, "bottom", 17)
    splits = split(train), split(test)
    return Dataset(*splits, names, "sim_fleet", "soc", simulated=True, geometry=geometry)
