"""Held-out scores within each site, sex and age group, with intervals."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.evaluation.records import Predictions
from harness.metrics import pooled_intervals
from harness.metrics.bootstrap import count_clusters_by_class
from harness.metrics.classification import (
    AUC_METRIC,
    PRIMARY_METRIC,
    compute_auc,
    compute_balanced_accuracy,
)
from harness.results.scorer import Scorer
from harness.results.tables import SERIES_COLUMNS, build_table

if TYPE_CHECKING:
    from harness.results.results import Results

SUBGROUP_METRICS = (PRIMARY_METRIC, AUC_METRIC)
INTERVAL_COLUMNS = [f"{name}_{end}" for name in SUBGROUP_METRICS for end in ("ci_low", "ci_high")]
SUBGROUP_COLUMNS = {
    **SERIES_COLUMNS,
    "by": str,
    "value": str,
    "people": int,
    **dict.fromkeys([*SUBGROUP_METRICS, *INTERVAL_COLUMNS], float),
}
AGE_QUANTILES = (1 / 3, 2 / 3)
MIN_INTERVAL_CLASS_SIZE = 2


def build_subgroup_table(results: "Results", scorer: Scorer) -> pd.DataFrame:
    """Return the pooled held-out scores within each site, sex and age group."""
    people = scorer.people
    subjects = people.group.to_numpy()
    clusters = people.cluster.to_numpy()
    groupings = {
        "site": pd.Categorical(people.site),
        "sex": pd.Categorical(people.sex),
        "age": assign_age_groups(people.age.astype(float), people.group),
    }
    rows = []
    for key in results.units:
        pooled = results.pool_predictions(key)
        if pooled is None:
            continue
        total_count = len(np.unique(subjects[pooled.rows]))
        for trait, grouping in groupings.items():
            codes = grouping.codes[pooled.rows]
            for code in np.unique(codes[codes >= 0]):
                subgroup = pooled.select(codes == code)
                subject_count = len(np.unique(subjects[subgroup.rows]))
                weights = scorer.compute_row_weights(subgroup.rows)
                scores = score_subgroup(
                    subgroup, weights, clusters[subgroup.rows], subject_count / total_count
                )
                rows.append([*key, trait, grouping.categories[code], subject_count, *scores])
    return build_table(rows, SUBGROUP_COLUMNS)


def assign_age_groups(ages: pd.Series, subjects: pd.Series) -> pd.Categorical:
    """Return each row's age group, cut at the rounded tertiles of the subjects' first ages."""
    first_ages = ages.groupby(subjects).first().dropna()
    if first_ages.nunique() < 2:
        return pd.Categorical([None] * len(ages))
    # Whole years, unless the ages come rescaled.
    decimals = max(0, -math.floor(math.log10(first_ages.std())))
    limits = np.unique(first_ages.quantile(AGE_QUANTILES).round(decimals))
    texts = [f"{limit:z.{decimals}f}" for limit in limits]
    middle_names = [f"{low} to under {high}" for low, high in pairwise(texts)]
    names = [f"under {texts[0]}", *middle_names, f"{texts[-1]} or over"]
    return pd.cut(ages.to_numpy(), [-np.inf, *limits, np.inf], right=False, labels=names)


def score_subgroup(
    predictions: Predictions, weights: np.ndarray, clusters: np.ndarray, cohort_share: float
) -> list[float]:
    """Return the values of `SUBGROUP_METRICS` and `INTERVAL_COLUMNS`, with NaN where undefined.

    Parameters
    ----------
    predictions : Predictions
        Pooled over the splits.
    weights, clusters : ndarray of shape (n_samples,)
        The weight and the cluster of each prediction.
    cohort_share : float
        The subgroup's share of the task's subjects.
    """
    y_true, y_pred, y_prob = predictions.y_true, predictions.y_pred, predictions.y_prob
    class_sizes = count_clusters_by_class(clusters, y_true)
    if len(class_sizes) < y_prob.shape[1]:
        return [np.nan] * (len(SUBGROUP_METRICS) + len(INTERVAL_COLUMNS))
    scores = [
        float(compute_balanced_accuracy(y_true, y_pred, y_prob, weights)),
        float(compute_auc(y_true, y_pred, y_prob, weights)),
    ]
    if class_sizes.min() < MIN_INTERVAL_CLASS_SIZE:
        return scores + [np.nan] * len(INTERVAL_COLUMNS)

    influences = [
        pooled_intervals.compute_recall_influence(y_true, y_pred, weights),
        pooled_intervals.compute_auc_influence(y_true, y_prob, weights),
    ]
    limits: list[float] = []
    for score, influence in zip(scores, influences):
        variance = pooled_intervals.compute_cluster_variance(
            influence, y_true, clusters, class_sizes
        )
        limits += pooled_intervals.compute_pooled_interval(
            score, variance, class_sizes, cohort_share
        )
    return scores + limits
