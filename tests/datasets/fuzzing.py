"""Seeded fuzzers of the readers. Each writes files, reads them, and compares with what it wrote.

`python -m tests.datasets.fuzzing NAME COUNT [FIRST_SEED]` runs one under a cap on memory and CPU
time, and prints how many cases were read rightly and how many were refused with our own error.
Anything else is printed with its seed, and makes the exit code 1.
"""

import collections
import csv
import faulthandler
import itertools
import json
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from random import Random

import h5py
import numpy as np
import scipy.io
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from keras_radar import io
from keras_radar.datasets import Dataset, Split, load, portable, read_inputs, sample
from keras_radar.datasets.registry import VALUE_OPTIONS
from keras_radar.datasets.scenes import open_scene
from keras_radar.errors import KerasRadarError
from keras_radar.io.cvdomes import DOME_FREQUENCIES_HZ, Dome, write_cvdomes
from keras_radar.io.tree import walk
from keras_radar.workflows.inspecting import inspect
from tests.made_up_files import (
    TEN_VEHICLES,
    complex_noise,
    made,
    write_image,
    write_mat5,
    write_mat73,
    write_native,
)
from tests.made_up_scenes import write_geotiff, write_sicd

MEMORY_BYTES = 2**30
CPU_SECONDS_A_CASE = 10

ODD_VALUES = [
    *("", "0", "-1", "1e9", "99999999999", "nan", "inf", "1e999", "1.5", "0x10", "1_0", "١٢", "²"),
    *("9" * 5000, "a b", "\0", "=", '"', "4096", "4097", "1" + " " * 9000 + "x", "1e300", "1+2j"),
]
ODD_FOLDERS = ["my data", "données", "donne\u0301es", "数据", "a[1]*", "v1.2", "100%", "it's", "-x"]
CLASSES = ["An-26", "pick up", "Citroën", "van"]


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def damaged(rng, content, within=None):
    """Returns `content` with a few changes among its first `within` bytes."""
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(within or len(content), len(content)) + 1)
        span, new = rng.choice(
            [
                (1, rng.randbytes(1)),
                (1, bytes([rng.randrange(20)])),
                (4, rng.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), b"\0\0\0\x10"])),
                (rng.randrange(9), rng.choice(ODD_VALUES).encode()),
                (rng.choice([1, len(content)]), b""),
            ]
        )
        content[at : at + span] = new
    return bytes(content)


def spelled(rng, name):
    return rng.choice([str, str.lower, str.upper])(name)


def as_source(rng, folder):
    """Adds litter to a folder, and returns it or an archive of it."""
    places = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    for name in rng.sample(["Thumbs.db", "._HB1.png", "README.txt", "a.pdf", ".DS_Store"], 2):
        (rng.choice(places) / name).write_bytes(rng.randbytes(30))
    if kind := rng.choice([None, None, "zip", "tar", "gztar"]):
        return shutil.make_archive(folder, kind, folder.parent, folder.name)
    (rng.choice(places) / "up").symlink_to(rng.choice([folder, folder.parent, "up", "."]))
    return folder


def must_be_read(function, *arguments, **options):
    """Calls a reader on files that it has no cause to refuse."""
    try:
        return function(*arguments, **options)
    except KerasRadarError as error:
        raise AssertionError(f"Refused without cause: {error}") from error


def mstar_header(rng, folder):
    image = complex_noise(0, 7, 6)
    keys = ["PhoenixHeaderLength", "NumberOfRows", "NumberOfColumns", "native_header_length"]
    keys += ["Chip_MD5_CheckSum", "TargetAz", "DesiredDepression", "TargetType", "Other"]
    fields = {rng.choice(keys): rng.choice(ODD_VALUES)} if rng.random() < 0.6 else {}
    path = write_native(folder / "HB03333.015", image, **fields)
    if not fields:
        path.write_bytes(damaged(rng, path.read_bytes()))
    try:
        load("mstar", folder)
    except KerasRadarError:  # One chip supplies no protocol, but its header has been looked at.
        chip = io.read_mstar(path)
        if fields or chip.header.get("Chip_MD5_CheckSum"):  # Nothing else shows a changed pixel.
            assert_allclose(chip.image, image, atol=1e-5)


