"""Calibration slope, calibration intercept and precision-recall AUC, with 95% intervals.

Every function takes `is_positive`, `probabilities`, `sample_weight` and `clusters` of shape
(n_samples,). The weights add up to one for each subject, and `clusters` holds indices from zero.
`variance_factor` multiplies the variance of the estimate.
"""

import numpy as np
from scipy.special import expit, logit, stdtrit

from harness.metrics.proportions import (
    IntervalEstimate,
    compute_effective_size,
    compute_wilson_interval,
)
from harness.metrics.statistical_tests import ALPHA

UNDEFINED_ESTIMATE = IntervalEstimate(*np.full(3, np.nan))
PROBABILITY_MARGIN = 1e-12
MIN_LOGIT_RANGE = 1e-6
MAX_NEWTON_ITERATIONS = 100
STEP_TOLERANCE = 1e-6


def estimate_calibration_slope(
    is_positive: np.ndarray,
    probabilities: np.ndarray,
    sample_weight: np.ndarray,
    clusters: np.ndarray,
    variance_factor: float = 1.0,
) -> IntervalEstimate:
    """Return the slope of a logistic regression of the outcome on the predicted log odds.

    It is 1 if the probabilities are calibrated, and less if they are too extreme. It is undefined
    if they are constant or separate the classes.
    """
    logits = _compute_logits(probabilities)
    positives, negatives = logits[is_positive], logits[~is_positive]
    if not (len(positives) and len(negatives)):
        return UNDEFINED_ESTIMATE
    overlap = min(negatives.max() - positives.min(), positives.max() - negatives.min())
    if overlap < MIN_LOGIT_RANGE:
        return UNDEFINED_ESTIMATE
    design = np.array([logits - logits.mean(), np.ones(len(logits))])
    return _estimate_first_coefficient(
        design, 0.0, is_positive, sample_weight, clusters, variance_factor
    )


def estimate_calibration_intercept(
    is_positive: np.ndarray,
    probabilities: np.ndarray,
    sample_weight: np.ndarray,
    clusters: np.ndarray,
    variance_factor: float = 1.0,
) -> IntervalEstimate:
    """Return the shift of the log odds that makes the mean probability equal the prevalence.

    This is calibration in the large. It is positive if the probabilities are too low.
    """
    if is_positive.all() or not is_positive.any():
        return UNDEFINED_ESTIMATE
    design = np.ones((1, len(probabilities)))
    offset = _compute_logits(probabilities)
    return _estimate_first_coefficient(
        design, offset, is_positive, sample_weight, clusters, variance_factor
    )


def estimate_average_precision(
    is_positive: np.ndarray,
    probabilities: np.ndarray,
    sample_weight: np.ndarray,
    clusters: np.ndarray,
    variance_factor: float = 1.0,
) -> IntervalEstimate:
    """Return the area under the precision-recall curve, without interpolation."""
    if is_positive.all() or not is_positive.any():
        return UNDEFINED_ESTIMATE
    positive_weight = sample_weight * is_positive
    _, ranks = np.unique(-probabilities, return_inverse=True)
    positives = np.bincount(ranks, positive_weight)
    predicted_counts = np.bincount(ranks, sample_weight).cumsum()
    precisions = positives.cumsum() / predicted_counts
    recall_steps = positives / positives.sum()
    area = np.minimum(recall_steps @ precisions, 1)

    # A row adds a recall step if it is positive, and changes the precision at every later rank.
    leverages = recall_steps / predicted_counts
    gains = leverages[::-1].cumsum()[::-1] + (precisions - area) / positives.sum()
    losses = (leverages * precisions)[::-1].cumsum()[::-1]
    influences = positive_weight * gains[ranks] - sample_weight * losses[ranks]
    variance = (np.bincount(clusters, influences) ** 2).sum()
    size = compute_effective_size(area, variance, np.bincount(clusters, positive_weight))
    return compute_wilson_interval(area, size / variance_factor)


def _compute_logits(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, PROBABILITY_MARGIN, 1 - PROBABILITY_MARGIN))


def _estimate_first_coefficient(
    design: np.ndarray,
    offset: np.ndarray | float,
    is_positive: np.ndarray,
    sample_weight: np.ndarray,
    clusters: np.ndarray,
    variance_factor: float,
) -> IntervalEstimate:
    """Fit a logistic regression on `design`, of shape (n_coefficients, n_samples).

    The variance is the cluster-robust one, or the model's own if that is greater.
    """
    coefficients = np.zeros(len(design))
    step = np.zeros(len(design))
    best_loss = np.inf
    for _ in range(MAX_NEWTON_ITERATIONS):
        logits = (coefficients + step) @ design + offset
        loss = sample_weight @ (np.logaddexp(0, logits) - is_positive * logits)
        if loss > best_loss + 1e-9:
            step /= 2
            continue
        coefficients += step
        best_loss = loss
        fitted = expit(logits)
        residuals = sample_weight * (is_positive - fitted)
        information = (design * (sample_weight * fitted * (1 - fitted))) @ design.T
        covariance = np.linalg.pinv(information, hermitian=True)
        step = covariance @ (design @ residuals)
        if (np.abs(step) < STEP_TOLERANCE * (1 + np.abs(coefficients))).all():
            break
    else:
        return UNDEFINED_ESTIMATE

    influences = np.bincount(clusters, (covariance[0] @ design) * residuals)
    variance = variance_factor * max(influences @ influences, covariance[0, 0])
    cluster_count = np.count_nonzero(np.bincount(clusters))
    half_width = stdtrit(cluster_count - 1, 1 - ALPHA / 2) * np.sqrt(variance)
    value = coefficients[0] + step[0]
    return IntervalEstimate(value, value - half_width, value + half_width)
