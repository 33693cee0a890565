"""The final models in each external cohort, beside the clinical baseline."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness import Block, FindingKind, Results, SeriesKey, Table, Text, Validation
from harness_reports import queries
from harness_reports.cohort_table import build_subject_table
from harness_reports.cutoff_blocks import build_cutoff_blocks, select_rows
from harness_reports.formatting import (
    format_difference,
    format_interval,
    format_number,
    format_p_value,
    format_series_label,
)
from harness_reports.tables import build_table, mark_bold
from harness_reports.validation_figures import plot_calibration, plot_roc_curves

ROLE_ORDER = ("primary", "baseline", "secondary")
HEADLINE_METRICS = (queries.AUC_METRIC, "balanced_accuracy")
MAX_CURVE_COUNT = 5
WARNING_PREFIX = "WARNING: "
# For each series, the rows of `Results.validation` in one cohort, by metric.
Scores = dict[SeriesKey, dict[str, Any]]


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the findings, then the evidence from each external cohort."""
    if not results.validations:
        return
    findings = [finding for finding in results.findings if finding.kind is FindingKind.VALIDATION]
    for finding in findings:
        if finding.task is not None:
            yield Text(finding.text, "lead", results.tasks[finding.task].title)
    for finding in findings:
        if finding.task is None:
            yield Text(finding.text, "warning")
    yield Text(
        "The models, their cut-offs and the choice of the winner were fixed on the development "
        "cohort. Brackets hold 95% intervals: of a score from resampling people, and of a "
        "difference in AUC from DeLong's paired test.",
        "note",
    )
    for validation in results.validations.values():
        yield from _build_cohort_blocks(results, validation)


def _build_cohort_blocks(results: Results, validation: Validation) -> Iterator[Block]:
    notes = [note for note in validation.notes if not note.startswith(WARNING_PREFIX)]
    notes += _describe_exclusions(validation)
    yield Text(" ".join(notes) or "Nobody was left out.", title=f"Left out of {validation.name}")
    if not validation.predictions:
        return

    rows_by_key = select_rows(results.validation, validation.name, list(validation.predictions))
    scores = {key: {row.metric: row for row in rows} for key, rows in rows_by_key.items()}
    featured_keys = _list_featured_keys(results, scores)
    yield _build_cohort_table(results, validation)
    if featured_keys:
        yield _build_headline_table(results, validation.name, scores, featured_keys)
    keys_by_task: dict[str, list[SeriesKey]] = {}
    for key in queries.omit_smaller_panels(results, featured_keys):
        if not np.isnan(scores[key][queries.AUC_METRIC].value):
            keys_by_task.setdefault(key.task, []).append(key)
    if keys_by_task:
        drawn_keys = {task: keys[:MAX_CURVE_COUNT] for task, keys in keys_by_task.items()}
        yield plot_roc_curves(results, validation, drawn_keys)
        yield plot_calibration(results, validation, drawn_keys)
    yield from build_cutoff_blocks(results, validation.name, featured_keys)
    yield _build_metric_table(results, validation.name, scores)
    tests = results.validation_comparisons
    if (tests.cohort == validation.name).any():
        yield _build_test_table(results, validation.name)


def _describe_exclusions(validation: Validation) -> list[str]:
    excluded = validation.cohort.excluded
    lost_counts = excluded.groupby("reason", sort=False).people.sum()
    sentences = [f"Excluded, {reason}: {count}." for reason, count in lost_counts.items() if count]
    people = validation.cohort.people
    unlabeled_count = people.group.nunique() - people.group[people.diagnosis.notna()].nunique()
    if unlabeled_count:
        sentences.append(f"Without a diagnosis: {unlabeled_count}.")
    return sentences


def _get_role(scores: Scores, key: SeriesKey) -> str:
    return scores[key][queries.AUC_METRIC].role


def _list_featured_keys(results: Results, scores: Scores) -> list[SeriesKey]:
    """Return the series with a role, by task and beginning with the study's choice."""
    keys = []
    for task in results.tasks:
        for role in ROLE_ORDER:
            keys += [key for key in scores if key.task == task and _get_role(scores, key) == role]
    return keys


