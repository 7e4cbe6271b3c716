import contextlib
import csv
import io
import json
import subprocess
import sys

import pytest

from keras_radar.errors import OutputError
from keras_radar.files import PARTIAL_PREFIX, csv_text, write_json, write_text, write_whole
from keras_radar.runs.folders import claim_folder


def work(path, settings, **options):
    with claim_folder(path, "train", settings, **options) as folder:
        for name in ("result.txt", f"parts/{settings['seed']}.txt"):
            write_text(folder.file(name), str(settings))


def visible(path):
    return sorted(str(p.relative_to(path)) for p in path.rglob("[!.]*") if p.is_file())


def test_other_work_is_refused_and_overwrite_removes_only_ours(tmp_path):
    work(tmp_path, {"seed": 1})
    (tmp_path / "parts/notes.txt").write_text("mine")
    work(tmp_path, {"seed": 1})
    with pytest.raises(OutputError, match=r"other settings \(seed\)"):
        work(tmp_path, {"seed": 2})
    work(tmp_path, {"seed": 2}, overwrite=True)
    assert visible(tmp_path) == ["parts/2.txt", "parts/notes.txt", "result.txt"]


def test_an_edited_file_is_never_replaced(tmp_path):
    with claim_folder(tmp_path, "train", {}) as folder:
        folder.write({"a.txt": "ours"})
        folder.write({"a.txt": "ours again"})
        (tmp_path / "a.txt").write_text("edited")
        with pytest.raises(OutputError, match=r"a\.txt has changed"):
            folder.write({"a.txt": "ours"})
    with pytest.raises(OutputError, match=r"a\.txt has changed"):
        work(tmp_path, {"seed": 1}, overwrite=True)
    assert (tmp_path / "a.txt").read_text() == "edited"


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("link", ["parts", ".keras-radar-scratch", ".keras-radar-scratch/trials"])
def test_nothing_is_written_through_a_link(tmp_path, link, overwrite):
    out, outside = tmp_path / "run", tmp_path / "outside"
    work(out, {"seed": 1})
    (out / "parts").rename(outside)
    (outside / "1.txt").write_text("mine")
    (out / link).parent.mkdir(exist_ok=True)
    (out / link).symlink_to(outside)
    with (
        contextlib.suppress(OutputError),
        claim_folder(out, "train", {"seed": 1}, overwrite=overwrite) as folder,
    ):
        write_text(folder.scratch / "trials/1.txt", "ours")
        folder.write({"parts/1.txt": "ours"})
    assert [path.read_text() for path in outside.rglob("*")] == ["mine"]


KILLED_WRITER = """
import os, sys
from keras_radar.files import write_whole
with write_whole(sys.argv[1]) as partial:
    partial.write_text("half")
    os._exit(9)
"""


def test_a_killed_writers_partial_file_goes_with_the_next_write_but_a_live_ones_stays(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "a.npz"])
    (left,) = tmp_path.iterdir()
    with write_whole(tmp_path / "b.npz") as ours:
        ours.write_text("whole")
        assert not left.exists()
        subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "a.npz"])
    assert (tmp_path / "b.npz").read_text() == "whole"


def test_a_users_file_is_never_replaced(tmp_path):
    (tmp_path / "result.txt").write_text("mine")
    with pytest.raises(OutputError, match="holds other files"):
        work(tmp_path, {"seed": 1})
    assert [path.name for path in tmp_path.iterdir()] == ["result.txt"]
    with pytest.raises(OutputError, match="not written by keras-radar"):
        work(tmp_path, {"seed": 1}, overwrite=True)
    assert (tmp_path / "result.txt").read_text() == "mine"


def test_an_edited_list_of_files_removes_nothing_outside_the_folder(tmp_path):
    work(tmp_path / "run", {"seed": 1})
    (tmp_path / "outside.txt").write_text("mine")
    manifest = tmp_path / "run/.keras-radar.json"
    stored = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(stored | {"files": [*stored["files"], "../outside.txt"]}))
    work(tmp_path / "run", {"seed": 2}, overwrite=True)
    assert (tmp_path / "outside.txt").exists()


def test_two_jobs_cannot_share_a_folder(tmp_path):
    with claim_folder(tmp_path, "train", {"seed": 1}), pytest.raises(OutputError, match="Another"):
        work(tmp_path, {"seed": 1})


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(OutputError, match="No space"), write_whole(tmp_path / "a.txt") as partial:
        partial.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_overwrite_drops_checkpoints_whose_settings_are_unknown(tmp_path):
    with claim_folder(tmp_path, "train", {"seed": 1}) as folder:
        write_text(folder.scratch / "checkpoint", "of seed 1")
    (tmp_path / ".keras-radar.json").unlink()
    with claim_folder(tmp_path, "train", {"seed": 2}, overwrite=True) as folder:
        assert not folder.scratch.exists()


def test_only_our_own_half_written_files_are_cleared_away(tmp_path):
    work(tmp_path, {"seed": 1})
    ours, theirs = (tmp_path / name / f"{PARTIAL_PREFIX}x" for name in ("parts", "audit"))
    ours.mkdir()
    theirs.mkdir(parents=True)
    work(tmp_path, {"seed": 1})
    assert (ours.exists(), theirs.exists()) == (False, True)


@pytest.mark.parametrize("place", ["file", "file/run", "n" * 300], ids=["file", "below", "long"])
def test_a_place_that_is_no_folder_is_named(tmp_path, place):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(OutputError, match=f"Can't write .*{place}"):
        work(tmp_path / place, {"seed": 1})


def test_a_file_name_in_another_encoding_survives_json(tmp_path):
    write_json(tmp_path / "a.json", ["caf\udce9", "café"])
    assert json.loads((tmp_path / "a.json").read_text("utf-8")) == ["caf\udce9", "café"]


def test_text_stays_text_in_csv():
    assert csv_text([{"label": "=1+1", "value": -1}]) == "label,value\n'=1+1,-1\n"


def test_numbers_and_line_breaks_in_names_come_back_from_csv():
    names = ["-1", "+2.5", "a\rb", "c\nd", 'e,"f"']
    text = csv_text([{"label": name} for name in names])
    assert [row["label"] for row in csv.DictReader(io.StringIO(text, newline=""))] == names
    assert csv_text([{"label": "-1+A1"}], header=False) == "'-1+A1\n"
