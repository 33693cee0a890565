"""How each cut-off rule performs in subjects that played no part in choosing its thresholds."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.evaluation.records import Predictions, UnitResult
from harness.metrics.proportions import estimate_proportions
from harness.model_selection.splits import compute_subject_weights
from harness.results.cutoffs.binary_samples import (
    SAMPLE_COLUMNS,
    BinarySample,
    iterate_binary_samples,
    list_interval_columns,
)
from harness.results.cutoffs.rules import RULES, choose_thresholds
from harness.results.tables import build_table

if TYPE_CHECKING:
    from harness.results.results import Results

DECISION_INDEX = RULES.index("decision")
# The cells of a table of true class by result: negative, intermediate or positive.
RESULT_COUNT = 3
CELL_COUNT = 2 * RESULT_COUNT
TN, NEGATIVE_INTERMEDIATE, FP, FN, POSITIVE_INTERMEDIATE, TP = np.eye(CELL_COUNT)
NEGATIVES = TN + NEGATIVE_INTERMEDIATE + FP
POSITIVES = FN + POSITIVE_INTERMEDIATE + TP
# The cells in the numerator and in the denominator of each proportion.
MAIN_PROPORTIONS = {
    "sensitivity": (POSITIVES - FN, POSITIVES),
    "specificity": (NEGATIVES - FP, NEGATIVES),
    "intermediate_share": (NEGATIVE_INTERMEDIATE + POSITIVE_INTERMEDIATE, NEGATIVES + POSITIVES),
}
# Without an intermediate zone, these equal the sensitivity and the specificity.
ZONE_PROPORTIONS = {
    "conclusive_sensitivity": (TP, TP + FN),
    "conclusive_specificity": (TN, TN + FP),
    "true_positive_rate": (TP, POSITIVES),
    "true_negative_rate": (TN, NEGATIVES),
}
PROPORTIONS = MAIN_PROPORTIONS | ZONE_PROPORTIONS
NUMERATOR_CELLS, DENOMINATOR_CELLS = np.array(list(PROPORTIONS.values())).transpose(1, 0, 2)
CUTOFF_COLUMNS = {
    **SAMPLE_COLUMNS,
    "rule": str,
    **dict.fromkeys(["threshold_low", "threshold_high", *MAIN_PROPORTIONS], float),
    **dict.fromkeys(list_interval_columns(list(MAIN_PROPORTIONS)), float),
    "people": int,
    "prevalence": float,
    **dict.fromkeys([*ZONE_PROPORTIONS, *list_interval_columns(list(ZONE_PROPORTIONS))], float),
}


def build_cutoff_table(results: "Results") -> pd.DataFrame:
    """Return `Results.cutoffs`."""
    subjects = results.cohort.people.group.to_numpy()
    choose = partial(choose_thresholds, subjects=subjects, settings=results.settings)
    rows = []
    for sample in iterate_binary_samples(results):
        units = results.units[sample.key]
        final_unit = results.final_units.get(sample.key)
        frozen = choose([final_unit] if final_unit else units)
        if sample.is_held_out:
            by_split = np.array([choose([unit]) for unit in units])
            row_counts = [len(unit.predictions.rows) for unit in units]
            counts = _count_cells(sample, np.repeat(by_split, row_counts, axis=0))
            threshold_variance = _compute_threshold_variance(units, by_split, subjects)
        else:
            counts = _count_cells(sample, frozen[None])
            threshold_variance = np.zeros((len(RULES), len(PROPORTIONS)))
        rows += _list_rows(sample, frozen, counts, threshold_variance)
    return build_table(rows, CUTOFF_COLUMNS)


def _assign_cells(predictions: Predictions, thresholds: np.ndarray) -> np.ndarray:
    """Return each row's cell under each rule, of shape (n_rules, n_samples).

    `thresholds` has shape (n_samples, n_rules, 2), or (1, n_rules, 2) if all rows share them.
    """
    is_above_low, is_above_high = predictions.y_prob[:, 1] > thresholds.T
    result_indices = is_above_low.astype(int) + is_above_high
    # The stored classes also cover --decision native, which has no threshold.
    result_indices[DECISION_INDEX] = 2 * predictions.y_pred
    return RESULT_COUNT * predictions.y_true + result_indices


def _count_cells(sample: BinarySample, thresholds: np.ndarray) -> np.ndarray:
    """Return the subjects in each cell, of shape (n_rules, n_cells, n_clusters)."""
    cluster_count = sample.clusters.max() + 1
    counts = [
        np.bincount(
            cells * cluster_count + sample.clusters, sample.weights, CELL_COUNT * cluster_count
        )
        for cells in _assign_cells(sample.predictions, thresholds)
    ]
    return np.reshape(counts, (len(RULES), CELL_COUNT, cluster_count))


def _compute_threshold_variance(
    units: Sequence[UnitResult], thresholds: np.ndarray, subjects: np.ndarray
) -> np.ndarray:
    """Return the variance that choosing a threshold adds, of shape (n_rules, n_proportions).

    The held-out result averages over the splits' `thresholds`, of shape (n_splits, n_rules, 2), but
    the final model has only one. The spread of the splits' inner results shows how much one varies.
    """
    counts = []
    for unit, unit_thresholds in zip(units, thresholds):
        inner = unit.inner_predictions
        weights = compute_subject_weights(subjects[inner.rows])
        cells_by_rule = _assign_cells(inner, unit_thresholds[None])
        counts.append([np.bincount(cells, weights, CELL_COUNT) for cells in cells_by_rule])
    events = np.array(counts) @ NUMERATOR_CELLS.T
    totals = np.array(counts) @ DENOMINATOR_CELLS.T
    proportions = events / np.where(totals > 0, totals, np.inf)
    variances = proportions.var(axis=0, ddof=min(len(units) - 1, 1))
    # The threshold of the decision rule is not chosen from the predictions.
    variances[DECISION_INDEX] = 0
    return variances


def _list_rows(
    sample: BinarySample, frozen: np.ndarray, counts: np.ndarray, threshold_variance: np.ndarray
) -> list[list[Any]]:
    events, totals = NUMERATOR_CELLS @ counts, DENOMINATOR_CELLS @ counts
    estimates = estimate_proportions(events, totals, threshold_variance, sample.variance_factor)
    description: dict[str, Any] = {**sample.key._asdict(), "cohort": sample.cohort}
    description |= {"people": sample.subject_count, "prevalence": sample.prevalence}
    rows = []
    for rule, (low, high), values in zip(RULES, frozen, np.stack(estimates, axis=-1).tolist()):
        row = {**description, "rule": rule, "threshold_low": low, "threshold_high": high}
        for name, estimate in zip(PROPORTIONS, values):
            row.update(zip([name, *list_interval_columns([name])], estimate))
        if rule != "two-cutoff":
            # With one threshold, the share is zero by construction.
            row["intermediate_share_ci_high"] = 0.0
        rows.append([row[name] for name in CUTOFF_COLUMNS])
    return rows
