"""The descriptive tables of a study. `Results` documents their columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.records import (
    Predictions,
    SeriesKey,
    UnitFailure,
    UnitKey,
    UnitResult,
    Variant,
    VariantKind,
)
from harness.metrics.classification import PRIMARY_METRIC
from harness.metrics.statistical_tests import ALPHA, compute_permutation_p
from harness.plugin_api.preprocessing import FeatureSpec
from harness.results.scorer import Scorer
from harness.results.study_scores import StudyScores
from harness.results.unit_collection import Outcome
from harness.storage.manifest import SkippedSeries, TaskEntry

Columns = Mapping[str, type]
SERIES_COLUMNS: Columns = dict.fromkeys(SeriesKey._fields, str)
SCORE_COLUMNS = {**SERIES_COLUMNS, "split": str, "metric": str, "value": float, "reason": str}
SUMMARY_COLUMNS = {
    **SERIES_COLUMNS,
    "metric": str,
    **dict.fromkeys(["mean", "sd", "ci_low", "ci_high"], float),
    "splits_done": int,
    "splits_planned": int,
}
IMPORTANCE_COLUMNS = {**SERIES_COLUMNS, "class": str, "feature": str, "mean_abs_shap": float}
PERMUTATION_COLUMNS = {
    **SERIES_COLUMNS,
    "metric": str,
    **dict.fromkeys(["observed", "null_mean", "null_95"], float),
    "permutations": int,
    "p": float,
}
CURVE_METRICS = (PRIMARY_METRIC, "accuracy")
CURVE_COLUMNS = {**SERIES_COLUMNS, "metric": str, "value": float, "unlabeled": int, "draw": int}
FAILURE_COLUMNS = {**SERIES_COLUMNS, "split": str, "variant": str, "reason": str}
SKIPPED_COLUMNS = {**SERIES_COLUMNS, "reason": str}
PREDICTION_TEXT_COLUMNS = [*SERIES_COLUMNS, "split", "subject", "visit", "true", "predicted"]


def build_table(rows: Sequence[Sequence[Any]], columns: Columns) -> pd.DataFrame:
    """Return a table whose `columns` have the given types, even if there are no `rows`."""
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def build_score_table(scores: StudyScores) -> pd.DataFrame:
    """Return every metric of every planned split."""
    rows = [
        (*key, split, metric, score.value, score.reason)
        for key, series_scores in scores.by_series.items()
        for split, split_scores in series_scores.items()
        for metric, score in split_scores.items()
    ]
    return build_table(rows, SCORE_COLUMNS)


def build_summary_table(scores: StudyScores) -> pd.DataFrame:
    """Return each series' mean scores with their intervals."""
    rows = []
    for key, series_scores in scores.by_series.items():
        for metric in scores.scorer.task_metrics[key.task]:
            estimate = scores.estimate_score(key, metric)
            statistics = [estimate.mean, estimate.sd, estimate.ci_low, estimate.ci_high]
            rows.append([*key, metric, *statistics, estimate.split_count, len(series_scores)])
    return build_table(rows, SUMMARY_COLUMNS)


def build_prediction_table(
    parts: Iterable[tuple[UnitKey, Predictions]],
    people: pd.DataFrame,
    tasks: Mapping[str, TaskEntry],
) -> pd.DataFrame:
    """Return one row for each prediction. `true` is missing where the class is unknown.

    Parameters
    ----------
    parts : iterable of (UnitKey, Predictions)
    people : DataFrame
        The cohort table that `Predictions.rows` indexes.
    tasks : dict
        Each class of these tasks gets a probability column.
    """
    all_classes = list(dict.fromkeys(name for task in tasks.values() for name in task.classes))
    identifiers = people[["subject", "visit"]].to_numpy(object)
    text_blocks = [np.empty((0, len(PREDICTION_TEXT_COLUMNS)), object)]
    probability_blocks = [np.empty((0, len(all_classes)))]
    for key, predictions in parts:
        row_count = len(predictions.rows)
        classes = tasks[key.task].classes
        class_names = np.array([*classes, None], dtype=object)
        class_indices = np.column_stack([predictions.y_true.clip(min=-1), predictions.y_pred])
        unit_cells = np.tile(np.array([*key.series, key.split], object), (row_count, 1))
        cells = [unit_cells, identifiers[predictions.rows], class_names[class_indices]]
        text_blocks.append(np.hstack(cells))

        probabilities = np.full((row_count, len(all_classes)), np.nan)
        probabilities[:, [all_classes.index(name) for name in classes]] = predictions.y_prob
        probability_blocks.append(probabilities)
    table = pd.DataFrame(np.vstack(text_blocks), columns=PREDICTION_TEXT_COLUMNS, dtype="str")
    probability_columns = [f"p_{name}" for name in all_classes]
    return table.join(pd.DataFrame(np.vstack(probability_blocks), columns=probability_columns))


