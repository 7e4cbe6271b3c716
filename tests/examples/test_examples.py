"""The scripts in examples/, run as their users run them, on small made-up data."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
from scipy import io

from keras_radar import datasets
from tests.made_up_files import TEN_VEHICLES, complex_noise, write_image
from tests.made_up_scenes import speckle, with_blocks

EXAMPLES = Path(__file__).parents[2] / "examples"
TARGETS = ["airliner", "drone", "glider", "helicopter", "jet"]


def example(name, *arguments, folder):
    command = [sys.executable, EXAMPLES / name, *map(str, arguments)]
    default = os.environ | {"KERAS_BACKEND": "tensorflow"}  # As after a plain install.
    done = subprocess.run(command, cwd=folder, env=default, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def stored(path):
    return json.loads(path.read_text())


def made_up_chips(labels, seed):
    """Speckle, with a bright block whose height and width tell the class."""
    chips = 20 * np.abs(complex_noise(seed, len(labels), 64, 64))
    for chip, label in zip(chips, labels, strict=True):
        rows, columns = 3 + 3 * (label % 5), 4 + 8 * (label // 5)
        chip[32 - rows : 32 + rows, 32 - columns : 32 + columns] += 150
    return chips.astype(np.uint8)


def made_up_profiles(labels, seed, noise=0.1):
    """Complex profiles of 256 cells, as columns. Class `k` has `k + 1` returns."""
    profiles = noise * complex_noise(seed, 256, len(labels))
    for profile, label in zip(profiles.T, labels, strict=True):
        for start in range(60, 61 + 30 * label, 30):
            profile[start : start + 12] += 1
    return profiles


def write_trial(path, per_class, **options):
    """Writes five classes as MATLAB's users do, with labels from 1."""
    labels = np.repeat(range(5), per_class)
    variables = {"labels": labels + 1.0, "class_names": np.array(TARGETS, object)}
    io.savemat(path, {"hrrp": made_up_profiles(labels, 0, **options), **variables})


def test_mstar_archives_give_a_score_an_audit_and_a_saved_model(tmp_path):
    import tensorflow as tf

    labels = np.repeat(range(10), 6)
    for seed, split in enumerate(["train", "test"]):
        for index, chip in enumerate(made_up_chips(labels, seed)):
            vehicle = list(TEN_VEHICLES)[labels[index]]
            write_image(tmp_path / "chips" / split / vehicle / f"{split}{index}.png", chip)
        shutil.make_archive(tmp_path / split, "zip", tmp_path / "chips", split)

    arguments = "train.zip", "test.zip", "--model", "restricted_autoencoder", "--epochs", 40
    printed = example("mstar_to_saved_model.py", *arguments, "--out", "out", folder=tmp_path)

    audit = stored(tmp_path / "out/audit/audit.json")
    assert audit["checks"]["background"]["status"] == "passed"  # The speckle tells nothing.
    assert f"Verdict: {audit['verdict']}." in printed
    serve = tf.saved_model.load(tmp_path / "out/saved_model").signatures["serving_default"]
    answers = serve(tf.constant(made_up_chips(labels, 1)[..., None], tf.float32))
    accuracy = np.mean(np.argmax(answers["probabilities"], axis=1) == labels)
    assert accuracy > 0.5
    assert f"Accuracy: {accuracy:.2%} of 60 test chips" in printed


def test_a_mat_file_gives_a_tuned_model_that_labels_new_files(tmp_path):
    write_trial(tmp_path / "trial.mat", per_class=20)
    (tmp_path / "new").mkdir()
    io.savemat(tmp_path / "new/monday.mat", {"hrrp": made_up_profiles([4, 0, 3], 1)})
    io.savemat(tmp_path / "new/tuesday.mat", {"hrrp": made_up_profiles([1], 2)})

    arguments = "trial.mat", "new", "--out", "out", "--model", "cnn1d", "--epochs", 40
    printed = example("tune_on_own_profiles.py", *arguments, folder=tmp_path)

    assert len((tmp_path / "out/results.csv").read_text().splitlines()) == 1 + 4
    assert re.findall(r"new/(\S+): (\w+)", printed) == [
        ("monday.mat[0]", "jet"),
        ("monday.mat[1]", "airliner"),
        ("monday.mat[2]", "helicopter"),
        ("tuesday.mat", "drone"),
    ]


