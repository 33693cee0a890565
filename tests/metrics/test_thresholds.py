import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtr

from harness.metrics.thresholds import (
    choose_sensitivity_threshold,
    choose_specificity_threshold,
    merge_crossing_thresholds,
)


def make_sample(positives, negatives=()):
    probabilities = np.concatenate([positives, negatives])
    return (
        np.arange(len(probabilities)) < len(positives),
        probabilities,
        np.ones(len(probabilities)),
    )


def test_thresholds_are_weibull_quantiles():
    positives, negatives = np.random.default_rng(0).uniform(size=(2, 45))
    sample = make_sample(positives, negatives)
    expected_low = np.quantile(positives, 0.1, method="weibull")
    expected_high = np.quantile(negatives, 0.8, method="weibull")
    assert choose_sensitivity_threshold(*sample, 0.9) == pytest.approx(expected_low)
    assert choose_specificity_threshold(*sample, 0.8) == pytest.approx(expected_high)


@pytest.mark.parametrize("subject_count", [9, 14, 25, 80])
def test_expected_sensitivity_equals_target(subject_count):
    cohorts = expit(np.random.default_rng(0).normal(size=(1500, subject_count)))
    thresholds = [choose_sensitivity_threshold(*make_sample(cohort), 0.9) for cohort in cohorts]
    assert ndtr(-logit(thresholds)).mean() == pytest.approx(0.9, abs=0.01)


def test_small_class_gives_threshold_beyond_its_extreme():
    sample = make_sample([0.6, 0.7, 0.8, 0.9], [0.1, 0.2, 0.3, 0.4])
    assert choose_sensitivity_threshold(*sample, 0.9) == pytest.approx(0.3)
    assert choose_specificity_threshold(*sample, 0.9) == pytest.approx(0.7)


def test_tied_subjects_are_all_covered():
    sample = make_sample([0.4] * 6 + [0.8] * 14, [0.2] * 14 + [0.4] * 6)
    assert choose_sensitivity_threshold(*sample, 0.9) == pytest.approx(0.3)
    assert choose_specificity_threshold(*sample, 0.9) == pytest.approx(0.6)


def test_subject_with_many_visits_counts_once():
    probabilities = np.linspace(0.3, 0.9, 29)
    expected = choose_sensitivity_threshold(*make_sample(probabilities), 0.9)
    visit_counts = np.array([10] + [1] * 28)
    is_positive, rows, _ = make_sample(np.repeat(probabilities, visit_counts))
    weights = np.repeat(1 / visit_counts, visit_counts)
    assert choose_sensitivity_threshold(is_positive, rows, weights, 0.9) == pytest.approx(expected)


@given(st.lists(st.sampled_from([0.01, 0.2, 0.5, 0.7, 1.0]), min_size=1), st.floats(0.5, 0.99))
def test_threshold_attains_target_in_its_own_sample(positives, target):
    threshold = choose_sensitivity_threshold(*make_sample(positives), target)
    assert np.sum(np.array(positives) > threshold) >= target * (len(positives) + 1) - 1 - 1e-9


def test_only_crossing_thresholds_are_merged():
    assert merge_crossing_thresholds(0.25, 0.75) == (0.25, 0.75)
    assert merge_crossing_thresholds(0.75, 0.25) == (0.5, 0.5)