def mstar_paths(rng, folder):
    root, native = folder / rng.choice([*ODD_FOLDERS, "test", "T72"]), rng.random() < 0.3
    discs, test = rng.random() < 0.5, rng.choice(["test", "val", "Testing", "test_set"])
    pixels = np.random.default_rng(0).integers(1, 255, (2, 10, 6, 6), np.uint8)
    for side, (split, depression) in enumerate([("train", 17), (test, 15)]):
        above = f"CD{side}/{depression}_DEG/COL2/SCENE1" if discs else split
        for label, (name, (target_type, serial)) in enumerate(TEN_VEHICLES.items()):
            name = name.replace("_", rng.choice(["_", "-", "", " "]))
            below = rng.choice(["", f"SN_{serial}", serial, "jpeg"])
            scene = rng.choice([f"HB0{3333 + side}.000", f"HB1{4931 + side}", f"chip {side}"])
            path = root / above / spelled(rng, name) / below / spelled(rng, scene)
            if native:
                fields = {"TargetType": target_type, "TargetSerNum": serial}
                image = pixels[side, label].astype(complex)
                write_native(Path(f"{path}.015"), image, DesiredDepression=depression, **fields)
            else:
                suffix = spelled(rng, rng.choice([".png", ".tif", ".bmp"]))
                write_image(Path(f"{path}{suffix}"), pixels[side, label])
    data = must_be_read(load, "mstar", as_source(rng, root))
    assert_array_equal([data.train.x[..., 0], data.test.x[..., 0]], pixels)
    assert data.train.y.tolist() == data.test.y.tolist() == list(range(10))


def odd_name(rng, parts):
    """Returns a file's name in which one part is replaced."""
    parts = list(parts)
    parts[rng.randrange(len(parts))] = rng.choice(ODD_VALUES).replace("\0", "")[:99]
    return "".join(parts)


def sample_names(rng, folder):
    root = folder / rng.choice(ODD_FOLDERS)
    pixels = np.random.default_rng(0).integers(1, 255, (2, 10, 6, 6), np.uint8)
    azimuths = [rng.randrange(36000) for _ in sample.CLASS_NAMES]
    for side, (origin, elevation) in enumerate([("synth", "015"), ("real", "017")]):
        for label, name in enumerate(sample.CLASS_NAMES):
            angle = "{:03}_{:02}".format(*divmod(azimuths[label], 100))
            parts = [name, "_", origin, "_A_elevDeg_", elevation, "_azCenter_", angle, "_serial_"]
            place = root / rng.choice(["", f"png_images/qpm/{origin}/{name}"])
            write_image(place / spelled(rng, "".join(parts) + "b01.png"), pixels[side, label])
    parts[4] = "030"  # In no protocol.
    write_image(root / (odd_name(rng, parts) + "b01.png"), pixels[0, 0])
    data = must_be_read(load, "sample", as_source(rng, root))
    assert_array_equal([data.train.x[..., 0], data.test.x[..., 0]], pixels.swapaxes(2, 3) ** 2.0)
    assert_allclose(data.test.meta["azimuth_deg"] * 100, azimuths, atol=0.01)


def cvdomes_names(rng, folder):
    root, names = folder / rng.choice(ODD_FOLDERS), ["Camry", "Jeep93"]
    for label, name in enumerate(names):
        for elevation in (30, 40):
            samples = np.full((2, 512), label + elevation, np.complex64)
            dome = Dome((samples,) * 3, DOME_FREQUENCIES_HZ, np.array([0.0, 180]), elevation)
            parts = [name, "_el", f"{elevation:.{rng.choice([0, 1, 4])}f}", ".mat"]
            path = root / rng.choice(["", f"Domes/{name}"]) / spelled(rng, "".join(parts))
            write_cvdomes(path, dome)
    if rng.random() < 0.5:
        shutil.copy(path, root / odd_name(rng, parts))
    options = {"elevations_deg": [30, 40], "azimuth_step_deg": 180, "snr_db": None}
    data = load("afrl_hrrp", as_source(rng, root), "eoc", **options)
    assert data.class_names == names
    # A flat spectrum is one point in the middle cell.
    assert_allclose(data.train.x[:, 72, 0, 0], 30 + data.train.y, rtol=1e-5)
    assert_allclose(data.test.x[:, 72, 0, 0], [40, 40, 41, 41], rtol=1e-5)


