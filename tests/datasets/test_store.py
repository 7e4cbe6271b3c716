"""Data that is large for the memory there is. Here that memory is made to seem tiny."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import keras_radar
from keras_radar import io
from keras_radar.auditing.leaks import check_duplicates, check_near_duplicates
from keras_radar.datasets import Dataset, Split, load, store
from keras_radar.datasets.folds import make_folds
from keras_radar.errors import DataError, OutputError
from keras_radar.io import memory
from keras_radar.signal import Geometry


@pytest.fixture
def tiny_memory(monkeypatch, tmp_path):
    """Arrays of over 64 KiB are large."""
    monkeypatch.setenv(memory.SCRATCH_VARIABLE, str(tmp_path / "scratch"))
    monkeypatch.setattr(memory, "memory_bytes", lambda: 2**19)
    monkeypatch.setattr(memory, "_SMALL_BYTES", 0)
    monkeypatch.setattr(store, "BLOCK_VALUES", 2**16)


def chips(count, *shape):
    return np.random.default_rng(count).random((count, *shape), np.float32)


def test_the_operations_give_what_numpy_gives_and_leave_no_file(tiny_memory, tmp_path):
    x, mask = chips(300, 20, 20, 1), np.arange(300) % 3 > 0
    results = [
        (store.take(x, mask), x[mask]),
        (store.take(x, np.arange(-1, -200, -1)), x[:-200:-1]),
        (store.apply(np.sqrt, x), np.sqrt(x)),
        (store.as_float32(x.astype(float)), x),
        (store.concatenate([x, x[:7]]), np.r_[x, x[:7]]),
    ]
    for found, expected in results:
        assert store.is_mapped(found)
        store.prefetch(found[:, 3:9], np.array([0, len(found) - 1]))
        np.testing.assert_array_equal(found, expected, strict=True)
    assert not store.is_mapped(store.take(x, np.arange(3)))
    assert not list((tmp_path / "scratch").iterdir())


def test_a_shelf_keeps_the_first_arrays_in_memory_and_the_rest_in_files(tiny_memory):
    arrays = [(99 * chips(at, 7)).astype(["u1", "f4", "c8"][at % 3]).T for at in range(200)]
    kept = list(map(store.Shelf().keep, arrays))
    np.testing.assert_equal(kept, arrays)
    assert 60_000 < sum(x.nbytes for x in kept if not store.is_mapped(x)) <= 2**16


def test_a_disk_without_room_is_named_at_once(tiny_memory):
    with pytest.raises(OutputError, match=r"GB are free.*KERAS_RADAR_SCRATCH"):
        store.allocate((2**30, 2**20))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, np.save])
def test_large_numpy_files_are_mapped(tiny_memory, tmp_path, save, order):
    x, path = chips(50, 30, 30).copy(order), tmp_path / ("a.npy" if save is np.save else "a.npz")
    save(path, x)
    found = io.read_npy(path) if save is np.save else io.read_npz(path)["arr_0"]
    assert store.is_mapped(found)
    assert found.flags.aligned
    np.testing.assert_array_equal(found, x, strict=True)


@pytest.mark.parametrize("shape", [(600, 2, 2), (32, 32, 2), (16, 16, 3, 2)])
def test_a_converted_file_is_mapped_in_place_and_still_checked(tiny_memory, tmp_path, shape):
    splits = (Split(chips(count, *shape), np.arange(count) % 2) for count in (41, 21))
    data = Dataset(*splits, ["a", "b"], geometry=Geometry((0.2, 0.3), "top", 30))
    path = keras_radar.convert(data, tmp_path / "a.npz")
    read = load("custom", path)
    assert (read.fingerprint, read.geometry) == (data.fingerprint, data.geometry)
    assert store.is_mapped(read.train.x)
    assert not (tmp_path / "scratch").exists()
    with np.load(path) as plain:
        np.testing.assert_array_equal(plain["x_test"], data.test.x)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "b.npz").write_bytes(content)
    with pytest.raises(DataError, match="CRC"):
        load("custom", tmp_path / "b.npz")


def test_nothing_holds_a_split_whole(tiny_memory, tmp_path):
    x = chips(100, 256, 256, 1)

    def peak_bytes(count):
        np.savez(path := tmp_path / f"{count}.npz", x=x[:count], y=np.arange(count) % 2)
        tracemalloc.start()
        try:
            data = load("custom", path, chip_size=256)
            make_folds(data, 2)[0](), check_duplicates(data), check_near_duplicates(data)
            assert data.fingerprint
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(10)  # Imports take memory too.
    assert peak_bytes(100) < 0.6 * x.nbytes  # The training split has 0.8 of them.


def test_the_lowest_limit_of_a_control_group_or_its_parents_counts(tmp_path):
    for name, text in {
        "memory.max": "max",
        "job/memory.max": "4096",
        "job/step/memory.max": "max",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory._cgroup_limits("3:cpu:/other\n0::/job/step\n", tmp_path) == [4096]


@pytest.mark.skipif(os.name != "posix", reason="It needs ulimit")
def test_a_limit_on_the_process_counts():
    code = "from keras_radar.io.memory import memory_bytes; print(memory_bytes())"
    command = ["bash", "-c", 'ulimit -d 1000000 && "$0" -c "$1"', sys.executable, code]
    assert int(subprocess.check_output(command)) == 1_024_000_000
