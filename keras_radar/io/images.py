"""Chips saved as pictures."""

import io
import logging
import math

import numpy as np
from PIL import Image, UnidentifiedImageError

from keras_radar.errors import DataError
from keras_radar.io import limits
from keras_radar.io.tree import Entry, File

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"})
SHEET_MARK = "keras-radar contact sheet"
"""What the metadata of our own contact sheets says."""

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_LEVELS = 8  # JPEG moves the channels of a grey picture apart by less.

# What tifffile logs of odd tags would come between the user and our own message.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_image(path: File, *, colours: bool = False) -> np.ndarray:
    """Reads a JPEG, PNG, BMP or TIFF file.

    Args:
        path: The file.
        colours: Keeps red, green and blue as bands. Else they give their luminance.

    Returns:
        The pixels as stored, whole, float or complex: `(rows, columns)`, or
        `(rows, columns, bands)` from a TIFF file of several bands.
    """
    entry = Entry.of(path)
    return decode_image(entry.path, entry.read(), colours=colours)


def decode_image(name: str, content: bytes, *, colours: bool = False) -> np.ndarray:
    """Does what `read_image` does, for a file that is already in memory."""
    with limits.reading(name, "an image"):
        if content.startswith(_TIFF_STARTS) and (pixels := _tiff(name, content, colours)):
            return pixels[0]
        image = _open(name, content)
        limits.check_chip_size(name, image.size[::-1])
        if image.format == "PNG":  # Decoding alone passes over the checksums.
            _open(name, content).verify()
            if content[24] == 16 and image.mode[0] != "I":  # Pillow would keep 8 of the 16 bits.
                import imagecodecs

                return _grey(imagecodecs.png_decode(content), colours)
        if image.mode[0] in "IF" or image.mode == "L":
            return np.asarray(image)
        image.info.pop("transparency", None)  # Pillow would warn that it is dropped.
        return np.asarray(image.convert("RGB" if colours else "L"))


def is_photograph(name: str, content: bytes) -> bool:
    """Tells whether a picture is in colour, which no radar chip is."""
    with limits.reading(name, "an image"):
        if content.startswith(_TIFF_STARTS) and decode_image(name, content, colours=True).ndim < 3:
            return False
        image = _open(name, content)
        if Image.getmodebase(image.mode) == "L":
            return False
        if max(image.size) > limits.MAX_CHIP_SIDE:
            return True
        image.thumbnail((64, 64))
        return bool(np.ptp(np.asarray(image.convert("RGB")), axis=-1).max() > _COLOUR_LEVELS)


def _tiff(name: str, content: bytes, colours: bool) -> list[np.ndarray]:
    """Returns the full-size image, or nothing for Pillow's kinds: palettes, bits and the like."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        series, page = file.series[0], file.pages.first
        limits.check_chip_size(name, sorted(series.shape)[-2:])
        size = max(series.nbytes, math.prod(page.chunks) * series.dtype.itemsize)
        limits.check_expansion(name, size, len(content))
        twins = [other for other in file.series[1:] if other.shape == series.shape]
        if twins or "I" in series.axes or sum(side > 1 for side in series.shape) > 3:
            raise DataError(f"{name} holds several pages, not one chip. Save each on its own.")
        is_plain = page.photometric in (1, 2) and page.tags.valueof("Orientation", 1) == 1
        if series.dtype.kind in "ub" and (not is_plain or page.bitspersample < 8):
            return []
        if len(page.dataoffsets) != math.prod(page.chunked):  # tifffile would fill in zeros.
            raise ValueError("its list of strips is damaged")
        pixels = series.asarray(maxworkers=1)
        pixels = pixels.squeeze() if pixels.ndim > 2 else pixels
        if pixels.ndim == 3 and pixels.shape[0] < pixels.shape[2]:
            pixels = np.moveaxis(pixels, 0, -1)
        is_picture = pixels.dtype.kind == "u" and (page.photometric == 2 or any(page.extrasamples))
        return [_grey(pixels, colours) if is_picture else pixels]


def _grey(pixels: np.ndarray, colours: bool) -> np.ndarray:
    """Drops the alpha band, and weighs the colours as Pillow does."""
    if pixels.shape[-1] < 3:
        return pixels[..., 0]
    if colours:
        return pixels[..., :3]
    weighted = pixels[..., :3] @ np.array([19595, 38470, 7471], np.uint64)
    return ((weighted + 2**15) >> 16).astype(pixels.dtype)


def _open(name: str, content: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(content), formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise DataError(
            f"{name} declares over {Image.MAX_IMAGE_PIXELS:,} pixels, but a chip has at most "
            f"{limits.MAX_CHIP_SIDE} on a side. Cut the target out of it."
        ) from None
    except UnidentifiedImageError:
        raise DataError(
            f"{name} is damaged or no image: its {len(content):,} bytes are not JPEG, PNG, BMP or "
            "TIFF. Copy the file again, or remove it."
        ) from None
