import numpy as np
import pytest

from harness.metrics.clinical_utility import compute_net_benefit, estimate_predictive_value
from harness.metrics.proportions import compute_wilson_interval


def test_predictive_value_follows_bayes_rule():
    rates = [compute_wilson_interval(np.array(rate), 100) for rate in (0.9, 0.2)]
    # Of 1,000 subjects, 100 have the disease: 90 true and 180 false positives.
    assert estimate_predictive_value(*rates, 0.1).value == pytest.approx(90 / 270)


def test_predictive_value_without_false_results_has_interval():
    rates = [compute_wilson_interval(np.array(rate), 40) for rate in (0.5, 0.0)]
    estimate = estimate_predictive_value(*rates, 0.3)
    assert 0.5 < estimate.ci_low < estimate.value == estimate.ci_high == 1


def test_predictive_value_interval_has_nominal_coverage():
    generator = np.random.default_rng(0)
    true_rate = compute_wilson_interval(generator.binomial(60, 0.9, 4000) / 60, 60)
    false_rate = compute_wilson_interval(generator.binomial(90, 0.2, 4000) / 90, 90)
    estimate = estimate_predictive_value(true_rate, false_rate, 0.1)
    is_covered = (estimate.ci_low <= 1 / 3) & (estimate.ci_high >= 1 / 3)
    assert is_covered.mean() == pytest.approx(0.95, abs=0.02)


def test_net_benefit_matches_worked_example():
    is_positive = np.array([True, True, True, False, False])
    probabilities = np.array([0.9, 0.9, 0.3, 0.6, 0.1])
    weights = np.array([0.5, 0.5, 1, 1, 1])
    net_benefit = compute_net_benefit(
        is_positive, probabilities, weights, np.array([0.2, 0.5, 0.8])
    )
    assert net_benefit == pytest.approx([2 / 4 - 1 / 4 * 0.25, 1 / 4 - 1 / 4, 1 / 4])
