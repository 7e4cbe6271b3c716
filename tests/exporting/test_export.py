"""The command and its function: refusals, what is left on disk, and int8."""

import dataclasses
import json
import resource
import shutil
from unittest import mock

import keras
import numpy as np
import onnx
import pytest

import keras_radar
from keras_radar.errors import DataError, ExportError, OptionError, OutputError
from keras_radar.evaluation.rejection import OUTPUTS
from keras_radar.exporting import quantising, read_description
from keras_radar.layers.rejection import Classes, Rejection, Tail, contrast_floors
from keras_radar.models.batching import predict_batches
from tests.exporting.processes import FILES, run_as_documented
from tests.exporting.small_models import small_model
from tests.models.toys import toy_data


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def lda(tmp_path_factory):
    path = tmp_path_factory.mktemp("lda") / "model.keras"
    small_model("lda").save(path)
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model wide enough to quantise, and data noisy enough for it to make mistakes."""
    data = toy_data("chip", count=240, noise=1.5)
    model = small_model(
        "lvit", hidden_dim=32, mlp_dim=64, patch_size=6, crop_size=13, image_size=36
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(data.train.x, data.train.y, batch_size=24, epochs=5, shuffle=False, verbose=0)
    own, held = (predict_batches(model.probe(*OUTPUTS), one.x) for one in (data.train, data.test))
    classes = Classes.of(own["embedding"], data.train.y)
    tail = Tail.of(classes.log_distance(held["embedding"]))
    model.set_rejection(Rejection(contrast_floors(own["contrast"]), [(classes, tail)], 240))
    path = tmp_path_factory.mktemp("trained") / "model.keras"
    model.save(path)
    return path, data, held["probabilities"].argmax(axis=1)


@pytest.mark.parametrize("format", FILES)
def test_only_an_earlier_export_is_replaced_and_only_on_request(
    format, lda, on_tensorflow, tmp_path
):
    out = tmp_path / "out" / FILES[format]
    assert on_tensorflow(keras_radar.export, lda, out)["format"] == format
    with pytest.raises(OutputError, match="give --overwrite"):
        keras_radar.export(lda, out)
    on_tensorflow(keras_radar.export, lda, out, unknown=False, overwrite=True)
    assert read_description(out, format)["outputs"] == ["probabilities"]
    assert list(out.parent.iterdir()) == [out]

    if out.is_dir():
        (out / "assets.extra/notes.txt").write_text("mine")
    else:
        shutil.copy(lda, out)
    (tmp_path / "empty").touch()
    shutil.copy(lda, tmp_path)
    before = contents(tmp_path)
    for mine in (out, out.parent, tmp_path / lda.name, tmp_path / "empty"):
        with pytest.raises(OutputError, match="leaves it alone"):
            keras_radar.export(lda, mine, format=format, overwrite=True)
    assert contents(tmp_path) == before


def test_a_link_to_an_empty_folder_is_written_through(lda, on_tensorflow, tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "latest").symlink_to("1")
    on_tensorflow(keras_radar.export, lda, tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert (tmp_path / "1/saved_model.pb").exists()


def export_with_a_wrong_layer(*args, **kwargs):
    from keras_radar.exporting import tracing

    with mock.patch.dict(
        tracing._FORMS, {keras_radar.layers.Calibration: lambda _, x: keras.ops.softmax(x)}
    ):
        keras_radar.export(*args, **kwargs)


def test_a_mismatch_leaves_nothing_and_keeps_the_earlier_export(lda, on_tensorflow, tmp_path):
    on_tensorflow(keras_radar.export, lda, tmp_path / "old")
    before = contents(tmp_path)
    for name in ("old", "new.onnx", "new.tflite"):
        with pytest.raises(ExportError, match="probabilities differ from Keras'"):
            on_tensorflow(export_with_a_wrong_layer, lda, tmp_path / name, overwrite=True)
    assert contents(tmp_path) == before


def export_to_a_full_disk(*args):
    from keras_radar.exporting import saved_model

    write, limits = saved_model.write, resource.getrlimit(resource.RLIMIT_FSIZE)

    def cramped(graph, path):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            write(graph, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with mock.patch.object(saved_model, "write", cramped):
        keras_radar.export(*args)


def test_a_full_disk_is_not_blamed_on_the_format(lda, on_tensorflow, tmp_path):
    with pytest.raises(OutputError, match="File too large"):
        on_tensorflow(export_to_a_full_disk, lda, tmp_path / "out")
    assert not contents(tmp_path)


@keras.saving.register_keras_serializable("tests")
class Bessel(keras.layers.Layer):
    def call(self, x):
        import tensorflow as tf

        return tf.math.bessel_i0e(x)

    def compute_output_shape(self, input_shape):
        return input_shape


def export_own_layer(out):
    inputs = keras.Input((8, 1))
    outputs = keras.layers.Dense(2)(keras.layers.Flatten()(Bessel()(inputs)))
    return keras_radar.export(keras.Model(inputs, outputs), out)


def test_a_missing_operator_is_named_and_saved_model_takes_it(on_tensorflow, tmp_path):
    for name, title in [("a.onnx", "ONNX"), ("a.tflite", "LiteRT")]:
        with pytest.raises(
            ExportError, match=f"{title} can't .* for BesselI0e. Use --format saved"
        ):
            on_tensorflow(export_own_layer, tmp_path / name)
    assert not contents(tmp_path)
    assert on_tensorflow(export_own_layer, tmp_path / "a")["largest_difference"] < 1e-4


@pytest.mark.skipif(keras.backend.backend() == "tensorflow", reason="It needs no other process")
def test_own_layers_on_another_backend_are_refused_with_advice(tmp_path):
    with pytest.raises(ExportError, match=r"layers of your own.* KERAS_BACKEND=tensorflow"):
        export_own_layer(tmp_path / "a")
    assert not contents(tmp_path)


def test_a_model_with_several_outputs_is_refused(tmp_path):
    with pytest.raises(DataError, match="one score for each class"):
        keras_radar.export(small_model("itavit").probe("logits", "attention"), tmp_path / "a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweeps": True}, "trained from sweeps"),
        ({"sweeps": True, "quantize": "int8"}, "can't go with --sweeps"),
        ({"reject_rate": 0.1}, "needs a threshold"),
        ({"reject_rate": 0.1, "unknown": False}, "contradict"),
    ],
)
def test_options_that_the_model_cannot_meet_are_refused(options, message, lda, tmp_path):
    with pytest.raises(OptionError, match=message):
        keras_radar.export(lda, tmp_path / "a.onnx", **options)
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "onxx"], "Did you mean 'onnx'"),
        (["--format", "litert"], "named as"),
        (["--quantize", "int4"], "Choose from: int8"),
        (["--quantize", "int8", "--out", "a.tflite"], "needs --format onnx"),
        (["--dataset", "sim_sar"], "Add --quantize int8"),
        ([], "There is no model"),
    ],
)
def test_bad_options_give_one_message(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli("export", "missing.keras", "--out", "a.onnx", *arguments)
    assert (code, out) == (2, "")
    assert message in err
    assert not contents(tmp_path)


def test_the_command_quantises_from_any_backend(trained, cli, without_keras, tmp_path):
    path, data, guesses = trained
    source, out = keras_radar.convert(data, tmp_path / "data.npz"), tmp_path / "model.onnx"
    code, text, _ = cli(
        "export",
        path,
        "--out",
        out,
        "--quantize",
        "int8",
        "--reject-rate",
        0.2,
        "--dataset",
        "custom",
        "--source",
        source,
    )
    assert code == 0
    outputs, _, about = without_keras(run_as_documented, tmp_path, "onnx", data.test.x)
    rounded = outputs["probabilities"].argmax(axis=1)
    before, after = (np.mean(labels == data.test.y) for labels in (guesses, rounded))
    assert 0.5 < before < 1
    assert np.mean(rounded == guesses) > 0.95
    assert f"Accuracy: {before:.2%} in float32, {after:.2%} in int8" in text
    assert "Input: chips, float32 (batch, rows, columns, 1), at least 13 x 13" in text
    assert about["quantization"]["changed_labels"] == np.sum(rounded != guesses)
    assert about["quantization"]["rejected"] == outputs["unknown"].mean()
    assert outputs["unknown"].mean() == pytest.approx(0.2, abs=0.04)
    assert f"float32, {out.stat().st_size / 1e6:.2f} MB in int8" in text
    # The patch embedding and the encoder; not the resampling or the classifier.
    weights = [w for w in onnx.load(out).graph.initializer if len(w.dims) == 2]
    shapes = sorted(tuple(w.dims) for w in weights if w.data_type == onnx.TensorProto.INT8)
    assert shapes == [(32, 32), (32, 64), (32, 96), (36, 32), (64, 32)]


def test_the_test_split_has_no_part_in_calibration(trained, on_tensorflow, tmp_path):
    path, data, _ = trained
    other = dataclasses.replace(data, test=dataclasses.replace(data.test, x=data.test.x**4))
    graphs = []
    for index, dataset in enumerate((data, other)):
        out = tmp_path / f"{index}.onnx"
        result = on_tensorflow(keras_radar.export, path, out, quantize="int8", data=dataset)
        assert json.loads(json.dumps(result))["size_bytes"] == out.stat().st_size
        graphs.append(
            sorted(
                onnx.numpy_helper.to_array(w).tobytes() for w in onnx.load(out).graph.initializer
            )
        )
    assert graphs[0] == graphs[1]


def export_with_no_room_for_rounding(*args, **kwargs):
    with mock.patch("keras_radar.exporting.quantising.MAX_TYPICALITY_FACTOR", 1.0001):
        keras_radar.export(*args, **kwargs)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"probabilities": [0.3, 0.7]}, "int8 moves 20%"), ({"typicality": 0.2}, "factor of 2.50")],
)
def test_int8_must_keep_the_answers(change, message):
    def giving(outputs):
        return lambda x: {name: np.array([value] * len(x)) for name, value in outputs.items()}

    exact, x = {"probabilities": [0.5, 0.5], "typicality": 0.5}, np.zeros(3)
    quantising._check(giving(exact), giving(exact), x)
    with pytest.raises(ExportError, match=message):
        quantising._check(giving(exact), giving(exact | change), x)


def test_int8_refusals_leave_nothing(trained, lda, on_tensorflow, tmp_path):
    path, data, _ = trained
    profiles, export = toy_data("polarimetric"), keras_radar.export
    for function, model, dataset, error, message in [
        (export, lda, profiles, ExportError, "no convolution or dense layer"),
        (export, path, profiles, DataError, "takes samples of shape"),
        (export, path, toy_data("chip", classes=2), DataError, "model's classes are"),
        (export_with_no_room_for_rounding, path, data, ExportError, "int8 changes"),
    ]:
        with pytest.raises(error, match=message):
            on_tensorflow(function, model, tmp_path / "a.onnx", quantize="int8", data=dataset)
    assert not contents(tmp_path)
