"""Runs the guides' commands at full length, and writes their output and pictures into the manual.

    python -m docs.outputs [GUIDE...]

A `text` block holds the output of the `sh` block before it. Each guide is followed up to its last
such block, in a folder that has the files of `examples/simulated_files.py`.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.docs.pages import CHECKOUT, blocks, saved_as

PICTURES = {
    "runs/first/report.html": "report.png",
    "sheet.png": "sheet.png",
    "runs/table/results.html": "comparison.png",
    "audited/audit.html": "audit.png",
    "found/0000-scene.png": "detection.png",
}
"""What the guides' commands write, and its picture's name."""

_PROGRESS = re.compile(
    r"Backend: |Training will take|They train in |Trained .* on |Trial \d+ of|[^:]+: \d+%(,|$)"
)
_MOST_LINES = 30


def shortened(output: str) -> str:
    """Leaves out the lines of progress, and the middle of a long output."""
    lines = [line.rstrip() for line in output.splitlines() if not _PROGRESS.match(line)]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 12 : -3] = ["..."]
    return "\n".join(lines).strip("\n")


def _shell(code: str, folder: Path) -> str:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-ec", code], cwd=folder, text=True, **streams)
    if done.returncode:
        sys.exit(done.stdout)
    return shortened(done.stdout)


def _picture(source: Path, name: str) -> None:
    if source.suffix == ".html":
        page, source = source.as_uri(), source.with_suffix(".png")
        browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars"]
        shot = ["--window-size=1000,1100", f"--screenshot={source}", page]
        subprocess.run([*browser, *shot], check=True, capture_output=True)
    with Image.open(source) as image:
        small = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
        small.save(CHECKOUT / "docs/pictures" / name, optimize=True)


def follow(guide: Path, folder: Path) -> None:
    """Rewrites a guide's output and pictures."""
    text = guide.read_text("utf-8")
    steps, output, outputs = blocks(text), "", []
    last = max(place for place, (language, _, _) in enumerate(steps) if language == "text")
    for language, _, code in steps[: last + 1]:
        if name := saved_as(language, code):
            (folder / name).write_text(code, encoding="utf-8")
        elif language == "sh":
            output = _shell(code, folder)
        elif language == "text":
            outputs.append(f"```text\n{output}\n```")
    text = re.sub(r"```text\n.*?```", lambda _: outputs.pop(0), text, flags=re.DOTALL)
    guide.write_text(text, encoding="utf-8")
    for source, name in PICTURES.items():
        if (folder / source).exists():
            _picture(folder / source, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        subprocess.run(
            [sys.executable, CHECKOUT / "examples/simulated_files.py"], cwd=files, check=True
        )
        for page in map(Path, sys.argv[1:] or sorted(CHECKOUT.glob("docs/guides/*.md"))):
            follow(page, shutil.copytree(files, Path(scratch, page.stem)))
