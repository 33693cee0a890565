import numpy as np
from sklearn.linear_model import LinearRegression

from harness.preprocessing.confounds import AdjustmentDesign, ConfoundRegressor


def test_confound_regressor_equals_linear_regression_on_known_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    confounds = rng.normal(size=(60, 3))
    X[:9, 1] = np.nan
    actual = ConfoundRegressor().fit(X, None, confounds).coef_
    np.testing.assert_allclose(actual[:, 0], LinearRegression().fit(confounds, X[:, 0]).coef_)
    np.testing.assert_allclose(actual[:, 1], LinearRegression().fit(confounds[9:], X[9:, 1]).coef_)


def test_adjustment_design_has_no_indicator_for_small_or_unknown_level():
    design = AdjustmentDesign(np.c_[[0, 0, 0, 1, -1, -1, -1]])
    matrix = design.build_matrix(np.c_[[5.0, 6.0, 7.0]], np.c_[[0, 1, -1]])
    assert matrix.tolist() == [[1, 5, 1], [1, 6, 0], [1, 7, 0]]
