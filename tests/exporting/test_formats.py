"""Every model in every format, run by the deployment page's lines where Keras is absent."""

import re

import keras
import numpy as np
import onnx
import pytest
from scipy.special import softmax

import keras_radar
from keras_radar import layers, models
from keras_radar.models.batching import predict_batches
from tests.exporting.processes import (
    FILES,
    PAGE,
    failure_of,
    meta_graph,
    run_as_documented,
    serve,
)
from tests.exporting.small_models import samples_for, small_model
from tests.models.toys import LARGE

TABLE = {
    name: cells.split(" | ")
    for name, cells in re.findall(r"^\| `(\w+)` \| ((?:yes|no) .*) \|$", PAGE, re.MULTILINE)
}


@pytest.fixture
def exported(on_tensorflow, tmp_path):
    """Saves a test's one model on the tests' backend and exports it. Returns the export's path."""

    def export(model, format):
        if not (tmp_path / "model.keras").exists():
            model.save(tmp_path / "model.keras")
        on_tensorflow(keras_radar.export, tmp_path / "model.keras", tmp_path / FILES[format])
        return tmp_path / FILES[format]

    return export


@pytest.fixture
def compare(exported, without_keras):
    """Holds the model's exports to Keras' outputs here, and returns their description."""

    def run(model, formats=FILES, x=None, expected=None):
        x = samples_for(model) if x is None else x
        if expected is None:
            names = [name for name in ("probabilities", "attention") if name in model.intermediates]
            expected = predict_batches(model.probe(*names), x)
        assert np.ptp(expected["probabilities"], axis=0).max() > 1e-3
        for format in formats:
            folder = exported(model, format).parent
            outputs, labels, about = without_keras(run_as_documented, folder, format, x)
            assert sorted(outputs) == sorted(about["outputs"]) == sorted(expected)
            for name, values in expected.items():
                np.testing.assert_allclose(outputs[name], values, 0, 1e-4, equal_nan=False)
            assert labels[-1] == about["class_names"][expected["probabilities"][-1].argmax()]
        return about

    return run


def test_the_runtimes_have_no_keras(without_keras):
    assert "ModuleNotFound" in without_keras(failure_of, __import__, "keras")


def test_the_table_lists_the_zoo():
    assert sorted(TABLE) == sorted(models.MODELS)


@pytest.mark.parametrize("name", [name for name in models.MODELS if name not in LARGE[1:]])
def test_each_model_exports_as_the_table_says(name, compare):
    model = small_model(name)
    about = compare(model)
    assert TABLE[name] == ["yes"] * 3 + ["yes" if "attention" in about["outputs"] else "no"]
    assert about["class_names"] == ["class 0", "class 1", "class 2"]
    assert about["input"]["shape"] == list(model.input_shape)
    assert len(about["input"]["axes"]) == len(model.input_shape)
    assert about["unknown_threshold"] == model.threshold


@pytest.mark.parametrize("features", layers.FEATURE_SETS)
def test_itavit_exports_with_each_feature_set(features, compare, profiles):
    model = models.create(
        "itavit", profiles, features=features, knee=0.1, hidden_dim=8, mlp_dim=8, num_layers=1
    )
    x = profiles.test.x[::40].copy()
    x[0], x[1, :50], x[2, :, 1] = 0, 0, 0  # No target, padding, and no cross-polar return.
    compare(model, x=x)


@pytest.mark.parametrize("name", models.PRESETS)
def test_a_preset_exports_by_name(name, on_tensorflow, tmp_path):
    result = on_tensorflow(keras_radar.export, name, tmp_path / "model.onnx")
    assert result["class_names"] == models.from_preset(name).class_names
    assert result["largest_difference"] < 1e-4


def test_an_ensemble_exports(compare):
    members = [small_model("lvit", seed=seed, image_size=8) for seed in (1, 2)]
    assert compare(models.Ensemble(members))["input"]["crop_size"] == 12


def test_a_mixed_precision_model_of_logits_gives_float32_probabilities(compare):
    exact = small_model("hrrpnet", "amplitude")
    mixed = exact.with_options(dtype="mixed_bfloat16", classifier_activation=None)
    mixed.set_weights(exact.get_weights())
    x = samples_for(exact)
    compare(mixed, ["onnx"], x, {"probabilities": predict_batches(exact, x)})


