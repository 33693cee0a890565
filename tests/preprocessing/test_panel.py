import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.utils.class_weight import compute_sample_weight

from harness.preprocessing.panel import ForwardSelector, MeanImputer, SkewLogTransformer


def select_by_refitting(X, y, size):
    targets = np.eye(y.max() + 1)[y]
    weights = compute_sample_weight("balanced", y)

    def compute_error(columns):
        model = LinearRegression().fit(X[:, columns], targets, weights)
        return weights @ ((targets - model.predict(X[:, columns])) ** 2).sum(axis=1)

    selected = []
    for _ in range(size):
        candidates = [index for index in range(X.shape[1]) if index not in selected]
        selected.append(min(candidates, key=lambda index: compute_error([*selected, index])))
    return sorted(selected)


@given(seed=st.integers(0, 1000), class_count=st.integers(2, 3), size=st.integers(1, 4))
def test_selection_equals_stepwise_least_squares(seed, class_count, size):
    generator = np.random.default_rng(seed)
    y = np.repeat(np.arange(class_count), [30, 10, 15][:class_count])
    X = generator.normal(size=(len(y), 6)) @ generator.normal(size=(6, 6)) + 0.5 * y[:, None]
    support = ForwardSelector(size).fit(X, y).get_support()
    assert np.flatnonzero(support).tolist() == select_by_refitting(X, y, size)


def test_selection_skips_copy_of_selected_column():
    y = np.repeat([0, 1], 50)
    X = np.random.default_rng(0).normal(size=(100, 4)) + np.outer(y, [2, 0, 1, 0])
    X[:, 1] = 3 * X[:, 0]
    support = ForwardSelector(2).fit(X, y).get_support()
    assert support[2] and support[:2].sum() == 1


def test_selection_counts_indicators_as_one_marker():
    y = np.repeat([0, 1], 50)
    X = np.random.default_rng(0).normal(size=(100, 4)) + np.outer(y, [2, 0, 1, 0])
    support = ForwardSelector(2).fit(X, y, source_indices=np.array([0, 0, 1, 2])).get_support()
    assert support.tolist() == [True, True, True, False]


def test_logarithm_applies_to_skewed_and_requested_columns():
    normal = np.random.default_rng(0).normal(size=(300, 4))
    X = np.column_stack([np.exp(normal[:, 0]), 10 + normal[:, 1:3], np.exp(normal[:, 3]) - 1])
    is_requested = np.array([False, False, True, False])
    transformer = SkewLogTransformer(is_requested, np.zeros(4, bool)).fit(X)
    assert transformer.is_logged.tolist() == [True, False, True, False]


def test_floor_has_one_significant_digit():
    X = np.array([[0.0], [0.0734], [5.0]])
    transformer = SkewLogTransformer(np.array([True]), np.array([False])).fit(X)
    assert transformer.floor_ == pytest.approx([0.04])


def test_imputed_values_are_uncorrelated_with_absence():
    X = np.exp(np.random.default_rng(0).normal(size=(100, 1)))
    X[:40] = np.nan
    imputed = MeanImputer().fit(X).transform(X)
    assert np.corrcoef(imputed[:, 0], np.isnan(X[:, 0]))[0, 1] == pytest.approx(0, abs=1e-12)
