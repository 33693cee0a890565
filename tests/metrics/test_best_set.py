import numpy as np
import pytest
from scipy import integrate, stats

from benchmarks.bench_statistical_power import POWER_SCENARIOS, measure_power
from harness.metrics.best_set import (
    compute_best_set_p_values,
    compute_detectable_difference,
    convert_loss_to_accuracy,
)
from harness.metrics.statistical_tests import Estimate, compute_corrected_t_test


def estimate_plain_difference(first, second):
    return compute_corrected_t_test(first - second, 0)


def test_best_set_p_values_match_one_sided_tests_with_bonferroni():
    losses = np.random.default_rng(0).normal([[0], [0.3], [1], [2]], size=(4, 10))
    expected = []
    for index, row in enumerate(losses):
        rivals = np.delete(losses, index, axis=0)
        p_values = [stats.ttest_rel(row, rival, alternative="greater").pvalue for rival in rivals]
        expected.append(min(1, 3 * min(p_values)))
    np.testing.assert_allclose(
        compute_best_set_p_values(list(losses), estimate_plain_difference, 100), expected
    )


def test_best_set_limits_degrees_of_freedom_to_the_smallest_class():
    losses = list(np.random.default_rng(0).normal([[0], [1]], size=(2, 20)))
    expected = stats.t.sf(stats.ttest_rel(losses[1], losses[0]).statistic, 7)
    assert compute_best_set_p_values(losses, estimate_plain_difference, 8)[1] == pytest.approx(
        expected
    )


def test_best_set_keeps_everyone_with_one_split():
    losses = [np.array([0.1]), np.array([0.9])]
    assert compute_best_set_p_values(losses, estimate_plain_difference, 100).tolist() == [1, 1]


def test_detectable_difference_has_80_percent_power():
    margins = [Estimate(0.0).with_error(0.02, 19)] * 9
    noncentrality = compute_detectable_difference(margins, 100) / 0.02
    assert stats.nct.sf(stats.t.isf(0.05 / 9, 19), 19, noncentrality) == pytest.approx(
        0.8, abs=0.01
    )


def test_convert_loss_to_accuracy_matches_the_binormal_model():
    def compute_loss(distance):
        log_odds = stats.norm(distance**2 / 2, distance)
        return integrate.quad(lambda value: np.logaddexp(0, -value) * log_odds.pdf(value), -20, 30)[
            0
        ]

    expected = stats.norm.cdf(2 / 2) - stats.norm.cdf(1.5 / 2)
    converted = convert_loss_to_accuracy(compute_loss(1.5) - compute_loss(2), compute_loss(2), 2)
    assert converted == pytest.approx(expected, abs=0.003)


def test_convert_loss_to_accuracy_is_positive_at_chance():
    assert convert_loss_to_accuracy(0.05, np.log(3) + 0.01, 3) > 0.05


def test_best_set_rules_out_most_classifiers_that_are_clearly_worse():
    rates = measure_power(POWER_SCENARIOS["0.08 worse"], cohort_count=12)
    assert rates["set, log loss"] > 0.7
    assert rates["first ruled out"] == 0
