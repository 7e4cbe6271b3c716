"""Made-up inputs for `features.toml`, in sizes that nothing is tuned to."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import keras_radar

CELLS = 149
CHIP_SHAPE = (67, 71)
CLASSES = 5
NARROW = {"ppl_dim": 12, "hidden_dim": 28, "mlp_dim": 60, "num_layers": 1}
"""The options of a small ITAViT."""
LEARNING_RATES = [0.0005, 0.002]

_TRAINING_SHARE = 0.53  # As in MSTAR.


def profiles(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns profiles as pairs and as complex numbers. Sample `i` is of class `i % CLASSES`."""
    x = np.random.default_rng(n).standard_normal((n, CELLS, 3, 2), np.float32)
    for label in range(CLASSES):
        x[label::CLASSES, 60 : 66 + 5 * label] *= 5
    return x, x.view(np.complex64)[..., 0]


def chips(n: int) -> np.ndarray:
    """Returns magnitudes `(n, rows, columns)`."""
    return np.random.default_rng(n).random((n, *CHIP_SHAPE), np.float32)


def _labels(n: int) -> np.ndarray:
    return np.arange(n) % CLASSES


def write_npz(n: int, path: Path) -> None:
    """Writes profiles in two splits."""
    x, y, cut = profiles(n)[0], _labels(n), int(_TRAINING_SHARE * n)
    np.savez(path, x_train=x[:cut], y_train=y[:cut], x_test=x[cut:], y_test=y[cut:])


def write_npy(n: int, path: Path) -> None:
    """Writes profiles without labels."""
    np.save(path, profiles(n)[0])


def write_chips(n: int, path: Path) -> None:
    """Writes chips without labels."""
    np.save(path, chips(n)[..., None])


def write_hdf5(n: int, path: Path) -> None:
    """Writes complex profiles, their labels, and their recordings of about 50 samples."""
    import h5py

    with h5py.File(path, "w") as file:
        recordings = np.arange(n) // min(50 * CLASSES, n // 5) * CLASSES + _labels(n)
        file.update(hrrp=profiles(n)[1], label=_labels(n), recording=recordings)


def write_tiffs(n: int, path: Path) -> None:
    """Writes float32 chips in two channels, with their label and recording in their names."""
    import tifffile

    path.mkdir()
    for index, label in enumerate(_labels(n)):
        chip = np.random.default_rng(index).random((*CHIP_SHAPE, 2), np.float32)
        name = f"class{label}_pass{label}{index // CLASSES % 10}_{index}.tif"
        tifffile.imwrite(path / name, chip, photometric="minisblack", planarconfig="contig")


def _sweeps(s: np.ndarray) -> dict[str, Any]:
    sweeps = np.fft.fft(np.fft.ifftshift(s, axes=1), axis=1)
    return {"sweeps": sweeps, "label": _labels(len(s)), "freq": np.linspace(9e9, 1e10, s.shape[1])}


def write_sweeps(n: int, path: Path) -> None:
    """Writes the sweeps whose range profiles are `profiles`."""
    np.savez(path, **_sweeps(profiles(n)[1]))


def write_mat(n: int, path: Path) -> None:
    """Writes complex profiles, with the samples along the last axis."""
    from scipy.io import savemat

    savemat(path, {"hrrp": profiles(n)[1].transpose(1, 2, 0), "labels": _labels(n)})


def write_csv(n: int, path: Path) -> None:
    """Writes an amplitude profile and its label on each line."""
    np.savetxt(path, np.c_[np.abs(profiles(n)[1][..., 0]), _labels(n)], "%g", ",")


def write_chip(seed: int, path: Path) -> None:
    """Writes one image."""
    from PIL import Image

    Image.fromarray(np.random.default_rng(seed).integers(0, 64, CHIP_SHAPE, np.uint8)).save(path)


def write_images(n: int, path: Path) -> None:
    """Writes images in MSTAR's class folders."""
    from tests.made_up_files import TEN_VEHICLES, made

    names = list(TEN_VEHICLES)
    for index in range(n):
        side = "train" if index < _TRAINING_SHARE * n else "test"
        write_chip(index, made(path / side / names[index % len(names)] / f"{index}.jpg"))


def write_native(n: int, path: Path) -> None:
    """Writes small native MSTAR chips."""
    from tests import made_up_files

    for index in range(n):
        made_up_files.write_native(
            path / f"{index}.015", made_up_files.complex_noise(index, 29, 31)
        )


def list_soc(n: int, path: Path, discs: Path) -> None:
    """Lists the files of MSTAR's `soc`, so that the baseline need not look for them."""
    data = keras_radar.datasets.load("mstar", discs)
    path.write_text("\n".join([*data.train.meta["file"], *data.test.meta["file"]]))


def build_tfds(n: int, path: Path, images: Path) -> None:
    """Builds `mstar_hrrp`."""
    import tensorflow_datasets as tfds

    from tfds_builders.mstar_hrrp.mstar_hrrp_dataset_builder import Builder

    config = tfds.download.DownloadConfig(manual_dir=images)
    Builder(config="soc", data_dir=path).download_and_prepare(download_config=config)


