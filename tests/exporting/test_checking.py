import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_radar.errors import ExportError
from keras_radar.exporting.checking import largest_difference

X = np.linspace(0.1, 0.9, 12).reshape(4, 3)
EXPECTED = {"probabilities": X, "attention": 1 - X}


def right(x):
    return {"probabilities": x, "attention": 1 - x}


@given(st.sampled_from(list(EXPECTED)), st.integers(0, 11), st.floats(-9e-5, 9e-5))
def test_one_value_decides(name, position, error):
    def off_by(error):
        errors = error * (np.arange(12) == position).reshape(4, 3)
        return lambda x: right(x) | {name: right(x)[name] + errors[: len(x)]}

    assert largest_difference(off_by(error), X, EXPECTED) == pytest.approx(abs(error), abs=1e-12)
    with pytest.raises(ExportError, match=f"{name} differ"):
        largest_difference(off_by(error + 2e-4), X, EXPECTED)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda x: right(x * np.nan), "by nan"),
        (lambda x: right(x[:1]), r"gives .*\(1, 3\)"),
        (lambda x: right(x if len(x) > 1 else x + 1), "batch size 1,"),
        (lambda x: {"probabilities": x}, "where Keras gives .*attention"),
    ],
)
def test_a_broken_export_is_caught(run, message):
    with pytest.raises(ExportError, match=message):
        largest_difference(run, X, EXPECTED)


def test_a_confident_model_is_told_from_another():
    sure, other = np.array([[1, 1e-7, 1e-12]]), np.array([[1, 1e-12, 1e-7]])
    with pytest.raises(ExportError, match="smallest probabilities"):
        largest_difference(lambda _: {"probabilities": other}, X[:1], {"probabilities": sure})


@pytest.mark.parametrize(
    ("typicality", "unknown", "passes"),
    [
        ([1.02e-20, 0.5], [True, False], True),
        ([2e-20, 0.5], [True, False], False),
        ([1e-20, 0.5], [False, False], False),
    ],
)
def test_a_typicality_far_under_any_tolerance_is_still_checked(typicality, unknown, passes):
    def outputs(typicality, unknown):
        given = {"probabilities": X[:2], "typicality": typicality, "unknown": unknown}
        return lambda x: {name: np.array(values)[: len(x)] for name, values in given.items()}

    expected = outputs([1e-20, 0.5], [True, False])(X)
    with contextlib.nullcontext() if passes else pytest.raises(ExportError, match="unknown"):
        assert largest_difference(outputs(typicality, unknown), X[:2], expected, 0.01) == 0
