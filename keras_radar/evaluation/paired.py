"""Whether one model's lead over another is more than the luck of the test split and the seeds."""

from collections.abc import Sequence

import numpy as np
from scipy import stats


def paired_p_value(first: np.ndarray, second: np.ndarray, recordings: np.ndarray) -> float | None:
    """Tests the difference of two accuracies on the same samples and seeds, on both sides.

    It is a t test whose variance is that between recordings plus that between repeats, with Welch
    and Satterthwaite's degrees of freedom.

    Args:
        first: Whether each answer is right, `(repeats, samples)`.
        second: The same of the other model.
        recordings: Each sample's recording, or where there are none, a number of its own.

    Returns:
        The p-value, or `None` if there is a single recording.
    """
    lead = first.astype(float) - second
    mean, units = lead.mean(), np.unique(recordings, return_inverse=True)[1]
    residuals = np.bincount(units, lead.mean(axis=0) - mean) / len(units)
    if (count := len(residuals)) < 2:
        return None
    parts = [(np.square(residuals).sum() * count / (count - 1), count - 1)]
    if len(lead) > 1:
        parts.append((lead.mean(axis=1).var(ddof=1) / len(lead), len(lead) - 1))
    if (variance := sum(part for part, _ in parts)) < 1e-24:
        # The lead is the same in every recording, which leaves the sign test.
        return 1.0 if abs(mean) < 1e-12 else 0.5 ** (count - 1)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return float(2 * stats.t.sf(abs(mean) / np.sqrt(variance), freedom))


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrects p-values for their number, so that any false finding has their stated chance."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.asarray(p_values)[order] * np.arange(len(p_values), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected.tolist()
