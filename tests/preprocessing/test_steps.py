"""The built-in steps together: what a model can and cannot learn from their output."""

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness import FeatureSetKind
from tests.preprocessing.synthetic_rows import (
    compute_held_out_auc,
    make_preprocessor,
    make_rows,
    make_spec,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROW_COUNT = 1000
CHANCE_LIMIT = 0.57
rng = np.random.default_rng(0)
y = np.arange(ROW_COUNT) % 2
NOISE = rng.normal(size=(ROW_COUNT, 4))
SHARED_NOISE = rng.normal(size=(ROW_COUNT, 1))
AGE = 1.8 * y + rng.normal(size=ROW_COUNT)
SITE = y ^ (rng.random(ROW_COUNT) < 0.1)
IS_MISSING = rng.random(NOISE.shape) < 0.3
COLUMN_KINDS = {
    "continuous": lambda effect: effect + NOISE,
    "incomplete": lambda effect: np.where(IS_MISSING, np.nan, effect + NOISE),
    "lognormal": lambda effect: np.exp(0.7 * (effect + NOISE)),
    "rounded": lambda effect: (effect + NOISE).round(),
    "binary": lambda effect: (effect + NOISE > 1).astype(float),
    "ceiling": lambda effect: np.minimum(effect + NOISE, 1),
    "correlated ceiling": lambda effect: np.minimum(effect + SHARED_NOISE + 0.3 * NOISE, 1),
}
UNINFORMATIVE_COLUMNS = {
    "discrete": np.digitize(NOISE, [0, 1]).astype(float),
    "mean-filled": np.where(IS_MISSING, 0, NOISE),
    "constant": np.c_[NOISE[:, :3] + 2 * SITE[:, None], np.full(ROW_COUNT, 0.1)],
}


def compute_adjusted_auc(X, adjustment, model_name="forest", labels=y, **fields):
    if adjustment == "harmonize":
        spec = make_spec(X.shape[1], harmonized=["site"], **fields)
        rows = make_rows(X, site=SITE)
    else:
        spec = make_spec(X.shape[1], confounds=["age"], **fields)
        rows = make_rows(X, age=AGE if adjustment == "age" else SITE)
    return compute_held_out_auc(spec, rows, labels, model_name)


def test_standard_scaling_equals_scikit_learn():
    X = NOISE[:60].copy()
    X[:10, 1] = X[40:, 2] = np.nan
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[:40])
    actual = make_preprocessor(make_spec(4, scaling="standard")).fit(make_rows(X[:40]), y[:40])
    np.testing.assert_allclose(actual.transform(make_rows(X)), expected.transform(X))


def test_rank_scaling_gives_unit_variance_despite_ties_and_imputation():
    X = np.c_[
        NOISE[:, 0] > 1, NOISE[:, 1].round(), np.where(y[::-1] + NOISE[:, 3] > 1, np.nan, AGE)
    ]
    scaled = make_preprocessor(make_spec(3)).fit_transform(make_rows(X), y)
    np.testing.assert_allclose([scaled.mean(axis=0), scaled.std(axis=0) - 1], 0, atol=1e-12)


def test_rank_scaling_ignores_monotone_transform():
    outputs = [
        make_preprocessor(make_spec(4)).fit_transform(make_rows(X), y)
        for X in (NOISE, np.exp(3 * NOISE))
    ]
    np.testing.assert_allclose(*outputs)


def test_constant_empty_sparse_and_unadjustable_columns_are_dropped():
    X = np.c_[NOISE[:60], NOISE[60:120, 0]]
    X[:, 0] = 0.1
    X[:, 1] = X[:40, 2] = np.nan
    spec = make_spec(5, max_missing=0.5, unadjustable=["x4"])
    assert make_preprocessor(spec).fit(make_rows(X), y[:60]).feature_names_ == ["x3"]


@pytest.mark.parametrize("value", [1.0, np.nan])
@pytest.mark.parametrize("levels", [{}, {"x0": ["a", "b"]}])
def test_constant_control_gives_one_zero_column(value, levels):
    spec = make_spec(2, kind=FeatureSetKind.SITE, levels=levels, scaling="standard")
    preprocessor = make_preprocessor(spec).fit(make_rows(np.full((6, 2), value)), y[:6])
    assert preprocessor.transform(make_rows(np.eye(2))).tolist() == [[0], [0]]


@pytest.mark.parametrize("kind", COLUMN_KINDS)
@pytest.mark.parametrize("adjustment", ["age", "site", "harmonize"])
def test_adjustment_removes_confound_from_forest(kind, adjustment):
    X = COLUMN_KINDS[kind](np.c_[AGE if adjustment == "age" else 1.5 * SITE])
    assert compute_held_out_auc(make_spec(4), make_rows(X), y, "linear") > 0.65
    assert compute_adjusted_auc(X, adjustment) < CHANCE_LIMIT


@pytest.mark.parametrize("kind", UNINFORMATIVE_COLUMNS)
@pytest.mark.parametrize("adjustment", ["site", "harmonize"])
def test_adjustment_does_not_write_confound_into_tied_columns(kind, adjustment):
    assert compute_adjusted_auc(UNINFORMATIVE_COLUMNS[kind], adjustment) < CHANCE_LIMIT


def test_adjustment_removes_confound_from_categorical_column():
    X = np.digitize(1.5 * SITE[:, None] + SHARED_NOISE, [0, 1, 2]).astype(float)
    assert compute_adjusted_auc(X, "harmonize", levels={"x0": list("abcd")}) < CHANCE_LIMIT


def test_adjustment_drops_copy_of_confound():
    rows = make_rows(np.c_[NOISE[:, 0], 2020 - 7 * AGE], age=AGE)
    assert make_preprocessor(make_spec(2, confounds=["age"])).fit(rows, y).feature_names_ == ["x0"]


@pytest.mark.parametrize(
    ("kind", "min_auc"), [("rounded", 0.85), ("ceiling", 0.75), ("binary", 0.65)]
)
def test_adjustment_keeps_signal_in_tied_columns(kind, min_auc):
    labels = np.arange(ROW_COUNT) // 2 % 2
    X = COLUMN_KINDS[kind](np.c_[AGE - 1 + labels])
    assert compute_adjusted_auc(X, "age", "linear", labels) > min_auc


@pytest.mark.parametrize("kind", ["continuous", "lognormal", "rounded"])
def test_harmonization_keeps_signal_in_held_out_site(kind):
    sites = np.arange(ROW_COUNT) // 2 % 3
    site_effects = np.array([[0, 3, -4, 1], [5, 0, 2, -3], [-5, -2, 0, 6]])
    X = COLUMN_KINDS[kind](y[:, None] + site_effects[sites])
    is_held_out = sites == 2
    rows = make_rows(X, site=sites)
    preprocessor = make_preprocessor(make_spec(4, harmonized=["site"]))
    preprocessor.fit(rows.select(~is_held_out), y[~is_held_out])
    y_pred = preprocessor.transform(rows.select(is_held_out)).sum(axis=1) > 0
    assert np.mean(y_pred == y[is_held_out]) > 0.75
