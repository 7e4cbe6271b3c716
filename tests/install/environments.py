"""Virtual environments that hold the built wheel, and nothing but what it declares."""

import dataclasses
import importlib.metadata
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin


def needed(lines, extras=(), without=()):
    """Returns the names of the packages that pip would install for these requirements."""
    seen = set()

    def visit(lines, extra):
        for requirement in map(Requirement, lines):
            name, marker = canonicalize_name(requirement.name), requirement.marker
            if name in without or (marker and not marker.evaluate({"extra": extra})):
                continue
            for its_extra in ("", *requirement.extras):
                if (name, its_extra) not in seen:
                    seen.add((name, its_extra))
                    visit(importlib.metadata.requires(name) or (), its_extra)

    for extra in ("", *extras):
        visit(lines, extra)
    return {name for name, _ in seen}


@dataclasses.dataclass
class _Environment:
    """A new environment in `folder`, where its commands also run, with a home of their own."""

    folder: Path
    wheel: Path

    @property
    def bin(self):
        return self.folder / "venv/bin"

    def run(self, program, *arguments, code=0, **variables):
        """Runs one of the environment's programs, and checks its exit code."""
        clean = {"PATH": os.defpath, "HOME": str(self.folder)}
        command = [self.bin / program, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, env=clean | variables, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done


@dataclasses.dataclass
class FreshEnvironment(_Environment):
    """Has the newest dependencies that the wheel allows, from the package index."""

    python: str

    def __post_init__(self):
        uv = [find_uv_bin(), "--quiet", "--no-python-downloads"]
        subprocess.run([*uv, "venv", "--python", self.python, self.bin.parent], check=True)
        install = "pip", "install", "--python", self.bin / "python", self.wheel
        subprocess.run([*uv, *install], check=True)


@dataclasses.dataclass
class Environment(_Environment):
    """Has links to the running environment's dependencies, so nothing is downloaded."""

    extras: tuple = ()
    without: tuple = ()

    def __post_init__(self):
        root = self.folder / "venv"
        venv.create(root, symlinks=True)
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": root}))
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]
        options = "--quiet", "--no-deps", "--no-index", "--no-compile"
        subprocess.run([*pip, "install", *options, self.wheel], check=True)
        (installed,) = importlib.metadata.distributions(path=[str(self.site)])
        self.add(needed(installed.requires, self.extras, self.without))

    def add(self, names):
        for package in map(importlib.metadata.distribution, names):
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (self.site / top).exists():
                    (self.site / top).symlink_to(package.locate_file(top))


def assert_a_preset_labels_profiles(environment, profiles):
    np.save(environment.folder / "new.npy", profiles.test.x)
    done = environment.run("keras-radar", "predict", "itavit_sim_hrrp", "new.npy", "--json")
    labels = [answer["label"] for answer in json.loads(done.stdout)]
    assert np.mean(np.array(profiles.class_names)[profiles.test.y] == labels) > 0.8