def assert_holds(path, x, names, **options):
    data = load("custom", path, "test_only", **options)
    assert data.test.x.shape == x.shape, (data.test.x.shape, x.shape)
    assert_allclose(data.test.x, x, rtol=1e-6)
    assert np.take(data.class_names, data.test.y).tolist() == names


def write_table(rng, path):
    count, cells = rng.choice([4, 7, 70]), rng.choice([6, 9, 40])
    x = np.random.default_rng(rng.getrandbits(9)).random((count, cells)) * rng.choice([1, 5000])
    x = x.round(rng.choice([1, 3, 6])) if rng.random() < 0.8 else (99 * x).astype(int)
    classes = rng.choice([CLASSES, ["0", "1", "2"], ["1", "2"], ["2S1", "T72"], ["y", "n"]])
    names = [classes[row % len(classes)] for row in range(count)]
    delimiter = rng.choice(",,;\t| ")
    point = rng.choice(".,") if delimiter in ";\t" else "."
    title = rng.choice(["cell_{}", "{}", "X{}", "bin {}", "r({})", "Var{}", "{}.5 m", None, None])
    first = rng.choice([0, 1])
    columns = [
        [(title or "").format(cell + first), *(str(v).replace(".", point) for v in x[:, cell])]
        for cell in range(cells)
    ]
    called = rng.choice(["label", "Class", "y", "vehicle"])
    columns.insert(rng.choice([0, cells]), [called, *names])
    if title and rng.random() < 0.3:
        columns.insert(0, [rng.choice(["", "id", "Unnamed: 0"]), *map(str, range(count))])
    if title and rng.random() < 0.3:
        columns.append(["azimuth", *(str(row % 3 * 10) for row in range(count))])
    rows = list(zip(*columns, strict=True))[not title :]
    rows[:0] = rng.choice([[], [], [["Trial of 3 May"], []], [["Site", "Kiel"]]])
    rows.insert(rng.randrange(len(rows)), rng.choice([[], [""] * cells]))
    with path.open("w", encoding=rng.choice(["utf-8", "utf-8-sig"]), newline="") as file:
        ending, quoting = rng.choice(["\n", "\r\n"]), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(
            rows
        )
    return x[..., None], names


def tables(rng, folder):
    x, names = write_table(rng, folder / "a.csv")
    if x.dtype.kind == "i":  # Whole numbers may not show which column holds the labels.
        assert_holds(folder / "a.csv", x, names)
    else:
        must_be_read(assert_holds, folder / "a.csv", x, names)


def layouts(rng, folder):
    count, cells = rng.choice([6, 9, 16, 40]), rng.choice([9, 16, 33])
    z, chips = complex_noise(0, count, cells, 3), np.abs(complex_noise(1, count, cells, cells + 1))
    pairs = np.stack([z.real, z.imag], axis=-1)
    stored, x = rng.choice(
        [
            (z, pairs),
            (pairs, pairs),
            (z[..., [0, 1, 1, 2]], pairs),
            (z[..., 0], np.abs(z[..., :1])),
            (np.abs(z[..., 0]), np.abs(z[..., :1])),
            (np.abs(z[..., :2]), np.abs(z[..., :2])),
            (chips, chips[..., None]),
            (chips * 1j, chips[..., None]),
        ]
    )
    if x.shape[-1] == 1 and x.ndim == 4:  # Nothing tells a chip's rows from its columns.
        stored = np.moveaxis(stored, 0, rng.choice([0, -1]))
    else:
        stored = stored.transpose(rng.sample(range(stored.ndim), stored.ndim))
    if rng.random() < 0.2 and x.shape[2:] != (2,):  # (cells, 1, 2) means one complex channel.
        stored = np.expand_dims(stored, rng.randrange(stored.ndim))
    y, first = np.arange(count) % 3, rng.choice([0, 1])
    names = np.take(CLASSES, y).tolist()
    called = rng.choice(["y", "labels", "Class", "kind", "gt"])
    labels, names = rng.choice(
        [
            ({called: names}, names),
            ({called: (y + first)[:, None] * 1.0}, list(map(str, y + first))),
            ({called: y + first, rng.choice(["classNames", "classes"]): CLASSES[:3]}, names),
            ({called: np.eye(3)[y].T if first else np.eye(3)[y]}, list(map(str, y))),
        ]
    )
    others = {
        "fc": 9.6e9,
        "note": "trial",
        "range_m": np.linspace(-3, 3, cells),
        "bins": np.arange(cells),
        "azimuth": np.arange(count) % 4 * 90,
        "ids": np.arange(count) + 100,
        "names": [f"file {row}" for row in range(count)],
        "window": np.hanning(cells),
        "n_train": 4,
        "n_test": 2,
        "numClasses": 3,
    }
    variables = {rng.choice(["x", "hrrp", "data"]): stored, **labels}
    variables |= rng.sample(list(others.items()), rng.randrange(5))
    variables = dict(rng.sample(list(variables.items()), len(variables)))
    if write := rng.choice([None, write_mat5, write_mat73]):
        path = write(folder / "a.mat", rng.choice([variables, {"trial": variables}]))
    else:
        np.savez(path := folder / "a.npz", **variables)
    if count in (cells, cells + 1):
        assert_holds(path, x, names)
    else:
        must_be_read(assert_holds, path, x, names)


