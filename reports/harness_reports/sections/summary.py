"""The findings in plain words, and what the reader must know before relying on them."""

from collections.abc import Iterator
from typing import Literal

import pandas as pd

from harness import Block, FindingKind, Results, Table, Text
from harness_reports.formatting import format_count, format_series_label, format_set_label
from harness_reports.tables import build_table

TOPIC_BY_KIND = {
    FindingKind.BASELINE: "added value",
    FindingKind.PANELS: "panels",
    FindingKind.LEARNING_CURVE: "sample size",
    FindingKind.VALIDATION: "validation",
}


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the study's warnings, each task's findings, and what did not run."""
    for warning in results.cohort.warnings:
        yield Text(warning, "warning")
    for finding in results.findings:
        if finding.task is None:
            yield Text(finding.text, "warning" if finding.is_warning else "plain")
    for task in results.tasks:
        yield from _build_task_answer(results, task)
    yield Text(
        "Balanced accuracy is the mean share of each class that was classified correctly, among "
        "held-out people. Classifiers are ranked on the class-balanced log loss, which also "
        "scores how sure each prediction was and so detects smaller differences; lower is better. "
        "Brackets hold 95% intervals.",
        "note",
    )
    yield from _build_hindsight_notes(results)
    yield from _report_missing_units(results)
    if len(results.skipped):
        caption = "Classifiers that were skipped, and why."
        yield _build_reason_table(results, results.skipped, "skipped-classifiers", caption)


def _build_task_answer(results: Results, task: str) -> Iterator[Text]:
    """Yield a paragraph for each feature set of `task`, then one for each other question."""
    findings = [
        finding
        for finding in results.findings
        if finding.task == task and finding.kind is not FindingKind.HINDSIGHT
    ]
    title = results.tasks[task].title
    answers = [finding for finding in findings if finding.kind in TOPIC_BY_KIND]
    findings = [finding for finding in findings if finding not in answers]
    for features in dict.fromkeys(finding.features for finding in findings):
        set_findings = [finding for finding in findings if finding.features == features]
        statements = [finding.text for finding in set_findings if not finding.is_warning]
        warnings = [finding.text for finding in set_findings if finding.is_warning]
        if statements:
            yield Text(" ".join(statements), "lead", title)
        if warnings:
            yield Text(" ".join(warnings), "warning", "" if statements else title)
    for finding in answers:
        kind: Literal["warning", "lead"] = "warning" if finding.is_warning else "lead"
        yield Text(finding.text, kind, f"{title}, {TOPIC_BY_KIND[finding.kind]}")


def _build_hindsight_notes(results: Results) -> Iterator[Text]:
    for finding in results.findings:
        if finding.kind is FindingKind.HINDSIGHT and finding.task and finding.features:
            yield Text(
                finding.text, "note", format_set_label(results, finding.task, finding.features)
            )


def _report_missing_units(results: Results) -> Iterator[Block]:
    failures = results.failures
    if failures.empty:
        return
    yield Text(
        f"The study lacks {format_count(len(failures), 'planned unit')}. No score stands in for a "
        "missing unit, and a score over fewer splits shows its count, such as (3/5).",
        "warning",
    )
    counts = failures.groupby(["task", "features", "classifier", "reason"], sort=False).size()
    frame = counts.reset_index(name="Units")
    yield _build_reason_table(results, frame, "missing-units", "Missing units, and why.")


def _build_reason_table(results: Results, frame: pd.DataFrame, name: str, caption: str) -> Table:
    """Show `frame`, whose first columns are `task, features, classifier, reason`."""
    rows = []
    for task, features, classifier, *details in frame.itertuples(index=False):
        # A classifier or task that was skipped everywhere may have no entry.
        task_title = results.tasks[task].title if task in results.tasks else task
        label = classifier
        if classifier in results.classifiers and features in results.feature_sets:
            label = format_series_label(results, features, classifier)
        rows.append([task_title, label, *details])
    header = ["Task", "Classifier", "Reason", *frame.columns[4:]]
    return build_table(name, caption, header, rows, key_column_count=2)
