import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score

from harness.metrics.probability_statistics import (
    estimate_average_precision,
    estimate_calibration_intercept,
    estimate_calibration_slope,
)
from harness.metrics.proportions import compute_wilson_interval

ESTIMATORS = [
    estimate_calibration_slope,
    estimate_calibration_intercept,
    estimate_average_precision,
]


def make_sample(subject_count=300, seed=0):
    """Return probabilities that are too extreme and too high."""
    generator = np.random.default_rng(seed)
    logits = generator.normal(0, 2.5, subject_count)
    is_positive = generator.uniform(size=subject_count) < expit(0.6 * logits - 0.8)
    return is_positive, expit(logits), np.ones(subject_count), np.arange(subject_count)


def fit_with_statsmodels(is_positive, design, clusters, offset=None):
    model = sm.GLM(is_positive, design, sm.families.Binomial(), offset=offset)
    robust = model.fit(cov_type="cluster", cov_kwds={"groups": clusters, "use_correction": False})
    error = max(robust.bse[-1], model.fit().bse[-1])
    half_width = stats.t.ppf(0.975, len(set(clusters)) - 1) * error
    return robust.params[-1] + np.array([0, -half_width, half_width])


@pytest.mark.parametrize("cluster_size", [1, 3])
def test_calibration_matches_statsmodels(cluster_size):
    sample = [np.repeat(array, cluster_size) for array in make_sample()]
    is_positive, probabilities, weights, clusters = sample
    logits = logit(probabilities)
    slope = fit_with_statsmodels(is_positive, sm.add_constant(logits), clusters)
    intercept = fit_with_statsmodels(is_positive, weights, clusters, offset=logits)
    assert estimate_calibration_slope(*sample) == pytest.approx(slope, rel=1e-4)
    assert estimate_calibration_intercept(*sample) == pytest.approx(intercept, rel=1e-4)


def test_intercept_converges_for_extreme_probabilities():
    sample = np.array([True, False, False, False]), np.full(4, 1e-9), np.ones(4), np.arange(4)
    expected = logit(0.25) - logit(1e-9)
    assert estimate_calibration_intercept(*sample).value == pytest.approx(expected)


@pytest.mark.parametrize("probabilities", [[0.1, 0.2, 0.7, 0.8], [0.9, 0.8, 0.2, 0.1], [0.4] * 4])
def test_slope_is_undefined_without_overlap(probabilities):
    sample = np.arange(4) > 1, np.array(probabilities), np.ones(4), np.arange(4)
    assert np.isnan(estimate_calibration_slope(*sample)).all()


def test_average_precision_matches_scikit_learn():
    is_positive, probabilities, _, clusters = make_sample()
    tied = probabilities.round(1)
    weights = np.random.default_rng(1).choice([0.5, 1], len(tied))
    expected = average_precision_score(is_positive, tied, sample_weight=weights)
    estimate = estimate_average_precision(is_positive, tied, weights, clusters)
    assert estimate.value == pytest.approx(expected)


def test_average_precision_interval_matches_numerical_influence():
    is_positive, probabilities, weights, clusters = (np.repeat(a, 4) for a in make_sample(100))
    estimate = estimate_average_precision(is_positive, probabilities, weights, clusters)
    areas = [
        average_precision_score(
            is_positive, probabilities, sample_weight=1 + 1e-5 * (clusters == i)
        )
        for i in range(100)
    ]
    variance = np.sum(((np.array(areas) - estimate.value) / 1e-5) ** 2)
    expected = compute_wilson_interval(
        estimate.value, estimate.value * (1 - estimate.value) / variance
    )
    assert estimate == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("estimate", ESTIMATORS)
def test_repeated_predictions_change_nothing(estimate):
    sample = make_sample()
    is_positive, probabilities, weights, clusters = (np.tile(array, 4) for array in sample)
    repeated = estimate(is_positive, probabilities, weights / 4, clusters)
    assert repeated == pytest.approx(estimate(*sample))


@pytest.mark.parametrize("estimate", ESTIMATORS)
def test_interval_covers_population_value(estimate):
    expected = estimate(*make_sample(100_000, seed=999)).value
    estimates = [estimate(*make_sample(150, seed)) for seed in range(200)]
    assert np.mean([item.ci_low <= expected <= item.ci_high for item in estimates]) > 0.92


@pytest.mark.parametrize("estimate", ESTIMATORS)
def test_single_class_gives_nan(estimate):
    _, *arrays = make_sample(10)
    assert np.isnan(estimate(np.ones(10, dtype=bool), *arrays)).all()
