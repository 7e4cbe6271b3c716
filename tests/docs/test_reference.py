"""Every public name has a docstring and a place in the reference."""

import inspect
import types

import typer

import keras_radar
from docs import reference
from keras_radar.cli.app import app


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run python docs/reference.py"


def test_every_public_name_has_a_docstring():
    entries = reference.python_entries() + reference.command_entries()
    assert [entry.name for entry in entries if not entry.summary] == []


def test_every_argument_and_option_has_help():
    commands = typer.main.get_command(app).commands
    parameters = [(name, p) for name, command in commands.items() for p in command.params]
    assert [(name, p.name) for name, p in parameters if not p.help] == []


def test_the_reference_has_what_importing_gives():
    """The reference is read from the source, so Python's own view of it is a second opinion."""
    found, modules = set(), [keras_radar]
    for module in modules:
        for name in getattr(module, "__all__", ()):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found.add(path)
            if isinstance(value, types.ModuleType):
                modules.append(value)
            elif inspect.isclass(value):
                own = {name for name in vars(value) if not name.startswith("_")}
                inherited = {name for base in value.__mro__[1:] for name in dir(base)}
                annotated = {
                    name for base in value.__mro__[1:] for name in inspect.get_annotations(base)
                }
                found |= {f"{path}.{name}" for name in own - inherited - annotated}
    assert "keras_radar.models.RadarModel.probe" in found
    keras_own = {f"keras_radar.models.RadarModel.{way}_assets" for way in ("load", "save")}
    assert found - {entry.name for entry in reference.python_entries()} == keras_own
