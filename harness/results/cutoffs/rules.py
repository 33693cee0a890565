"""The thresholds of each cut-off rule, chosen on the inner predictions of a unit."""

from collections.abc import Sequence

import numpy as np

from harness.evaluation.ensemble import ENSEMBLE
from harness.evaluation.records import UnitResult
from harness.metrics.thresholds import (
    choose_sensitivity_threshold,
    choose_specificity_threshold,
    merge_crossing_thresholds,
)
from harness.model_selection.splits import compute_subject_weights
from harness.settings import Settings

RULES = ("decision", "sensitivity", "specificity", "two-cutoff")


def choose_thresholds(
    units: Sequence[UnitResult], subjects: np.ndarray, settings: Settings
) -> np.ndarray:
    """Return the median over `units` of each rule's lower and upper threshold.

    Parameters
    ----------
    units : sequence of UnitResult
        Units of one two-class series. Their held-out predictions are not used.
    subjects : ndarray of shape (n_cohort_rows,)
        The subject of each row of the cohort.
    settings : Settings

    Returns
    -------
    thresholds : ndarray of shape (n_rules, 2)
        In the order of `RULES`.
    """
    by_unit = [_choose_single_thresholds(unit, subjects, settings) for unit in units]
    decision, low, high = by_unit[0] if len(units) == 1 else np.median(by_unit, axis=0)
    zone = merge_crossing_thresholds(low, high)
    return np.array([(decision, decision), (low, low), (high, high), zone])


def _choose_single_thresholds(
    unit: UnitResult, subjects: np.ndarray, settings: Settings
) -> tuple[float, float, float]:
    inner = unit.inner_predictions
    is_positive = inner.y_true == 1
    probabilities = inner.y_prob[:, 1]
    weights = compute_subject_weights(subjects[inner.rows])
    return (
        _get_decision_threshold(unit, settings.decision),
        choose_sensitivity_threshold(is_positive, probabilities, weights, settings.sensitivity),
        choose_specificity_threshold(is_positive, probabilities, weights, settings.specificity),
    )


def _get_decision_threshold(unit: UnitResult, decision: str) -> float:
    """Return the probability above which the study's decision rule predicts the second class.

    An estimator's own `predict` need not be a function of the probability, so "native" gives NaN.
    The ensemble has no estimator, and falls back on "balanced".
    """
    if decision == "likeliest":
        return 0.5
    if decision == "native" and unit.key.classifier != ENSEMBLE:
        return np.nan
    return unit.calibration.priors[1]
