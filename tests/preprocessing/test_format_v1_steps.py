import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from harness.preprocessing.format_v1_steps import get_format_1_steps
from harness.preprocessing.pipeline import Preprocessor
from tests.preprocessing.synthetic_rows import make_rows, make_spec

rng = np.random.default_rng(0)
y = np.arange(60) % 2
AGE = rng.normal(size=60)
X = rng.lognormal(size=(60, 2)) + AGE[:, None]


def fit_format_1(rows, **fields):
    spec = make_spec(rows.X.shape[1], **fields)
    return Preprocessor(spec, get_format_1_steps(spec), seed=0).fit(rows, y)


def test_format_1_steps_use_medians_and_standard_scaling():
    incomplete = np.where((y == 0) & (AGE < 1), np.nan, X[:, 0])
    rows = make_rows(np.c_[incomplete])
    expected = scale(np.where(np.isnan(incomplete), np.nanmedian(incomplete), incomplete))
    np.testing.assert_allclose(fit_format_1(rows, scaling="rank").transform(rows)[:, 0], expected)


def test_format_1_steps_adjust_only_continuous_columns():
    rows = make_rows(np.c_[X[:, 0], X[:, 1].round()], age=AGE)
    residuals = X[:, 0] - LinearRegression().fit(np.c_[AGE], X[:, 0]).predict(np.c_[AGE])
    expected = scale(np.c_[residuals, X[:, 1].round()])
    np.testing.assert_allclose(fit_format_1(rows, confounds=["age"]).transform(rows), expected)


def test_format_1_steps_leave_new_site_unharmonized():
    preprocessor = fit_format_1(make_rows(X, site=y), harmonized=["site"])
    actual = preprocessor.transform(make_rows(X + 50, site=np.full(60, 2)))
    expected = preprocessor.transform(make_rows(X + 50, site=np.full(60, -1)))
    np.testing.assert_array_equal(actual, expected)
