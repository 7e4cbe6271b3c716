import re
from random import Random

import numpy as np
import pytest

from keras_radar.datasets import load
from keras_radar.datasets.custom.patterns import match
from keras_radar.errors import OptionError
from keras_radar.io.tree import Entry
from tests.made_up_files import made

EXPRESSIONS = {"**/": ".*?(?<![^/])", "**": ".*", "*": "[^/]*", "?": "[^/]", "#": r"\d+"}
EXPRESSIONS |= {f"{{{name}}}": f"(?P<{name}>[^/]+?)" for name in "xyz"}


def parts(pattern, path):
    *folders, name = path.split("/")
    return match(pattern, Entry(path, ("", *folders), name, None))


def test_a_pattern_gives_what_its_regular_expression_does():
    rng, fitting = Random(0), 0
    for _ in range(1000):
        pattern = "".join(rng.sample([*EXPRESSIONS, *"a__1/"], rng.randrange(1, 6)))
        pieces = re.findall(r"\{.\}|\*\*/?|.", f"**/{pattern}")
        expression = re.compile("".join(EXPRESSIONS.get(piece, piece) for piece in pieces), re.I)
        for _ in range(5):
            path = "".join(rng.choices("aA__12/", k=rng.randrange(1, 9)))
            expected = expression.fullmatch(path) or expression.fullmatch(f"/{path}")
            assert parts(pattern, path) == (expected and expected.groupdict()), (pattern, path)
            fitting += bool(expected)
    assert fitting > 500


def test_many_wildcards_come_to_an_end():
    assert parts("*a" * 40 + "{x}!", "a" * 200) is None
    assert parts("*a" * 40 + "{x}!", "a" * 200 + "!") == {"x": "a"}
    with pytest.raises(OptionError, match="at most 50 wildcards"):
        parts("*a" * 51, "a")


@pytest.mark.parametrize(
    "options",
    [
        {"pattern": "./données/{label}_#.npy"},
        {"pattern": "{Class}_*"},
        {"pattern": "{vehicle}_*", "labels": "vehicle"},
    ],
)
def test_ways_to_write_one_pattern(tmp_path, options):
    for number, name in enumerate(["car", "van"] * 2):
        np.save(made(tmp_path / "donne\u0301es" / f"{name}_{number}.npy"), np.ones(9))
    assert load("custom", tmp_path, "test_only", **options).class_names == ["car", "van"]