def write_scene(n: int, path: Path) -> None:
    """Writes speckle of `n` pixels a side, with a bright block in each million pixels."""
    rng = np.random.default_rng(0)
    scene = np.lib.format.open_memmap(path, "w+", np.float32, (n, n))
    for top in range(0, n, 1000):
        strip = scene[top : top + 1000]
        strip[:] = np.sqrt(rng.standard_exponential(strip.shape, np.float32))
        for left in range(300, n, 1000):
            strip[290:310, left - 16 : left + 16] *= 6


def write_grid(n: int, path: Path) -> None:
    """Writes a grid of two points."""
    path.write_text(f"[grid]\nlearning_rate = {LEARNING_RATES}\n")


def itavit(**options: Any) -> Any:
    """Returns an untrained ITAViT for `profiles`."""
    names = [str(label) for label in range(CLASSES)]
    return keras_radar.models.ITAViT(
        input_shape=(CELLS, 3, 2), num_classes=CLASSES, class_names=names, **options
    )


def write_model(n: int, path: Path) -> None:
    """Writes a narrow ITAViT that has learnt the classes, so that an audit runs every check."""
    model = itavit(**NARROW)
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(profiles(6000)[0], _labels(6000))
    model.save(path)


def _write_trained(model: Any, path: Path, arrays: dict[str, Any], **options: Any) -> None:
    np.savez("data.npz", **arrays)
    data = keras_radar.datasets.load("custom", "data.npz", frequencies="freq")
    run = keras_radar.train(model, data, recipe="quick", epochs=1, out="run", **options)
    shutil.copy(run.folder / "model.keras", path)


def write_trained_model(n: int, path: Path) -> None:
    """Writes a narrow ITAViT, trained from sweeps, that centres and can answer "unknown"."""
    _write_trained("itavit", path, _sweeps(profiles(2000)[1]), patch_size=6, **NARROW)


def write_long_model(n: int, path: Path) -> None:
    """As `write_trained_model`, from a few sweeps of `n` frequencies."""
    s = np.pad(profiles(150)[1], [(0, 0), (0, n - CELLS), (0, 0)])
    _write_trained("itavit", path, _sweeps(s), patch_size=6 * n // CELLS, **NARROW)


def write_torch_model(n: int, path: Path) -> None:
    """Writes the torch module of `own_torch.py`, trained."""
    os.environ["KERAS_BACKEND"] = "torch"
    from benchmarks.own_torch import Network

    _write_trained(Network, path, _sweeps(profiles(2000)[1]))


def copy_source(n: int, path: Path) -> None:
    """Copies the file of this name from `benchmarks/`."""
    shutil.copy(Path(__file__).with_name(path.name), path)


def write_wide_model(n: int, path: Path) -> None:
    """Writes an untrained ITAViT whose tokens have the width `n`."""
    itavit(hidden_dim=n, mlp_dim=3 * n).save(path)


def write_exports(n: int, path: Path, model: Path | str, *, sweeps: bool = False) -> None:
    """Writes the model in each format."""
    for name in ("model", "model.onnx", "model.tflite"):
        keras_radar.export(model, path / name, sweeps=sweeps)


def write_sweep_exports(n: int, path: Path, model: Path) -> None:
    """As `write_exports`, for raw sweeps."""
    write_exports(n, path, model, sweeps=True)


def write_chip_exports(n: int, path: Path) -> None:
    """Writes the preset `sarnet_mstar` in each format."""
    write_exports(n, path, "sarnet_mstar")


def write_torch_export(n: int, path: Path, model: Path) -> None:
    """Writes a torch module's model as ONNX."""
    os.environ["KERAS_BACKEND"] = "torch"
    keras_radar.export(model, path)


MAKERS: dict[str, tuple[Callable[..., None], *tuple[str, ...]]] = {
    "profiles.npz": (write_npz,),
    "samples.npy": (write_npy,),
    "chips.npy": (write_chips,),
    "profiles.h5": (write_hdf5,),
    "tiffs": (write_tiffs,),
    "sweeps.npz": (write_sweeps,),
    "profiles.mat": (write_mat,),
    "profiles.csv": (write_csv,),
    "chip.jpg": (write_chip,),
    "images": (write_images,),
    "native": (write_native,),
    "soc.txt": (list_soc, "discs"),
    "built": (build_tfds, "images"),
    "scene.npy": (write_scene,),
    "grid.toml": (write_grid,),
    "model.keras": (write_model,),
    "wide.keras": (write_wide_model,),
    "exports": (write_exports, "model.keras"),
    "trained.keras": (write_trained_model,),
    "trained_exports": (write_exports, "trained.keras"),
    "sweep_exports": (write_sweep_exports, "trained.keras"),
    "chip_exports": (write_chip_exports,),
    "long.keras": (write_long_model,),
    "own_keras.py": (copy_source,),
    "own_torch.py": (copy_source,),
    "torch.keras": (write_torch_model,),
    "torch.onnx": (write_torch_export, "torch.keras"),
}
"""Each input's maker, and the other inputs that it takes after the size and the path."""

OF_ONE_SIZE = (
    "discs",
    "grid.toml",
    "model.keras",
    "exports",
    "trained.keras",
    "trained_exports",
    "sweep_exports",
    "chip_exports",
    "torch.keras",
    "torch.onnx",
)
"""The inputs that are the same at every size."""
