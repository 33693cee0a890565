"""Print results and plugins in a terminal."""

from __future__ import annotations

import os
import shlex
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.conformance.status import CheckResult
    from harness.plugin_api.registry import Registry
    from harness.results.results import Results
    from harness.results.study_comparison import StudyComparison

MAX_LINE_WIDTH = 120


def print_results(results: Results) -> None:
    """Print a study's scores, its findings, whatever failed, and where its outputs are."""
    table = results.table()
    first_set = results.settings.features[0]
    rows = []
    for (features, classifier), cells in zip(table.index, table.to_numpy()):
        label = classifier if features == first_set else f"{classifier} ({features})"
        rows.append([label, *cells])
    heading = "classifier" if first_set == "all" else f"classifier ({first_set})"
    _print_table(results.caption, [heading, *table.columns], rows)
    _print_findings(results)

    failure_counts = results.failures.groupby(["classifier", "reason"]).size()
    if not failure_counts.empty:
        _print_table(
            "Missing units; the same command tries them again (tracebacks: units/*.failed)",
            ["classifier", "units", "reason"],
            ([name, str(count), reason] for (name, reason), count in failure_counts.items()),
        )
    _print_warnings([*results.cohort.warnings, *results.problems])
    directory = _format_path(results.directory)
    print(f"\nReport: {directory}/report.html")
    print(f"MLflow: {results.settings.tracking_uri or f'harness ui {shlex.quote(directory)}'}")


def get_exit_status(results: Results) -> int:
    """Return 1 if a unit is missing or an export failed, and otherwise 0."""
    return int(not results.failures.empty or bool(results.problems))


def print_comparison(comparison: StudyComparison) -> None:
    """Print the mean ranks across data sets, the findings, and where the report is."""
    rows = [
        [row.classifier, f"{row.mean_rank:.2f}", f"{row.wins:g}", str(row.problem_count)]
        for row in comparison.ranks.dropna().itertuples()
    ]
    title = f"Ranks across data sets: {comparison.metric.title}"
    _print_table(title, ["classifier", "mean rank", "wins", "data sets"], rows)
    print()
    for sentence in [*comparison.findings, *comparison.notes]:
        _print_paragraph(sentence)
    _print_warnings(comparison.problems)
    if comparison.directory is not None:
        print(f"\nReport: {_format_path(comparison.directory)}/report.html")


def print_plugins(registry: Registry) -> None:
    """Print a table of each family of plugins."""
    from harness.plugin_api.registry import RECORD_TYPES

    for family in RECORD_TYPES:
        rows = [
            [name, registry.origins[family, name], "; ".join(_list_traits(family, record))]
            for name, record in getattr(registry, family).items()
        ]
        _print_table(family.capitalize(), ["name", "package", "about"], rows)
    _print_warnings(registry.problems)


def print_check_result(result: CheckResult) -> None:
    """Print the outcome of one conformance check."""
    line = f"{result.status} {result.title}"
    print(f"{line}: {result.message}" if result.message else line)


def _list_traits(family: str, record: Any) -> list[str]:
    traits = [getattr(record, "title", "")]
    if family == "preprocessors":
        traits.append(f"order {record.order:g}")
    if not getattr(record, "default", True):
        traits.append("on request")
    if family == "classifiers":
        if record.gpu:
            traits.append("GPU")
        if record.unlabeled:
            traits.append("uses unlabeled rows")
        traits.append(record.get_skip_reason())
    return [trait for trait in traits if trait]


def _print_findings(results: Results) -> None:
    for task, findings in groupby(results.findings, key=lambda finding: finding.task):
        print()
        if task is not None:
            print(results.tasks[task].title)
        for finding in findings:
            _print_paragraph(finding.text)


def _print_paragraph(text: str) -> None:
    width = min(shutil.get_terminal_size((MAX_LINE_WIDTH, 0)).columns, MAX_LINE_WIDTH)
    print(textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False))


def _print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"WARNING: {warning}")


def _print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print plain columns, which a narrow terminal or a log never truncates."""
    lines = [header, *rows]
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}")
    for line in lines:
        cells = [cell.ljust(width) for cell, width in zip(line, widths)]
        print("  ".join(cells).rstrip())


def _format_path(path: Path) -> str:
    """Return the shorter of the absolute and the relative path."""
    return min(str(path), os.path.relpath(path), key=len)