def odd_array(rng, sides=(0, 1, 1, 2, 3, 4, 6, 6, 9), rank=4):
    shape = [rng.choice(sides) for _ in range(rng.randrange(rank + 1))]
    values = np.random.default_rng(0).integers(0, rng.choice([1, 2, 3, 99]), shape)
    kinds = ["f8", "f8", "f2", "c8", "u1", "u8", "?", "U3", "S2", "M8[s]", "i4,i4", ">f4"]
    with warnings.catch_warnings(action="ignore"):
        values = values * rng.choice([1, 1, 1.5, -1, np.nan, 1e300])
        return np.asarray(values).astype(rng.choice(kinds))


def some_of(rng, choices, most):
    names = rng.sample(list(choices), rng.randrange(most + 1))
    return {name: rng.choice(choices[name]) for name in names}


def read_somehow(rng, source, shapes, **options):
    """Reads as `train` or `predict` does. Nothing is right but our own error, or finite samples."""
    if rng.random() < 0.25:
        options = {name: value for name, value in options.items() if name in VALUE_OPTIONS}
        batches = [x for _, x in read_inputs(source, rng.choice(shapes), **options)]
    else:
        data = load("custom", source, rng.choice([None, None, "test_only"]), **options)
        json.dumps(inspect(data), allow_nan=False)
        batches = [data.train.x, data.test.x]
    assert all(x.dtype == np.float32 and np.isfinite(x).all() for x in batches)


def odd_arrays(rng, folder):
    names = ["x", "y", "x_train", "y_train", "x_test", "y_test", "classes", "hh", "vv", "re", "im"]
    names += ["split", "azimuth_deg", "elevation_deg", "run", "keras_radar", "labels"]
    for name in rng.choice([["a"], ["a", "b"], ["car/a", "van/a"], ["train", "test"]]):
        good = (
            {"x": np.abs(complex_noise(0, 6, 9)), "y": np.arange(6) % 2}
            if rng.random() < 0.6
            else {}
        )
        odd = {key: odd_array(rng) for key in rng.sample(names, rng.randrange(4))}
        np.savez(made(folder / f"{name}.npz"), **(good | odd))
    choices = {
        "variable": ["x", "hh,vv", "y", "x,y", ""],
        "labels": ["y", "x", "-1", "file-names", "folder-names", "variable-names"],
        "sample_axis": [0, 1, -1, 3, "none"],
        "groups": ["run", "file", "folder", "x"],
        "test_variable": ["x_test", "hh"],
        "polarisations": ["HH", "VV,HH"],
    }
    read_somehow(rng, folder, [(9, 1), (None, None, 1)], **some_of(rng, choices, 2))


