"""Writes reference.md from the docstrings. Run it after changing a public name or its summary."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

import griffe
import typer

from keras_radar.cli.app import app

PAGE = Path(__file__).with_suffix(".md")

INTRODUCTION = """\
# Reference

Every public name, with the first paragraph of its docstring. Each links to its source, where the
docstring gives the arguments, shapes and units; so does `help(NAME)`. Names that are not here are
internal. Layers and models also have Keras' own methods. `python docs/reference.py` writes this
page.
"""

COMMANDS = """\
## Commands

`keras-radar COMMAND --help` explains each option. `DATA` stands for the
[data options](data.md#data-options), and `MODEL` for a preset, a `.keras` file or a run folder.
"""

# Keras calls and documents these.
_KERAS_METHODS = {"build", "call", "compute_output_shape", "compute_output_spec", "get_config"}
_KERAS_METHODS |= {"load_assets", "load_own_variables", "save", "save_assets"}


@dataclasses.dataclass(frozen=True)
class Entry:
    """A public name, its line of the page, and what its docstring says of it."""

    name: str
    heading: str
    summary: str


def _first_paragraph(text: str | None) -> str:
    return " ".join((text or "").split("\n\n")[0].split())


def _summary(item: griffe.Object) -> str:
    return _first_paragraph(item.docstring and item.docstring.value)


def _signature(item: griffe.Object) -> str:
    if not (item.is_function or item.is_class) or not item.parameters:
        return "()" if item.is_function else ""
    kind, words = griffe.ParameterKind, []
    for parameter in item.parameters:
        if parameter.kind is kind.keyword_only and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = {kind.var_positional: "*", kind.var_keyword: "**"}.get(parameter.kind, "")
        default = "" if stars or parameter.default is None else f"={parameter.default}"
        words.append(f"{stars}{parameter.name}{default}")
    return f"({', '.join(word for word in words if word not in ('self', 'cls'))})"


def _members(cls: griffe.Class, path: str) -> Iterator[Entry]:
    """Yields the attributes that the class declares or describes, its properties and methods."""
    sections = cls.docstring.parse("google", warnings=False) if cls.docstring else []
    described = {
        attribute.name: _first_paragraph(attribute.description)
        for section in sections
        if section.kind is griffe.DocstringSectionKind.attributes
        for attribute in section.value
    }
    inherited = {name for base in cls.mro() for name in base.members}
    for name in {**described, **cls.members}:
        if name.startswith("_") or name in _KERAS_METHODS | inherited:
            continue
        member = cls.members.get(name)
        declared = member and (member.is_function or "property" in member.labels)
        if declared:
            yield Entry(f"{path}.{name}", f"  - `{name}{_signature(member)}`", _summary(member))
        elif name in described or "dataclass" in cls.labels or "class-attribute" in member.labels:
            yield Entry(f"{path}.{name}", f"  - `{name}`", described.get(name, ""))


def _public(module: griffe.Module) -> dict[str, griffe.Object]:
    """Returns what a package's `__all__` or stub names, or the classes of a plain module."""
    if not module.is_init_module:
        return {name: item for name, item in module.members.items() if _own_class(item)}
    stub = module.filepath.with_suffix(".pyi")
    if module.exports:
        found = {
            name: module[name].final_target for name in module.exports if isinstance(name, str)
        }
        return dict(sorted((found | _registered(module)).items()))
    paths = griffe.visit(module.name, stub, stub.read_text("utf-8"), parent=module.parent).imports
    found = {name: module.modules_collection[paths[name]] for name in sorted(paths)}
    return {name: item.final_target if item.is_alias else item for name, item in found.items()}


def _registered(module: griffe.Module) -> dict[str, griffe.Object]:
    """Returns the classes below a package that `models.register` decorates."""
    files = [
        file
        for part in module.modules.values()
        if not part.is_alias
        for file in part.modules.values()
        if not file.is_alias
    ]
    return {
        name: item
        for file in files
        for name, item in file.members.items()
        if _own_class(item) and any("register(" in str(one.value) for one in item.decorators)
    }


def _own_class(item: griffe.Object | griffe.Alias) -> bool:
    return not item.is_alias and item.is_class and not item.is_private


def _names(module: griffe.Module) -> Iterator[Entry]:
    yield Entry(module.path, f"## `{module.path}`", _summary(module))
    public = _public(module)
    for name, item in public.items():
        if not item.is_module:
            path, source = f"{module.path}.{name}", os.path.relpath(item.filepath, PAGE.parent)
            signature = "" if "dataclass" in item.labels else _signature(item)
            heading = f"- [`{name}`]({Path(source).as_posix()})" + (signature and f"`{signature}`")
            yield Entry(path, heading, _summary(item))
            yield from _members(item, path) if item.is_class else ()
    for item in public.values():
        yield from _names(item) if item.is_module else ()


def python_entries() -> list[Entry]:
    """Returns the package, its public modules, their names, and the members of those classes."""
    return list(_names(griffe.load("keras_radar", search_paths=[PAGE.parents[1]])))


def command_entries() -> list[Entry]:
    """Returns each command, with its arguments and options."""
    entries = []
    for name, command in typer.main.get_command(app).commands.items():
        takes_data = any("--dataset" in parameter.opts for parameter in command.params)
        words = []
        for parameter in (one for one in command.params if not one.hidden):
            if parameter.param_type_name == "argument":
                words.append(parameter.metavar or parameter.name.upper())
            elif takes_data and str(parameter.rich_help_panel).startswith("Data"):
                words.append("DATA")
            else:
                words.append("/".join(parameter.opts + parameter.secondary_opts))
        words = sorted(dict.fromkeys(words), key=lambda word: word.startswith("-"))
        heading = f"- `{' '.join([name, *words])}`"
        entries.append(Entry(f"keras-radar {name}", heading, _first_paragraph(command.help)))
    return entries


def page() -> str:
    """Returns the text of reference.md."""
    lines = [INTRODUCTION, COMMANDS]
    for entry in command_entries() + python_entries():
        if entry.heading.startswith("#"):
            lines.append(f"\n{entry.heading}\n\n{entry.summary}\n")
        else:
            lines.append(f"{entry.heading}: {entry.summary}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
