import numpy as np
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold
from statsmodels.stats.multitest import multipletests

from harness.metrics.statistical_tests import (
    adjust_holm,
    compute_corrected_t_test,
    compute_permutation_p,
)


def test_corrected_t_test_matches_a_hand_calculation():
    """0.02 / (0.03 sqrt(1/10 + 1/4)) = 1.127, and t(0.975, 9) = 2.262."""
    estimate = compute_corrected_t_test(0.02 + 0.03 * 0.9**0.5 * np.array([1, -1] * 5), 0.25)
    assert (estimate.sd, estimate.t, estimate.p) == pytest.approx((0.03, 1.127, 0.289), abs=1e-3)
    assert (estimate.ci_low, estimate.ci_high) == pytest.approx((-0.02015, 0.06015), abs=1e-4)


def test_corrected_t_test_gives_one_split_no_interval():
    estimate = compute_corrected_t_test(np.array([np.nan, 0.7]), 0.25)
    assert (estimate.mean, estimate.split_count) == (0.7, 1)
    assert np.isnan([estimate.ci_low, estimate.p]).all()


def test_corrected_t_test_does_not_reject_without_variance():
    assert np.isnan(compute_corrected_t_test(np.full(5, 0.1), 0.25).p)
    assert compute_corrected_t_test(np.zeros(5), 0.25).p == 1


def test_corrected_t_test_keeps_its_level_where_the_plain_test_does_not():
    """Two nearest-mean classifiers, each on its own, equally informative, columns."""
    generator = np.random.default_rng(0)
    y = np.arange(100) % 2
    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0).split(y, y))
    rejections = []
    for _ in range(400):
        X = generator.normal(0.35 * y[:, None, None], size=(100, 2, 8))
        differences = []
        for train, test in splits:
            means = np.array([X[train][y[train] == label].mean(axis=0) for label in (0, 1)])
            is_correct = ((X[test, None] - means) ** 2).sum(axis=3).argmin(axis=1) == y[test, None]
            differences.append(is_correct[:, 0].mean() - is_correct[:, 1].mean())
        rejections.append(
            [compute_corrected_t_test(np.array(differences), share).p < 0.05 for share in (0.25, 0)]
        )
    corrected_rate, plain_rate = np.mean(rejections, axis=0)
    assert corrected_rate < 0.07
    assert plain_rate > 0.25


@pytest.mark.parametrize("test_count", [1, 3, 8])
def test_adjust_holm_matches_statsmodels_and_skips_nan(test_count):
    p_values = np.random.default_rng(test_count).uniform(0, 0.4, test_count).round(2)
    expected = [np.nan, *multipletests(p_values, method="holm")[1]]
    np.testing.assert_allclose(adjust_holm(np.array([np.nan, *p_values])), expected)


def test_permutation_p_counts_ties_and_the_observation():
    assert compute_permutation_p(0.7, np.array([0.5, 0.7, 0.8, 0.4])) == 3 / 5
