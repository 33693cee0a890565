"""Combine the classifiers' SHAP values into one ranking of the features.

Ranks are combined, not magnitudes: a classifier that relies on few features gives them large SHAP
values, and would outweigh the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness import Conclusion, Results, UnitResult
from harness_reports.queries import find_leading_conclusions, list_series

# The least result of `compute_effect_slopes` that counts as a direction.
MIN_DIRECTION_SLOPE = 0.3
MIN_DIRECTION_ROW_COUNT = 4


@dataclass(frozen=True)
class TaskImportance:
    """The SHAP values of one task, on its leading feature set.

    Attributes
    ----------
    conclusion : Conclusion
    units : dict
        The units that have SHAP values, by classifier.
    magnitudes : DataFrame of shape (n_features, n_classifiers)
        Mean absolute SHAP values, summed over the classes of `Results.importance`.
    ranks : DataFrame of shape (n_features, n_classifiers)
        The result of `rank_features` for `magnitudes`.
    """

    conclusion: Conclusion
    units: dict[str, list[UnitResult]]
    magnitudes: pd.DataFrame
    ranks: pd.DataFrame


@dataclass(frozen=True)
class EffectDirection:
    """Whether higher or lower values of a feature favour a class, and in how many classifiers."""

    class_name: str
    is_increasing: bool
    classifier_count: int


def collect_importance(results: Results) -> list[TaskImportance]:
    """Return the SHAP values of each task that has any."""
    table = results.importance
    importances = []
    for conclusion in find_leading_conclusions(results):
        units = _collect_explained_units(results, conclusion)
        if not units:
            continue
        part = table[
            (table["task"] == conclusion.task) & (table["features"] == conclusion.features)
        ]
        sums = part.groupby(["feature", "classifier"], sort=False)["mean_abs_shap"].sum()
        magnitudes = sums.unstack("classifier")[list(units)]
        importances.append(TaskImportance(conclusion, units, magnitudes, rank_features(magnitudes)))
    return importances


def _collect_explained_units(
    results: Results, conclusion: Conclusion
) -> dict[str, list[UnitResult]]:
    units_by_classifier = {}
    for key in list_series(results, conclusion.task):
        if key.features == conclusion.features and key.classifier in results.classifiers:
            units = [unit for unit in results.units[key] if unit.shap is not None]
            if units:
                units_by_classifier[key.classifier] = units
    return units_by_classifier


def rank_features(magnitudes: pd.DataFrame) -> pd.DataFrame:
    """Rank each column of `magnitudes` from 1 for its largest, and sort the rows by mean rank."""
    ranks = magnitudes.rank(ascending=False)
    order = np.argsort(ranks.mean(axis=1).to_numpy(), kind="stable")
    return ranks.iloc[order]


def compute_shares(magnitudes: pd.DataFrame) -> pd.Series:
    """Return each row's share of its column's total, averaged over the columns."""
    return (magnitudes / magnitudes.sum()).mean(axis=1)


def compute_rank_agreement(ranks: pd.DataFrame) -> float:
    """Return the mean Spearman correlation between the columns of `ranks`; NaN for one column."""
    correlations = ranks.corr().to_numpy()[np.triu_indices(ranks.shape[1], k=1)]
    return float(pd.Series(correlations, dtype=float).mean())


def rank_features_by_split(results: Results, importance: TaskImportance) -> pd.DataFrame:
    """Return the combined rank of each feature (rows) within each explained split (columns)."""
    splits = []
    magnitudes = []
    for units in importance.units.values():
        for unit in units:
            assert unit.shap is not None
            splits.append(unit.key.split)
            magnitudes.append(np.abs(unit.shap.values).mean(axis=(0, 2)))
    features = results.feature_specs[importance.conclusion.features].features
    unit_ranks = pd.DataFrame(np.array(magnitudes), splits, features).rank(axis=1, ascending=False)
    return unit_ranks.groupby(level=0).mean().T.rank()


def find_effect_direction(
    results: Results, importance: TaskImportance, feature: str
) -> EffectDirection | None:
    """Return the direction of the effect of `feature` in most classifiers, if they share one."""
    spec = results.feature_specs[importance.conclusion.features]
    if feature in spec.levels:
        return None
    column = results.cohort.features[feature]
    if feature in spec.divisors:
        column = column / results.cohort.covariates[spec.divisors[feature]]
    value_ranks = column.rank().to_numpy(float)
    feature_index = spec.features.index(feature)

    slopes = []
    for units in importance.units.values():
        shaps = [unit.shap for unit in units if unit.shap is not None]
        rows = np.concatenate([shap.rows for shap in shaps])
        shap_values = np.concatenate([shap.values[:, feature_index] for shap in shaps])
        slopes.append(compute_effect_slopes(value_ranks[rows], shap_values))
    classes = results.tasks[importance.conclusion.task].classes
    return combine_effect_slopes(np.array(slopes), classes)


def compute_effect_slopes(values: np.ndarray, shap_values: np.ndarray) -> np.ndarray:
    """Return how each class's SHAP values rise with `values`, from -1 to 1.

    A slope is a correlation, scaled down if the class's SHAP values vary less than another's.

    Parameters
    ----------
    values : ndarray of shape (n_samples,)
        One feature, with NaN where it is missing.
    shap_values : ndarray of shape (n_samples, n_classes)
        The SHAP values of that feature.

    Returns
    -------
    slopes : ndarray of shape (n_classes,)
    """
    is_measured = np.isfinite(values)
    if is_measured.sum() < MIN_DIRECTION_ROW_COUNT:
        return np.zeros(shap_values.shape[1])
    centered_values = values[is_measured] - values[is_measured].mean()
    centered_shap = shap_values[is_measured] - shap_values[is_measured].mean(axis=0)
    scale = np.linalg.norm(centered_values) * np.linalg.norm(centered_shap, axis=0).max()
    if scale == 0:
        return np.zeros(shap_values.shape[1])
    return centered_values @ centered_shap / scale


def combine_effect_slopes(slopes: np.ndarray, classes: Sequence[str]) -> EffectDirection | None:
    """Return the direction that most classifiers show, or None if there is no majority.

    It is stated for the positive class of two, or else for the class that is most affected.

    Parameters
    ----------
    slopes : ndarray of shape (n_classifiers, n_classes)
    classes : sequence of str
    """
    mean_slopes = slopes.mean(axis=0)
    class_index = 1 if len(classes) == 2 else int(np.abs(mean_slopes).argmax())
    sign = np.sign(mean_slopes[class_index])
    agreeing_count = int((sign * slopes[:, class_index] > MIN_DIRECTION_SLOPE).sum())
    if agreeing_count <= len(slopes) / 2:
        return None
    return EffectDirection(classes[class_index], bool(sign > 0), agreeing_count)
