"""Describe a cohort in text: who and what is in, and who and what is out."""

from collections import defaultdict

import pandas as pd

from harness.data.cohort import Cohort
from harness.data.exclusions import NO_DIAGNOSIS
from harness.utils.formatting import format_item_list

MAX_LISTED_COLUMNS = 12
MAX_LISTED_ROLES = 40


def describe_cohort(cohort: Cohort) -> list[str]:
    """Return lines with the notes, the counts of subjects and features, and what was left out."""
    people = cohort.people.fillna({"diagnosis": NO_DIAGNOSIS})
    class_sizes = people.groupby("diagnosis")["group"].nunique()
    class_list = format_item_list(f"{size} {name}" for name, size in class_sizes.items())
    subject_count = people["group"].nunique()
    row_count_text = f" in {len(people):,} rows" if subject_count < len(people) else ""
    modality_list = format_item_list(
        f"{name} {len(columns):,}" for name, columns in cohort.modalities.items()
    )
    return [
        *cohort.notes,
        f"{subject_count:,} people{row_count_text}: {class_list}",
        f"{cohort.features.shape[1]:,} features: {modality_list}",
        *_describe_left_out_columns(cohort),
        *_describe_excluded_rows(cohort),
    ]


def _describe_left_out_columns(cohort: Cohort) -> list[str]:
    if not cohort.left_out:
        return []
    columns_by_reason = defaultdict(list)
    for column, reason in cohort.left_out.items():
        columns_by_reason[reason].append(column)
    lines = ["Columns left out (--keep restores one):"]
    for reason, columns in sorted(columns_by_reason.items()):
        lines.append(f"  {reason}: {format_item_list(columns)}")
    return lines


def _describe_excluded_rows(cohort: Cohort) -> list[str]:
    if cohort.excluded.empty:
        return []
    lines = ["Rows left out:"]
    for reason, rows in cohort.excluded.groupby("reason", sort=False):
        counts = format_item_list(
            f"{count} {name}" for name, count in zip(rows["diagnosis"], rows["rows"])
        )
        lines.append(f"  {reason}: {counts}; {rows['people'].sum()} people lost")
    return lines


def build_column_table(cohort: Cohort) -> pd.DataFrame:
    """Return each column's `role`, its count of `missing` values, and the `evidence` for it."""
    missing_counts = cohort.features.isna().sum().to_dict()
    numeric_columns = set(cohort.features.select_dtypes(float).columns.tolist())
    rows: list[tuple[str, str, int | None, str | None]] = []
    for column, reason in sorted(cohort.left_out.items()):
        rows.append((column, f"left out: {reason}", None, cohort.evidence.get(column)))
    for modality, columns in cohort.modalities.items():
        for column in columns:
            kind = "number" if column in numeric_columns else "category"
            rows.append((column, f"{kind} in {modality}", missing_counts[column] or None, None))
    return pd.DataFrame(rows, columns=["column", "role", "missing", "evidence"], dtype=object)


def describe_columns(cohort: Cohort) -> list[str]:
    """Return one line for each role and kind of evidence, with the first of its columns."""
    table = build_column_table(cohort).fillna({"evidence": ""})
    lines = []
    for (role, evidence), rows in table.groupby(["role", "evidence"], sort=False):
        title = f"{role} ({evidence})" if evidence else role
        line = f"  {title}: {format_item_list(rows['column'], MAX_LISTED_COLUMNS)}"
        incomplete = rows.dropna(subset="missing").sort_values("missing", ascending=False)
        if len(incomplete):
            counts = map("{} {}".format, incomplete["column"], incomplete["missing"])
            line += f"; missing values: {format_item_list(counts, MAX_LISTED_COLUMNS // 2)}"
        lines.append(line)
    if len(lines) > MAX_LISTED_ROLES:
        return [*lines[:MAX_LISTED_ROLES], f"  and {len(lines) - MAX_LISTED_ROLES:,} more roles"]
    return lines
