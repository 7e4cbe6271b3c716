"""Every model in every format, run by the deployment page's lines where Keras is absent."""

import functools
from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from scipy.special import softmax

import keras_radar
from keras_radar import layers, models, signal
from keras_radar.datasets.training_record import TrainingRecord
from keras_radar.evaluation.rejection import answer
from keras_radar.exporting.conversion import converter
from keras_radar.exporting.description import describe
from keras_radar.models.batching import predict_batches
from keras_radar.models.storage import read_model
from tests.exporting.processes import (
    FILES,
    failure_of,
    meta_graph,
    run_as_documented,
    serve,
)
from tests.exporting.small_models import samples_for, small_model, with_rejection
from tests.models.toys import LARGE, SMALL

CENTRING = ("lvit", "multiview_cnn", "itavit")
ATTENDING = ("itavit", "lvit", "tacnn", "taran", "scram", "convlstm", "pwaet")


def write_formats(model, folder, formats=FILES, **options):
    """Does what `export` does on TensorFlow, each check included, but traces only once."""
    model = read_model(model) if isinstance(model, Path) else model
    description = describe(model, **options)
    convert = converter(model, description)
    for format in formats:
        convert(format, folder / FILES[format])
    return description


@pytest.fixture
def compare(on_tensorflow, without_keras, tmp_path):
    """Holds a model's exports to `predict` on the tests' backend, and returns their description."""

    def run(model, formats=FILES, x=None, expected=None, **options):
        x = samples_for(model) if x is None else x
        expected = expected or keras_outputs(model, x, options.get("reject_rate", 0.01))
        assert np.ptp(expected["probabilities"], axis=0).max() > 1e-3
        model.save(file := tmp_path / "model.keras")
        on_tensorflow(write_formats, file, tmp_path, formats, **options)
        for format in formats:
            outputs, labels, about = without_keras(run_as_documented, tmp_path, format, x)
            assert sorted(outputs) == sorted(about["outputs"]) == sorted(expected)
            assert outputs["unknown"].dtype == bool
            for name, values in expected.items():
                tolerance = (0.02, 1e-30) if name == "typicality" else (0, 1e-4)
                np.testing.assert_allclose(1.0 * outputs[name], values, *tolerance, equal_nan=False)
            names = np.array(about["class_names"])[expected["probabilities"].argmax(axis=1)]
            assert labels == np.where(expected["unknown"], "unknown", names).tolist()
        return about

    return run


def keras_outputs(model, x, reject_rate=0.01):
    attends = "attention" in getattr(model, "intermediates", ())
    return vars(answer(model, x, reject_rate)) | (
        {"attention": model.attention(x)} if attends else {}
    )


def written(name, folder, **options):
    from keras_radar.exporting.tracing import eagerly

    with eagerly():
        model = with_rejection(small_model(name, **options))
        x = samples_for(model)
        expected = keras_outputs(model, x)
    assert np.ptp(expected["probabilities"], axis=0).max() > 1e-3
    about = write_formats(model, folder)
    assert about["input"]["shape"] == list(model.input_shape)
    assert about["unknown_threshold"] == model.threshold
    return about


@pytest.fixture(scope="module")
def exports(on_tensorflow, tmp_path_factory):
    """Gives the folder and the description of a small model's three exports, written once."""

    @functools.cache
    def of(name):
        folder, centre = tmp_path_factory.mktemp(name), name in CENTRING
        return folder, on_tensorflow(written, name, folder, centre=centre)

    return of


@pytest.fixture
def lvit(exports):
    return exports("lvit")[0]


def test_the_runtimes_have_no_keras(without_keras):
    assert "ModuleNotFound" in without_keras(failure_of, __import__, "keras")


@pytest.mark.parametrize("name", [name for name in models.MODELS if name not in LARGE[1:]])
def test_each_model_exports_to_each_format(name, exports):
    about = exports(name)[1]
    assert ("attention" in about["outputs"]) == (name in ATTENDING)
    assert about["class_names"] == ["class 0", "class 1", "class 2"]
    assert len(about["input"]["axes"]) == len(about["input"]["shape"])


def test_each_decomposition_exports(compare, profiles):
    inputs, within_others = (
        keras.Input((144, 3, 2)),
        {"amplitude", "amplitude_pauli", "amplitude_krogager"},
    )
    sets = [name for name in layers.FEATURE_SETS if name not in within_others]
    features = keras.ops.concatenate(
        [layers.PolarimetricFeatures(s, knee=0.1)(inputs) for s in sets], -1
    )
    model = keras.Model(inputs, keras.layers.Dense(3)(keras.layers.Flatten()(features)))
    x = profiles.test.x[::40].copy()
    x[0], x[1, :50], x[2, :, 1] = 0, 0, 0  # No target, padding, and no cross-polar return.
    compare(model, x=x)


@pytest.mark.parametrize("name", models.PRESETS)
def test_a_preset_exports_by_name(name, on_tensorflow, tmp_path):
    result = on_tensorflow(keras_radar.export, name, tmp_path / "model.onnx")
    assert result["trained_on"]
    assert result["largest_difference"] < 1e-4


def test_an_ensemble_on_several_channels_exports(compare):
    options = SMALL["lvit"] | {"num_classes": 3, "image_size": 8, "channels": 2}
    keras.utils.set_random_seed(0)
    model = models.Ensemble([with_rejection(models.LViT(**options)) for _ in range(2)])
    assert compare(model, ["onnx"])["input"]["crop_size"] == 12


