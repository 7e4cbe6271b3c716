"""Files that declare or unpack to far more than they hold."""

import io
import struct
import tarfile
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import pytest
from PIL import Image

from keras_radar.datasets import load
from keras_radar.errors import DataError
from keras_radar.io import limits
from tests.made_up_files import made, write_mat5, write_mat73, write_native

SIDE = 60_000
ZEROS = np.zeros((2048, 1024))


def picture(kind):
    Image.new("L", (21, 23)).save(content := io.BytesIO(), kind)
    return content.getvalue()


def png(path, side=SIDE):
    content = picture("PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def jpeg(path):
    sides = struct.pack(">HH", 23, 21), struct.pack(">HH", SIDE, SIDE)
    path.write_bytes(picture("JPEG").replace(*sides))


def tiff(path):
    content = picture("TIFF")
    for side in (21, 23):
        content = content.replace(struct.pack("<II", 1, side), struct.pack("<II", 1, SIDE))
    path.write_bytes(content)


def npy_header():
    header = {"descr": "<f8", "fortran_order": False, "shape": (SIDE, SIDE)}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    return content.getvalue()


def npz(path):
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("x.npy", npy_header())


def mat5(path, value, shape):
    """Compresses a struct whose field declares a gigantic shape in place of `shape`."""
    content = write_mat5(path, {"s": {"x": value}}).read_bytes()
    body = content[128:].replace(struct.pack("<II", *shape), struct.pack("<II", SIDE, SIDE))
    packed = zlib.compress(body)
    path.write_bytes(content[:128] + struct.pack("<II", 15, len(packed)) + packed)


def mat73(path):
    with h5py.File(write_mat73(path, {}), "r+") as file:
        file.create_dataset("x", (SIDE // 2, SIDE // 2), "f8", chunks=(8, 8))


def tar_header(path, kind):
    header = tarfile.TarInfo("a.png")
    header.size, header.type = 2**32, kind
    path.write_bytes(header.tobuf(tarfile.GNU_FORMAT) + bytes(1024))


def zeros_in_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("a.png", ZEROS.data)


FILES = [
    ("a.015", lambda p: write_native(p, np.ones((5, 5)), NumberOfRows=SIDE), "60000 x 5 pixels"),
    ("a.png", lambda path: png(path, 5000), "5000 x 5000 pixels"),
    ("a.png", png, "pixels, but a chip has at most 4096"),
    ("a.jpg", jpeg, "pixels, but a chip has at most 4096"),
    ("a.tif", tiff, "60000 x 60000 pixels"),
    ("a.npy", lambda path: path.write_bytes(npy_header()), "truncated"),
    ("a.npz", npz, "truncated"),
    ("a.mat", lambda path: mat5(path, np.ones((3, 7)), (3, 7)), "declares the shape"),
    ("a.mat", lambda path: mat5(path, ["a"] * 7, (1, 7)), "declares the shape"),
    ("a.mat", mat73, "unpacks to"),
    ("a.tar", lambda path: tar_header(path, tarfile.REGTYPE), "unpacks to"),
    ("a.tar", lambda path: tar_header(path, tarfile.GNUTYPE_LONGNAME), "a header declares"),
    ("a.csv", lambda path: path.write_text("1," * 2**18 + "1"), "262,144 columns"),
]


@pytest.mark.parametrize(("name", "write", "message"), FILES)
def test_a_gigantic_size_is_refused_before_memory_is_taken(tmp_path, cli, name, write, message):
    write(path := made(tmp_path / "mes données" / name))
    code, _, error = cli("convert", "--dataset", "custom", "--source", path, "--out", f"{path}.npz")
    assert (code, str(path) in error, list(path.parent.iterdir())) == (2, True, [path])
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=message):
            load("custom", path)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.zip", zeros_in_zip),
        ("a.npz", lambda path: np.savez_compressed(path, x=ZEROS)),
        ("a.mat", lambda path: write_mat5(path, {"s": {"x": ZEROS}}, do_compression=True)),
    ],
)
def test_a_file_that_unpacks_to_far_too_much_is_refused(tmp_path, monkeypatch, name, write):
    monkeypatch.setattr(limits, "ANY_EXPANSION_BYTES", 2**20)
    write(tmp_path / name)
    with pytest.raises(DataError, match="the limit is 500 times its size"):
        load("custom", tmp_path / name)


def test_a_lack_of_memory_is_not_called_damage():
    with pytest.raises(DataError, match="chips needs more memory"), limits.reading("chips", "MAT"):
        np.empty(2**60, np.uint8)


def test_the_docs_state_the_limits(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "data.md").read_text(encoding="utf-8")
    counts = ("MAX_EXPANSION", "MAX_MEMBERS", "MAX_CHIP_SIDE", "MAX_COLUMNS")
    stated = [f"{limits.MAX_ARRAY_BYTES >> 30} GiB", f"{limits.ANY_EXPANSION_BYTES >> 20} MiB"]
    stated += [f"{getattr(limits, name):,}" for name in counts]
    assert [text for text in stated if text not in page] == []
