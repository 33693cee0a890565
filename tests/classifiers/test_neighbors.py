import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from harness_plugins.neighbors.estimator import QUERY_BLOCK_SIZE, ScreenedKNN


@pytest.mark.parametrize("n_neighbors", [1, 7, 40])
def test_predict_proba_matches_smoothed_sklearn_votes(n_neighbors):
    rng = np.random.default_rng(0)
    X_train = rng.normal(size=(40, 3))
    y_train = np.arange(40) % 4
    X_test = rng.normal(size=(QUERY_BLOCK_SIZE + 200, 3))
    reference = KNeighborsClassifier(n_neighbors).fit(X_train, y_train)
    votes = n_neighbors * reference.predict_proba(X_test)
    class_prior = 1 / 4
    expected = (votes + class_prior) / (n_neighbors + 1)

    model = ScreenedKNN(n_neighbors).fit(X_train, y_train)

    np.testing.assert_allclose(model.predict_proba(X_test), expected)


@pytest.mark.parametrize("n_neighbors", [1, 7, 60])
def test_preselection_breaks_ties_like_direct_search(n_neighbors, monkeypatch):
    rng = np.random.default_rng(0)
    X_train, X_test = 0.1 * rng.integers(3, size=(2, 60, 4)) + 5
    y_train = rng.integers(3, size=60)
    model = ScreenedKNN(n_neighbors).fit(X_train, y_train)
    expected = model.predict_proba(X_test)

    monkeypatch.setattr("harness_plugins.neighbors.estimator.MAX_DIRECT_SEARCH_ROWS", 0)

    np.testing.assert_array_equal(model.predict_proba(X_test), expected)
