"""Small, easy datasets of each kind, and small sizes for each model."""

import numpy as np

from keras_radar.datasets import Dataset, Split

_CONV = {"width": 4, "kernel_size": 3}
_CHIP_CNN = {"crop_size": 12, "num_stages": 2, "dense_dim": 12, "dropout": 0.05}
_ENCODER = {"patch_size": 4, "hidden_dim": 16, "num_heads": 1, "num_layers": 1, "mlp_dim": 8}

# None of these is a default. A model that is not listed is tested at its default sizes.
SMALL = {
    "itavit": _ENCODER | {"ppl_dim": 8, "attention_weight": 1.0},
    "lvit": _ENCODER | {"crop_size": 12, "dropout": 0.05},
    "hrrpnet": _CONV | {"width": 8, "num_stages": 2},
    "sarnet": {"crop_size": 12, "width": 8, "num_stages": 2},
    "gmm": {"num_components": 2, "variance_floor": 0.01},
    "lda": {"shrinkage": 0.2},
    "svm": {"cost": 3.0, "gamma": 0.5},
    "cnn1d": _CONV | {"num_stages": 1, "dense_dim": 12},
    "rnn1d": {"num_steps": 3, "hidden_dim": 8},
    "tacnn": _CONV | {"num_steps": 4, "hidden_dim": 4, "dense_dim": 12},
    "taran": {"num_steps": 4, "hidden_dim": 8},
    "scram": _CONV | {"num_steps": 4, "hidden_dim": 6, "num_layers": 1},
    "convlstm": {"num_tokens": 6, "num_steps": 2, "hidden_dim": 8, "dense_dim": 12},
    "pwaet": _ENCODER | {"reconstruction_weight": 0.5},
    "aconvnet": {"crop_size": 12, "dropout": 0.05},
    "cnn_svm": _CONV | _CHIP_CNN | {"cost": 2.0},
    "mksff_cnn": _CHIP_CNN | {"width": 3, "kernel_sizes": [1, 3]},
    "restricted_autoencoder": {"crop_size": 12, "image_size": 6, "hidden_dim": 16, "code_dim": 8},
    "multiview_cnn": _CONV | _CHIP_CNN | {"num_views": 2},
    "resnet18": {"crop_size": 12},
    "resnet50": {"crop_size": 12},
    "convnext": {"crop_size": 12},
    "vit": {"crop_size": 12, "patch_size": 4, "hidden_dim": 16, "num_heads": 1, "num_layers": 1},
    "cdspp": {"crop_size": 12, "image_size": 6, "num_components": 8, "projection_dim": 4},
}

# Compiling these takes too long for every test: test_imagenet.py has theirs.
LARGE = ("resnet18", "resnet50", "convnext")


def toy_data(kind, *, classes=3, count=24, cells=22, noise=0.1):
    """Each class is a bright stretch of its own place and length, in noise."""
    rng = np.random.default_rng(0)
    shape = {
        "polarimetric": (cells, 3, 2),
        "dual_polarimetric": (cells, 2, 2),
        "amplitude": (cells, 1),
        "chip": (14, 13, 1),
        "polarimetric_chip": (14, 13, 3, 2),
    }[kind]

    def split():
        y = np.arange(count, dtype=np.int32) % classes
        x = np.abs(rng.normal(0, noise, (count, *shape))).astype(np.float32)
        for label in range(classes):
            start = 1 + label * (shape[0] - 4) // classes
            x[y == label, start : start + 1 + 2 * label, : 3 + 3 * label] += 1
        return Split(x, y)

    return Dataset(split(), split(), [f"class {label}" for label in range(classes)])
