"""Intervals for balanced accuracy and AUC of predictions that are pooled over splits.

A score's variance is the sum over clusters of their squared influence on it. So a subject who is
predicted in several repeats or visits counts once, as does a family, and nothing is resampled.
"""

import numpy as np

from harness.metrics.bootstrap import TRAINING_VARIANCE_FACTOR
from harness.metrics.proportions import compute_wilson_interval
from harness.metrics.statistical_tests import TOLERANCE


def compute_recall_influence(
    y_true: np.ndarray, y_pred: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    """Return each row's influence on balanced accuracy, the mean recall of the classes.

    Parameters
    ----------
    y_true, y_pred : ndarray of shape (n_samples,)
        Class indices. Every class occurs in `y_true`.
    sample_weight : ndarray of shape (n_samples,)
    """
    class_weights = np.bincount(y_true, sample_weight)
    shares = sample_weight / class_weights[y_true]
    is_correct = y_true == y_pred
    recalls = np.bincount(y_true, shares * is_correct)
    return shares * (is_correct - recalls[y_true]) / len(class_weights)


def compute_auc_influence(
    y_true: np.ndarray, y_prob: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    """Return each row's influence on AUC (DeLong et al. 1988), or on the mean one-vs-rest AUC.

    Parameters
    ----------
    y_true : ndarray of shape (n_samples,)
        Class indices. Every class occurs.
    y_prob : ndarray of shape (n_samples, n_classes)
    sample_weight : ndarray of shape (n_samples,)
    """
    class_count = y_prob.shape[1]
    scored_classes = [1] if class_count == 2 else list(range(class_count))
    influence = np.zeros(len(y_true))
    for index in scored_classes:
        influence += _compute_binary_auc_influence(y_true == index, y_prob[:, index], sample_weight)
    return influence / len(scored_classes)


def _compute_binary_auc_influence(
    is_positive: np.ndarray, scores: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    positive_shares = sample_weight * is_positive / (sample_weight @ is_positive)
    negative_shares = sample_weight * ~is_positive / (sample_weight @ ~is_positive)
    _, ranks = np.unique(scores, return_inverse=True)
    negatives_below = _compute_share_below(ranks, negative_shares)
    positives_above = 1 - _compute_share_below(ranks, positive_shares)
    auc = positive_shares @ negatives_below
    return positive_shares * (negatives_below - auc) + negative_shares * (positives_above - auc)


def _compute_share_below(ranks: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return for each row the sum of `shares` at a lower rank, with a tie counting half."""
    share_by_rank = np.bincount(ranks, shares)
    return (share_by_rank.cumsum() - share_by_rank / 2)[ranks]


def compute_cluster_variance(
    influence: np.ndarray, y_true: np.ndarray, clusters: np.ndarray, class_sizes: np.ndarray
) -> float:
    """Return a score's variance, which for AUC and independent rows is DeLong's.

    Parameters
    ----------
    influence, y_true, clusters : ndarray of shape (n_samples,)
    class_sizes : ndarray of shape (n_classes,)
        The number of clusters in each class, at least 2.
    """
    bessel_factors = np.sqrt(class_sizes / (class_sizes - 1))
    cluster_influence = np.bincount(clusters, influence * bessel_factors[y_true])
    return float(cluster_influence @ cluster_influence)


def compute_pooled_interval(
    score: float, variance: float, class_sizes: np.ndarray, cohort_share: float
) -> tuple[float, float]:
    """Return Wilson's 95% interval, at the sample size that a score's variance implies.

    Parameters
    ----------
    score : float
        From 0 to 1.
    variance : float
        The result of `compute_cluster_variance`.
    class_sizes : ndarray of shape (n_classes,)
        The number of clusters in each class.
    cohort_share : float
        The scored subjects' share of the cross-validated cohort. They also train each other's
        models, so that share of the allowance in `TRAINING_VARIANCE_FACTOR` applies.
    """
    variance *= 1 + (TRAINING_VARIANCE_FACTOR - 1) * cohort_share
    # A sample with few errors understates its variance, so the class sizes set an upper limit.
    sample_size = len(class_sizes) ** 2 / (1 / class_sizes).sum()
    if variance > TOLERANCE:
        sample_size = min(sample_size, score * (1 - score) / variance)
    interval = compute_wilson_interval(np.asarray(score), np.asarray(sample_size))
    return float(interval.ci_low), float(interval.ci_high)
