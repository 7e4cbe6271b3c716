"""What a command loads as it starts."""

import json
import os
import subprocess
import sys

import keras_radar
from keras_radar import models
from keras_radar.cli import backend


def printed_by(*lines, **environment):
    command = [sys.executable, "-c", "\n".join(["import sys", *lines])]
    ours = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    return subprocess.check_output(command, env=ours | environment, text=True)


def test_list_gives_the_registry_without_loading_keras():
    lines = "sys.modules['keras'] = None", "from keras_radar.cli.app import main"
    assert json.loads(printed_by(*lines, "main(['list', '--json'])")) == keras_radar.list()


def test_the_version_is_printed_without_loading_keras():
    lines = "sys.modules['keras'] = None", "from keras_radar.cli.app import main"
    assert printed_by(*lines, "main(['--version'])") == f"keras-radar {keras_radar.__version__}\n"


def test_list_shows_a_model_of_the_users(monkeypatch):
    monkeypatch.setitem(models.MODELS, "mine", models.LViT)
    assert keras_radar.list()["models"]["mine"]["takes"] == "chips"


def test_a_command_loads_one_backend_and_leaves_the_rest_importable(tmp_path):
    out = printed_by(
        "import gc",
        "from keras_radar.cli.backend import start_keras",
        "start_keras()",
        "import keras_radar",
        "keras_radar.models.LDA()",
        "print(*{'tensorflow', 'torch', 'jax', 'sklearn', 'matplotlib'} & {*sys.modules})",
        "import matplotlib",
        "print(gc.isenabled())",
        KERAS_BACKEND="jax",
        XDG_CACHE_HOME=str(tmp_path),
    )
    assert out.split() == ["jax", "True"]


def test_library_calls_leave_jaxs_disk_cache_off(tmp_path):
    out = printed_by(
        "import jax, keras_radar",
        "data = keras_radar.datasets.load('sim_hrrp', azimuth_step_deg=45)",
        f"run = keras_radar.train('lda', data, out={str(tmp_path / 'run')!r})",
        "keras_radar.predict(run, data.test.x[:2])",
        "print(jax.config.jax_compilation_cache_dir)",
        KERAS_BACKEND="jax",
        XDG_CACHE_HOME=str(tmp_path),
    )
    assert out.split() == ["None"]
    assert not list(tmp_path.rglob("*-cache"))


def test_a_command_keeps_compiled_programs_and_drops_the_longest_unused(tmp_path):
    folder = tmp_path / "keras-radar/jax"
    folder.mkdir(parents=True)
    for name, last_used in {"old-cache": 1, "recent-cache": 3, "older-cache": 0}.items():
        with (folder / name).open("wb") as file:
            file.truncate(600 * 2**20)
        os.utime(folder / name, (last_used, 0))
    printed_by(
        "from keras_radar.cli.backend import start_keras",
        "start_keras()",
        "import jax",
        "jax.numpy.cos(1.0)",
        KERAS_BACKEND="jax",
        XDG_CACHE_HOME=str(tmp_path),
    )
    assert not list(folder.glob("old*"))
    assert (folder / "recent-cache").exists()
    assert list(folder.glob("jit_cos*"))


def test_a_cache_folder_of_the_users_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "theirs-cache").write_text("A program.")
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(backend, "CACHE_BYTES", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "ours"))
    backend.cache_compilations()
    assert os.environ["JAX_COMPILATION_CACHE_DIR"] == str(tmp_path)
    assert (tmp_path / "theirs-cache").exists()
