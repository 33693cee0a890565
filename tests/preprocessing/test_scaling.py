import numpy as np
import pytest
from scipy.stats import norm, rankdata

from harness.preprocessing.scaling import LogTransformer, RankScaler, StandardScaler


def fit_rank_scaler(X):
    return RankScaler(np.zeros(X.shape[1], dtype=bool)).fit(X)


def test_log_transformer_substitutes_half_the_smallest_value_for_zero():
    X = np.array([[0.0, 0.0], [4.0, 4.0], [np.nan, 8.0]])
    actual = LogTransformer(np.array([True, False])).fit(X).transform(X)
    np.testing.assert_allclose(actual, [[np.log(2), 0], [np.log(4), 4], [np.nan, 8]])


def test_standard_scaler_maps_constant_column_to_zero():
    scaler = StandardScaler().fit(np.full((7, 1), 0.1))
    assert scaler.transform(np.array([[5.0]])) == 0


@pytest.mark.parametrize("decimals", [0, 1, 12])
@pytest.mark.parametrize("missing_share", [0, 0.3])
def test_rank_scaler_gives_normal_scores_of_mid_ranks(decimals, missing_share):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(50, 6)).round(decimals)
    X[rng.random(X.shape) < missing_share] = np.nan
    ranks = rankdata(X, axis=0, nan_policy="omit")
    expected = norm.ppf((ranks - 0.5) / np.isfinite(X).sum(axis=0))
    np.testing.assert_allclose(fit_rank_scaler(X).transform(X), expected, atol=1e-12)


def test_rank_scaler_interpolates_new_values_and_clips_extreme_ones():
    scaler = fit_rank_scaler(np.array([[1.0], [2.0], [10.0]]))
    top_score = norm.ppf(5 / 6)
    actual = scaler.transform(np.array([[-50.0], [6.0], [1e9]]))
    np.testing.assert_allclose(actual[:, 0], [-top_score, top_score / 2, top_score])


def test_rank_scaler_approximates_normal_scores_of_tall_column():
    X = np.random.default_rng(0).lognormal(size=(5000, 1))
    errors = fit_rank_scaler(X).transform(X) - norm.ppf((rankdata(X, axis=0) - 0.5) / len(X))
    assert np.quantile(np.abs(errors), 0.99) < 0.02


def test_rank_scaler_keeps_missing_values_of_degenerate_columns():
    scaler = fit_rank_scaler(np.array([[np.nan, 3.0], [np.nan, np.nan]]))
    actual = scaler.transform(np.array([[np.nan, np.nan], [1.0, 1.0]]))
    np.testing.assert_array_equal(actual, [[np.nan, np.nan], [0, 0]])


def test_rank_scaler_leaves_categorical_codes():
    X = np.array([[0.0], [1.0], [2.0]])
    np.testing.assert_array_equal(RankScaler(np.array([True])).fit(X).transform(X), X)
