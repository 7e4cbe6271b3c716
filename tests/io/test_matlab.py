import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

from keras_radar.errors import DataError, DataWarning
from keras_radar.io import read_hdf5, read_mat
from tests.made_up_files import complex_noise, write_mat5, write_mat73


@pytest.mark.parametrize("write", [write_mat5, write_mat73])
def test_both_versions_give_the_same_variables(tmp_path, write):
    x = complex_noise(0, 2, 5, 3)
    cells = [np.arange(5.0), np.arange(5.0) + 1]
    variables = {"x": x, "names": ["car", "lörry"], "cells": cells, "s": {"t": {"elev": 30.0}}}
    read = read_mat(write(tmp_path / "a.mat", variables))
    assert set(read) == {"x", "names", "cells", "s.t.elev"}
    np.testing.assert_array_equal(read["x"], x)
    np.testing.assert_array_equal(read["cells"], cells)
    assert read["names"].tolist() == ["car", "lörry"]
    assert read["s.t.elev"].tolist() == [[30]]


def test_character_matrices_lose_their_padding_and_struct_arrays_are_stacked(tmp_path):
    records = np.array([(np.ones(6), "a"), (np.zeros(6), "bb")], [("x", object), ("y", object)])
    scipy.io.savemat(tmp_path / "a.mat", {"names": np.array(["a  ", "bbb"]), "r": records})
    read = read_mat(tmp_path / "a.mat")
    assert read["names"].tolist() == ["a", "bbb"]
    assert read["r.x"].shape == (2, 6)
    assert read["r.y"].tolist() == ["a", "bb"]


def test_a_real_struct_is_read(real_data):
    read = read_mat(real_data / "other" / "data_3dsar_pass1_az001_HH.mat")
    assert read["data.fp"].shape == (read["data.freq"].size, read["data.x"].size)
    assert np.iscomplexobj(read["data.fp"])


@pytest.mark.parametrize("write", [write_mat5, write_mat73])
@pytest.mark.parametrize("kept", [0, 60, 700])
def test_a_truncated_file_is_named(tmp_path, write, kept):
    path = write(tmp_path / "a.mat", {"x": np.ones((20, 20))})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match=r"a\.mat as a MAT file"):
        read_mat(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": (10**6, 10**6), "chunks": (8, 8)}, "limit for one file"),
        ({"shape": (4, 4), "external": "other.bin"}, "in another file"),
    ],
)
def test_data_that_the_file_does_not_hold_is_refused(tmp_path, settings, message):
    path = write_mat73(tmp_path / "a.mat", {})
    with h5py.File(path, "r+") as file:
        file.create_dataset("x", dtype="f8", **settings)
    with pytest.raises(DataError, match=message):
        read_mat(path)


@pytest.mark.parametrize("write", [write_mat5, write_mat73])
def test_cells_that_differ_are_named_as_matlab_indexes_them(tmp_path, write):
    read = read_mat(write(tmp_path / "a.mat", {"c": [np.ones((2, 3)), np.ones((2, 4)), "text"]}))
    assert {name: array.shape for name, array in read.items()} == {
        "c{1}": (2, 3),
        "c{2}": (2, 4),
        "c{3}": (1,),
    }


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def test_an_object_is_named_and_the_rest_is_read(tmp_path):
    old = write_mat5(tmp_path / "a.mat", {"x": np.ones((1, 6), np.uint32)})
    texts = b"".join(element(1, text) for text in (b"labels", b"MCOS", b"categorical"))
    opaque = element(6, struct.pack("<II", 17, 0)) + texts + old.read_bytes()[128:]
    old.write_bytes(old.read_bytes() + element(14, opaque))
    new = write_mat73(tmp_path / "b.mat", {"x": np.ones(6), "labels": np.ones(6, np.uint32)})
    with h5py.File(new, "r+") as file:
        file["labels"].attrs.update(MATLAB_class=np.bytes_("categorical"), MATLAB_object_decode=3)
    for path in (old, new):
        with pytest.warns(DataWarning, match=r"MATLAB categorical.* cellstr\(labels\)"):
            assert list(read_mat(path)) == ["x"]


def test_files_that_matlab_wrote_pass_the_checks():
    paths = sorted(Path(scipy.io.matlab.__file__).parent.glob("tests/data/test*_[4-7].*.mat"))
    if not paths:
        pytest.skip("This SciPy has no test data")
    read = {path.name: read_mat(path) for path in paths}
    for version in ("6.1_SOL2", "7.4_GLNX86"):  # Big-endian, and compressed.
        assert read[f"teststructnest_{version}.mat"]["teststructnest.two.three"] == "number 3"


def test_odd_members_of_an_hdf5_file_do_not_keep_the_rest_from_being_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"], file["type"], file["blank"] = [1, 2], np.dtype("f4"), h5py.Empty("f4")
        file["latin"], file.attrs["site"] = np.bytes_(b"Citro\xebn"), np.bytes_("Orléans".encode())
    found = {name: array.tolist() for name, array in read_hdf5(tmp_path / "a.h5").items()}
    assert found == {"x": [1, 2], "latin": ["Citro\\xebn"], "site": ["Orléans"]}


def test_hdf5_links_that_double_at_each_level_are_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as group:
        for _ in range(30):
            group["twin"] = group.create_group("own")
            group = group["own"]
    with pytest.raises(DataError, match="over and over"):
        read_hdf5(tmp_path / "a.h5")


def test_zeros_in_the_text_of_an_hdf5_file_are_named(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["names"] = names = [f"class {number}" for number in range(500)]
    assert read_hdf5(path)["names"].tolist() == names
    at = (content := path.read_bytes()).index(b"GCOL") + 16
    path.write_bytes(content[:at] + bytes(16) + content[at + 16 :])
    with pytest.raises(DataError, match="text is damaged"):
        read_hdf5(path)
