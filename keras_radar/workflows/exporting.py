"""`export`: a model as a file that another runtime loads."""

import os
from pathlib import Path
from typing import Any

from keras_radar.errors import OptionError, OutputError, check_choice
from keras_radar.evaluation.rejection import unknown_rule
from keras_radar.evaluation.scoring import leave_out_trained
from keras_radar.exporting import FORMATS, write_checked
from keras_radar.exporting.formats import attach_description, format_module, read_description
from keras_radar.files import write_whole
from keras_radar.models.ensemble import joined
from keras_radar.runs.sources import DataSource, ModelSource, load_data, load_model, load_with_data


def export(
    model: ModelSource,
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    quantize: str | None = None,
    data: DataSource = None,
    unknown: bool = True,
    reject_rate: float | None = None,
    sweeps: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Exports a model with its preprocessing, and checks the result against Keras.

    The export takes raw float32 arrays at any batch size, and gives `probabilities`, any
    `attention`, `typicality` and `unknown`. Nothing is left at `out` unless the check passes.

    Args:
        model: A preset's name, a `.keras` file, a run folder, a `Run` or a Keras classifier.
        out: The file to write, or for a SavedModel the folder.
        format: `"saved_model"`, `"onnx"` or `"litert"`. By default `"onnx"` for a `.onnx` file,
            `"litert"` for a `.tflite` file and otherwise `"saved_model"`.
        quantize: `"int8"`, for ONNX only.
        data: For `quantize`: the dataset whose training split calibrates and whose test split
            shows the cost. By default the simulated one that fits.
        unknown: Whether the export has the outputs `typicality` and `unknown`.
        reject_rate: The share of ordinary samples that it calls unknown: by default 0.01.
        sweeps: Whether it takes raw sweeps, for a model that was trained from them.
        overwrite: Replaces an earlier export of keras-radar's. Nothing else is ever replaced.

    Returns:
        JSON values: `path`, `format`, `size_bytes`, the float export's `largest_difference` from
        Keras, and the description that the export holds: `class_names`, `input`, `outputs`,
        `trained_on`, `reject_rate`, `geometry`, `sweep` and `quantization`.
    """
    path, format = check_request(out, format, quantize, data is not None, overwrite)
    if quantize and sweeps:
        raise OptionError(
            "--quantize calibrates on a dataset's range profiles, so it can't go with --sweeps. "
            "Leave either out."
        )
    if quantize:
        members, dataset = load_with_data(model, data)
        dataset, left_out = leave_out_trained(members, load_data(dataset, "", for_training=True))
    loaded = joined(members) if quantize else load_model(model)
    rate = unknown_rule(loaded, None if unknown else False, reject_rate)["reject_rate"]
    with write_whole(path) as partial:
        checked = write_checked(loaded, format, partial, reject_rate=rate, sweeps=sweeps)
        description = checked.pop("description")
        if quantize:
            from keras_radar.exporting.quantising import quantise

            report = quantise(partial, loaded, dataset)
            description["quantization"] = report | {"left_out": left_out}
            attach_description(partial, format, description)
        size = sum(file.stat().st_size for file in (partial, *partial.rglob("*")) if file.is_file())
        _check_destination(path, format, overwrite)  # Converting takes a while.
        if path.is_dir():
            path.rename(f"{partial}.replaced")  # It goes when the scratch folder does.
    return {"path": str(path), "format": format, "size_bytes": size, **checked, **description}


def check_request(
    out: str | os.PathLike[str],
    format: str | None,
    quantize: str | None,
    has_data: bool,
    overwrite: bool,
) -> tuple[Path, str]:
    """Returns the path and format that `export` would write, or raises what it would."""
    given = Path(out).expanduser()
    implied = next((name for name, f in FORMATS.items() if f.suffix == given.suffix.lower()), None)
    format = format or implied or "saved_model"
    format_module(format)
    if implied not in (None, format):
        raise OptionError(
            f"{given} is named as a {implied} file, but --format is {format}. Change either."
        )
    if quantize is not None:
        check_choice("quantization", quantize, ("int8",))
        if format != "onnx":
            raise OptionError(f"--quantize needs --format onnx, but the format is {format}.")
    elif has_data:
        raise OptionError(
            "export needs data only for --quantize. Add --quantize int8, or leave it out."
        )
    # A link is written through, and "." has no name of its own.
    path = given.resolve() if given.is_symlink() or given.name in ("", "..") else given
    _check_destination(path, format, overwrite)
    return path, format


def _check_destination(path: Path, format: str, overwrite: bool) -> None:
    if not path.exists() or (format == "saved_model" and path.is_dir() and not any(path.iterdir())):
        return
    if not overwrite:
        raise OutputError(
            f"{path} exists. Choose another --out, or give --overwrite to replace an old export."
        )
    if read_description(path, format) is None:
        raise OutputError(
            f"{path} is not a {format} export that keras-radar wrote, or has other files in it, "
            "so --overwrite leaves it alone. Move it, or choose another --out."
        )