def build_importance_table(
    units: Mapping[SeriesKey, Sequence[UnitResult]],
    specs: Mapping[str, FeatureSpec],
    tasks: Mapping[str, TaskEntry],
) -> pd.DataFrame:
    """Return mean |SHAP|. Of two classes only the positive is given: the other's is the same."""
    rows = []
    for key, series_units in units.items():
        shap_values = [unit.shap.values for unit in series_units if unit.shap is not None]
        if not shap_values:
            continue
        means = np.abs(np.concatenate(shap_values)).mean(axis=0, dtype=float)
        classes = tasks[key.task].classes
        first_class_index = 1 if len(classes) == 2 else 0
        for class_index in range(first_class_index, len(classes)):
            for feature, mean in zip(specs[key.features].features, means[:, class_index]):
                rows.append((*key, classes[class_index], feature, mean))
    return build_table(rows, IMPORTANCE_COLUMNS)


def build_permutation_table(outcomes: Iterable[Outcome], scores: StudyScores) -> pd.DataFrame:
    """Test each score against the whole procedure on permuted labels, on the same splits."""
    metrics = scores.scorer.metrics
    null_scores: dict[tuple[SeriesKey, str], dict[Variant, dict[str, float]]] = defaultdict(dict)
    for outcome in outcomes:
        key = outcome.key
        for name, score in scores.scorer.score_outcome(outcome, list(metrics)).items():
            null_scores[key.series, name].setdefault(key.variant, {})[key.split] = score.value

    rows = []
    for (series, name), by_variant in null_scores.items():
        null_table = pd.DataFrame(dict(enumerate(by_variant.values())))
        observed = pd.Series(scores.get_values(series, name), scores.tasks[series.task].splits)
        observed = observed.reindex(null_table.index).dropna()
        null_means = null_table.loc[observed.index].mean(skipna=False).dropna().to_numpy()
        if len(null_means) == 0:
            continue
        sign = 1 if metrics[name].greater_is_better else -1
        null_95 = sign * np.quantile(sign * null_means, 1 - ALPHA)
        p = compute_permutation_p(sign * observed.mean(), sign * null_means)
        rows.append(
            [*series, name, observed.mean(), null_means.mean(), null_95, len(null_means), p]
        )
    return build_table(rows, PERMUTATION_COLUMNS)


def build_unlabeled_curve(outcomes: Iterable[Outcome], scorer: Scorer) -> pd.DataFrame:
    """Return the mean scores for each number, and each draw, of unlabeled subjects."""
    values = defaultdict(list)
    for outcome in outcomes:
        for metric, score in scorer.score_outcome(outcome, CURVE_METRICS).items():
            values[outcome.key.series, outcome.key.variant, metric].append(score.value)
    rows = [
        [*series, metric, np.mean(split_values), variant.subject_count, variant.draw]
        for (series, variant, metric), split_values in values.items()
    ]
    return build_table(rows, CURVE_COLUMNS)


def build_failure_table(failures: Iterable[UnitFailure]) -> pd.DataFrame:
    """Return the missing units, and why each is missing."""
    rows = []
    for failure in failures:
        key = failure.key
        rows.append([*key.series, key.split, _format_variant(key.variant), failure.reason])
    return build_table(rows, FAILURE_COLUMNS)


def _format_variant(variant: Variant) -> str:
    if variant.kind == VariantKind.MAIN:
        return ""
    if variant.kind == VariantKind.PERMUTATION:
        return f"{variant.kind} {variant.draw}"
    return f"{variant.kind} {variant.subject_count} {variant.draw}"


def build_skipped_table(entries: Iterable[SkippedSeries]) -> pd.DataFrame:
    """Return the series that could not run, and why."""
    rows = [(entry.task, entry.features, entry.classifier, entry.reason) for entry in entries]
    return build_table(rows, SKIPPED_COLUMNS)
