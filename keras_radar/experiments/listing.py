"""`list`: what there is to choose from."""

import ast
import json
import sys
from pathlib import Path
from typing import Any

from keras_radar.datasets import DATASETS
from keras_radar.experiments.catalogue import EXPERIMENTS, GROUPS

Entries = dict[str, dict[str, Any]]

_MODELS_FOLDER = Path(__file__).parents[1] / "models"


def list() -> dict[str, Entries]:
    """Returns the models, presets, datasets and experiments by name, each with a summary."""
    # Once the registry is loaded, it may hold the user's own models too.
    models = _registered() if "keras_radar.models" in sys.modules else _declared()
    cards = sorted(_MODELS_FOLDER.glob("weights/*.json"))
    return {
        "models": dict(sorted(models.items(), key=lambda item: (item[1]["takes"], item[0]))),
        "presets": {
            card.stem: {"summary": json.loads(card.read_bytes())["summary"]} for card in cards
        },
        "datasets": {
            name: {"summary": spec.summary, "protocols": [*spec.protocols]}
            for name, spec in DATASETS.items()
        },
        "experiments": {
            name: {
                "summary": experiment.summary,
                "in_paper": experiment.source,
                "groups": [group for group, members in GROUPS.items() if name in members],
            }
            for name, experiment in EXPERIMENTS.items()
        },
    }


def _entry(docstring: str | None, takes: str, recipes: Any, options: Any) -> dict[str, Any]:
    summary = (docstring or "").partition("\n")[0]
    return {"summary": summary, "takes": takes, "recipes": [*recipes], "options": [*options]}


def _registered() -> Entries:
    from keras_radar.models import MODELS

    return {
        name: _entry(cls.__doc__, takes, cls.recipes, cls.option_names())
        for name, cls in MODELS.items()
        for takes in ["chips" if "chip" in cls.kinds else "profiles"]
    }


def _declared() -> Entries:
    """Parses the models' files, since importing them would load Keras, which takes seconds."""
    entries = {}
    for file in _MODELS_FOLDER.glob("*/*.py"):
        for node in ast.parse(file.read_bytes()).body:
            match node:
                case ast.ClassDef(decorator_list=[ast.Call(ast.Name("register"), [name])]):
                    parts: dict[str, Any] = {
                        part.target.id if isinstance(part, ast.AnnAssign) else part.name: part  # type: ignore[union-attr]
                        for part in node.body
                        if isinstance(part, ast.AnnAssign | ast.FunctionDef)
                    }
                    entries[ast.literal_eval(name)] = _entry(
                        ast.get_docstring(node),
                        file.parent.name,
                        map(ast.literal_eval, parts["recipes"].value.keys),
                        (argument.arg for argument in parts["__init__"].args.kwonlyargs),
                    )
    return entries
