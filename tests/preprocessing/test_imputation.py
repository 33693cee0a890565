import numpy as np
import pytest

from harness.preprocessing.imputation import MedianImputer, MissingIndicator


@pytest.mark.parametrize("row_count", [20, 21])
def test_median_imputer_equals_nanmedian(row_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, 12))
    X[rng.random(X.shape) < np.linspace(0, 0.6, 12)] = np.nan
    expected = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    np.testing.assert_array_equal(MedianImputer().fit(X).transform(X), expected)


def test_median_imputer_fills_empty_column_with_zero():
    X = np.full((3, 1), np.nan)
    assert MedianImputer().fit(X).transform(X).tolist() == [[0]] * 3


def test_missing_indicator_marks_only_incomplete_informative_columns():
    X = np.array([[np.nan, np.nan, 1], [2, 2, 2]])
    indicator = MissingIndicator(np.array([False, True, True])).fit(X)
    assert indicator.source_indices_.tolist() == [0, 1, 2, 1]
    assert indicator.transform(X)[:, 3].tolist() == [1, 0]
