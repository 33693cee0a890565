import numpy as np
import pytest
from scipy.stats import kstest, truncnorm

from harness.preprocessing.interval_regression import (
    Intervals,
    TruncatedNormal,
    estimate_offsets,
    fit_interval_regression,
)

BOUNDS = [(-1, 2), (0.5, 0.6), (3, 1e3), (-1e3, -60), (60, 1e3), (-1e3, 1e3)]


def make_distributions(lower, upper):
    intervals = Intervals(np.array([lower]), np.array([upper]))
    actual = TruncatedNormal(np.array([1.0]), np.array([2.0]), intervals)
    return actual, truncnorm((lower - 1) / 2, (upper - 1) / 2, loc=1, scale=2)


def censor(latent, ceiling):
    is_censored = latent > ceiling
    return Intervals(np.minimum(latent, ceiling) - 1e-4, np.where(is_censored, 1e3, latent))


@pytest.mark.parametrize(("lower", "upper"), BOUNDS)
def test_compute_moments_equals_scipy(lower, upper):
    actual, expected = make_distributions(lower, upper)
    np.testing.assert_allclose(np.ravel(actual.compute_moments()), expected.stats(), atol=1e-6)


@pytest.mark.parametrize(("lower", "upper"), BOUNDS)
def test_draw_values_follows_truncated_normal(lower, upper):
    actual, expected = make_distributions(lower, upper)
    uniforms = np.linspace(0.001, 0.999, 500)
    assert kstest(actual.draw_values(uniforms), expected.cdf).statistic < 0.005


def test_fit_interval_regression_recovers_censored_model():
    rng = np.random.default_rng(0)
    design = np.c_[np.ones(4000), rng.normal(size=4000)]
    latent = design @ [[0.5], [2.0]] + rng.normal(0, 0.7, size=(4000, 1))
    coefficients, scales = fit_interval_regression(design, censor(latent, 1), np.minimum(latent, 1))
    np.testing.assert_allclose([*coefficients[:, 0], *scales], [0.5, 2, 0.7], atol=0.06)


def test_estimate_offsets_recovers_censored_shift():
    latent = np.random.default_rng(0).normal(1.5, 1, size=(2000, 1))
    offsets = estimate_offsets(np.zeros_like(latent), np.ones(1), censor(latent, 1))
    assert offsets == pytest.approx(1.5, abs=0.08)
