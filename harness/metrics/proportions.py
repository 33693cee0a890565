"""Closed-form intervals for proportions of clustered subjects, and for their ratios."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from harness.metrics.statistical_tests import ALPHA, TOLERANCE

NORMAL_QUANTILE = float(ndtri(1 - ALPHA / 2))


class IntervalEstimate(NamedTuple):
    """Values and the limits of their 95% intervals, of one shape. What is undefined is NaN."""

    value: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray

    def compute_complement(self) -> "IntervalEstimate":
        """Return one minus this estimate."""
        return IntervalEstimate(1 - self.value, 1 - self.ci_high, 1 - self.ci_low)


def compute_wilson_interval(proportion: np.ndarray, sample_size: np.ndarray) -> IntervalEstimate:
    """Return Wilson's score interval. `sample_size` need not be an integer."""
    shrinkage = NORMAL_QUANTILE**2 / sample_size
    center = (proportion + shrinkage / 2) / (1 + shrinkage)
    radicand = shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4
    half_width = np.sqrt(radicand) / (1 + shrinkage)
    ci_low = np.clip(center - half_width, 0, proportion)
    ci_high = np.clip(center + half_width, proportion, 1)
    return IntervalEstimate(proportion, ci_low, ci_high)


def compute_effective_size(
    proportion: np.ndarray, variance: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """Return the number of independent subjects that would estimate `proportion` as precisely.

    It never exceeds the number of subjects, so repeats and visits do not narrow an interval. Few
    clusters reduce it further, as they estimate `variance` poorly (Korn and Graubard's method).

    Parameters
    ----------
    proportion : ndarray of shape (...)
    variance : ndarray of shape (...)
        The sum over clusters of the squared influence on `proportion`.
    totals : ndarray of shape (..., n_clusters)
        The number of subjects of each cluster in the denominator of `proportion`.
    """
    subject_count = totals.sum(axis=-1)
    cluster_count = np.count_nonzero(totals, axis=-1)
    binomial_variance = proportion * (1 - proportion)
    with np.errstate(divide="ignore", invalid="ignore"):
        # This is the size if the subjects of a cluster are copies of one another.
        min_size = np.minimum(subject_count**2 / (totals**2).sum(axis=-1), subject_count)
        size = np.minimum(binomial_variance / variance, subject_count)
        correction = _compute_size_factor(cluster_count) / _compute_size_factor(subject_count)
    size = size * np.minimum(correction, 1)
    is_estimable = (binomial_variance > TOLERANCE) & (cluster_count > 1) & (subject_count > 1)
    return np.where(is_estimable, size, min_size)


def _compute_size_factor(count: np.ndarray) -> np.ndarray:
    """Return Bessel's correction of a sample size, over the square of the t quantile."""
    return (count - 1) / count / stdtrit(count - 1, 1 - ALPHA / 2) ** 2


def estimate_proportions(
    events: np.ndarray,
    totals: np.ndarray,
    extra_variance: np.ndarray | float = 0.0,
    variance_factor: float = 1.0,
) -> IntervalEstimate:
    """Return proportions with Wilson intervals on their effective sample sizes.

    Parameters
    ----------
    events, totals : ndarray of shape (..., n_clusters)
        Each cluster's number of subjects in the numerator and in the denominator. A subject with
        several predictions is divided among them.
    extra_variance : ndarray of shape (...)
        Variance from another source than the sampling of these subjects.
    variance_factor : float
        Multiplies the whole variance.
    """
    subject_count = totals.sum(axis=-1)
    subject_count = np.where(subject_count > 0, subject_count, np.nan)
    proportion = np.minimum(events.sum(axis=-1) / subject_count, 1)
    residuals = events - proportion[..., None] * totals
    variance = (residuals**2).sum(axis=-1) / subject_count**2
    size = compute_effective_size(proportion, variance, totals)
    binomial_variance = proportion * (1 - proportion)
    binomial_variance = np.where(binomial_variance > TOLERANCE, binomial_variance, np.inf)
    relative_variance = variance_factor * (1 / size + extra_variance / binomial_variance)
    return compute_wilson_interval(proportion, 1 / relative_variance)


def estimate_ratio(numerator: IntervalEstimate, denominator: IntervalEstimate) -> IntervalEstimate:
    """Return the ratio of independent proportions, with an interval recovered from their limits.

    This is the MOVER interval of Donner and Zou. It is defined when either proportion is zero.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = numerator.value / denominator.value
        ci_low = _compute_lower_ratio_limit(numerator, denominator)
        ci_high = 1 / _compute_lower_ratio_limit(denominator, numerator)
    is_undefined = np.isnan(ratio)
    return IntervalEstimate(*np.where(is_undefined, np.nan, [ratio, ci_low, ci_high]))


def _compute_lower_ratio_limit(
    numerator: IntervalEstimate, denominator: IntervalEstimate
) -> np.ndarray:
    """Return the ratio r at which the lower limit of `numerator` - r * `denominator` is zero."""
    constant = numerator.ci_low * (2 * numerator.value - numerator.ci_low)
    quadratic = denominator.ci_high * (2 * denominator.value - denominator.ci_high)
    product = numerator.value * denominator.value
    root = constant / (product + np.sqrt(np.maximum(product**2 - constant * quadratic, 0)))
    return np.where(constant > 0, root, 0.0)
