"""A plain Keras model or a torch module, through every command."""

import json
import zipfile

import keras
import numpy as np
import pytest

import keras_radar
from keras_radar.errors import DataError, ExportError, OptionError
from keras_radar.exporting import open_export
from keras_radar.models.torch_graph import run_steps
from tests.models.toys import toy_data

on_torch = pytest.mark.skipif(keras.backend.backend() != "torch", reason="It needs PyTorch")
DATA = toy_data("amplitude", count=90)
FAST = {"epochs": 12, "batch_size": 16, "learning_rate": 0.02, "validation_fraction": 0.3}

CODE = """
import keras

class Root(keras.layers.Layer):
    def call(self, x):
        return keras.ops.sqrt(keras.ops.abs(x))

def build(input_shape, num_classes, width=8):
    layers = keras.layers
    return keras.Sequential(
        [Root(), layers.Flatten(), layers.Dense(width), layers.Dense(num_classes, "softmax")]
    )
"""


def linear(input_shape, num_classes):
    layers = [keras.layers.Flatten(), keras.layers.Dense(num_classes)]
    return keras.Sequential([keras.Input(input_shape), *layers])


def torch_net(input_shape, num_classes):
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(nn.Conv1d(1, 4, 3), nn.BatchNorm1d(4), nn.ReLU())
            self.head = nn.LazyLinear(num_classes)

        def forward(self, x):
            return self.head(self.features(x.movedim(-1, 1)).view(x.size(0), -1))

    return Net()


def test_a_function_in_a_file_trains_and_its_run_serves_the_other_commands(tmp_path, cli):
    (code := tmp_path / "mine.py").write_text(CODE)
    keras_radar.convert(DATA, data := tmp_path / "data.npz")
    out, source = tmp_path / "run", ["--source", data, "--json"]
    train = ["train", f"{code}:build", *source, "--out", out, "--set=width=5"]
    train += [f"--set={name}={value}" for name, value in FAST.items()]
    result = json.loads(cli(*train)[1])
    assert result["accuracy"] > 0.9 and result["parameters"] == 22 * 5 + 5 + 5 * 3 + 3 + 2
    assert keras_radar.Run.load(out).model.threshold > 0
    assert "already finished" in cli(*train)[2]

    del keras.saving.get_custom_objects()["Root"]
    status, _, err = cli("evaluate", out, *source)
    assert status == 2 and "Root" in err and "--code" in err
    assert (
        json.loads(cli("evaluate", out, *source, "--code", code)[1])["accuracy"]
        == result["accuracy"]
    )
    assert len(json.loads(cli("predict", out, data, "--json")[1])) == 180
    assert cli("explain", out, data, "--limit", 1, "--out", tmp_path / "why")[0] == 0

    code.write_text(CODE.replace("sqrt", "square"))
    assert "other settings (code)" in cli(*train)[2]


@pytest.mark.every_backend
def test_a_model_is_copied_with_its_weights_and_may_take_oblong_chips(tmp_path):
    data, model = toy_data("chip"), linear((14, 13, 1), 3)
    before = model.get_weights()
    options = {"epochs": 1, "learning_rate": 1e-4, "validation_fraction": 0}
    run = keras_radar.train(model, data, out=tmp_path, **options)
    np.testing.assert_equal(model.get_weights(), before)
    trained = keras_radar.Run.load(tmp_path).model.network.get_weights()
    assert 0 < np.abs(trained[0] - before[0]).max() < 0.01
    assert "&lt;h1&gt;" in run._repr_html_()


def test_a_functions_own_arguments_are_tuned(tmp_path):
    def build(input_shape, num_classes, frozen=False):
        model = linear(input_shape, num_classes)
        model.add(keras.layers.Rescaling(0.0 if frozen else 1.0))
        return model

    search = keras_radar.tune(build, DATA, grid={"frozen": [True, False]}, out=tmp_path, **FAST)
    assert search.best["values"]["frozen"] is False and search.run.accuracy > 0.9
    assert "<td>False</td>" in search._repr_html_()


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (lambda shape, classes: None, OptionError, "must return a Keras model"),
        (lambda shape, classes: 1 / 0, OptionError, "ZeroDivisionError"),
        (lambda shape, classes: linear(shape, 7), DataError, r"\(batch, 3\)"),
        (lambda shape, classes: linear((5, 1), classes), DataError, r"shape \(22, 1\)"),
        ("absent.py:build", OptionError, "no Python file"),
        (f"{__file__}:lnear", OptionError, "Did you mean 'linear'"),
    ],
)
def test_a_fault_in_the_users_model_is_named_before_any_folder(model, error, message, tmp_path):
    with pytest.raises(error, match=message):
        keras_radar.train(model, DATA, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(keras.backend.backend() == "torch", reason="It needs another backend")
def test_a_torch_module_on_another_backend_names_the_variable(tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(OptionError, match="KERAS_BACKEND"):
        keras_radar.train(torch_net, DATA, out=tmp_path)


@on_torch
@pytest.mark.every_backend
def test_a_torch_module_is_stored_without_its_code_and_exported(tmp_path):
    import torch

    run = keras_radar.train(torch_net, DATA, repeats=2, out=tmp_path / "run", **FAST)
    module, x = run.models[0].network.module.eval(), DATA.test.x[:7]
    temperature = run.record["pilot"]["temperature"]
    expected = torch.softmax(module(torch.from_numpy(x)) / temperature, 1).detach().numpy()
    assert min(run.metrics["repeats"]["accuracies"]) > 0.9
    file = run.folder / "model.keras"
    with zipfile.ZipFile(file) as archive:
        assert b"TorchModuleWrapper" not in archive.read("config.json")
    np.testing.assert_allclose(
        keras.saving.load_model(file).predict_on_batch(x), expected, atol=1e-5
    )
    assert keras_radar.evaluate(run.folder, DATA)["accuracy"] == run.accuracy
    with pytest.warns(match="can't be checked|class_names"):
        assert (
            keras_radar.evaluate(module, DATA)["accuracy"]
            == run.metrics["repeats"]["accuracies"][0]
        )
    assert keras_radar.audit(file, DATA, samples=4)["metrics"]["accuracy"] > 0.9

    keras_radar.export(file, path := tmp_path / "model.onnx")
    np.testing.assert_allclose(open_export(path, "onnx")(x)["probabilities"], expected, atol=1e-5)
    with pytest.raises(ExportError, match="--format onnx"):
        keras_radar.export(file, tmp_path / "saved_model")


@on_torch
@pytest.mark.every_backend
def test_a_keras_model_that_wraps_a_torch_module_trains_and_loads(tmp_path):
    from torch import nn

    def build(input_shape, num_classes):
        module = nn.Sequential(nn.Flatten(), nn.Linear(22, 8), nn.BatchNorm1d(8))
        inputs = keras.Input(input_shape)
        hidden = keras.layers.TorchModuleWrapper(module, output_shape=(None, 8))(inputs)
        return keras.Model(inputs, keras.layers.Dense(num_classes)(hidden))

    run = keras_radar.train(build, DATA, out=tmp_path, **FAST)
    assert keras_radar.evaluate(tmp_path, DATA)["accuracy"] == run.accuracy > 0.9


@on_torch
@pytest.mark.every_backend
@pytest.mark.parametrize("name", ["aten.from_file.default", "print", "aten.add.__class__"])
def test_a_stored_graph_runs_only_tensor_operators(name):
    with pytest.raises(ExportError, match="none of PyTorch's tensor operators"):
        run_steps(json.dumps([[name, [], {}], {"value": 0}]), [], keras.ops.ones(1))
