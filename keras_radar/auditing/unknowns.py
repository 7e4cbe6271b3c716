"""Whether a model answers "unknown" where there is no target."""

import contextlib

import numpy as np

from keras_radar import signal
from keras_radar.auditing.findings import CannotRun, Finding, finding
from keras_radar.auditing.subject import Subject
from keras_radar.errors import DataError
from keras_radar.evaluation.metrics import wilson_interval
from keras_radar.explanation.ground import is_signed

LEAST_REJECTED = 0.95
"""The share of samples without a target that a model must call unknown to pass."""
MOST_ORDINARY = 0.05
"""The share of the test samples that it may call so."""
SURE = 0.9
"""The probability above which a class that is named for one counts as a confident mistake."""


def noise_like(x: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Returns receiver noise alone, at each sample's mean power.

    Signed samples, such as decibels, get Gaussian values of their own mean and spread.
    """
    rng, noise = np.random.default_rng(seed), np.empty(x.shape, np.float32)
    signed, pairs = is_signed(x), signal.holds_pairs(x.shape[1:])
    for sample, own in zip(x, noise, strict=True):
        if signed:
            own[:] = rng.normal(sample.mean(), sample.std(), sample.shape)
            continue
        drawn = signal.draw_noise(sample.shape[: sample.ndim - pairs], rng)
        own[:] = signal.to_pairs(drawn) if pairs else np.abs(drawn)
        own *= np.sqrt(signal.span(sample[None]).mean() / signal.span(own[None]).mean())
    return noise


def check_unknowns(subject: Subject) -> Finding:
    """Counts the answers "unknown" on noise, empty ground and zeros, and on the test samples."""
    x = subject.samples.x
    answers = {"noise": subject.answer(noise_like(x, seed=subject.seed))}
    with contextlib.suppress(CannotRun):
        answers["empty_ground"] = subject.answer(subject.blanked)
    with contextlib.suppress(DataError):  # A network of the user's may divide by the peak.
        answers["zeros"] = subject.answer(np.zeros_like(x[:1]))
    unknown = {name: float(given.unknown.mean()) for name, given in answers.items()}
    sure = {
        name: float(np.mean(~given.unknown & (given.probabilities.max(axis=1) > SURE)))
        for name, given in answers.items()
    }
    ordinary = float(subject.answer(x).unknown.mean())
    listed = ", ".join(
        f"{share:.1%} of {name.replace('_', ' ')}" for name, share in unknown.items()
    )
    text = f'The answer is "unknown" for {listed} and {ordinary:.1%} of the test samples.'
    values = {"unknown": unknown, "sure": sure, "test_samples": ordinary}
    if wilson_interval(round(ordinary * len(x)), len(x))[0] > MOST_ORDINARY:
        text = f"The model finds the test samples unlike its training data. {text}"
        return finding("caution", f"{text} The score counts their best guesses.", **values)
    if min(unknown.values()) >= LEAST_REJECTED:
        return finding("passed", text, **values)
    text = f"The model names a class where there is no target. {text}"
    if sure[worst := max(sure, key=sure.__getitem__)]:
        text += (
            f" It is over {SURE:.0%} sure of {sure[worst]:.1%} of the {worst.replace('_', ' ')}."
        )
    return finding("caution", text, **values)