def test_a_scene_gives_its_detections(tmp_path):
    np.save(tmp_path / "scene.npy", with_blocks(speckle(200, 300), [(64, 200)]))

    printed = example("scene_to_detections.py", "scene.npy", "--out", "out", folder=tmp_path)

    assert re.match(r"Row 6[34], column (199|200): ", printed)
    assert len((tmp_path / "out/detections.csv").read_text().splitlines()) == 2


def test_a_keras_model_is_compared_with_the_zoo(tmp_path):
    write_trial(tmp_path / "trial.mat", per_class=40, noise=0.3)

    arguments = "--dataset", "custom", "--source", "trial.mat", "--against", "svm", "--epochs", 25
    printed = example("compare_own_model.py", *arguments, "--out", "out", folder=tmp_path)

    ours = stored(next(tmp_path.glob("out/runs/my-network-*/run.json")))["metrics"]
    assert len(ours["repeats"]["accuracies"]) == 3
    assert ours["accuracy"] > 0.4  # Twice chance.
    assert f"my_network  {ours['accuracy']:.2%}" in printed


def test_a_torch_module_is_compared_with_the_zoo(tmp_path):
    labels = np.repeat([0, 4, 9], 15)
    np.savez(tmp_path / "chips.npz", x=made_up_chips(labels, 0)[..., None], y=labels)

    arguments = "--dataset", "custom", "--source", "chips.npz", "--against", "cdspp", "--epochs", 40
    printed = example("compare_torch_module.py", *arguments, "--out", "out", folder=tmp_path)

    assert float(re.search(r"MyNetwork +([\d.]+)%", printed)[1]) > 66
    assert "MyNetwork" in (tmp_path / "out/results.tex").read_text()


def test_a_mat_file_of_sweeps_gives_an_onnx_file_that_takes_them_raw(tmp_path):
    import onnxruntime

    def drifting(labels, seed):
        rng = np.random.default_rng(seed)
        phases = np.exp(2j * np.pi * rng.random((len(labels), 256)))
        profiles = made_up_profiles(labels, seed).T * phases
        return np.fft.fft(profiles) * np.exp(
            2j * np.pi * np.outer(rng.random(len(labels)), range(256))
        )

    labels, new = np.repeat([0, 2, 4], 30), drifting([4, 0, 2], 1)
    sweeps, names = drifting(labels, 0), np.take(TARGETS, labels)
    variables = {"I": sweeps.real, "Q": sweeps.imag, "f_ghz": np.linspace(9, 10, 256), "y": names}
    io.savemat(tmp_path / "trial.mat", variables)
    np.save(tmp_path / "new.npy", new)

    arguments = "trial.mat", "new.npy", "--frequencies", "f_ghz", "--model", "svm", "--out", "out"
    printed = example("sweeps_to_onnx.py", *arguments, folder=tmp_path)

    assert re.findall(r"new\.npy\S+: (\w+)", printed) == ["jet", "airliner", "glider"]
    pairs = np.stack([new.real, new.imag], axis=-1)[:, :, None].astype(np.float32)
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    assert session.run(["probabilities"], {"sweeps": pairs})[0].argmax(axis=1).tolist() == [2, 0, 1]


def test_the_guides_files_are_read_without_options(tmp_path):
    example("simulated_files.py", folder=tmp_path)

    for source, shape in {"trial.mat": (144, 3, 2), "my_chips": (80, 80, 1)}.items():
        data = datasets.load("custom", tmp_path / source)
        assert (data.train.x.shape[1:], data.unused) == (shape, [])
    sweeps = datasets.load("custom", tmp_path / "sweeps.mat", frequencies="freq_hz")
    assert sweeps.kind == "dual_polarimetric"


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "tensorflow")
    notebook = nbformat.read(EXAMPLES / "first_result.ipynb", 4)

    nbclient.execute(notebook, cwd=tmp_path)

    _, report, labels, _ = (cell.outputs[-1] for cell in notebook.cells if "outputs" in cell)
    assert "<iframe" in report.data["text/html"]
    assert ast.literal_eval(labels.data["text/plain"])[-1]["label"] == "unknown"
    assert stored(tmp_path / "runs/notebook/run.json")["metrics"]["accuracy"] > 0.3
    assert (tmp_path / "runs/notebook-audit/audit.html").exists()
