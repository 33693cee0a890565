"""Held-out scores by the modalities that subjects have, and what each modality contributes."""

from collections.abc import Iterator
from itertools import permutations
from math import hypot
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.data.row_selection import find_absent_modalities
from harness.evaluation.records import SeriesKey
from harness.metrics.bootstrap import TRAINING_VARIANCE_FACTOR, count_clusters_by_class
from harness.metrics.pooled_intervals import compute_cluster_variance
from harness.metrics.statistical_tests import Estimate
from harness.results.subgroups import (
    INTERVAL_COLUMNS,
    MIN_INTERVAL_CLASS_SIZE,
    SUBGROUP_METRICS,
    score_subgroup,
)
from harness.results.tables import SERIES_COLUMNS, build_table

if TYPE_CHECKING:
    from harness.results.results import Results

NO_MODALITY = "none"
PROBABILITY_GAIN = "probability_gain"
AUC_DIFFERENCE = "auc_difference"
AVAILABILITY_COLUMNS = {
    **SERIES_COLUMNS,
    "pattern": str,
    "people": int,
    "smallest_class": int,
    **dict.fromkeys([*SUBGROUP_METRICS, *INTERVAL_COLUMNS], float),
}
CONTRIBUTION_COLUMNS = {
    **SERIES_COLUMNS,
    "modality": str,
    "measure": str,
    "added_to": str,
    "people": int,
    **dict.fromkeys(["value", "ci_low", "ci_high"], float),
}

Pattern = tuple[str, ...]


def build_availability_table(results: "Results") -> pd.DataFrame:
    """Return the pooled held-out scores within each pattern of available modalities.

    The subjects of a pattern had the same examinations, so who was scanned cannot raise its scores.
    """
    rows = []
    for key, has_modality in _iterate_incomplete_series(results):
        for pattern, scores in _score_patterns(results, key, has_modality).items():
            rows.append([*key, _format_pattern(pattern), *scores.values()])
    return build_table(rows, AVAILABILITY_COLUMNS)


def build_contribution_table(results: "Results") -> pd.DataFrame:
    """Return two measures of each modality's contribution, neither of which needs a new fit.

    `probability_gain` is the modality's SHAP value for the true class, averaged with equal class
    weights over the explained subjects who have it. `auc_difference` is the AUC of the subjects who
    have the modality and those in `added_to`, minus that of the subjects who have only the latter.
    """
    rows: list[list[Any]] = []
    for key, has_modality in _iterate_incomplete_series(results):
        rows += _iterate_probability_gains(results, key, has_modality)
        rows += _iterate_auc_differences(key, _score_patterns(results, key, has_modality))
    return build_table(rows, CONTRIBUTION_COLUMNS)


def _iterate_incomplete_series(results: "Results") -> Iterator[tuple[SeriesKey, pd.DataFrame]]:
    """Yield each series whose subjects differ in their modalities, and which each row has."""
    if not results.settings.keep_incomplete:
        return
    cohort = results.cohort
    has_modality = ~find_absent_modalities(cohort.features, cohort.modalities, cohort.roles)
    for key, units in results.units.items():
        if not units or results.feature_sets[key.features].kind.is_control:
            continue
        names = set(results.feature_specs[key.features].modality_by_feature.values())
        series_mask = has_modality.loc[:, has_modality.columns.isin(names)]
        if (series_mask[results.labels[key.task] >= 0].nunique() > 1).any():
            yield key, series_mask


def _score_patterns(
    results: "Results", key: SeriesKey, has_modality: pd.DataFrame
) -> dict[Pattern, dict[str, Any]]:
    """Return the counts and scores of each pattern, from the most complete."""
    pooled = results.pool_predictions(key)
    assert pooled is not None
    subjects = results.cohort.people.group.to_numpy()
    clusters = results.cohort.people.cluster.to_numpy()
    total_count = len(np.unique(subjects[pooled.rows]))
    masks, codes = np.unique(has_modality.to_numpy()[pooled.rows], axis=0, return_inverse=True)
    scores_by_pattern = {}
    for code in np.argsort(masks.sum(axis=1), kind="stable")[::-1]:
        predictions = pooled.select(codes == code)
        rows = predictions.rows
        subject_count = len(np.unique(subjects[rows]))
        class_sizes = count_clusters_by_class(subjects[rows], predictions.y_true)
        has_all_classes = len(class_sizes) == predictions.y_prob.shape[1]
        scores = score_subgroup(
            predictions,
            results.compute_row_weights(rows),
            clusters[rows],
            subject_count / total_count,
        )
        scores_by_pattern[tuple(has_modality.columns[masks[code]])] = {
            "people": subject_count,
            "smallest_class": class_sizes.min() if has_all_classes else 0,
            **dict(zip([*SUBGROUP_METRICS, *INTERVAL_COLUMNS], scores)),
        }
    return scores_by_pattern


