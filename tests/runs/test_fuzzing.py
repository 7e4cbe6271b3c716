"""A plan or a grid is resolved, or refused with one of the package's own errors."""

import collections

import keras
import pytest

import keras_radar
from keras_radar.errors import KerasRadarError, OptionError
from keras_radar.runs.plans import read_plan
from tests.models.toys import toy_data
from tests.runs.fuzzing import GRID, PLAN, mutated, resolve

DATA = toy_data("amplitude", count=45)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzing")
    keras_radar.convert(DATA, folder / "data.npz")
    keras.Sequential([keras.Input((22, 1)), keras.layers.Flatten()]).save(folder / "plain.keras")
    return folder / "given.toml"


@pytest.mark.parametrize(("kind", "document"), [("plan", PLAN), ("grid", GRID)])
def test_mutated_files_are_resolved_or_refused(file, kind, document):
    ends = collections.Counter()
    for seed in range(120):
        file.write_text(mutated(document, seed))
        try:
            resolve(kind, file, DATA)
            ends["resolved"] += 1
        except KerasRadarError:
            ends["refused"] += 1
    assert len(ends) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("a." * 20_000 + "a = 1", "too long", id="dotted"),
        pytest.param("seed = 0x" + "f" * 5000, "too long", id="number"),
        pytest.param(f"folds = 100\nshots = {[*range(1, 102)]}", "10,100 runs", id="runs"),
        ("data = {source = 'data.npz', protocol = ['given']}", "protocol must be one text"),
        ("data = {source = 'data.npz', defaults = 1}", "defaults inside"),
        ("data = {source = ''}", "in place of a path"),
        ("data = {source = []}", "in place of a path"),
        ("options = {loss = {class_name = 'MeanSquaredError', config = {}}}", "Unknown loss"),
        ("models = [{model = 'cnn1d', options = {data = 1}}]", "Unknown cnn1d option 'data'"),
        ("models = [{model = 'cnn1d', init = 'plain.keras'}]", "is a Sequential"),
    ],
)
def test_a_bad_plan_is_named_with_its_fault(file, text, message):
    usual = {"models": "['cnn1d']", "data": "{source = 'data.npz'}"}
    file.write_text("".join(f"{k} = {v}\n" for k, v in usual.items() if text[:4] != k[:4]) + text)
    with pytest.raises(OptionError, match=message):
        resolve("plan", file, DATA)


def test_a_plan_spells_options_as_a_grid_does(file):
    file.write_text("models = [{model = 'itavit', options = {Lambda = 3, class-weight = 'none'}}]")
    assert read_plan(file).models[0].options == {"attention_weight": 3, "class_weight": None}
