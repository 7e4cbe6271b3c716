"""MATLAB files, v4 to v7.3, and plain HDF5 files, which v7.3 is a form of."""

import io
import math
import re
import struct
import warnings
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import scipy  # Its parts are slow to import, and load on first use.

from keras_radar.errors import DataError, DataWarning
from keras_radar.io.limits import check_declared_bytes, check_expansion, reading, size_of
from keras_radar.io.mat5 import checked_variables
from keras_radar.io.tree import Entry, File

_V5, _HDF5 = 1, 2
_SAVE_INSTEAD = {
    "string": "cellstr",
    "categorical": "cellstr",
    "table": "table2struct",
    "sparse matrix": "full",
}
_TEXT = re.compile(rb"(?!MATLAB)[\s!-~]{20,}")


class _Object(NamedTuple):
    """An instance of a class, which only MATLAB can read."""

    kind: str


class _CheckedHeaps:
    """An HDF5 file for h5py, whose library loops forever on a heap of text with zeros in it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.seek, self.tell, self._file = file.read, file.seek, file.tell, file

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), self._file.readinto(buffer)  # type: ignore[attr-defined]
        if bytes(memoryview(buffer)[:8]) == b"GCOL\1\0\0\0":
            self.seek(start + 8)
            at, end = start + 16, start + int.from_bytes(self.read(8), "little")
            while at + 16 <= end:
                self.seek(at)
                number, size = struct.unpack("<H6xQ", self.read(16))
                if not (number or size):
                    raise ValueError("its text is damaged")
                at += 16 + size + -size % 8 if number else size  # Number 0 is the free space.
            self.seek(start + count)
        return count


def read_mat(
    path: File, *, stack_matrices: bool = True, left_out: dict[str, str] | None = None
) -> dict[str, np.ndarray]:
    """Reads every variable of a MAT file.

    Args:
        path: The file.
        stack_matrices: Whether a cell array of equally shaped matrices becomes one array.
        left_out: If given, it gets the name of each variable that is warned of, and the reason.

    Returns:
        Arrays by name, with the axes that MATLAB shows, in every version. A struct's fields are
        named `struct.field`. Text and cells of text become 1-D arrays of strings, and cells of
        equally shaped arrays are stacked along a new first axis. Other cells are named as MATLAB
        indexes them: `data{1}` or `data{:,1}`. Objects and empty or sparse arrays are left out.
    """
    entry = Entry.of(path)
    with reading(entry.path, "a MAT file"), entry.open() as file:
        if _TEXT.fullmatch(entry.read(128)):
            raise DataError(
                f"{entry.path} is text, as `save -ascii` writes, and no MAT file. Give it the "
                "suffix .txt, or save it with -v7."
            )
        version = scipy.io.matlab.matfile_version(file)[0]
        if version == _HDF5:
            variables = _read_hdf5(entry.path, file)
        elif version == _V5:
            parts = checked_variables(entry.path, file)
            variables = dict(pair for part in parts for pair in _read_classic(part))
        else:  # A read from memory takes no more than is there, whatever the file declares.
            variables = dict(_read_classic(io.BytesIO(file.read())))
        return _flatten(variables, stack_matrices, {} if left_out is None else left_out)


def read_hdf5(path: File, *, max_values: float = math.inf) -> dict[str, np.ndarray]:
    """Reads the datasets of an HDF5 file, and its own attributes. A group's are `group.name`.

    Args:
        path: The file.
        max_values: Datasets with more values than this are left out.
    """
    entry = Entry.of(path)
    with reading(entry.path, "an HDF5 file"), entry.open() as file:
        return _flatten(_read_hdf5(entry.path, file, max_values), True, {})


def _read_classic(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    for name, value in scipy.io.loadmat(file).items():
        if name == "None" and isinstance(value, scipy.io.matlab.MatlabOpaque):
            name = value[0][0].decode()  # SciPy keeps an object's name in its first field.
        if not name.startswith("__"):
            yield name, value


def _read_hdf5(path: object, file: IO[bytes], max_values: float = math.inf) -> dict[str, Any]:
    import h5py

    size, declared, visits = size_of(file), 0, 0

    def members(group: Any) -> dict[str, Any]:
        own = (n for n in group if isinstance(group.get(n, getlink=True), h5py.HardLink))
        return {name: value(group[name]) for name in own if not name.startswith("#")}

    def value(node: Any) -> Any:
        nonlocal declared, visits
        if (visits := visits + 1) > size / 8:  # Each link takes more room than that.
            raise ValueError("its links lead to the same data over and over")
        marks = set(node.attrs)
        if "MATLAB_object_decode" in marks:
            return _Object(np.asarray(node.attrs["MATLAB_class"]).astype(str).item())
        if marks & {"MATLAB_empty", "MATLAB_sparse"}:
            return _Object("sparse matrix") if "MATLAB_sparse" in marks else None
        if isinstance(node, h5py.Group):
            return members(node)
        if not isinstance(node, h5py.Dataset) or not 0 < (node.size or 0) <= max_values:
            return None
        if node.external or node.is_virtual:
            raise DataError(f"{path} keeps {node.name} in another file. Save it as one file.")
        declared += node.nbytes
        check_declared_bytes(path, declared)
        check_expansion(path, declared, size)
        if h5py.check_string_dtype(node.dtype):
            return _as_text(node[()])
        array = np.asarray(node[()])
        if "MATLAB_class" in marks or node.file.userblock_size:  # Its axes are held in reverse.
            array = array.T
        if array.dtype.names == ("real", "imag"):
            return array["real"] + 1j * array["imag"]
        if h5py.check_ref_dtype(node.dtype):
            return np.frompyfunc(lambda reference: value(node.file[reference]), 1, 1)(array)
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
        return array

    with h5py.File(_CheckedHeaps(file), "r") as root:
        attributes = {name: np.asarray(item) for name, item in root.attrs.items()}
        texts = {n: _as_text(a) for n, a in attributes.items() if a.dtype.kind in "OS"}
        return attributes | texts | members(root)


def _as_text(stored: Any) -> np.ndarray:
    """Returns UTF-8 as text. Other bytes become escapes, so that two names stay two."""
    cells = np.ravel(stored).tolist()
    texts = [c.decode(errors="backslashreplace") if isinstance(c, bytes) else str(c) for c in cells]
    return np.array(texts, str)


def _flatten(
    variables: dict[str, Any], stack_matrices: bool, left_out: dict[str, str]
) -> dict[str, np.ndarray]:
    arrays = {}
    for name, value in variables.items():
        if isinstance(value, scipy.io.matlab.MatlabOpaque):
            value = _Object(np.asarray(value[0][-2]).astype(str).item())
        elif scipy.sparse.issparse(value):
            value = _Object("sparse matrix")
        if isinstance(value, _Object):
            if value.kind in _SAVE_INSTEAD:  # It names no file, so that Python shows it once.
                left_out[name] = (
                    f"The variable {name} is a MATLAB {value.kind}, so it is left out. If it holds "
                    f"samples, labels or class names, save {_SAVE_INSTEAD[value.kind]}({name})."
                )
                warnings.warn(left_out[name], DataWarning, stacklevel=1)
        elif (array := _plain(value, stack_matrices)) is not None:
            arrays[name] = array
        else:
            parts = {name + key: part for key, part in _parts(value)}
            arrays |= _flatten(parts, stack_matrices, left_out)
    return arrays


def _parts(value: Any) -> list[tuple[str, Any]]:
    """Returns the fields of a struct or the cells of a cell array, each with how it is indexed."""
    if isinstance(value, dict):
        return [(f".{field}", part) for field, part in value.items()]
    if not isinstance(value, np.ndarray) or value.size == 0:
        return []
    if fields := value.dtype.names:
        return [(f".{f}", value[f].item() if value.size == 1 else value[f]) for f in fields]
    if value.dtype.kind != "O":
        return []
    if value.ndim == 2 and min(value.shape) > 1:  # Such as a sample and its label in each row.
        form, lines = ("{:,%d}", value.T) if len(value) >= len(value.T) else ("{%d,:}", value)
        return [(form % number, line) for number, line in enumerate(lines, 1)]
    return [(f"{{{number}}}", cell) for number, cell in enumerate(value.ravel(order="F"), 1)]


def _plain(value: Any, stack_matrices: bool) -> np.ndarray | None:
    """Returns `value` as an array of numbers or strings, if it can be one."""
    if not isinstance(value, np.ndarray) or value.size == 0:
        return None
    if value.dtype.kind == "U":
        return np.char.rstrip(value.ravel())  # MATLAB pads the rows of a character matrix.
    if value.dtype.kind == "O":
        cells = [_plain(cell, stack_matrices) for cell in value.ravel(order="F")]
        arrays = [cell.squeeze() for cell in cells if cell is not None]
        forms = {(array.shape, array.dtype.kind == "U") for array in arrays}
        alike = len(arrays) == len(cells) and len(forms) == 1
        return np.stack(arrays) if alike and (stack_matrices or arrays[0].ndim < 2) else None
    return value if value.dtype.kind in "biufc" else None
