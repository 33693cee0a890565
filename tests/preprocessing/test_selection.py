import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.feature_selection import f_classif

from harness.preprocessing.selection import (
    ConstantColumnFilter,
    FTestSelector,
    SparseColumnFilter,
    compute_f_test,
)

X = np.random.default_rng(0).normal(size=(60, 5))
y = np.arange(60) % 2


def test_compute_f_test_equals_t_test_for_two_classes():
    np.testing.assert_allclose(compute_f_test(X, y), ttest_ind(X[y == 0], X[y == 1]).pvalue)


def test_compute_f_test_equals_anova_for_three_classes():
    labels = np.arange(60) % 3
    np.testing.assert_allclose(compute_f_test(X, labels), f_classif(X, labels)[1])


def test_compute_f_test_gives_zero_for_perfect_separation():
    assert compute_f_test(np.c_[y * 0.1], y) < 1e-100


def test_f_test_selector_keeps_spared_columns():
    is_spared = np.arange(5) == 4
    np.testing.assert_array_equal(FTestSelector(1e-9, is_spared).fit(X, y).get_support(), is_spared)


def test_f_test_selector_keeps_best_column_if_none_passes():
    support = FTestSelector(1e-9, np.zeros(5, dtype=bool)).fit(X, y).get_support()
    assert np.flatnonzero(support).tolist() == [f_classif(X, y)[1].argmin()]


def test_sparse_column_filter_keeps_columns_at_the_limit():
    values = np.array([[1, np.nan], [np.nan, np.nan], [1, 1], [np.nan, np.nan]])
    assert SparseColumnFilter(0.5).fit(values, y[:4]).get_support().tolist() == [True, False]


def test_constant_column_filter_drops_constant_and_empty_columns():
    values = np.array([[0.3, np.nan, 0, 0], [0.1 + 0.2, np.nan, np.nan, 1e-30]])
    support = ConstantColumnFilter().fit(values, y[:2]).get_support()
    assert support.tolist() == [False, False, False, True]


def test_constant_column_filter_raises_if_nothing_varies():
    with pytest.raises(ValueError, match="every feature is constant or too sparse"):
        ConstantColumnFilter().fit(np.ones((4, 2)), y[:4])
