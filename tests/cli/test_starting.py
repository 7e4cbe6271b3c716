"""What a command loads as it starts."""

import json
import os
import subprocess
import sys

import keras_radar
from keras_radar import models


def printed_by(*lines, **environment):
    command = [sys.executable, "-c", "\n".join(["import sys", *lines])]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_list_gives_the_registry_without_loading_keras():
    lines = "sys.modules['keras'] = None", "from keras_radar.cli.app import main"
    assert json.loads(printed_by(*lines, "main(['list', '--json'])")) == keras_radar.list()


def test_list_shows_a_model_of_the_users(monkeypatch):
    monkeypatch.setitem(models.MODELS, "mine", models.LViT)
    assert keras_radar.list()["models"]["mine"]["takes"] == "chips"


def test_a_command_loads_one_backend_and_leaves_the_rest_importable(tmp_path):
    out = printed_by(
        "import gc",
        "from keras_radar.cli.backend import start_keras",
        "start_keras()",
        "import keras_radar.training.devices",
        "keras_radar.training.devices.cache_compilations()",
        "keras_radar.models.LDA()",
        "print(*{'tensorflow', 'torch', 'jax', 'sklearn', 'matplotlib'} & {*sys.modules})",
        "import matplotlib",
        "print(gc.isenabled())",
        KERAS_BACKEND="jax",
        XDG_CACHE_HOME=str(tmp_path),
    )
    assert out.split() == ["jax", "True"]
