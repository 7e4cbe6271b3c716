"""Makes `models-0.2.0.tar.xz`: a trained model of each kind that is new in that release.

Run `KERAS_BACKEND=torch python -m tests.stored.make_models`, and never again once it is released.
"""

import keras
import numpy as np
import torch

import keras_radar
from keras_radar.evaluation import answer
from tests.models.toys import SMALL, toy_data
from tests.stored.make import archive


def own_keras(input_shape, num_classes):
    return keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(num_classes)])


def own_torch(input_shape, num_classes):
    linear = torch.nn.Linear(int(np.prod(input_shape)), num_classes)
    return torch.nn.Sequential(torch.nn.Flatten(), linear, torch.nn.BatchNorm1d(num_classes))


MODELS = {
    "centred_chip": ("lvit", "chip"),
    "polarimetric_chip": ("sarnet", "polarimetric_chip"),
    "dual_polarimetric": ("hrrpnet", "dual_polarimetric"),
    "own_keras": (own_keras, "amplitude"),
    "own_torch": (own_torch, "amplitude"),
}

if __name__ == "__main__":
    with archive("models-0.2.0") as folder:
        for name, (model, kind) in MODELS.items():
            data, out = toy_data(kind, count=120), folder.parent / name
            options = SMALL[model] | {"centre": True} if model in SMALL else {}
            options |= {"recipe": "quick", "epochs": 30, "batch_size": 32, "learning_rate": 0.01}
            run = keras_radar.train(model, data, out=out, **options)
            assert run.accuracy > 0.8, name
            (out / "model.keras").rename(folder / f"{name}.keras")
            x = np.roll(data.test.x[:6], 1, axis=1)
            np.savez(folder / f"{name}.npz", x=x, **vars(answer(run.model, x)))