def test_polarimetric_chips_of_any_size_are_centred_and_tested_at_the_rate_asked(compare):
    keras.utils.set_random_seed(0)
    options = SMALL["lvit"] | {"num_classes": 3, "centre": True, "channels": "polarimetric"}
    model = with_rejection(models.LViT(**options))
    geometry = signal.Geometry((0.3, 0.2), "bottom", 17)
    model.training_record = TrainingRecord(*np.zeros((3, 0), np.uint64), geometry=geometry)
    x = np.random.default_rng(0).normal(0, 0.01, (8, 41, 30, 3, 2)).astype(np.float32)
    for chip, target, place in zip(x, samples_for(model, 8), range(0, 40, 5), strict=True):
        chip[:15, :15] += target
        chip[:] = np.roll(chip, (place, -place), (0, 1))
    expected = keras_outputs(model, x, 1.0)
    assert len(np.unique(model.offsets(x), axis=0)) == 8
    rate = float(np.sqrt(np.sort(expected["typicality"])[3:5].prod(dtype=float)))
    assert keras_outputs(model, x, rate)["unknown"].sum() == 4
    about = compare(model, x=x, reject_rate=rate)
    assert (about["reject_rate"], signal.Geometry(**about["geometry"])) == (rate, geometry)


@pytest.mark.parametrize(
    ("shape", "channels", "is_real", "formats"),
    [
        ((24, 3, 2), 4, False, FILES),
        ((24, 2, 2), 2, False, ["onnx"]),
        ((12, 1), 1, True, ["litert"]),
    ],
)
def test_an_export_takes_raw_sweeps(
    shape, channels, is_real, formats, compare, without_keras, tmp_path
):
    rng, sweep = np.random.default_rng(0), signal.Sweep(9e9, 9.23e9, 24, "hamming", is_real)
    keras.utils.set_random_seed(0)
    model = models.CNN1D(input_shape=shape, num_classes=3, centre=True, **SMALL["cnn1d"])
    model.training_record = TrainingRecord(*np.zeros((3, 0), np.uint64), sweep=sweep)
    x = rng.normal(size=(5, 24, channels, *[2] * (not is_real))).astype(np.float32)
    samples = (x if is_real else x @ [1, 1j]) * np.hamming(24)[:, None]
    profiles = np.fft.ifft(samples, axis=1)
    profiles = profiles[:, :12] if is_real else np.fft.fftshift(profiles, axes=1)
    if channels == 4:
        profiles = profiles @ [[1, 0, 0], [0, 0.5, 0], [0, 0.5, 0], [0, 0, 1]]
    profiles = np.abs(profiles).astype(np.float32) if is_real else signal.to_pairs(profiles)
    about = compare(model, formats, x, keras_outputs(model, profiles), sweeps=True)
    assert signal.Sweep(**about["sweep"]) == sweep
    for format in formats if channels == 4 else ():
        for count in (2, 3, 5):
            some = np.take(x, range(count), axis=2, mode="wrap")
            assert bool(without_keras(failure_of, run_as_documented, tmp_path, format, some)) == (
                count != 3
            )


def test_a_mixed_precision_model_of_logits_gives_float32_probabilities(compare):
    exact = small_model("hrrpnet", "amplitude")
    mixed = exact.with_options(dtype="mixed_bfloat16", classifier_activation=None)
    mixed.set_weights(exact.get_weights())
    x = samples_for(exact)
    compare(mixed, ["onnx"], x, keras_outputs(exact, x))


def test_a_plain_keras_model_exports_without_its_noise(compare, without_keras, tmp_path):
    keras.utils.set_random_seed(0)
    noise = [layers.RandomNoise(0), layers.RandomRangeShift(), keras.layers.Dropout(0.5)]
    head = [keras.layers.Flatten(), keras.layers.Dense(3)]
    model = keras.Sequential([keras.Input((8, 3, 2)), *noise, layers.PolarimetricFeatures(), *head])
    x = samples_for(model)
    filled = x.any(axis=(1, 2, 3))
    expected = {
        "probabilities": softmax(model(x), axis=1),
        "typicality": filled,
        "unknown": ~filled,
    }
    about = compare(model, x=x, expected=expected)
    assert about["class_names"] == ["0", "1", "2"]
    operations = without_keras(meta_graph, tmp_path / "saved_model")[2]
    assert "MatMul" in operations
    assert not [name for name in operations if "Random" in name]


def test_the_serving_signature(lvit, without_keras):
    tags, signatures, _ = without_keras(meta_graph, lvit / "saved_model")
    outputs = {"probabilities": [-1, 3], "attention": [-1, 9], "typicality": [-1], "unknown": [-1]}
    assert tags == ["serve"]
    assert signatures == {
        "serving_default": ("tensorflow/serving/predict", {"chips": [-1, -1, -1, 1]}, outputs)
    }


def test_onnx_has_few_standard_operators_and_named_axes(lvit):
    file = onnx.load(lvit / "model.onnx")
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
        ("typicality", ["batch"]),
        ("unknown", ["batch"]),
    ]


def test_litert_has_its_outputs_in_the_same_order(lvit):
    outputs = Interpreter(str(lvit / "model.tflite")).get_output_details()
    assert [(output["shape"].tolist(), output["dtype"]) for output in outputs] == [
        ([1, 3], np.float32),
        ([1, 9], np.float32),
        ([1], np.float32),
        ([1], np.bool_),
    ]


@pytest.mark.parametrize("format", FILES)
def test_undersized_chips_fail_in_the_runtime(format, exports, without_keras):
    for folder, _ in (exports("lvit"), exports("sarnet")):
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
