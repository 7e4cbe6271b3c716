import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import silhouette_score

from keras_radar.auditing import embedding
from keras_radar.reports.embedding import embedding_figure


def test_clusters_stay_apart_and_large_sets_are_sampled(monkeypatch):
    monkeypatch.setattr(embedding, "MAX_POINTS", 60)
    y = np.arange(3).repeat(50)
    index, points = embedding.tsne(
        20 * np.eye(8)[y] + np.random.default_rng(0).normal(size=(150, 8))
    )
    assert np.bincount(y[index]).tolist() == [20, 20, 20]
    assert silhouette_score(points, y[index]) > 0.7
    legend = embedding_figure(points, y[index] - 1, ["_a", "b"]).legends[0]
    assert [text.get_text().strip() for text in legend.get_texts()] == ["unknown", "_a", "b"]


@settings(max_examples=6)
@given(st.integers(2, 9), st.integers(1, 3), st.sampled_from([0, 1]))
def test_few_or_equal_samples_get_finite_points(count, width, spread):
    _, points = embedding.tsne(spread * np.random.default_rng(0).normal(size=(count, width)))
    assert points.shape == (count, 2) and np.isfinite(points).all()
