"""Accuracy as the test samples are degraded, by seeded noise, clutter, shifts and occlusion."""

from collections.abc import Sequence

import numpy as np

from keras_radar import signal
from keras_radar.auditing.findings import MARGIN, CannotRun, Finding, finding
from keras_radar.auditing.subject import Subject
from keras_radar.errors import DataError
from keras_radar.explanation.ground import grid_of, is_signed, overlay
from keras_radar.explanation.segmentation import TARGET

SNR_DB = (30, 20, 15, 10, 5, 0, -5)
"""The signal-to-noise ratios that are tried."""
CLUTTER_DB = (20, 10, 5, 0)
"""The signal-to-clutter ratios."""
SMALL_SHIFTS = (0, 1, 2, 4)
"""The shifts that are tried each way, in cells or pixels."""
SHIFTED_SHARES = (1 / 16, 2 / 16, 3 / 16, 4 / 16)
"""The further ones, as shares of the sample's shorter side."""
REPLACED_SHARES = (0, 0.01, 0.05, 0.1, 0.15)
"""The shares of a sample that are replaced at random."""
OCCLUDED_SHARES = (0, 0.1, 0.2, 0.3, 0.5, 0.7)
"""The shares of a target that are covered."""


def replace_pixels(x: np.ndarray, share: float, *, seed: int = 0) -> np.ndarray:
    """Gives a share of each sample's pixels or cells amplitudes uniform from 0 to its peak.

    Polarimetric samples get uniform phases too, and signed samples start from their least value.
    A larger share adds to a smaller one's choice.
    """
    rng, grid = np.random.default_rng(seed), grid_of(x)
    size = int(np.prod(grid))
    spoiled = x.reshape(len(x), size, *x.shape[1 + len(grid) :]).copy()
    signed, polarimetric = is_signed(x), signal.holds_pairs(x.shape[1:])
    for sample in spoiled:
        floor, peak = signed * sample.min(), signal.amplitudes(sample[None]).max()
        chosen = rng.permutation(size)[: round(share * size)]
        amplitude, turn = rng.random((2, *sample.shape[:2]), np.float32)[:, chosen]
        phasor = signal.to_pairs(amplitude * np.exp(2j * np.pi * turn)) if polarimetric else None
        sample[chosen] = floor + (peak - floor) * (amplitude if phasor is None else phasor)
    return spoiled.reshape(x.shape)


def occluded_part(masks: np.ndarray, share: float, *, seed: int = 0) -> np.ndarray:
    """Marks a share of each target's pixels or cells, from one side, chosen at random."""
    directions = np.random.default_rng(seed).standard_normal((len(masks), masks.ndim - 1))
    hidden = np.zeros(masks.shape, bool)
    for mask, direction, marks in zip(masks, directions, hidden, strict=True):
        places = np.argwhere(mask == TARGET)
        first = np.argsort(places @ direction)[: round(share * len(places))]
        marks[tuple(places[first].T)] = True
    return hidden


def check_noise(subject: Subject) -> Finding:
    """Adds Gaussian noise at each of `SNR_DB`."""
    accuracy = _noisy(subject, SNR_DB, None)
    text = f"In noise, accuracy is {_at(accuracy, SNR_DB, 10)} at 10 dB and "
    text += f"{_at(accuracy, SNR_DB, 0)} at 0 dB."
    return finding("measured", text, snr_db=list(SNR_DB), accuracy=accuracy)


def check_clutter(subject: Subject) -> Finding:
    """Adds clutter of each law at each of `CLUTTER_DB`."""
    accuracy = {law: _noisy(subject, CLUTTER_DB, law) for law in signal.CLUTTER_LAWS}
    middle = [curve[CLUTTER_DB.index(10)] for curve in accuracy.values()]
    text = (
        f"In clutter at 10 dB, accuracy is {min(middle):.1%} under the worst of four distributions."
    )
    return finding("measured", text, scr_db=list(CLUTTER_DB), accuracy=accuracy)


def check_range_shift(subject: Subject) -> Finding:
    """Rolls the samples by up to a quarter of their size: along range, and chips on both axes."""
    x, side = subject.samples.x, min(grid := grid_of(subject.samples.x))
    sizes = {*SMALL_SHIFTS, *(int(share * side) for share in SHIFTED_SHARES)}
    shifts = sorted({sign * size for size in sizes if size <= side / 4 for sign in (-1, 1)})
    if len(shifts) == 1:
        raise CannotRun("The samples are too small to shift.")
    chips, unshifted = len(grid) == 2, subject.accuracy(x)
    ways = {"accuracy": (1,)} | ({"both_axes_accuracy": (1, 2)} if chips else {})
    curves = {
        name: [
            subject.accuracy(np.roll(x, shift, axes)) if shift else unshifted for shift in shifts
        ]
        for name, axes in ways.items()
    }
    lowest, unit = np.min(list(curves.values()), axis=0), "pixels" if chips else "cells"
    text = (
        f"Shifted by up to {shifts[-1]} {unit}, a quarter of the sample, accuracy is "
        f"{lowest.min():.1%} at worst, against {unshifted:.1%} in place."
    )
    values = {"shift_cells": shifts, **curves}
    if not (harmful := np.abs(shifts)[unshifted - lowest > MARGIN]).size:
        return finding("passed", text, **values)
    text = (
        f"The score holds only for targets placed as these are: a shift of {harmful.min()} "
        f"costs over {100 * MARGIN:.0f} points. {text}"
    )
    if not subject.offsets.any():
        text += " The recipes best and quick train models that find the target themselves."
    return finding("caution", text, **values)


def check_replaced_pixels(subject: Subject) -> Finding:
    """Replaces each of `REPLACED_SHARES` of the pixels or cells."""
    x, shares = subject.samples.x, REPLACED_SHARES
    accuracy = [subject.accuracy(replace_pixels(x, share, seed=subject.seed)) for share in shares]
    text = f"With 5% of the input replaced at random, accuracy is {_at(accuracy, shares, 0.05)}."
    return finding("measured", text, share=list(shares), accuracy=accuracy)


def check_occlusion(subject: Subject) -> Finding:
    """Covers each of `OCCLUDED_SHARES` of the target with ground."""
    shares = OCCLUDED_SHARES
    hidden = (occluded_part(subject.masks, share, seed=subject.seed) for share in shares)
    accuracy = [subject.accuracy(overlay(subject.samples.x, h, subject.blanked)) for h in hidden]
    text = f"With 30% of the target hidden, accuracy is {_at(accuracy, shares, 0.3)}."
    return finding("measured", text, share=list(shares), accuracy=accuracy)


def _noisy(subject: Subject, ratios_db: Sequence[float], law: str | None) -> list[float]:
    x = subject.samples.x if subject.samples.clean is None else subject.samples.clean
    accuracy = []
    for ratio_db in ratios_db:
        try:
            noisy = signal.add_noise(x, ratio_db, clutter=law, seed=subject.seed)
        except DataError as error:
            raise CannotRun(str(error)) from error
        accuracy.append(subject.accuracy(noisy))
    return accuracy


def _at(accuracy: Sequence[float], levels: Sequence[float], level: float) -> str:
    return f"{accuracy[levels.index(level)]:.1%}"
