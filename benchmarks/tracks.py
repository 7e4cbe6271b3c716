"""Running answers on simulated recordings, beside the two simple ways to join pulses.

python -m benchmarks.tracks
"""

import tempfile
from typing import Annotated

import numpy as np
import typer

import keras_radar
from keras_radar import signal, simulation
from keras_radar.datasets import Dataset, Split
from keras_radar.evaluation.rejection import answer
from keras_radar.evaluation.tracks import evidence_of, score_tracks
from keras_radar.files import csv_text
from keras_radar.layers.rejection import ONE_SAMPLE

PULSES, STEP_DEG, SNR_DB = 32, 0.1, 10


def recordings(each: int, seed: int) -> Split:
    """Returns `each` recordings of every vehicle, from random aspects, as it slowly turns."""
    rng, profiles = np.random.default_rng(seed), []
    for vehicle in simulation.VEHICLES:
        azimuth_deg = rng.uniform(0, 360, (each, 1)) + STEP_DEG * np.arange(PULSES)
        profiles.append(simulation.simulate_profiles(vehicle.target(), azimuth_deg.ravel(), 30))
    x = signal.add_noise(np.concatenate(profiles), SNR_DB, seed=seed)
    groups = np.arange(len(x)) // PULSES
    return Split(x, (groups // each).astype(np.int32), {"group": groups + seed * len(x)})


def main(
    model: Annotated[str, typer.Option(help="A model for profiles.")] = "hrrpnet",
    seed: Annotated[int, typer.Option(help="Draws the recordings.")] = 0,
) -> None:
    """Print, as CSV, the accuracy and mean probability after each number of pulses."""
    names = [vehicle.name for vehicle in simulation.VEHICLES]
    data = Dataset(recordings(30, 2 * seed), recordings(50, 2 * seed + 1), names, simulated=True)
    with tempfile.TemporaryDirectory() as out:
        [trained] = keras_radar.train(model, data, recipe="quick", out=out).models
    each = answer(trained, data.test.x)
    rules = {"ours": evidence_of([trained]), "product": (1, 1, PULSES), "mean": ONE_SAMPLE}
    rows = []
    for rule, evidence in rules.items():
        facts = data.test.y, data.test.meta["group"], evidence, ~each.unknown
        scores = score_tracks(each.probabilities, *facts) or {}
        rows += [{"rule": rule, **row} for row in scores["by_samples"]]
    print(csv_text(rows), end="")


if __name__ == "__main__":
    typer.run(main)