def _build_cohort_table(results: Results, validation: Validation) -> Table:
    development = results.cohort.people
    external = validation.cohort.people
    external = external.assign(group=external.group + development.group.max() + 1)
    # A class is taken from the first task that has it.
    development_rows: dict[str, pd.DataFrame] = {}
    external_rows: dict[str, pd.DataFrame] = {}
    for task, entry in results.tasks.items():
        parts = [part for key, part in validation.predictions.items() if key.task == task]
        if not parts:
            continue
        for index, name in enumerate(entry.classes):
            rows = np.unique(np.concatenate([part.rows[part.y_true == index] for part in parts]))
            development_rows.setdefault(name, development[results.labels[task] == index])
            external_rows.setdefault(name, external.iloc[rows])

    names = [name for name in queries.list_classes(results) if name in development_rows]
    rows_by_class = {f"Development: {name}": development_rows[name] for name in names}
    rows_by_class |= {f"Validation: {name}": external_rows[name] for name in names}
    both_cohorts = replace(results.cohort, people=pd.concat([development, external]))
    caption = (
        f"The people who trained the models, and those of {validation.name} who were scored: mean "
        "± SD, or count."
    )
    name = f"validation-cohort-{validation.name}"
    return build_subject_table(both_cohorts, rows_by_class, name, caption)


def _list_key_cells(results: Results, scores: Scores, key: SeriesKey) -> list[str]:
    label = format_series_label(results, key.features, key.classifier)
    return [results.tasks[key.task].title, mark_bold(label, _get_role(scores, key) == "primary")]


def _format_score(score: Any) -> str:
    if score is None:
        return ""
    if np.isnan(score.value):
        return "undefined"
    return format_interval(score.value, score.ci_low, score.ci_high)


def _build_headline_table(
    results: Results, cohort_name: str, scores: Scores, keys: list[SeriesKey]
) -> Table:
    tests = results.validation_comparisons
    tests = tests[(tests.cohort == cohort_name) & (tests.metric == queries.AUC_METRIC)]
    tests = tests[tests.is_control].dropna(subset="difference")
    test_by_key = {SeriesKey(row.task, row.a_features, row.a): row for row in tests.itertuples()}
    summary = queries.index_summary(results)
    rows = []
    for key in keys:
        row = [*_list_key_cells(results, scores, key), scores[key][queries.AUC_METRIC].people]
        row.append(format_number(summary[key, queries.AUC_METRIC].mean))
        row += [_format_score(scores[key][metric]) for metric in HEADLINE_METRICS]
        if key in test_by_key:
            row += [format_difference(test_by_key[key]), format_p_value(test_by_key[key].p)]
        elif test_by_key:
            row += ["", ""]
        rows.append(row)
    header = ["Task", "Model", "People", "Internal AUC"]
    header += [results.metrics[metric].title for metric in HEADLINE_METRICS]
    if test_by_key:
        header += ["AUC minus the control's", "p"]
    caption = (
        f"Scores in {cohort_name}, beside the AUC in cross-validation. The model in bold had the "
        "best internal result. Each other feature set is shown by its internal winner. A "
        "difference is taken on the people whom both models scored."
    )
    return build_table(f"validation-{cohort_name}", caption, header, rows, key_column_count=2)


def _build_metric_table(results: Results, cohort_name: str, scores: Scores) -> Table:
    rows = []
    for task in results.tasks:
        for key in (key for key in scores if key.task == task):
            cells = [_format_score(scores[key].get(metric)) for metric in results.metrics]
            rows.append([*_list_key_cells(results, scores, key), *cells])
    header = ["Task", "Model", *(metric.title for metric in results.metrics.values())]
    caption = (
        f"Every model and metric in {cohort_name}. The best score here is picked in hindsight, so "
        "report the model in bold."
    )
    name = f"validation-metrics-{cohort_name}"
    return build_table(name, caption, header, rows, folded=True, key_column_count=2)


def _build_test_table(results: Results, cohort_name: str) -> Table:
    tests = results.validation_comparisons
    rows = [
        [
            results.tasks[test.task].title,
            format_series_label(results, test.a_features, test.a),
            format_series_label(results, test.b_features, test.b),
            results.metrics[test.metric].title,
            test.people,
            format_difference(test),
            format_p_value(test.p),
            format_p_value(test.p_holm),
        ]
        for test in tests[tests.cohort == cohort_name].itertuples()
    ]
    header = ["Task", "Model", "Minus", "Metric", "People", "Difference", "p", "Holm's p"]
    caption = (
        f"Paired tests in {cohort_name}, on the people whom both models scored. Within a task and "
        "metric, Holm's adjustment covers the tests against the control, and separately those "
        "between feature sets."
    )
    name = f"validation-tests-{cohort_name}"
    return build_table(name, caption, header, rows, folded=True, key_column_count=4)
