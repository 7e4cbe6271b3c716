"""Makes `format-N.tar.xz`: a tiny sample of all that keras-radar stores, with expected answers.

Run `python -m tests.stored.make` when the format version rises, and keep the earlier archives.
Never make a released format's archive again: it stands for the files that users have.
"""

import contextlib
import json
import os
import tarfile
import tempfile
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "jax")

import numpy as np

import keras_radar
from keras_radar import models
from keras_radar.datasets import Dataset, Split
from keras_radar.datasets.views import view_indices
from keras_radar.models.batching import takes_views
from keras_radar.runs.folders import FORMAT_VERSION
from keras_radar.training import trainer
from tests.models.toys import SMALL, toy_data

SIZES = {"patch_size": 11, "hidden_dim": 8, "num_heads": 1, "num_layers": 1, "mlp_dim": 8}
# The paper's recipe is the one that later releases have least reason to change.
SHARED = SIZES | {"name": "itavit", "recipe": "paper", "ppl_dim": 4, "epochs": 8, "batch_size": 8}
TRAIN = SHARED | {"repeats": 2, "learning_rate": 0.02, "validation_fraction": 0.25}
TUNE = SHARED | {"grid": {"learning_rate": [0.02, 1e-4], "knee": [0.0, 0.1]}}


def dataset():
    """Made-up profiles with every part that a dataset can have."""
    toy = toy_data("polarimetric", count=48)

    def split(part, offset):
        meta = {"azimuth_deg": 15.0 * np.arange(len(part)) + offset}
        meta["target"] = np.array([f"véhicule {y}" for y in part.y])
        return Split(part.x, part.y, meta, clean=part.x.round())

    train, test = split(toy.train, 0), split(toy.test, 7)
    facts = {"simulated": True, "snr_db": 20.0, "range_m": 0.1 * np.arange(22)}
    return Dataset(train, test, ["jeep", "véhicule", "van"], name="toy", **facts)


def model_of(name, seed=0):
    """Returns a model in which no weight is at its first value, and samples for it."""
    data, rng = toy_data(models.MODELS[name].kinds[0], noise=0.5), np.random.default_rng(seed)
    model = models.create(name, data, seed=seed, **SMALL.get(name, {}))
    for weight in model.weights if model.trainable_variables else ():
        value = np.asarray(weight)
        if value.size > 2000:  # Signs alone compress well.
            weight.assign(np.sign(value) * value.std())
        else:
            weight.assign(value + rng.uniform(-0.1 * weight.trainable, 0.1, value.shape))
    model = model.finish(data.train, seed)
    model.calibration.temperature.assign(1.5)
    model.calibration.threshold.assign(0.4)
    x = data.test.x[view_indices(data.test, model.num_views)] if takes_views(model) else data.test.x
    return model, x[:4]


def store_models(folder):
    folder.mkdir()
    made = {name: model_of(name) for name in models.MODELS}
    first, x = made["itavit"]
    made["ensemble"] = models.Ensemble([first, model_of("itavit", 1)[0]]), x
    for name, (model, x) in made.items():
        outputs = model.probe("logits", "probabilities").predict_on_batch(x)
        assert np.ptp(outputs["logits"], axis=0).max() > 0.01, f"{name} ignores its input"
        model.save(folder / f"{name}.keras")
        np.savez(folder / f"{name}.npz", x=x, **outputs)


def stop(function, data, out, options, task, share):
    """Leaves a folder as a kill would, once a share of a task is done."""

    def progress(name, done, note):
        if name == task and done > share:
            raise KeyboardInterrupt

    try:
        function(data=data, out=out, progress=progress, **options)
    except KeyboardInterrupt:
        return
    raise AssertionError(f"{out.name} was not stopped")


def store_jobs(folder):
    data, trainer.CHECKPOINT_SECONDS = dataset(), 0
    keras_radar.convert(data, folder / "data.npz")
    run = keras_radar.train(data=data, out=folder / "run", **TRAIN)
    search = keras_radar.tune(data=data, out=folder / "search", **TUNE)
    stop(keras_radar.train, data, folder / "stopped-run", TRAIN, "Training", 0.7)
    stop(keras_radar.tune, data, folder / "stopped-search", TUNE, "Trials", 0.6)
    expected = {
        "train": TRAIN,
        "tune": TUNE,
        "fingerprint": data.fingerprint,
        "confusion": run.metrics["confusion"],
        "trials": search.trials,
        "run": run.model.predict_on_batch(data.test.x).tolist(),
        "search": search.run.model.predict_on_batch(data.test.x).tolist(),
    }
    (folder / "expected.json").write_text(json.dumps(expected))


@contextlib.contextmanager
def archive(name):
    """Yields a folder, and then packs it without the paths or users of this machine."""

    def anonymous(member):
        return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)

    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "stored")).mkdir()
        yield folder
        for file in filter(Path.is_file, folder.rglob("*")):
            assert not any(str(p).encode() in file.read_bytes() for p in (scratch, Path.cwd())), (
                file
            )
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "w:xz") as tar:
            tar.add(folder, ".", filter=anonymous)


if __name__ == "__main__":
    with archive(f"format-{FORMAT_VERSION}") as folder:
        if FORMAT_VERSION == 1:  # The models' files are Keras' own, and have one format.
            store_models(folder / "models")
        store_jobs(folder)
