import math
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import ParameterGrid

from keras_radar import models
from keras_radar.errors import KerasRadarError, OptionError
from keras_radar.search.grids import read_grid, shipped_grids

CLEAN = "[grid]\npatch_size = [4, 6]\nattention_weight = [100]\n"


def read(tmp_path, content):
    path = tmp_path / "grid.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_grid(path)


@given(
    st.dictionaries(
        st.sampled_from("abcd"), st.lists(st.integers(0, 9), min_size=1, max_size=4), min_size=1
    )
)
def test_points_are_scikit_learns_without_copies(lists):
    found = [tuple(sorted(point.items())) for point in read_grid(lists).points()]
    assert sorted(found) == sorted({tuple(sorted(p.items())) for p in ParameterGrid(lists)})


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        "# Mine\n\n[Grid]\nPatch-Size = [4, 6, 6]\nlambda = 100.0",
        "[grid]\npatch_size = 4\nlambda = [100, 1e2]\n[variation]\npatch_size = [4, 6]",
    ],
)
def test_a_grid_as_people_write_it(tmp_path, content):
    expected = [{"patch_size": size, "attention_weight": 100} for size in (4, 6)]
    assert read(tmp_path, content).points() == expected


def test_variations_are_added_and_not_multiplied(tmp_path):
    text = "[grid]\na = [1]\nb = [1]\nc = [1, 2]\n[[variation]]\na = [0]\n[[variation]]\nb = [5]"
    grid = read(tmp_path, text)
    found = [tuple(point.values()) for point in grid.points()]
    assert found == [(1, 1, 1), (1, 1, 2), (0, 1, 1), (0, 1, 2), (1, 5, 1), (1, 5, 2)]
    assert grid.choices() == {"a": [1, 0], "b": [1, 5], "c": [1, 2]}


def test_values_of_every_kind():
    grid = read_grid({"a": np.arange(2), "b": ["none", 48], "c": [(8, 16)], "d": True})
    assert grid.choices() == {"a": [0, 1], "b": [None, 48], "c": [[8, 16]], "d": [True]}


def test_fixed_epochs_replace_the_grids_length():
    grid = read_grid({"epochs": [5, 9], "min_steps": [350], "a": [1]})
    assert grid.with_fixed({"epochs": 2}).points() == [{"epochs": 2, "a": 1}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no lists"),
        ("patch_size = [4]", "'patch_size' outside"),
        ("grid = [4]", "in place of a table"),
        ("[grid]\na = [4", "not TOML"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("[grid]\na = []", "a needs a list"),
        ("[grid]\na = [nan]", "a needs a list"),
        ("[grid]\na = [2024-01-02]", "a needs a list"),
        ("[grid.a]\nb = [1]", "a needs a list"),
        (CLEAN + "lambda = [1]", "attention_weight twice"),
        (CLEAN + "[[variation]]\npatch_sise = [8]", "Did you mean 'patch_size'"),
        ("[grid]\n" + "".join(f"a{i} = [1, 2]\n" for i in range(60)), "limit is 10,000"),
        pytest.param(CLEAN + "#" * 2**20, "1 MiB", id="large"),
        pytest.param(CLEAN + "a." * 10**5 + "a = 1", "too long", id="dotted"),
        pytest.param(CLEAN + '",".' * 10**5 + "a = 1", "too long", id="quoted"),
        pytest.param(CLEAN + "a = " + "[\n" * 5000, "not TOML", id="deep"),
        pytest.param(CLEAN + f"a = [{list(range(99))}]", "200 characters", id="long value"),
        pytest.param(CLEAN + "".join(f"a{i} = 1\n" for i in range(99)), "limit is 100", id="wide"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    with pytest.raises(OptionError, match=message) as caught:
        read(tmp_path, content).points()
    assert "grid.toml" in str(caught.value)


PIECES = [
    *"[]{}=.,\"'-#\n\0é",
    "nan",
    "1e999",
    "0x" + "f" * 5000,
    "[[variation]]\n",
    "[grid]\n",
    "",
]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.sampled_from(PIECES)), max_size=3))
def test_an_edited_file_is_read_or_named(tmp_path_factory, edits):
    text = CLEAN
    for place, piece in edits:
        text = text[:place] + piece + text[place + (not piece) :]
    try:
        points = read(tmp_path_factory.getbasetemp(), text).points()
    except OptionError as error:
        assert "grid.toml" in str(error)
    else:
        table = tomllib.loads(text)["grid"]
        assert list(points[0].values()) == [v[0] if type(v) is list else v for v in table.values()]


def test_a_missing_file_or_a_folder(tmp_path):
    with pytest.raises(OptionError, match="itavit_small"):
        read_grid(tmp_path / "absent.toml")
    with pytest.raises(KerasRadarError, match="as a grid"):
        read_grid(tmp_path)


def test_itavits_grid_surrounds_the_papers_winner():
    network = {"ppl_dim": 64, "patch_size": 6, "hidden_dim": 128, "num_heads": 4, "num_layers": 2}
    grid = read_grid("itavit")
    assert network | {"attention_weight": 100, "learning_rate": 5e-4} in grid.points()
    assert len(grid.points()) <= 200 < math.prod(map(len, grid.choices().values()))
    for name, value in network.items():
        assert min(grid.choices()[name]) < value < max(grid.choices()[name])
    assert set(shipped_grids()) == {"itavit", "itavit_small", "lvit", "lvit_small"}


@pytest.mark.parametrize("name", shipped_grids())
@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_a_shipped_grid_holds_the_point_of_each_recipe(name, recipe):
    model = models.blueprints.blueprint(name.removesuffix("_small"))
    own = model.make.recipes[recipe]
    values = model.defaults | own.model_options | {"learning_rate": own.learning_rate}
    points = read_grid(name).points()
    assert any(all(values.get(key, value) == value for key, value in p.items()) for p in points)
