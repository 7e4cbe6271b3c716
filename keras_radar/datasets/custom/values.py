"""Bringing the user's numbers into the kinds of array that models take."""

import functools
import itertools
import warnings
from collections.abc import Sequence

import numpy as np

from keras_radar import signal
from keras_radar.datasets.containers import check_samples
from keras_radar.datasets.custom.options import POLARISATIONS, Options, as_list
from keras_radar.datasets.names import words
from keras_radar.errors import DataError, DataWarning, OptionError
from keras_radar.signal.chips import CHIP_SIDE
from keras_radar.signal.power import SPAN_WEIGHTS

Shape = tuple[int, ...]

_MAX_CHANNELS = len(POLARISATIONS)
_PARTS = {"re": "re", "real": "re", "i": "re", "im": "im", "imag": "im", "q": "im"}
_PARTS |= dict.fromkeys(("magnitude", "mag", "amplitude"), "magnitude") | {"phase": "phase"}


def standard_shape(shape: Shape, is_complex: bool, options: Options) -> Shape | None:
    """Returns the shape that a sample would get, before any crop, or `None` if it is none."""
    return _shape(shape, is_complex, parts_in(as_list(options.channels)), options.names_planes)


@functools.lru_cache(maxsize=256)
def _shape(shape: Shape, is_complex: bool, names: tuple[str, ...], is_named: bool) -> Shape | None:
    x = _arrange(np.empty((0, *shape), np.complex64 if is_complex else np.float32), names, is_named)
    if x is None:
        return None
    *sides, count, parts = x.shape[1:]
    if len(sides) == 2:
        return (*sides, count)
    return (*sides, 3, 2) if count > 2 and (is_complex or parts == 2) else (*sides, min(count, 3))


def standardise(
    batch: np.ndarray, what: str, options: Options, frequencies_hz: np.ndarray | None = None
) -> tuple[np.ndarray, dict[str, str]]:
    """Returns checked samples of one of the kinds, and what their values and channels were.

    Args:
        batch: Samples along the first axis, of a shape that has a `standard_shape`.
        what: Names them in messages.
        options: What the user said of them.
        frequencies_hz: Their cells' frequencies, if they are sweeps.
    """
    parts = parts_in(as_list(options.channels))
    planes = _arrange(batch, parts, options.names_planes)
    assert planes is not None
    with np.errstate(over="ignore", invalid="ignore"):  # `check_samples` reports these.
        x, values = _values(planes, what, options, parts)
        x, names = _in_order(x, what, options)
        if frequencies_hz is not None:
            if not np.iscomplexobj(x):
                raise DataError(
                    f"--frequencies needs complex sweeps, but {what} is real. Name its planes with "
                    "--channels re,im, or give --frequencies none."
                )
            rising = x if frequencies_hz[0] < frequencies_hz[-1] else x[:, ::-1]
            x = signal.range_compress(rising, axis=1, window=options.window or "none")
            values += f", as sweeps turned into range profiles (window: {options.window or 'none'})"
        if np.iscomplexobj(x) and x.ndim == 3 and x.shape[-1] == 3:
            x = _contiguous(x, np.complex64)[..., None].view(np.float32)
        elif np.iscomplexobj(x):
            if x.ndim == 3:  # This names no file, so that Python shows it once.
                message = "Complex profiles of one or two channels become amplitudes"
                warnings.warn(f"{message}: the phase is dropped.", DataWarning, stacklevel=1)
            x, values = np.abs(x), f"{values}, of which the modulus is kept"
        if x.ndim == 4 and as_list(options.channels) == ["span"]:
            x, names = root_of_span(x), "the root of their span"
        if x.ndim == 3 or x.dtype.kind != "u":  # Grey levels take less room until they are joined.
            x = _contiguous(x, np.float32)
    check_samples(x, what)
    return x, {"values": values, "channels": names}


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
    weights = SPAN_WEIGHTS if chips.shape[-1] == 3 else np.ones(chips.shape[-1])
    return np.sqrt(np.square(chips, dtype=float) @ weights).astype(np.float32)[..., None]


def chip_size(batches: Sequence[np.ndarray], options: Options) -> tuple[tuple[int, int], str]:
    """Returns the size to bring chips to, and a remark on what that does to them.

    It is the largest chip's, but `CHIP_SIDE` at most if that holds the targets.
    """
    sizes = np.array([batch.shape[1:3] for batch in batches])
    side = min(options.size or [CHIP_SIDE])
    large = [batch for batch in batches if max(batch.shape[1:3]) > side]
    needs = np.array([signal.side_for_target(chip, side) for batch in large for chip in batch])
    # A tree or a neighbour stands out in about one chip in a few thousand.
    if not options.size and 200 * (needs > side).sum() > sum(map(len, batches)):
        side = needs.max()
    size = options.size or tuple(np.minimum(sizes.max(axis=0), side).tolist())
    remarks = ["padded with their ground level"] * bool((sizes < size).any())
    remarks += ["cut to their middle"] * bool((sizes > size).any())
    if cut := (needs > max(side, *size)).sum():
        remarks.append(
            f"{cut} with a bright target past the edge (--chip-size {needs.max()} holds all)"
        )
    return size, "".join(f", {remark}" for remark in remarks)  # type: ignore[return-value]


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
        return x.astype(kind, copy=False)
    result: np.ndarray = np.empty(x.shape, kind)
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
        pairs = np.ascontiguousarray(pairs, np.float32)
        return pairs.view(np.complex64)[..., 0], "real and imaginary parts"
    if parts and planes.shape[-2] > 1:
        raise DataError(
            f"--channels names {len(parts)} parts, but {what} has {planes.shape[-2]} planes. Name "
            "each of them."
        )
    if options.values is None and planes.dtype.kind in "fi" and (lowest := planes.min()) < 0:
        names = {2: "re,im", 4: "re,im,re,im"}.get(planes.shape[-2])
        raise DataError(
            f"{what} has negative values, down to {lowest:.3g}, but amplitudes have none. Give "
            "--values db for decibels, "
            + f"--channels {names} for real and imaginary parts, " * bool(names)
            + "or --values amplitude to take the numbers as they are."
        )
    said = {"db": "decibels", "power": "powers"}.get(options.values or "")
    x = signal.to_amplitudes(planes.reshape(len(planes), -1), options.values)
    return x.reshape(planes.shape[:-1]), f"{said}, turned into amplitudes" if said else "amplitudes"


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


def _in_order(x: np.ndarray, what: str, options: Options) -> tuple[np.ndarray, str]:
    """Sorts named polarisations, and makes one of HV and VH in a profile."""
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
        x, names = x[..., np.argsort(names)], sorted(names)
    said = ", ".join(name.upper() if name in POLARISATIONS else name for name in names)
    said = said or f"{x.shape[-1]}, in the order stored"
    if x.ndim == 4 and not names and x.shape[-1] > 2 and (x[..., :3] == x[..., :1]).all():
        return x[..., :1], "1, saved as RGB"
    if x.shape[-1] == 4 and (x.ndim == 3 or as_list(options.channels) == ["span"]):
        x = x.astype(np.result_type(x, np.float32))  # By reciprocity, only noise parts HV and VH.
        x = np.stack([x[..., 0], (x[..., 1] + x[..., 2]) / 2, x[..., 3]], axis=-1)
        said += "; the middle two, HV and VH, are averaged"
    return x, said if x.shape[-1] > 1 or names else "1"
