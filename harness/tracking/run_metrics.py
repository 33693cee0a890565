"""The metrics of each series' run."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.evaluation.records import SeriesKey
from harness.results.results import Results
from harness.tracking.experiment import MetricKey

MAX_KEY_LENGTH = 100  # Two names and a prefix fit in MLflow's 250 characters.
# The other columns are in the CSV files of the report's run.
CUTOFF_METRICS_BY_RULE = {
    "decision": ("threshold_low",),
    "sensitivity": ("threshold_low", "sensitivity", "specificity"),
    "specificity": ("threshold_low", "sensitivity", "specificity"),
    "two-cutoff": ("intermediate_share",),
}
CALIBRATION_METRICS = {
    "slope": "calibration_slope",
    "intercept": "calibration_intercept",
    "pr_auc": "pr_auc",
}


def make_safe_key(name: str) -> str:
    """Return a key that MLflow accepts. Names that had to change stay distinct."""
    safe_name = re.sub(r"[^A-Za-z0-9_\- ]", "_", name)[:MAX_KEY_LENGTH]
    if safe_name == name:
        return name
    return f"{safe_name}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def collect_metrics(results: Results) -> dict[SeriesKey, dict[MetricKey, float]]:
    """Return the metrics of each series."""
    metrics: dict[SeriesKey, dict[MetricKey, float]] = defaultdict(dict)
    for key, row in _iterate_rows(results.summary):
        series_metrics = metrics[key]
        series_metrics[MetricKey("splits_done")] = len(results.units[key])
        series_metrics[MetricKey("splits_planned")] = row.splits_planned
        series_metrics[MetricKey("cpu_seconds")] = sum(unit.seconds for unit in results.units[key])
        # The runs table shows a metric's last step, so the means have keys of their own.
        series_metrics[MetricKey(make_safe_key(row.metric))] = row.mean
        for statistic in ("sd", "ci_low", "ci_high"):
            name = make_safe_key(f"{row.metric}_{statistic}")
            series_metrics[MetricKey(name)] = getattr(row, statistic)
    steps = {
        task: {split: step for step, split in enumerate(entry.splits, start=1)}
        for task, entry in results.tasks.items()
    }
    for key, row in _iterate_rows(results.scores):
        name = f"split/{make_safe_key(row.metric)}"
        metrics[key][MetricKey(name, steps[key.task][row.split])] = row.value
    for key, row in _iterate_rows(results.permutations):
        metrics[key][MetricKey(make_safe_key(f"{row.metric}_permutation_p"))] = row.p
    for key, row in _iterate_rows(results.ranking):
        metrics[key][MetricKey("rank")] = row.rank
        metrics[key][MetricKey("in_best_set")] = float(row.in_best_set)
    for key, row in _iterate_rows(results.learning_curve):
        metrics[key][MetricKey(f"learning_curve/{row.metric}", row.train_size)] = row.mean
    for key, cohort, name, value in _iterate_cohort_metrics(results):
        prefix = f"validation/{make_safe_key(cohort)}/" if cohort in results.validations else ""
        metrics[key][MetricKey(prefix + name)] = value
    return metrics


def _iterate_cohort_metrics(results: Results) -> Iterator[tuple[SeriesKey, str, str, float]]:
    """Yield the series, cohort, name and value of each metric that a validation has too."""
    for key, row in _iterate_rows(results.validation):
        yield key, row.cohort, make_safe_key(row.metric), row.value
    for key, row in _iterate_rows(results.calibration):
        for column, name in CALIBRATION_METRICS.items():
            yield key, row.cohort, name, getattr(row, column)
    for key, row in _iterate_rows(results.cutoffs):
        for column in CUTOFF_METRICS_BY_RULE[row.rule]:
            name = f"cutoff/{row.rule}/{column.removesuffix('_low')}"
            yield key, row.cohort, name, getattr(row, column)


def _iterate_rows(table: pd.DataFrame) -> Iterator[tuple[SeriesKey, Any]]:
    for row in table.itertuples(index=False):
        yield SeriesKey(row.task, row.features, row.classifier), row
