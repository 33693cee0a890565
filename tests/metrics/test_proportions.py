import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from harness.metrics.proportions import estimate_proportions, estimate_ratio


def estimate_binomial(event_count, subject_count, **options):
    events = (np.arange(subject_count) < event_count).astype(float)
    return estimate_proportions(events, np.ones(subject_count), **options)


@given(st.integers(1, 60), st.floats(0, 1))
def test_independent_subjects_give_wilson_interval(subject_count, share):
    event_count = round(share * subject_count)
    estimate = estimate_binomial(event_count, subject_count)
    expected = proportion_confint(event_count, subject_count, method="wilson")
    assert estimate == pytest.approx((event_count / subject_count, *expected), abs=1e-12)


def test_averaging_over_repeats_does_not_narrow_interval():
    estimate = estimate_proportions(np.full(50, 0.8), np.ones(50))
    assert estimate == pytest.approx(estimate_binomial(40, 50))


@pytest.mark.parametrize("event_count", [160, 200])
def test_cluster_of_copies_counts_once(event_count):
    events = 3.0 * (np.arange(200) < event_count)
    estimate = estimate_proportions(events, np.full(200, 3.0))
    assert estimate == pytest.approx(estimate_binomial(event_count, 200), abs=1e-3)


@pytest.mark.parametrize("cluster_count", [6, 40])
def test_interval_covers_proportion_of_correlated_clusters(cluster_count):
    generator = np.random.default_rng(0)
    events = generator.binomial(10, generator.beta(4, 1, (2000, cluster_count)))
    estimate = estimate_proportions(events, np.full(events.shape, 10.0))
    assert 0.93 < np.mean((estimate.ci_low <= 0.8) & (estimate.ci_high >= 0.8)) < 0.99


def test_extra_variance_reduces_sample_size():
    estimate = estimate_binomial(80, 100, extra_variance=0.8 * 0.2 / 100)
    assert estimate == pytest.approx(estimate_binomial(40, 50))


def test_empty_denominator_gives_nan():
    assert np.isnan(estimate_proportions(np.zeros(5), np.zeros(5))).all()


def test_ratio_interval_is_close_to_score_interval():
    estimate = estimate_ratio(estimate_binomial(72, 80), estimate_binomial(30, 120))
    expected = confint_proportions_2indep(72, 80, 30, 120, method="score", compare="ratio")
    assert estimate == pytest.approx((3.6, *expected), rel=0.01)


def test_ratio_with_zero_denominator_has_finite_lower_limit():
    estimate = estimate_ratio(estimate_binomial(40, 50), estimate_binomial(0, 50))
    assert 5 < estimate.ci_low < 15
    assert estimate.value == estimate.ci_high == np.inf


def test_ratio_of_zeros_is_nan():
    assert np.isnan(estimate_ratio(estimate_binomial(0, 50), estimate_binomial(0, 50))).all()
