"""Find the held-out sites at which a model still orders subjects well but cuts them wrongly."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from harness.evaluation.records import Predictions, UnitResult
from harness.metrics.bootstrap import count_clusters_by_class
from harness.metrics.classification import AUC_METRIC, MIN_PROBABILITY, PRIMARY_METRIC
from harness.metrics.statistical_tests import ALPHA
from harness.results.scorer import Scorer
from harness.results.study_scores import StudyScores
from harness.results.tables import SERIES_COLUMNS, build_table

MIN_AUC = 0.7
MAX_AUC_DROP = 0.1
MIN_ACCURACY_GAIN = 0.05
THRESHOLD_COLUMNS = {
    **SERIES_COLUMNS,
    "split": str,
    **dict.fromkeys(["auc", "inner_auc", PRIMARY_METRIC, f"recentered_{PRIMARY_METRIC}"], float),
    "is_shifted": bool,
}


def build_threshold_table(scores: StudyScores) -> pd.DataFrame:
    """Return `Results.threshold_shifts`."""
    rows = []
    if scores.is_split_by_column:
        for key, units in scores.collection.held_out_units.items():
            for unit in units:
                cells = _assess_threshold(unit, scores.scorer, split_count=len(units))
                rows.append([*key, unit.key.split, *cells])
    return build_table(rows, THRESHOLD_COLUMNS)


def recenter_predictions(predictions: Predictions, sample_weight: np.ndarray) -> Predictions:
    """Return `predictions` with the threshold moved midway between the classes' mean scores.

    This uses the true classes, so it is a diagnostic and no estimate of performance.
    """
    log_prob = np.log(np.maximum(predictions.y_prob, MIN_PROBABILITY))
    class_totals = np.bincount(predictions.y_true, sample_weight)
    balanced_weight = sample_weight / class_totals[predictions.y_true]
    center = np.average(log_prob, axis=0, weights=balanced_weight)
    return replace(predictions, y_pred=(log_prob - center).argmax(axis=1))


def _assess_threshold(unit: UnitResult, scorer: Scorer, split_count: int) -> list[Any]:
    def score(predictions: Predictions, metric: str) -> float:
        priors = unit.calibration.priors
        return scorer.score_predictions(unit.key.task, predictions, priors, [metric])[metric].value

    held_out, inner = unit.predictions, unit.inner_predictions
    recentered = recenter_predictions(held_out, scorer.compute_row_weights(held_out.rows))
    inner_recentered = recenter_predictions(inner, scorer.compute_row_weights(inner.rows))
    auc = score(held_out, AUC_METRIC)
    inner_auc = score(inner, AUC_METRIC)
    accuracy = score(held_out, PRIMARY_METRIC)
    recentered_accuracy = score(recentered, PRIMARY_METRIC)

    # A gain that the training subjects show too comes from the decision rule, not from the site.
    inner_gain = score(inner_recentered, PRIMARY_METRIC) - score(inner, PRIMARY_METRIC)
    gain = recentered_accuracy - accuracy - max(inner_gain, 0)
    gain_error = _compute_gain_error(held_out, recentered, scorer.people.cluster.to_numpy())
    min_gain = max(MIN_ACCURACY_GAIN, ndtri(1 - ALPHA / split_count) * gain_error)
    is_shifted = auc >= max(MIN_AUC, inner_auc - MAX_AUC_DROP) and gain >= min_gain
    return [auc, inner_auc, accuracy, recentered_accuracy, is_shifted]


def _compute_gain_error(before: Predictions, after: Predictions, clusters: np.ndarray) -> float:
    """Return the standard error of the change in balanced accuracy, as in McNemar's test."""
    y_true = before.y_true
    is_changed = (before.y_pred == y_true) != (after.y_pred == y_true)
    changed_shares = np.array([is_changed[y_true == label].mean() for label in np.unique(y_true)])
    class_sizes = count_clusters_by_class(clusters[before.rows], y_true)
    return float(np.sqrt((changed_shares / class_sizes).sum()) / len(class_sizes))
