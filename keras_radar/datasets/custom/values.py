"""Bringing the user's numbers into the kinds of array that models take."""

import functools
import itertools
import warnings
from collections.abc import Sequence

import numpy as np

from keras_radar import signal
from keras_radar.datasets import store
from keras_radar.datasets.containers import check_samples
from keras_radar.datasets.custom.options import POLARISATIONS, Options, as_list
from keras_radar.datasets.names import words
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.signal.power import SPAN_WEIGHTS

Shape = tuple[int, ...]

_MAX_CHANNELS = len(POLARISATIONS)
_PARTS = {"re": "re", "real": "re", "i": "re", "im": "im", "imag": "im", "q": "im"}
_PARTS |= dict.fromkeys(("magnitude", "mag", "amplitude"), "magnitude") | {"phase": "phase"}


def standard_shape(shape: Shape, is_complex: bool, options: Options) -> Shape | None:
    """Returns the shape that a sample would get, before any crop, or `None` if it is none."""
    parts = parts_in(as_list(options.channels))
    found = _arranged_shape(shape, is_complex, parts, options.names_planes)
    if found is None:
        return None
    *sides, count, planes = found
    if options.is_span and len(sides) == 2:
        return (*sides, 1)
    if (is_complex or planes == 2) and _keeps_phase(len(sides), count, options):
        return (*sides, min(count, 3), 2)
    return (*sides, count if len(sides) == 2 else min(count, 3))


@functools.lru_cache(maxsize=256)
def _arranged_shape(
    shape: Shape, is_complex: bool, parts: tuple[str, ...], is_named: bool
) -> Shape | None:
    x = _arrange(np.empty((0, *shape), np.complex64 if is_complex else np.float32), parts, is_named)
    return None if x is None else x.shape[1:]


def _keeps_phase(rank: int, channels: int, options: Options) -> bool:
    """Profiles are polarimetric from two channels, and chips from three."""
    return channels > rank and options.expected.keeps_phase and not (rank == 2 and options.is_span)


def standardise(
    batch: np.ndarray, what: str, options: Options
) -> tuple[np.ndarray, dict[str, str]]:
    """Returns checked samples of one of the kinds: `in_channels`, then `as_kind`."""
    x, said = in_channels(batch, what, options)
    return as_kind(x, what, said, options), said


@np.errstate(over="ignore", invalid="ignore")  # `as_kind` reports these.
def in_channels(
    batch: np.ndarray, what: str, options: Options
) -> tuple[np.ndarray, dict[str, str]]:
    """Returns amplitudes or complex numbers with channels last, and what those were.

    Args:
        batch: Samples along the first axis, of a shape that has a `standard_shape`.
        what: Names them in messages.
        options: What the user said of them.
    """
    parts = parts_in(as_list(options.channels))
    planes = _arrange(batch, parts, options.names_planes)
    assert planes is not None
    x, values = _values(planes, what, options, parts)
    x, names = _in_order(x, what, options)
    return x, {"values": values, "channels": names}


@np.errstate(over="ignore", invalid="ignore")
def as_kind(x: np.ndarray, what: str, said: dict[str, str], options: Options) -> np.ndarray:
    """Returns what `in_channels` gave as a checked kind, and adds to what was said of it."""
    if np.iscomplexobj(x) and _keeps_phase(x.ndim - 2, x.shape[-1], options):
        x = _contiguous(x, np.complex64)[..., None].view(np.float32)
    elif np.iscomplexobj(x):
        if x.ndim == 3 and options.expected.shape is None and "sweeps" not in said:
            # This names no file, so that Python shows it once.
            message = "Complex profiles of one channel become amplitudes: the phase is dropped."
            warnings.warn(message, DataWarning, stacklevel=1)
        x = store.apply(np.abs, x)
        said["values"] += ", of which the modulus is kept"
    if options.is_span and signal.is_chip(x.shape[1:]):
        x, said["channels"] = store.apply(root_of_span, x), "the root of their span"
    if x.ndim == 3 or x.dtype.kind != "u":  # Grey levels take less room until they are joined.
        x = _contiguous(x, np.float32)
    check_samples(x, what)
    return x


def from_polar(magnitude: np.ndarray, phase: np.ndarray, values: str | None) -> np.ndarray:
    """Returns complex numbers. Phases beyond 2 pi are degrees."""
    if values is None and (magnitude < 0).any():
        raise DataError(
            "The magnitudes beside the phases go below 0. Give --values db if they are."
        )
    radians = np.radians(phase) if np.abs(phase).max(initial=0) > 6.3 else phase
    return signal.to_amplitudes(magnitude[..., None], values)[..., 0] * np.exp(1j * radians)