def _format_pattern(pattern: Pattern) -> str:
    return "+".join(pattern) or NO_MODALITY


def _iterate_auc_differences(
    key: SeriesKey, scores_by_pattern: dict[Pattern, dict[str, Any]]
) -> Iterator[list[Any]]:
    """Compare the patterns that differ in one modality, with Newcombe's (1998) hybrid interval."""
    scored = {
        pattern: scores
        for pattern, scores in scores_by_pattern.items()
        if np.isfinite(scores["auc_ci_low"])
    }
    for (pattern, a), (base_pattern, b) in permutations(scored.items(), 2):
        if len(pattern) != len(base_pattern) + 1 or not set(base_pattern) < set(pattern):
            continue
        (modality,) = set(pattern) - set(base_pattern)
        difference = a["auc"] - b["auc"]
        ci_low = difference - hypot(a["auc"] - a["auc_ci_low"], b["auc_ci_high"] - b["auc"])
        ci_high = difference + hypot(a["auc_ci_high"] - a["auc"], b["auc"] - b["auc_ci_low"])
        names = [*key, modality, AUC_DIFFERENCE, _format_pattern(base_pattern)]
        yield [*names, a["people"] + b["people"], difference, ci_low, ci_high]


def _iterate_probability_gains(
    results: "Results", key: SeriesKey, has_modality: pd.DataFrame
) -> Iterator[list[Any]]:
    explanations = [unit.shap for unit in results.units[key] if unit.shap is not None]
    if not explanations:
        return
    rows = np.concatenate([explanation.rows for explanation in explanations])
    values = np.concatenate([explanation.values for explanation in explanations])
    # Unlike an absolute value, the signed value for the true class gives no credit for noise.
    true_class_values = values[np.arange(len(rows)), :, results.labels[key.task][rows]]
    modalities = np.array(list(results.feature_specs[key.features].modality_by_feature.values()))
    for modality, is_available in has_modality.items():
        is_used = is_available.to_numpy()[rows]
        gains = true_class_values[is_used][:, modalities == modality].sum(axis=1)
        estimate = _estimate_balanced_mean(results, key.task, rows[is_used], gains)
        subject_count = results.cohort.people.group.iloc[rows[is_used]].nunique()
        names = [*key, modality, PROBABILITY_GAIN, ""]
        yield [*names, subject_count, estimate.mean, estimate.ci_low, estimate.ci_high]


def _estimate_balanced_mean(
    results: "Results", task: str, rows: np.ndarray, values: np.ndarray
) -> Estimate:
    """Return the mean of the class means of `values`, which belong to these cohort `rows`."""
    y = results.labels[task][rows]
    clusters = results.cohort.people.cluster.to_numpy()[rows]
    class_count = len(results.tasks[task].classes)
    class_sizes = count_clusters_by_class(clusters, y)
    if len(class_sizes) < class_count or class_sizes.min() < MIN_INTERVAL_CLASS_SIZE:
        return Estimate()
    weights = results.compute_row_weights(rows)
    shares = weights / np.bincount(y, weights)[y]
    class_means = np.bincount(y, shares * values)
    influence = shares * (values - class_means[y]) / class_count
    variance = compute_cluster_variance(influence, y, clusters, class_sizes)
    standard_error = (TRAINING_VARIANCE_FACTOR * variance) ** 0.5
    estimate = Estimate(float(class_means.mean()))
    return estimate.with_error(standard_error, class_sizes.sum() - class_count)
