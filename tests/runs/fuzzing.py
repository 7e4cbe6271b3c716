"""Mutated plans and grids, resolved as `compare` and `tune` do before they claim a folder."""

import contextlib
import json
import random
from unittest import mock

import keras_radar
from keras_radar.recipes import Recipe

PLAN = {
    "models": ["lda", {"model": "lda", "label": "shrunk", "options": {"shrinkage": 1}}],
    "shots": [2, "all"],
    "repeats": 2,
    "options": {"validation_fraction": 0.2},
    "data": [{"source": "data.npz", "label": "toys"}],
}
GRID = {"grid": {"shrinkage": [0.1, 0.5], "knee": [0]}, "variation": [{"knee": [0.1]}]}

KEYS = [
    *["models", "model", "label", "recipe", "options", "init", "data", "dataset", "source"],
    *["protocols", "protocol", "shots", "unlabelled", "repeats", "folds", "seed", "data_seed"],
    *["grid", "variation", "centre", "features", "test_source", "defaults", "name", "self", ""],
    *["groups", "labels", "values", "snr_db", "chip_size", "lambda", "model_options"],
    *Recipe.option_names(),
]
VALUES = [
    *[0, -1, 1, 3, 0.5, 10**9, 10**400, 1e308, float("nan"), float("inf"), True, False],
    *["", "none", "all", "rest", "lda", "quick", "data.npz", ".", "a\0b", "x" * 300, "~no", "é"],
    *[[], [[]], [[1, 2]], ["a", 1], [{}], [2] * 3000, list(range(1, 6000))],
    *[{}, {"a": {"b": {"c": 1}}}, {"class 0": 1e308}, {"model": "lda"}, {"class_name": "Dense"}],
]
TEXTS = [*"[]{}=.,\"'#\n\0", "a." * 20_000, "9" * 5000, "[\n" * 5000, "z = 2024-01-02\n"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from containers(part)


def mutated(document, seed, keys=KEYS, values=VALUES):
    """Sets, adds or drops one or two entries at any depth, and now and then damages the text."""
    rng, document = random.Random(seed), json.loads(json.dumps(document))
    for place in rng.choices(list(containers(document)), k=rng.choice([1, 1, 2])):
        own = list(place if isinstance(place, dict) else range(len(place)))
        if isinstance(place, dict) and rng.random() < 0.6:
            place[rng.choice(keys)] = rng.choice(values)
        elif own and rng.random() < 0.9:
            place[rng.choice(own)] = rng.choice(values)
        elif own:
            del place[rng.choice(own)]
    text = "".join(f"{json.dumps(key)} = {toml(value)}\n" for key, value in document.items())
    at = rng.choice([0, rng.randrange(len(text) + 1)])
    return text[:at] + rng.choice(TEXTS) + text[at:] if rng.random() < 0.1 else text


class Resolved(BaseException):
    pass


def resolve(kind, path, data, model="lda"):
    """Returns if the file would be trained, and raises what the command raises if not."""
    module = {"plan": "comparing", "grid": "tuning"}[kind]
    stop = mock.patch(f"keras_radar.workflows.{module}.claim_folder", side_effect=Resolved)
    with stop, contextlib.suppress(Resolved):
        if kind == "plan":
            keras_radar.compare(path, out="unused")
        else:
            keras_radar.tune(model, data, grid=path, out="unused")
