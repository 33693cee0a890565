import numpy as np
import pytest
from scipy.stats import ks_2samp

from harness.preprocessing.encoding import compute_row_seeds
from harness.preprocessing.random_imputation import RandomImputer
from tests.preprocessing.synthetic_rows import compute_held_out_auc, make_rows, make_spec

ROW_COUNT = 1000
y = np.arange(ROW_COUNT) % 2
IS_UNMEASURED = np.random.default_rng(0).random(ROW_COUNT) < np.where(y, 0.1, 0.8)


def make_correlated_values(column_count, row_count=ROW_COUNT):
    rng = np.random.default_rng(1)
    return rng.normal(size=(row_count, 1)) + 0.3 * rng.normal(size=(row_count, column_count))


def make_incomplete_values(pattern):
    X = make_correlated_values(6)
    if pattern == "binary":
        X = (X > 0.5).astype(float)
    if pattern == "scattered":
        X[np.random.default_rng(2).random(X.shape) < np.where(y, 0.05, 0.5)[:, None]] = np.nan
    elif pattern == "whole row":
        X[IS_UNMEASURED] = np.nan
    else:
        X[IS_UNMEASURED, 2:] = np.nan
    return X


def impute(X, labels=y):
    column_count = X.shape[1]
    imputer = RandomImputer(np.zeros(column_count, dtype=bool), np.zeros(column_count))
    return imputer.fit(X, labels).transform(X, compute_row_seeds(X))


@pytest.mark.parametrize("pattern", ["block", "scattered", "whole row", "binary"])
def test_random_imputer_hides_absence_from_forest(pattern):
    rows = make_rows(make_incomplete_values(pattern))
    assert compute_held_out_auc(make_spec(6), rows, y, "forest") < 0.57


@pytest.mark.parametrize("model_name", ["linear", "forest"])
def test_informative_missing_lets_models_read_absence(model_name):
    spec = make_spec(6, informative_missing=["x2", "x3", "x4", "x5"])
    rows = make_rows(make_incomplete_values("block"))
    assert compute_held_out_auc(spec, rows, y, model_name) > 0.8


def test_random_imputer_leaves_absence_that_is_balanced_between_classes():
    X = make_correlated_values(3)
    X[:200, 0] = np.nan
    np.testing.assert_array_equal(impute(X), X)


def test_random_imputer_keeps_measured_values():
    X = make_incomplete_values("scattered")
    np.testing.assert_array_equal(impute(X)[~np.isnan(X)], X[~np.isnan(X)])


def test_random_imputer_draws_from_skewed_training_distribution():
    X = np.exp(2 * make_incomplete_values("block"))
    drawn = impute(X)[IS_UNMEASURED, -1]
    assert set(drawn) <= set(X[~IS_UNMEASURED, -1])
    assert ks_2samp(drawn, X[~IS_UNMEASURED, -1]).statistic < 0.1


@pytest.mark.parametrize("pattern", ["block", "scattered", "whole row"])
def test_random_imputer_keeps_correlations(pattern):
    expected = np.corrcoef(make_correlated_values(6).T)
    actual = np.corrcoef(impute(make_incomplete_values(pattern)).T)
    np.testing.assert_allclose(actual, expected, atol=0.04)


def test_random_imputer_keeps_common_factor_of_wide_table():
    X = make_correlated_values(1500, row_count=100)
    is_unmeasured = IS_UNMEASURED[:100]
    X[is_unmeasured] = np.nan
    drawn = impute(X, y[:100])[is_unmeasured]
    assert np.corrcoef(drawn[:, ::30].T).mean() > 0.75


def test_random_imputer_fills_columns_that_share_no_rows():
    X = make_correlated_values(2)
    X[y == 0, 0] = np.nan
    X[y == 1, 1] = np.nan
    assert np.isfinite(impute(X)).all()
