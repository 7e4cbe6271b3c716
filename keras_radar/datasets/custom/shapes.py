"""Giving the samples of all files one shape."""

import numpy as np

from keras_radar import signal
from keras_radar.datasets.containers import sample_kind
from keras_radar.datasets.custom.options import AbsentError, Options
from keras_radar.datasets.custom.parts import Part
from keras_radar.datasets.custom.values import chip_size
from keras_radar.errors import DataError


def of_one_shape(parts: list[Part], options: Options) -> tuple[list[np.ndarray], dict, str]:
    """Returns each part's samples in one shape, the `Dataset`'s fields for it, and a remark."""
    batches, found, remark = [part.samples.x for part in parts], {}, ""
    if all(sample_kind(batch.shape[1:]) == "chip" for batch in batches):
        size, remark = chip_size(batches, options)
        batches = [signal.fit_chips(batch, *size) for batch in batches]
        found["chip_size"] = size[0] if size[0] == size[1] else list(size)
    bands = [np.ptp(part.samples.sweep[1]) if part.samples.sweep else 0 for part in parts]
    for name, lack in (("chip_size", not found), ("window", not any(bands))):
        if lack and getattr(options, name) not in (None, "none"):
            kind = "chips" if name == "chip_size" else "sweeps, which --frequencies names"
            message = f"--{name.replace('_', '-')} is for {kind}, and {parts[0].origin} has none."
            raise AbsentError(f"{message} Leave it out.", name)
    for part, batch, band in zip(parts, batches, bands, strict=True):
        if batch.shape[1:] != batches[0].shape[1:]:
            raise DataError(
                f"Samples must have one shape, but {parts[0].origin} gives {batches[0].shape[1:]} "
                f"and {part.origin} gives {batch.shape[1:]}. If the files' last axis counts their "
                "samples, give --sample-axis -1, and if one still holds its labels, give --labels. "
                "Else cut or pad them to one length."
            )
        if abs(band - bands[0]) > 0.01 * band:
            raise DataError(
                f"{parts[0].origin} and {part.origin} differ in bandwidth, and so in the size of "
                "their range cells. Give sweeps of one band."
            )
    if sweep := parts[0].samples.sweep:
        range_m = signal.range_axis(np.sort(sweep[1]))
        return batches, {"options": {"frequencies": sweep[0]}, "range_m": range_m}, remark
    return batches, {"options": found}, remark