def root_of_span(chips: np.ndarray) -> np.ndarray:
    """Returns chips of several channels as chips of one."""
    if signal.holds_pairs(chips.shape[1:]):
        chips = signal.amplitudes(chips)
    weights = SPAN_WEIGHTS if chips.shape[-1] == 3 else np.ones(chips.shape[-1])
    return np.sqrt(np.square(chips, dtype=float) @ weights).astype(np.float32)[..., None]


def parts_in(channels: Sequence[str], *, strict: bool = True) -> tuple[str, ...]:
    """Returns the part of a complex number that each of the channels names, if they do."""
    parts = tuple(_PARTS[word] for name in channels for word in words(name) if word in _PARTS)
    is_pair = set(parts) in ({"re", "im"}, {"magnitude", "phase"})
    if is_pair and len(parts) == len(channels) == 2 * parts.count(parts[0]):
        return parts
    if strict and set(parts) - {"magnitude"}:
        raise OptionError(
            f"--channels is {','.join(channels)}, but parts must come in pairs: re,im or "
            "magnitude,phase, or such as vh_re,vh_im,vv_re,vv_im."
        )
    return ()


def _contiguous(x: np.ndarray, kind: type) -> np.ndarray:
    """Reorders a few samples and one channel at a time, which keeps MATLAB's order in the cache."""
    if x.flags.c_contiguous:
        return x if x.dtype == kind else store.concatenate([x], kind)
    result: np.ndarray = store.allocate(x.shape, kind)
    for start, channel in itertools.product(range(0, len(x), 256), range(x.shape[-1])):
        result[start : start + 256, ..., channel] = x[start : start + 256, ..., channel]
    return result