ODD_OPTIONS = {
    "values": ["db", "power", "amplitude"],
    "channels": [
        "re,im",
        "magnitude,phase",
        "VH,VV",
        "span",
        "a,b,c",
        "hh_re,hh_im,vv_re,vv_im",
        ",",
    ],
    "polarisations": ["HH", "VV,HH", "VV,HV,HH", ""],
    "pixel_m": [0.2, (0.1, 0.3), 1e-4, 1e3],
    "radar_side": ["left", "top"],
    "depression_deg": [0, 80],
    "variable": ["x", "x,x", "freq", ""],
}
FACT_NAMES = [
    *("freq", "freq_ghz", "f", "pixel_m", "range_pixel_spacing", "azimuth_pixel_spacing"),
    *("radar_side", "depression_deg", "azimuth_deg", "track", "split", "test_idx", "is_train"),
    *("class_names", "label", "folder", "index", "mag", "phase", "x_re", "x_im", "complex_img"),
]


def odd_facts(rng):
    """Returns variables that the reader gives a meaning to, with values of any kind."""
    likely = [0.2, 0.3, [0.2, 0.5], 1e-4, 900, "left", "", 17, 80, -15, 1e300, np.inf, [1, 4]]
    likely += [np.linspace(*ends, 20) for ends in ((9, 10), (1e10, 9e9), (-1, 1), (0, 1e-9))]
    likely += [np.arange(20) ** 2, ["train", "test"] * 3, ["a", "b"], np.arange(6) // 2]
    return {
        name: rng.choice(likely) if rng.random() < 0.6 else odd_array(rng, (0, 1, 2, 6, 20), 2)
        for name in rng.sample(FACT_NAMES, rng.randrange(4))
    }


def write_variables(rng, path, variables):
    """Writes arrays in a format that can hold them, and returns the file."""
    arrays = {name: np.asarray(value) for name, value in variables.items()}
    suffix = rng.choice([".npz", ".NPZ", ".mat", ".h5"])
    if any(array.dtype.kind == "M" for array in arrays.values()):
        suffix = ".npz"
    with made(path := path.with_suffix(suffix)).open("wb+") as file:
        if suffix == ".h5":
            with h5py.File(file, "w") as root:
                for name, array in arrays.items():
                    place = root.attrs if array.size < 3 and rng.random() < 0.5 else root
                    place[name] = array.astype("S") if array.dtype.kind == "U" else array
        else:
            scipy.io.savemat(file, arrays) if suffix == ".mat" else np.savez(file, **arrays)
    return path


def sweeps_and_chips(rng, folder):
    shape = rng.choice(
        [(20,), (20, 2), (20, 3), (20, 20), (20, 20), (20, 9, 2), (20, 20, 3), (150, 9)]
    )
    z = complex_noise(0, 6, *shape)
    x = rng.choice(
        [z, z, z.real, np.abs(z), np.abs(z), 0 * z, 1e37 * z, np.abs(9 * z).astype("u1")]
    )
    band = {"freq": np.linspace(9e9, 1e10, 20)} if len(shape) < 3 and rng.random() < 0.4 else {}
    for name in rng.choice([["a"], ["a", "b"], ["train", "test"]]):
        write_variables(rng, folder / name, {"x": x, "y": np.arange(6) % 2} | band | odd_facts(rng))
    choices = ODD_OPTIONS | {
        "frequencies": ["freq", "f", "none", "9:10", "0:1e99", "1e10:9e9", "x", "0"],
        "window": ["hann", "taylor"],
        "chip_size": [5, 16, (5, 40), [], "9"],
        "split": ["none", "from-1", "track=1", "track", "=", "test_idx=from-0"],
        "groups": ["track", "none", "0", "."],
        "labels": ["0:", ":", "9" * 5000, "0,1", "track"],
    }
    options = ({"frequencies": "freq"} if band else {}) | some_of(rng, choices, 2)
    if rng.random() < 0.2:  # As a plan may have it.
        name = rng.choice([*choices, "pattern", "sample_axis", "test_variable", "test_source"])
        options[name] = rng.choice([0, 1, True, 1.5, "", [], [[1, 2]], ["a", 1], {"a": 1}])
    read_somehow(rng, folder, [(20, 1), (20, 2, 2), (16, 3, 2), (None, None, 1)], **options)


def odd_tables(rng, folder):
    titles = ["label", "y", "file", "id", "split", "run", "freq", "re", "im", "", "hh_0", "c1_2"]
    titles += [*FACT_NAMES, "values", "column 1", "cell_1", "1e999"]
    cells = [*ODD_VALUES, "a", "train", "test", "a.npy", "../a.csv", "/", "Total", "#", "1,5", "1i"]
    rows = [["label", *(f"cell_{at}" for at in range(6))]][: rng.random() < 0.7]
    rows += [["ab"[row % 2], *(f"{rng.random():.2f}" for _ in range(6))] for row in range(8)]
    for _ in range(rng.randrange(1, 4)):
        at, change = rng.randrange(7), rng.randrange(5)
        if change == 0:
            rng.choice(rows)[at : at + 1] = [rng.choice(cells)] * rng.randrange(3)
        elif change == 1:
            rows[0][at : at + 1] = [rng.choice(titles)]
        elif change == 2:
            values = rng.sample(cells, 2)
            for number, row in enumerate(rows):
                row.insert(at, rng.choice(values if number else titles))
        else:
            rows = rows[: at + 1] if change == 3 else [row[: at + 1] for row in rows]
    delimiter = rng.choice(",,;\t ")
    (folder / "a.csv").write_text("\n".join(map(delimiter.join, rows)))
    np.save(folder / "a.npy", np.ones(9))
    choices = {"labels": ["0", "-1", "0:2", "y", "label"], "groups": ["1", "run"], "split": ["1=a"]}
    read_somehow(rng, folder / "a.csv", [(6, 1), (9, 1)], **some_of(rng, choices, 1))


def odd_trees(rng, folder):
    """Files under any names, with or without a list of them and a pattern."""
    names = [*ODD_FOLDERS, "train", "test", "val", "car_train", "car_test", "van_1", "van_2", "17"]
    names += [
        "run1",
        "labels",
        "classes",
        "x",
        "²",
        "a" * 60,
        "a_" * 30,
        "1" * 40,
        " ",
        "\n",
        "\udcff",
    ]
    usual = [["train", "test"], ["car", "van"], ["car_train", "car_test", "van_train", "van_test"]]
    levels = [
        rng.choice([*usual, *(rng.sample(names, count) for count in (1, 2, 2, 2))])
        for _ in range(rng.randrange(4))
    ]
    stems, root = rng.sample(names, 2), folder / "data"
    suffix, pixels = rng.choice([".png", ".npy"]), np.random.default_rng(0).integers(1, 255, (6, 6))
    paths = ["/".join(parts) + suffix for parts in itertools.product(*levels, stems)]
    paths += [f"{rng.choice(names)}/" * rng.randrange(2) + rng.choice(names) + suffix]
    for path in paths:
        (np.save if suffix == ".npy" else write_image)(made(root / path), pixels.astype("u1"))
    if rng.random() < 0.4:
        titles = rng.sample(["label", "split", "run", "pixel_m", "folder", "depression_deg"], 2)
        values = [rng.sample([*names, *ODD_VALUES], 2) for _ in titles]
        rows = [[path, *map(rng.choice, values)] for path in [*paths, rng.choice(ODD_VALUES)]]
        listing = root / rng.choice(["list.csv", "train.txt", "labels.csv"])
        with listing.open("w", errors="replace", newline="") as file:
            csv.writer(file).writerows([["file", *titles]][: rng.random() < 0.8] + rows)
    pieces = [
        "*",
        "*",
        "**",
        "**/",
        "/",
        "#",
        "?",
        "_",
        "a",
        ".*",
        "{label}",
        "{label}/",
        "{split}/",
    ]
    pieces += ["{group}", "{folder}", "{pixel_m}", "{azimuth_deg}", "{", "{}", "{1}", "[a-z]", "\\"]
    patterns = ["".join(rng.choices(pieces, k=count)) + "*" for count in (1, 2, 3, 4)]
    patterns += [rng.choice(["*", "*a", "*_", "**/", "#", "*?"]) * rng.choice([9, 30, 3000]) + "!"]
    choices = {
        "labels": ["file-names", "folder-names", "label", "run"],
        "groups": ["folder", "file", "none"],
        "split": ["none", "val", "17"],
        "test_source": [root, root / paths[0], (root / paths[0]).parent],
    }
    options = some_of(rng, choices, 2) | some_of(rng, {"pattern": patterns}, 1)
    source = as_source(rng, root) if "\udcff" not in "".join(paths) else root
    read_somehow(rng, source, [(None, None, 1)], **options)


def read_scene(path, **options):
    """Reads as `detect` does, but only the first strip: a damaged size may be a fair one."""
    with open_scene(path, options, {}) as scene:
        next(scene.cell_strips(4))
        assert np.isfinite(scene.chip(np.array(scene.shape) - 3, 24, 24)).all()
        if scene.raster.locate:
            assert scene.raster.locate(np.array([[3.0, 4.0]])).shape == (1, 2)


def odd_scenes(rng, folder):
    x = odd_array(rng, (1, 2, 3, 9, 20, 20, 20, 33, 33))
    x = x if x.ndim > 1 else rng.choice([np.abs, np.array])(complex_noise(0, 20, 33))
    if rng.random() < 0.3 and x.dtype.kind in "fuc":
        numbers = [0, 0, 1, 1, 10, 45, 5e5, -1, 1e300, np.nan]
        counts = {"scale": [3, 1], "ties": [6, 6, 24, 5], "matrix": [16, 4]}
        tags = {name: rng.choices(numbers, k=k) for name, k in some_of(rng, counts, 3).items()}
        others = {"epsg": [4326, 32767, 0, 4978], "no_data": [0, -1, "nan", "x", 1e300]}
        write_geotiff(path := folder / "a.tif", x, **tags, **some_of(rng, others, 2))
    elif rng.random() < 0.3:
        np.save(path := folder / "a.npy", x)
    else:
        path = write_variables(rng, folder / "a", {"x": x} | odd_facts(rng))
    read_scene(path, **some_of(rng, ODD_OPTIONS, 1))


def write_any_tiff(rng, path, pixels):
    if rng.random() < 0.4:
        ties = [[x, y, 0, x / 99, y / 99, 0] for x in (0, 20) for y in (0, 20)]
        grid, corner = (
            {"epsg": 4326, "ties": ties},
            {"scale": (1, 1, 0), "ties": (0, 0, 0, 5e5, 0, 0)},
        )
        write_geotiff(path, pixels, no_data=0, **rng.choice([grid, corner]))
    else:
        choices = {"compression": ["zlib", "lzw", "packbits", "zstd"], "tile": [(16, 16)]}
        choices |= {"bigtiff": [True], "rowsperstrip": [7], "metadata": [None]}
        tifffile.imwrite(path, pixels, **some_of(rng, choices, 3))


def damage(rng, path):
    path.write_bytes(damaged(rng, path.read_bytes(), rng.choice([None, None, 300, 2000])))


def damaged_sources(rng, folder):
    x, y = np.abs(complex_noise(0, 6, 20)), np.arange(6) % 2
    kind, options = rng.choice(["h5", "mat", "tif", "tif", "npz", "zip", "tar"]), {}
    path = folder / f"a.{kind}"
    if kind == "h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("trial/x", data=x, compression=rng.choice([None, "gzip"]))
            file["y"], file.attrs["note"] = ["a", "bc"] * 3, "text"
    elif kind == "mat":
        write_mat73(path, {"s": {"x": x * 1j}, "y": ["a", "bc"] * 3})
    elif kind == "tif":
        write_any_tiff(rng, path, rng.choice([x, x * 1j, (99 * x).astype("u2")]))
        options = {"pattern": "{label}.tif"}
    elif kind == "npz":  # The checksum would stop any damage to the file before it is looked at.
        split = Split(x[..., None], y, {"azimuth_deg": y * 1.0})
        portable.write(Dataset(split, split, ["a", "b"]), path)
        arrays = dict(np.load(path))
        header = json.loads(arrays[portable.HEADER].item())
        header |= some_of(rng, dict.fromkeys(header, (None, 1, "a", [], {"a": 1})), 1)
        arrays[portable.HEADER] = json.dumps(header)
        names = [*arrays, "range_m", "clean_test", "meta_train.group", "meta_test.depression_deg"]
        np.savez(
            path, **arrays | {name: odd_array(rng) for name in rng.sample(names, rng.randrange(2))}
        )
    else:
        for name in ("car/1", "car/2", "van/1", "van/2"):
            np.save(made(folder / "in" / name), x[0] + len(name))
        shutil.make_archive(folder / "a", kind, folder / "in")
    if kind != "npz":
        damage(rng, path)
    read_somehow(rng, path, [(20, 1), (None, None, 1)], **options)


def damaged_scenes(rng, folder):
    z = complex_noise(0, 20, 18)
    path = folder / rng.choice(["a.tif", "a.tif", "a.tif", "a.npy", "a.mat", "a.png", "a.nitf"])
    if path.suffix == ".tif":
        write_any_tiff(rng, path, rng.choice([z, np.abs(99 * z).astype("u2")]))
    elif path.suffix == ".mat":
        write_mat73(path, {"x": z, "radar_side": "left", "pixel_m": 0.2})
    elif path.suffix == ".png":
        write_image(path, np.abs(99 * z).astype("u2"))
    else:
        (np.save if path.suffix == ".npy" else write_sicd)(path, z)
    damage(rng, path)
    read_scene(path)


def damaged_files(rng, folder):
    """A format with checksums must give what was written. The others can't tell every change."""
    x = np.random.default_rng(0).integers(1, 255, (8, 12), np.uint8)
    variables = {"x": x * 1j, "y": ["a", "bc"] * 4, "s": {"t": x * 0.5, "u": "text"}}
    kind = rng.choice(
        ["npy", "npz", "mat", "z.mat", "4.mat", "png", "jpg", "tif", "bmp", "csv", "zip", "tar.gz"]
    )
    path = folder / f"a.{kind}"
    if kind in ("zip", "tar.gz"):
        for name in "abc":
            made(folder / "in" / name).write_bytes(x.tobytes())
        shutil.make_archive(folder / "a", "zip" if kind == "zip" else "gztar", folder / "in")
    elif kind == "4.mat":
        scipy.io.savemat(path, {"x": x * 1.0}, format="4")
    elif kind.endswith("mat"):
        write_mat5(path, variables, do_compression=kind == "z.mat")
    elif kind == "csv":
        write_table(rng, path)
    elif kind.startswith("np"):
        (np.save if kind == "npy" else np.savez_compressed)(path, x)
    else:
        write_image(path, x)
    path.write_bytes(damaged(rng, path.read_bytes(), rng.choice([None, 300])))
    if kind in ("zip", "tar.gz"):
        assert [entry.read() for entry in walk([path])] == [x.tobytes()] * 3
    elif kind == "npz":
        assert_array_equal(next(read_inputs(path, (12, 1)))[1][..., 0], x)
    elif kind == "png":
        assert_array_equal(io.read_image(path), x)
    elif kind == "z.mat":
        assert_array_equal(io.read_mat(path).get("x", x * 1j), x * 1j)
    else:
        options = {"variable": "x"} if "mat" in kind else {}
        options |= {} if kind == "csv" else {"labels": "file-names", "sample_axis": 0}
        data = load("custom", path, "test_only", **options)
        assert np.isfinite(data.test.x).all()


FUZZERS = {
    fuzzer.__name__: fuzzer
    for fuzzer in (
        *(mstar_header, mstar_paths, sample_names, cvdomes_names),
        *(tables, layouts, odd_arrays, damaged_files),
        *(sweeps_and_chips, odd_tables, odd_trees, odd_scenes, damaged_sources, damaged_scenes),
    )
}


def run(name, count, first=0):
    outcomes = collections.Counter()
    for seed in range(first, first + count):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_A_CASE)  # Its signal ends the process.
        with tempfile.TemporaryDirectory() as folder:
            try:
                FUZZERS[name](Random(seed), Path(folder))
                outcome = "right"
            except KerasRadarError as error:
                outcome = "wrong" if "more memory" in str(error) else "refused"
            except Exception:
                outcome = "wrong"
                traceback.print_exc(limit=-2)
        if outcome == "wrong":
            print(f"{name} failed with the seed {seed}.", file=sys.stderr)
        outcomes[outcome] += 1
    return outcomes


if __name__ == "__main__":
    cap_memory()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    counts = run(sys.argv[1], *map(int, sys.argv[2:]))
    print(json.dumps(counts))
    sys.exit(bool(counts["wrong"]))
