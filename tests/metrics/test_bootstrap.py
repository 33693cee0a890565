import numpy as np
import pytest

from benchmarks.bench_statistical_power import SITE_SCENARIOS, measure_coverage
from harness.metrics.bootstrap import compute_bootstrap_test, draw_resamples
from harness.metrics.statistical_tests import compute_corrected_t_test


def test_draw_resamples_keeps_clusters_whole():
    counts = draw_resamples(np.arange(20) // 2, np.zeros(20), seed=0).counts
    np.testing.assert_array_equal(counts[:, ::2], counts[:, 1::2])


def test_draw_resamples_keeps_the_weight_of_each_stratum():
    strata = np.repeat([0, 1, 2], [1, 3, 16])
    resamples = draw_resamples(np.arange(20), strata, seed=0)
    totals = (resamples.counts * resamples.scales) @ np.eye(3)[strata]
    np.testing.assert_allclose(totals, np.broadcast_to([1, 3, 16], totals.shape))


def test_draw_resamples_is_unbiased_for_the_variance_of_a_small_mean():
    values = np.array([0.0, 1.0, 5.0])
    resamples = draw_resamples(np.arange(3), np.zeros(3), seed=0, resample_count=20_000)
    means = (resamples.counts * resamples.scales) @ values / 3
    assert means.var() == pytest.approx(values.var(ddof=1) / 3, rel=0.03)


def test_bootstrap_test_gives_a_perfect_score_an_interval():
    estimate = compute_bootstrap_test(
        np.ones(2), np.ones((2, 50)), [np.array([20, 20])] * 2, 1, (0, 1)
    )
    exact_lower_bound = 0.025 ** (1 / 80)
    assert estimate.ci_low == pytest.approx(exact_lower_bound, abs=0.01)


def test_bootstrap_test_uses_the_spread_of_many_heterogeneous_splits():
    values = np.linspace(0.5, 1, 12)
    replicates = np.random.default_rng(0).normal(values[:, None], 0.01, (12, 50))
    estimate = compute_bootstrap_test(values, replicates, [np.array([50, 50])] * 12, 0.1, (0, 1))
    assert estimate == compute_corrected_t_test(values, 0.1)


def test_bootstrap_test_covers_chance_with_two_sites():
    coverage = measure_coverage(*SITE_SCENARIOS["2 sites, no signal"], cohort_count=100)
    assert coverage["balanced accuracy", "method"] >= 0.93
    assert coverage["log loss", "difference"] >= 0.93
