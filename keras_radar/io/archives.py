"""The members of zip files and tar archives. None is ever written to disk."""

import functools
import io
import re
import stat
import tarfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from keras_radar.errors import DataError, DataWarning
from keras_radar.io import limits

ARCHIVE_SUFFIX = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)

Opener = Callable[[], IO[bytes]]

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_TAR_EXTRA_BYTES = 1 << 20  # Far more than a long name, or the padding at the end, takes.


class _Member(NamedTuple):
    """A file, or without `open`, a link or a device."""

    name: str
    size: int
    open: Opener | None


def members(name: str, file: IO[bytes]) -> Iterator[tuple[list[str], Opener]]:
    """Yields each file's path in parts, and what opens it until the next one is asked for.

    Symbolic links, and paths that lead out of the archive, are left out with a warning.

    Args:
        name: The archive's path, for its suffix and for messages.
        file: Its content.
    """
    packed = limits.size_of(file)
    listing = _zip_members if name.lower().endswith(".zip") else _tar_members
    outside, nested, total = [], {}, 0
    for member in listing(name, file, functools.partial(_check_totals, name, packed)):
        parts = [part for part in re.split(r"[/\\]", member.name) if part not in ("", ".")]
        total += member.size
        if member.open is None or ".." in parts:
            outside.append(member.name)
        elif ARCHIVE_SUFFIX.search(member.name):
            nested[member.name] = member.size
        elif parts:
            limits.check_declared_bytes(f"{name}/{member.name}", member.size)
            yield parts, member.open
    if outside:
        message = f"Links, and paths that lead out of {name}, are left out: {len(outside)}"
        remedy = "Pack the files themselves, from the folder above them."
        warnings.warn(f"{message}, such as {outside[0]!r}. {remedy}", DataWarning, stacklevel=2)
    if 2 * sum(nested.values()) > total:  # Small ones are tools and documents.
        message = f"Archives inside {name}, such as {next(iter(nested))!r}, are not opened."
        warnings.warn(f"{message} Unpack the outer one.", DataWarning, stacklevel=2)


def _check_totals(name: str, packed: int, count: int, unpacked: int) -> None:
    limits.check_expansion(name, unpacked, packed)
    if count > limits.MAX_MEMBERS:
        raise DataError(
            f"{name} has more than the {limits.MAX_MEMBERS:,} members that an archive may have. "
            "Unpack it, or split it into several."
        )


def _zip_members(
    name: str, file: IO[bytes], check: Callable[[int, int], None]
) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as zipped:
        listed = zipped.infolist()
        check(len(listed), sum(info.file_size for info in listed))
        # `zipfile` trusts a member's size, and a comment that has swallowed other members.
        size = limits.size_of(file)
        if any(info.compress_size > size or b"PK\1\2" in info.comment for info in listed):
            raise ValueError("its list of members is damaged")
        if any(info.compress_type not in _ZIP_METHODS or info.flag_bits & 1 for info in listed):
            raise DataError(
                f"{name} is packed in a way that Python can't read, such as Deflate64 or with a "
                "password. Unpack it, and give the folder."
            )
        for info in sorted(listed, key=lambda info: info.filename.lower()):
            if stat.S_ISLNK(info.external_attr >> 16):
                yield _Member(info.filename, 0, None)
            elif not info.filename.endswith(("/", "\\")):
                yield _Member(info.filename, info.file_size, functools.partial(zipped.open, info))


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """Refuses a gigantic long name or attribute, which `tarfile` would read whole."""
        if not (self.isreg() or 0 <= self.size <= _TAR_EXTRA_BYTES):
            raise ValueError(f"a header declares {self.size:,} bytes")
        return super()._proc_member(tar)  # type: ignore[misc]


def _tar_members(
    name: str, file: IO[bytes], check: Callable[[int, int], None]
) -> Iterator[_Member]:
    files: dict[str, tarfile.TarInfo] = {}
    unpacked = 0
    with tarfile.open(fileobj=file, tarinfo=_TarHeader) as tar:
        for count, member in enumerate(tar, 1):
            stored = files.get(member.linkname, member) if member.islnk() else member
            unpacked += stored.size + member.offset_data - member.offset
            check(count, unpacked)
            if stored.isfile():
                files[member.name] = stored
                yield _Member(member.name, stored.size, _read_once(tar, stored))
            elif not member.isdir():
                yield _Member(member.name, 0, None)
        # `tarfile` takes a damaged header for the end, and stops short of the checksum.
        padding = tar.fileobj.read(_TAR_EXTRA_BYTES)
        if not padding or any(padding):
            raise ValueError(f"it breaks off after {len(files):,} files")


def _read_once(tar: tarfile.TarFile, member: tarfile.TarInfo) -> Opener:
    """A step back in a compressed archive would decompress it from its start again."""
    content = functools.cache(lambda: tar.extractfile(member).read())  # type: ignore[union-attr]
    return lambda: io.BytesIO(content())
