"""ATRNet-STAR: measured X- and Ku-band chips of 40 civilian vehicles, in four polarisations."""

from pathlib import Path

from keras_radar import signal
from keras_radar.datasets.atrnet_files import list_chips
from keras_radar.datasets.chip_files import read_chips
from keras_radar.datasets.containers import Dataset
from keras_radar.io.atrnet import read_amplitudes, read_quad
from keras_radar.signal.chips import CHIP_SIDE


def load(source: list[Path], protocol: str, *, seed: int = 0) -> Dataset:
    """Loads a protocol's 128 x 128 chips, whose targets are off centre on purpose.

    This reader follows the dataset's manual. It has met only files that our simulator wrote.

    Classes: the vehicles' types, from the folders' names.

    Split: the published one. `soc` is random, and the others test on another scene, depression,
    azimuth, band or polarisation. docs/datasets/atrnet.md lists them.

    Source: https://github.com/waterdisappear/ATRNet-STAR, with its 7z volumes extracted.

    Citation: Liu et al., ATRNet-STAR: A Large Dataset and Benchmark Towards Remote Sensing Object
    Recognition in the Wild, 2025, arXiv:2501.13354.

    Args:
        source: The extracted download, or any folder of it down to the protocol's own.
        protocol: A key of `atrnet_files.PROTOCOLS`. Those that end in `_quad` give polarimetric
            chips in slant range, and the others 8-bit chips of one polarisation in ground range.
        seed: Unused: no split is random.

    Returns:
        Grey levels as stored, or HH, the mean of HV and VH, and VV as pairs. `meta` has `file`,
        `band`, `polarisation`, `depression_deg`, `azimuth_deg` and `scene`.
    """
    listing, is_quad = list_chips(source, protocol), protocol.endswith("_quad")
    read = (lambda entry: signal.to_pairs(read_quad(entry))) if is_quad else read_amplitudes
    shape = (CHIP_SIDE, CHIP_SIDE, *((3, 2) if is_quad else (1,)))
    x = read_chips(listing.roots, listing.meta["file"].tolist(), read, shape)
    geometry = signal.Geometry(depression_deg=None if is_quad else 0)
    return listing.dataset(x, listing.meta, name="atrnet", protocol=protocol, geometry=geometry)
