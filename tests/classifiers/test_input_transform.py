import numpy as np
import pytest
from scipy.spatial.distance import pdist

from harness_plugins.networks.input_transform import compute_row_space_basis, fit_input_transform


def make_data(row_count=10, column_count=40):
    X = np.random.default_rng(0).normal(size=(row_count, column_count))
    return X - X.mean(axis=0), np.arange(row_count) % 2


@pytest.mark.parametrize("column_count", [3, 40])
def test_row_space_basis_preserves_distances(column_count):
    X, _ = make_data(column_count=column_count)
    basis = compute_row_space_basis(X)
    assert basis.shape[1] == np.linalg.matrix_rank(X)
    np.testing.assert_allclose(pdist(X @ basis), pdist(X))


def test_row_space_basis_is_independent_of_row_order():
    X, _ = make_data()
    actual = compute_row_space_basis(X[::-1])
    np.testing.assert_allclose(actual, compute_row_space_basis(X), atol=1e-9)


def test_default_transform_is_identity():
    X, y = make_data()
    transform = fit_input_transform(X, y, relevance_power=0.0, row_space=False)
    np.testing.assert_array_equal(transform.apply(X), X)


def test_relevance_scales_follow_class_mean_difference():
    X, y = make_data()
    differences = np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
    expected = differences / np.sqrt(np.mean(differences**2))

    transform = fit_input_transform(X, y, relevance_power=1.0, row_space=False)

    np.testing.assert_allclose(transform.scales, expected)


def test_transform_is_finite_for_constant_features():
    X, y = make_data()
    transform = fit_input_transform(np.zeros_like(X), y, relevance_power=2.0, row_space=True)
    assert np.isfinite(transform.apply(X)).all()