def _arrange(batch: np.ndarray, parts: Sequence[str], is_named: bool) -> np.ndarray | None:
    """Returns `(n, cells, channels, parts)` or `(n, rows, columns, channels, parts)`."""
    count, real = len(batch), not np.iscomplexobj(batch)
    parts = parts if real else ()
    is_pairs = bool(parts) or (real and batch.shape[2:] == (1, 2))
    batch = batch.reshape(count, *(side for side in batch.shape[1:] if side != 1))
    long = [axis for axis in range(1, batch.ndim) if batch.shape[axis] > max(4, len(parts))]
    batch = np.moveaxis(batch, long, range(1, len(long) + 1))
    sides, short = batch.shape[1 : len(long) + 1], batch.shape[len(long) + 1 :]
    if len(parts) > 2 and short == (len(parts),):
        short = (2, len(parts) // 2) if parts[0] == parts[1] else (len(parts) // 2, 2)
        batch = batch.reshape(count, *sides, *short)
    if real and 2 in short and (is_pairs or len(short) > 1 or (len(sides) == 2 and not is_named)):
        is_first = short[-1] != 2 or (len(parts) > 2 and parts[0] == parts[1])
        batch = batch.swapaxes(-1, -2) if is_first else batch
    else:
        batch = batch[..., None]
    short = batch.shape[len(long) + 1 : -1]
    # A few columns beside many rows are channels that we can't name, rather than a chip.
    sliver = len(sides) == 2 and min(sides) <= 2 * _MAX_CHANNELS < max(sides) / 4
    if len(sides) not in (1, 2) or sliver or (len(short) > 1 and short != (2, 2)):
        return None
    planes = batch.reshape(count, *sides, int(np.prod(short)), batch.shape[-1])
    return planes if planes.shape[-2] <= _MAX_CHANNELS else None


def _values(
    planes: np.ndarray, what: str, options: Options, parts: Sequence[str]
) -> tuple[np.ndarray, str]:
    """Returns complex numbers or amplitudes, and what they were."""
    if np.iscomplexobj(planes):
        return planes[..., 0], "complex"
    if not options.channels and planes.shape[-2:] != (1, 1):
        _check_planes(planes, what, options)
    if planes.shape[-1] == 2:
        pairs = planes[..., ::-1] if parts[:1] in (("im",), ("phase",)) else planes
        if "phase" in parts:
            return from_polar(pairs[..., 0], pairs[..., 1], options.values), "magnitude and phase"
        pairs = _contiguous(pairs, np.float32)
        return pairs.view(np.complex64)[..., 0], "real and imaginary parts"
    if parts and planes.shape[-2] > 1:
        raise DataError(
            f"--channels names {len(parts)} parts, but {what} has {planes.shape[-2]} planes. Name "
            "each of them."
        )
    is_signed = options.values or (planes.ndim == 4 and options.frequencies not in (None, "none"))
    if not is_signed and planes.dtype.kind in "fi" and (lowest := planes.min()) < 0:
        names = {2: "re,im", 4: "re,im,re,im"}.get(planes.shape[-2])
        raise DataError(
            f"{what} has negative values, down to {lowest:.3g}, but amplitudes have none. Give "
            "--values db for decibels, "
            + f"--channels {names} for real and imaginary parts, " * bool(names)
            + "or --values amplitude to take the numbers as they are."
        )
    said = {"db": "decibels", "power": "powers"}.get(options.values or "")
    if not said:
        return planes[..., 0], "amplitudes"
    x = store.apply(lambda x: signal.to_amplitudes(x.reshape(len(x), -1), options.values), planes)
    return x.reshape(planes.shape[:-1]), f"{said}, turned into amplitudes"


def _check_planes(planes: np.ndarray, what: str, options: Options) -> None:
    """Asks about a plane that looks like a phase, and a pair that doesn't look like complex."""
    some = planes[:: max(1, len(planes) // 32)].reshape(-1, planes.shape[-2] * planes.shape[-1])
    some = some.astype(np.float32)
    span, negative = np.ptp(some, axis=0), (some < 0).mean(axis=0)
    is_turn = np.abs(span / [[2 * np.pi], [360]] - 0.93) < 0.071
    is_unclear = (is_turn & (some.std(axis=0) > 0.24 * span)).any()  # Phases are spread evenly.
    if planes.shape[-1] == 2:
        is_signed = np.abs(negative - 0.5) < 0.3
        is_polar = not negative[::2].any() and is_signed[1::2].all()
        is_unclear |= is_polar or (planes.ndim == 5 and not is_signed.all())
    if is_unclear:
        in_decibels = options.values is None and (negative > 0.8).any()
        raise DataError(
            f"{what} has {some.shape[1]} planes for each sample, and nothing says what they are. "
            + "If they are in decibels, give --values db. " * bool(in_decibels)
            + "Name them in order: --channels magnitude,phase or --channels re,im, or by "
            "polarisation, as in --channels VH,VV."
        )


def _reciprocal(x: np.ndarray) -> np.ndarray:
    """By reciprocity, only noise parts HV and VH."""
    x = x.astype(np.result_type(x, np.float32))
    return np.stack([x[..., 0], (x[..., 1] + x[..., 2]) / 2, x[..., 3]], axis=-1)


def _compare_polarisations(given: str, trained: str) -> None:
    """Warns if they differ. By reciprocity, HV and VH are alike."""
    if given.replace("VH", "HV") != trained.replace("VH", "HV"):
        message = f"The model was trained on {trained}, but these samples are {given}."
        warnings.warn(f"{message} Check its answers on labelled samples.", DataWarning, 1)


def _in_order(x: np.ndarray, what: str, options: Options) -> tuple[np.ndarray, str]:
    """Sorts named polarisations, and makes one of HV and VH but in a chip's magnitudes."""
    channels = [name.lower() for name in as_list(options.channels) if name != "span"]
    stated = [word for name in channels for word in words(name) if word in POLARISATIONS]
    names = [name.lower() for name in as_list(options.polarisations)] or [*dict.fromkeys(stated)]
    names = names or ([] if parts_in(channels) else channels)
    if names and len(names) != x.shape[-1]:
        raise DataError(
            f"--{'polarisations' if options.polarisations else 'channels'} names {len(names)} "
            f"channels, but {what} has {x.shape[-1]}. Name each of them."
        )
    if names != sorted(names) and set(names) <= set(POLARISATIONS):
        x, names = store.apply(lambda some: some[..., np.argsort(names)], x), sorted(names)
    said = ", ".join(name.upper() if name in POLARISATIONS else name for name in names)
    trained = options.expected.polarisations or []
    if set(names) <= set(POLARISATIONS) and 0 < len(names) == len(trained) < 3:
        _compare_polarisations(said, ", ".join(trained))
    said = said or f"{x.shape[-1]}, in the order stored"
    if x.ndim == 4 and not names and x.shape[-1] > 2 and (x[..., :3] == x[..., :1]).all():
        return x[..., :1], "1, saved as RGB"
    is_polarimetric = np.iscomplexobj(x) and options.expected.keeps_phase
    if x.shape[-1] == 4 and (x.ndim == 3 or options.is_span or is_polarimetric):
        x = store.apply(_reciprocal, x)
        said += "; the middle two, HV and VH, are averaged"
    return x, said if x.shape[-1] > 1 or names else "1"
