"""`keras-radar export`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_radar.cli.data_options import DataChoice, with_data
from keras_radar.cli.models import model_and_data, needs_torch, start_for
from keras_radar.cli.options import CodeOption, ModelArgument, RejectRateOption
from keras_radar.cli.output import JsonFlag, OverwriteFlag, print_json


@with_data
def command(
    model: ModelArgument,
    data: DataChoice,
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The file or SavedModel folder to write.")
    ],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="saved_model|onnx|litert",
            help="Default: onnx for .onnx, litert for .tflite, else saved_model.",
        ),
    ] = None,
    quantize: Annotated[
        str | None,
        typer.Option(
            metavar="int8", help="ONNX in 8 bits, calibrated on the data's training split."
        ),
    ] = None,
    unknown: Annotated[
        bool, typer.Option(help="Add predict's test for samples unlike the training data.")
    ] = True,
    reject_rate: RejectRateOption = None,
    sweeps: Annotated[
        bool,
        typer.Option("--sweeps", help="Take raw sweeps, for a model trained with --frequencies."),
    ] = False,
    overwrite: OverwriteFlag = False,
    code: CodeOption = None,
    json: JsonFlag = False,
) -> None:
    """Write a model for TensorFlow Serving, ONNX Runtime or LiteRT, checked against Keras."""
    if (code or ".py:" in model.lower()) and not needs_torch(model):
        # Another backend, or a GPU, would need a converting process, which runs no code of yours.
        os.environ.setdefault("KERAS_BACKEND", "tensorflow")
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    start_for(model, code=code)
    from keras_radar.workflows.exporting import check_request, export

    check_request(out, format, quantize, data.given, overwrite)  # Loading data can take minutes.
    loaded, dataset = model_and_data(model, data) if quantize else (model, None)
    result = export(
        loaded,
        out,
        format=format,
        quantize=quantize,
        data=dataset,
        unknown=unknown,
        reject_rate=reject_rate,
        sweeps=sweeps,
        overwrite=overwrite,
    )
    if json:
        print_json(result)
    else:
        _print_result(result)


def _print_result(result: Mapping[str, Any]) -> None:
    from keras_radar.signal import Geometry

    described, int8 = result["input"], result["quantization"]
    axes = zip(described["shape"], described["axes"], strict=True)
    shape = ", ".join(str(size or name) for size, name in axes)
    least = f", at least {crop} x {crop}" if (crop := described["crop_size"]) else ""
    print(f"Wrote {result['path']} ({result['format']}, {result['size_bytes'] / 1e6:.2f} MB)")
    print(f"Input: {described['name']}, float32 ({shape}){least}")
    print(f"  {described['values']}")
    if (geometry := Geometry(**result["geometry"] or {})).known:
        print(f"Resample your chips to: {geometry}")
    rate = (
        f" (true where typicality is at most {rate:g})"
        if (rate := result["reject_rate"]) is not None
        else ""
    )
    print(f"Outputs: {', '.join(result['outputs'])}{rate}")
    print(f"Classes: {', '.join(result['class_names'])}")
    if result["trained_on"]:
        print(f"Trained on: {result['trained_on']}")
    stage = " before quantising" if int8 else ""
    print(f"Largest difference from Keras{stage}: {result['largest_difference']:.1e}")
    if int8:
        sizes = int8["float_size_bytes"] / 1e6, result["size_bytes"] / 1e6
        before, after = int8["float_accuracy"], int8["accuracy"]
        change = f"{100 * (after - before):+.2f} points"
        print(f"Size: {sizes[0]:.2f} MB in float32, {sizes[1]:.2f} MB in int8")
        print(f"Accuracy: {before:.2%} in float32, {after:.2%} in int8 ({change})")
        print(f"  on {int8['count']:,} test samples of {int8['dataset']}")
        if int8["left_out"]:
            print(f"  {int8['left_out']:,} more are left out, since the model was trained on them")
        print(f"  {int8['changed_labels']:,} of their labels changed")
        if "rejected" in int8:
            before, after = int8["float_rejected"], int8["rejected"]
            print(f'Called "unknown": {before:.2%} of them in float32, {after:.2%} in int8')
