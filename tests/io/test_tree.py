import io
import os
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

from keras_radar.errors import DataError, DataWarning
from keras_radar.io import limits
from keras_radar.io.tree import walk
from tests.made_up_files import made


@pytest.fixture
def folder(tmp_path):
    for name in ("a/1.txt", "B/2.txt", ".git/3.txt", "a/._1.txt", "__MACOSX/a/1.txt"):
        made(tmp_path / "data" / name).write_text(name)
    return tmp_path / "data"


def contents(source):
    return sorted((*entry.folders, entry.name, entry.read()) for entry in walk([source]))


@pytest.mark.parametrize("kind", [None, "zip", "tar", "gztar", "xztar"])
def test_archives_give_what_their_folder_gives(folder, kind):
    source = type(folder)(shutil.make_archive(folder, kind, folder)) if kind else folder
    assert contents(source) == [
        ("data", "B", "2.txt", b"B/2.txt"),
        ("data", "a", "1.txt", b"a/1.txt"),
    ]


def test_a_link_back_up_is_followed_once(folder):
    (folder / "a" / "up").symlink_to(folder)
    assert len(contents(folder)) == 2


def test_a_damaged_archive_is_an_error_if_given_and_a_warning_if_met(folder):
    (folder / "half.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(DataError, match=r"half\.zip as an archive"):
        contents(folder / "half.zip")
    with pytest.warns(DataWarning, match=r"half\.zip"):
        assert len(contents(folder)) == 2


def test_a_link_does_not_take_the_files_of_a_folder_that_is_there(folder, tmp_path):
    made(tmp_path / "elsewhere" / "4.txt").write_text("4")
    for name, target in {
        "near": folder / "B",
        "far": tmp_path / "elsewhere",
        "top": "../..",
    }.items():
        (folder / "a" / name).symlink_to(target)
    assert [found[1:-1] for found in contents(folder)] == [
        ("B", "2.txt"),
        ("a", "1.txt"),
        ("a", "far", "4.txt"),
    ]


def test_a_link_to_itself_is_named_only_when_it_is_read(folder):
    (folder / "loop.png").symlink_to("loop.png")
    loop = next(entry for entry in walk([folder]) if entry.name == "loop.png")
    with pytest.raises(DataError, match=r"loop\.png"):
        loop.read()


def test_a_hard_link_in_a_tar_archive_is_its_file(folder):
    (folder / "z.txt").hardlink_to(folder / "B" / "2.txt")
    assert contents(type(folder)(shutil.make_archive(folder, "gztar", folder))) == contents(folder)


def write_archive(path, files, links=()):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as zipped:
            for name, content in files.items():
                zipped.writestr(name, content)
            for name in links:
                link = zipfile.ZipInfo(name)
                link.external_attr = stat.S_IFLNK << 16
                zipped.writestr(link, "../outside")
        return path
    with tarfile.open(path, "w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for name, kind in zip(links, [tarfile.SYMTYPE, tarfile.LNKTYPE], strict=False):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, "../outside"
            tar.addfile(link)
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
class TestArchives:
    def test_what_leads_outside_is_left_out_and_nothing_is_written(self, tmp_path, name):
        (tmp_path / "outside").write_text("other work")
        files = {"../in": b"new", "b/../../c": b"", "/d/e": b"kept"}
        path = write_archive(made(tmp_path / "in" / name), files, ["soft", "hard"])
        with pytest.warns(DataWarning, match="left out: 4"):
            assert contents(path) == [("a", "d", "e", b"kept")]
        assert set(tmp_path.rglob("*")) == {tmp_path / "outside", path.parent, path}
        assert (tmp_path / "outside").read_text() == "other work"

    def test_an_archive_of_archives_says_to_unpack_it(self, tmp_path, name):
        with pytest.warns(DataWarning, match=r"such as 'CD1\.zip'.*Unpack"):
            assert contents(write_archive(tmp_path / name, {"CD1.zip": b"PK"})) == []

    def test_too_many_members_are_refused(self, tmp_path, name, monkeypatch):
        monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
        assert len(contents(write_archive(tmp_path / name, dict.fromkeys("ab", b"")))) == 2
        with pytest.raises(DataError, match="more than the 2 members"):
            contents(write_archive(tmp_path / name, dict.fromkeys("abc", b"")))


@pytest.mark.parametrize("rest", [0, 1024])
def test_a_tar_archive_that_breaks_off_loses_no_files_silently(tmp_path, rest):
    path = write_archive(tmp_path / "a.tar", dict.fromkeys("abc", b"data"))
    path.write_bytes(path.read_bytes()[:1024] + b"?" * rest)
    with pytest.raises(DataError, match="breaks off after 1 files"):
        contents(path)


def test_a_drive_without_inodes_loses_no_folder(folder, monkeypatch):
    (folder / "a" / "again").symlink_to(folder / "B")
    expected, real = contents(folder), Path.stat

    def without_inode(path, **options):
        status = real(path, **options)
        return os.stat_result((status[0], 0, *status[2:]))

    monkeypatch.setattr(Path, "stat", without_inode)
    assert contents(folder) == expected


def test_a_deflate64_zip_file_says_to_unpack_it(tmp_path):
    path = write_archive(tmp_path / "a.zip", {"a.png": b"data"})
    content = bytearray(path.read_bytes())
    content[8] = content[content.index(b"PK\1\2") + 10] = 9  # The method, in both its headers.
    path.write_bytes(content)
    with pytest.raises(DataError, match=r"Deflate64.*Unpack it"):
        contents(path)