def test_a_plain_keras_model_exports_without_its_noise(compare, without_keras, tmp_path):
    keras.utils.set_random_seed(0)
    noise = [layers.RandomNoise(0), layers.RandomRangeShift(), keras.layers.Dropout(0.5)]
    head = [keras.layers.Flatten(), keras.layers.Dense(3)]
    model = keras.Sequential([keras.Input((8, 3, 2)), *noise, layers.PolarimetricFeatures(), *head])
    x = samples_for(model)
    about = compare(model, x=x, expected={"probabilities": softmax(model(x), axis=1)})
    assert about["class_names"] == ["0", "1", "2"]
    operations = without_keras(meta_graph, tmp_path / "saved_model")[2]
    assert "MatMul" in operations
    assert not [name for name in operations if "Random" in name]


def test_the_serving_signature(exported, without_keras):
    tags, signatures, _ = without_keras(meta_graph, exported(small_model("lvit"), "saved_model"))
    outputs = {"probabilities": [-1, 3], "attention": [-1, 9]}
    assert tags == ["serve"]
    assert signatures == {
        "serving_default": ("tensorflow/serving/predict", {"chips": [-1, -1, -1, 1]}, outputs)
    }


def test_onnx_has_few_standard_operators_and_named_axes(exported):
    file = onnx.load(exported(small_model("lvit"), "onnx"))
    onnx.checker.check_model(file, full_check=True)
    assert [(entry.domain, entry.version) for entry in file.opset_import] == [("", 18)]
    operators = [node.op_type for node in file.graph.node]
    assert (operators.count("LayerNormalization"), operators.count("Gemm")) == (3, 6)
    axes = {
        value.name: [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim]
        for value in (*file.graph.input, *file.graph.output)
    }
    assert list(axes.items()) == [
        ("chips", ["batch", "rows", "columns", 1]),
        ("probabilities", ["batch", 3]),
        ("attention", ["batch", 9]),
    ]


@pytest.mark.parametrize("format", FILES)
def test_undersized_chips_fail_in_the_runtime(format, exported, without_keras):
    folder = exported(small_model("sarnet"), format).parent
    for shape, fails in [((12, 12), False), ((11, 12), True), ((20, 6), True)]:
        x = np.ones((12, *shape, 1), np.float32)
        assert bool(without_keras(failure_of, run_as_documented, folder, format, x)) == fails


def export_by_keras(name, path):
    model = small_model(name)
    model.export(path, verbose=False)
    x = samples_for(model)
    return x, predict_batches(model, x)


@pytest.mark.parametrize("name", ["itavit", "lvit"])
@pytest.mark.parametrize("backend", ["jax", "tensorflow"])
def test_keras_own_export_works(name, backend, on_tensorflow, without_keras, tmp_path):
    if backend == "tensorflow":
        x, expected = on_tensorflow(export_by_keras, name, tmp_path)
    elif keras.backend.backend() == "jax":
        x, expected = export_by_keras(name, tmp_path)
    else:
        pytest.skip("The tests are not running on JAX")
    for count in (2, 5):
        np.testing.assert_allclose(
            without_keras(serve, tmp_path, x[:count]), expected[:count], 0, 1e-4
        )
    if name == "lvit" and backend == "tensorflow":
        assert without_keras(failure_of, serve, tmp_path, x[:, :11])


def test_a_plain_model_with_gelu_log1p_and_grouped_convolutions_exports(on_tensorflow, tmp_path):
    inputs = keras.Input((9, 9, 1))
    x = keras.layers.Conv2D(4, 3, activation="gelu")(keras.ops.log1p(inputs))
    x = keras.layers.Flatten()(keras.layers.Conv2D(4, 3, groups=4, padding="same")(x))
    keras.Model(inputs, keras.layers.Dense(3, "softmax")(x)).save(file := tmp_path / "model.keras")
    result = on_tensorflow(keras_radar.export, file, tmp_path / "model.onnx")
    assert result["largest_difference"] < 1e-4
