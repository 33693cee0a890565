"""Predictive values at a given prevalence, and the net benefit of acting on a probability."""

import numpy as np

from harness.metrics.proportions import IntervalEstimate, estimate_ratio


def estimate_predictive_value(
    true_rate: IntervalEstimate, false_rate: IntervalEstimate, prior: np.ndarray
) -> IntervalEstimate:
    """Return the probability of a class given a result, by Bayes' rule.

    Parameters
    ----------
    true_rate, false_rate : IntervalEstimate
        The share of that class, and of the other class, that gets the result.
    prior : ndarray
        The share of that class in the population. It is taken as known.
    """
    likelihood_ratio = np.array(estimate_ratio(true_rate, false_rate))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds_against = (1 - prior) / (prior * likelihood_ratio)
    return IntervalEstimate(*(1 / (1 + odds_against)))


def compute_net_benefit(
    is_positive: np.ndarray,
    probabilities: np.ndarray,
    sample_weight: np.ndarray,
    thresholds: np.ndarray,
) -> np.ndarray:
    """Return the net benefit of treating the subjects whose probability exceeds each threshold.

    It is true positives per subject, minus false positives weighted by the threshold's odds.

    Parameters
    ----------
    is_positive, probabilities, sample_weight : ndarray of shape (n_samples,)
    thresholds : ndarray of shape (n_thresholds,)
    """
    is_treated = probabilities > thresholds[:, None]
    class_weights = np.column_stack([sample_weight * is_positive, sample_weight * ~is_positive])
    true_positives, false_positives = (is_treated @ class_weights).T / sample_weight.sum()
    return true_positives - false_positives * thresholds / (1 - thresholds)
