"""A dataset from the records that one of `tfds_builders` wrote: `tfds:NAME/CONFIG`."""

import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from keras_radar import signal, simulation
from keras_radar.datasets import dome_protocols, provenance, store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.datasets.registry import DATASETS, TFDS_PREFIX
from keras_radar.errors import DataError, DataWarning, OptionError, check_choice
from keras_radar.io.limits import reading

# TFDS warns of its own use of a deprecated attribute whenever it reads a build's features.
logging.getLogger("absl").addFilter(lambda entry: "FeatureConnector.dtype" not in str(entry.msg))

_DRAWN = ("sim_sar", "opensarship", "fusar_ship", "sar_acd")


def load(
    source: list[Path],
    build: str,
    *,
    seed: int = 0,
    snr_db: float | Literal["default"] | None = "default",
    clutter: str | None = None,
) -> Dataset:
    """Reads a build back into the splits that it was made from, in their order.

    Args:
        source: TFDS's data folder. By default `TFDS_DATA_DIR`, else `~/tensorflow_datasets`.
        build: `NAME/CONFIG`, or `NAME` for its first protocol.
        seed: Seeds the noise. The records are those of seed 0.
        snr_db: As for `sim_hrrp` and `afrl_hrrp`, whose records are clean: 20 by default.
        clutter: As for those two.
    """
    name, _, protocol = build.partition("/")
    check_choice("TFDS dataset", name, [known for known in DATASETS if known != "custom"])
    protocol = protocol or DATASETS[name].protocols[0]
    check_choice(f"{name} config", protocol, DATASETS[name].protocols)
    noisy = name in dome_protocols.NOISY_DATASETS
    if not noisy and (snr_db != "default" or clutter is not None):
        raise OptionError(f"Dataset {name} has no option snr_db or clutter. Leave them out.")
    ratio = snr_db if snr_db != "default" else dome_protocols.SNR_DB if noisy else None
    signal.check_noise(ratio, clutter)
    if seed and (name in _DRAWN or (noisy and protocol == "soc")):
        message = f"The records of {name}/{protocol} stay those of seed 0 when the seed is {seed}."
        warnings.warn(message, DataWarning, stacklevel=2)

    folder = _find_build(source, name, protocol)
    import tensorflow_datasets as tfds  # It takes seconds, so the checks above come first.

    with reading(folder, "a TFDS build"):
        # By its folder, since a look-up by name can go to the network.
        builder = tfds.builder_from_directory(folder)
        record = tfds.core.MetadataDict()
        record.load_metadata(folder)
        provenance.check_source(f"{name}/{protocol}", record)
        data = Dataset(
            _read_split(builder, "train", record["counts"]["train"]),
            _read_split(builder, "test", record["counts"]["test"]),
            record["class_names"],
            name=TFDS_PREFIX + name,
            protocol=protocol,
            simulated=record["simulated"],
            range_m=None if record["range_m"] is None else np.array(record["range_m"]),
            published=record["published"],
            options={"build_version": build_version(name), **record.get("options", {})},
            geometry=signal.Geometry(**record.get("geometry", {})),
        )
    return dome_protocols.with_noise(data, ratio, clutter, seed)


def build_version(name: str) -> str:
    """Returns the version of a dataset's records. A build of another version is not used."""
    return simulation.VERSION if DATASETS[name].simulated else "1.0.0"


def _find_build(source: list[Path], name: str, protocol: str) -> Path:
    if len(source) > 1:
        raise OptionError(f"Give --source one TFDS data folder, not {len(source)}.")
    default = Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()
    root = source[0] if source else default
    folder = root / name / protocol / build_version(name)
    if not (folder / "dataset_info.json").is_file():
        files = "FOLDER" if DATASETS[name].needs_source else None
        raise DataError(
            f"There is no TFDS build in {folder}. Make it with "
            f"`{provenance.build_command(f'{name}/{protocol}', files)}`, and if you give that "
            "command a --data_dir, give the same folder here as --source."
        )
    return folder


def _read_split(builder: Any, split: str, count: int) -> Split:
    columns: dict[str, np.ndarray] = {}
    seen = np.zeros(count, bool)
    for batch in _batches(builder, split):
        rows = batch.pop("index")  # TFDS shuffles the records.
        seen[rows] = True
        for key, values in batch.items():
            if key not in columns:
                kind = object if values.dtype.kind in "OS" else values.dtype
                make = np.empty if kind is object else store.allocate
                columns[key] = make((count, *values.shape[1:]), kind)
            columns[key][rows] = values
    if not seen.all():
        raise DataError(
            f"The {split} split in {builder.data_dir} has {seen.sum()} of its {count} samples. "
            "Build it again with --overwrite and without --max_examples_per_split."
        )
    x, y = (columns.pop(key) for key in builder.info.supervised_keys)
    meta = {
        key: np.char.decode(values.astype(bytes)) if values.dtype == object else values
        for key, values in columns.items()
    }
    return Split(x, y.astype(np.int32), meta)


def _batches(builder: Any, split: str) -> Iterator[dict[str, np.ndarray]]:
    if builder.info.file_format.value == "tfrecord":
        import tensorflow as tf

        with tf.device("cpu"):  # Else TensorFlow takes the GPU's memory from the other backends.
            yield from builder.as_dataset(split, batch_size=64).as_numpy_iterator()
    else:
        for example in builder.as_data_source(split):
            yield {key: np.array([value]) for key, value in example.items()}
