import numpy as np
import pytest
from scipy import stats

from harness.metrics import rank_tests
from harness.metrics.statistical_tests import Estimate


def test_friedman_test_matches_scipy_with_ties():
    losses = np.random.default_rng(0).integers(4, size=(12, 5)).astype(float)
    result = rank_tests.compute_friedman_test(rank_tests.compute_ranks(losses))
    assert (result.statistic, result.p) == pytest.approx(tuple(stats.friedmanchisquare(*losses.T)))


def test_friedman_test_of_identical_classifiers_has_p_one():
    assert rank_tests.compute_friedman_test(np.full((4, 3), 2.0)).p == 1


def test_critical_difference_matches_demsar():
    """Demšar (2006), section 3.2.2: four classifiers on 14 data sets give 1.25."""
    ranks = np.tile([1.0, 2, 3, 4], (14, 1))
    assert rank_tests.compute_friedman_test(ranks).critical_difference == pytest.approx(
        1.25, abs=0.005
    )


def test_nemenyi_p_of_two_classifiers_is_the_normal_sign_test():
    assert rank_tests.compute_nemenyi_p(0.5, 16, 2) == pytest.approx(2 * stats.norm.sf(2))


def test_wilcoxon_p_of_six_gains_is_exact():
    assert rank_tests.compute_wilcoxon_p(np.arange(7.0)) == pytest.approx(2 / 2**6)


def test_count_wins_shares_ties():
    assert rank_tests.count_wins(np.array([[1, 2, 3], [1.5, 1.5, 3]])).tolist() == [1.5, 0.5, 0]


def test_pool_independent_estimates_matches_a_t_test():
    means = [0.01, 0.05, 0.02, 0.08]
    pooled = rank_tests.pool_independent_estimates(
        [Estimate(mean).with_error(0.001, 19) for mean in means]
    )
    assert pooled.p == pytest.approx(stats.ttest_1samp(means, 0).pvalue)


def test_pool_independent_estimates_keeps_the_errors_of_equal_means():
    pooled = rank_tests.pool_independent_estimates([Estimate(0.02).with_error(0.1, 19)] * 4)
    assert pooled.standard_error == pytest.approx(0.05)


def test_average_dependent_estimates_gains_no_precision_from_copies():
    estimate = Estimate(0.02).with_error(0.1, 19)
    assert rank_tests.average_dependent_estimates([estimate] * 4).p == pytest.approx(estimate.p)
