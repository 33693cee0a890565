from itertools import combinations

import numpy as np
import pytest
from sklearn.svm import SVC

from harness_plugins.kernel_blocks import split_stratified_blocks
from harness_plugins.svm import build_svm


def make_dataset(n_classes):
    y = np.arange(90) % (n_classes + 1) % n_classes
    X, X_test = np.random.default_rng(0).normal(size=(2, len(y), 5))
    return X + 0.5 * y[:, None], y, X_test


def compute_libsvm_margins(X, y, X_test, **params):
    model = SVC(class_weight="balanced", decision_function_shape="ovo", **params).fit(X, y)
    margins = model.decision_function(X_test)
    if margins.ndim == 1:
        return margins
    scores = np.zeros((len(X_test), len(model.classes_)))
    for pair_index, (first, second) in enumerate(combinations(model.classes_, 2)):
        scores[:, first] += margins[:, pair_index]
        scores[:, second] -= margins[:, pair_index]
    return scores


@pytest.mark.parametrize("params", [{"gamma": 0.2}, {"kernel": "poly"}])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_decision_function_sums_libsvm_margins(n_classes, params):
    X, y, X_test = make_dataset(n_classes)

    actual = build_svm(**params).fit(X, y).decision_function(X_test)

    np.testing.assert_allclose(actual, compute_libsvm_margins(X, y, X_test, **params), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_decision_function_averages_blocks(n_classes):
    X, y, X_test = make_dataset(n_classes)
    params = {"C": 2.0, "gamma": 0.2, "tol": 1e-9}
    blocks = split_stratified_blocks(y, 3)
    block_scores = [compute_libsvm_margins(X[rows], y[rows], X_test, **params) for rows in blocks]

    actual = build_svm(n_blocks=3, **params).fit(X, y).decision_function(X_test)

    np.testing.assert_allclose(actual, np.mean(block_scores, axis=0), atol=1e-6)


@pytest.mark.parametrize("params", [{}, {"n_blocks": 2}])
def test_centered_scores_do_not_jump_between_fits(params):
    generator = np.random.default_rng(0)
    means = []
    for positive_count in range(28, 36):
        y = np.repeat([0, 1], [45, positive_count])
        X, X_test = generator.normal(size=(2, len(y), 100)) + 0.2 * y[:, None]
        model = build_svm(C=0.15, gamma=0.002, centered=True, **params).fit(X, y)
        means.append(model.decision_function(X_test).mean())
    # With libsvm's intercept these range from -0.85 to 0.85.
    assert np.abs(means).max() < 0.05


@pytest.mark.parametrize("n_classes", [2, 4])
def test_centering_shifts_libsvm_margins(n_classes):
    X, y, X_test = make_dataset(n_classes)
    training_scores = compute_libsvm_margins(X, y, X, gamma=0.2)
    offset = np.average(training_scores, axis=0, weights=1 / np.bincount(y)[y])

    actual = build_svm(gamma=0.2, centered=True).fit(X, y).decision_function(X_test)

    expected = compute_libsvm_margins(X, y, X_test, gamma=0.2) - offset
    np.testing.assert_allclose(actual, expected, atol=1e-10)
