"""Test the difference between two fixed models on the same new subjects."""

import numpy as np

from harness.metrics.bootstrap import count_clusters_by_class
from harness.metrics.classification import (
    AUC_METRIC,
    PRIMARY_METRIC,
    compute_auc,
    compute_balanced_accuracy,
)
from harness.metrics.pooled_intervals import (
    compute_auc_influence,
    compute_cluster_variance,
    compute_recall_influence,
)
from harness.metrics.statistical_tests import Estimate

PAIRED_METRICS = (AUC_METRIC, PRIMARY_METRIC)
# `y_pred` of shape (n_samples,), and `y_prob` of shape (n_samples, n_classes).
ModelOutput = tuple[np.ndarray, np.ndarray]


def compute_paired_test(
    metric: str,
    y_true: np.ndarray,
    a: ModelOutput,
    b: ModelOutput,
    sample_weight: np.ndarray,
    clusters: np.ndarray,
) -> tuple[list[float], Estimate]:
    """Test `a` minus `b`. For AUC and independent rows this is the test of DeLong et al. (1988).

    Parameters
    ----------
    metric : {"auc", "balanced_accuracy"}
    y_true, sample_weight, clusters : ndarray of shape (n_samples,)
    a, b : (y_pred, y_prob)

    Returns
    -------
    values : list of float
        The scores of `a` and `b`, or NaN if a class is absent.
    difference : Estimate
        It has no interval or p-value if a class has a single cluster.
    """
    class_sizes = count_clusters_by_class(clusters, y_true)
    if len(class_sizes) < a[1].shape[1]:
        return [np.nan, np.nan], Estimate()
    values = []
    influences = []
    for y_pred, y_prob in (a, b):
        if metric == AUC_METRIC:
            values.append(float(compute_auc(y_true, y_pred, y_prob, sample_weight)))
            influences.append(compute_auc_influence(y_true, y_prob, sample_weight))
        else:
            values.append(float(compute_balanced_accuracy(y_true, y_pred, y_prob, sample_weight)))
            influences.append(compute_recall_influence(y_true, y_pred, sample_weight))

    difference = Estimate(values[0] - values[1])
    if class_sizes.min() < 2:
        return values, difference
    influence = influences[0] - influences[1]
    variance = compute_cluster_variance(influence, y_true, clusters, class_sizes)
    return values, difference.with_error(variance**0.5, np.inf).clip_interval((-1.0, 1.0))
