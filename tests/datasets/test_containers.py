import numpy as np
import pytest

from keras_radar.datasets import Dataset, Split
from keras_radar.errors import DataError


def test_a_notebook_shows_the_counts_and_no_markup_of_the_users():
    x = np.ones((3, 8, 1), np.float32)
    data = Dataset(
        Split(x, np.array([0, 1, 1])),
        Split(x, np.array([0, -1, -1])),
        ["<script>", "van"],
        options={"source": ["/home/someone/<i>trial.mat"]},
        reading={"labels": "from <b>kind"},
    )
    page = data._repr_html_()
    assert data.title == "<i>trial.mat"
    assert "<th>van</th><td>2</td><td>0</td></tr><tr><th>unknown</th><td>0</td><td>2</td>" in page
    assert [tag for tag in ("<script>", "<i>", "<b>kind", "someone") if tag in page] == []


@pytest.mark.parametrize("meta", [{"group": np.arange(3)}, {"azimuth_deg": np.array(["a", "b"])}])
def test_facts_must_fit_the_samples(meta):
    split = Split(np.ones((2, 9, 1)), np.arange(2), meta)
    with pytest.raises(DataError, match=f"of {next(iter(meta))} for each of 2 samples"):
        Dataset(split, split, ["a", "b"])
