"""Roles that the layouts prescribe, or that a name suggests and the values confirm."""

from collections.abc import Iterable, Sequence

import pandas as pd

from harness.data.column_matching import match_columns
from harness.data.key_columns import SERIAL_DATE_RANGE, ColumnRole
from harness.data.schema.records import DEFAULT_REASONS, Assignments, RoleAssignment
from harness.plugin_api.layout import Layout

MAX_DIAGNOSIS_LEVELS = 12
NAME_EVIDENCE = "its name, and values that fit"


def match_hint(hint: str, layouts: Sequence[Layout], columns: Iterable[str]) -> list[str]:
    """Return the `columns` whose names match any layout's globs for `hint`."""
    globs = [glob for layout in layouts for glob in layout.name_hints.get(hint, ())]
    return match_columns(globs, columns)


def assign_layout_roles(columns: Sequence[str], layouts: Sequence[Layout]) -> Assignments:
    """Return the columns that `Layout.leave_out` and `Layout.features` exclude."""
    assignments: Assignments = {}
    for layout in layouts:
        for reason, globs in layout.leave_out.items():
            assignment = RoleAssignment(ColumnRole.UNUSED, f"known from {layout.name}", reason)
            assignments = dict.fromkeys(match_columns(globs, columns), assignment) | assignments
        if layout.features is not None:
            assignments = _exclude_unlisted(columns, layout.features, layout) | assignments
    return assignments


def assign_unlisted_columns(statistics: pd.DataFrame, layouts: Sequence[Layout]) -> Assignments:
    """Return the columns that are neither measurements nor in a layout's `allow_list`."""
    restricting_layouts = [layout for layout in layouts if layout.allow_list is not None]
    if not restricting_layouts:
        return {}
    globs = [glob for layout in restricting_layouts for glob in layout.allow_list or ()]
    columns = list(statistics.index[~statistics["is_measurement"]])
    return _exclude_unlisted(columns, globs, restricting_layouts[-1])


def _exclude_unlisted(columns: Sequence[str], globs: Sequence[str], layout: Layout) -> Assignments:
    listed_columns = set(match_columns(globs, columns))
    reason = f"not a measurement in {layout.name}"
    assignment = RoleAssignment(ColumnRole.UNUSED, "not in the layout's list", reason)
    return {column: assignment for column in columns if column not in listed_columns}


def assign_hinted_roles(statistics: pd.DataFrame, layouts: Sequence[Layout]) -> Assignments:
    """Return the columns whose name suggests a role that their values can have."""
    is_text = statistics["is_text"]
    is_discrete = ~statistics["is_continuous"]
    is_coded = ~statistics["is_measurement"]
    has_few_levels = statistics["distinct"] <= MAX_DIAGNOSIS_LEVELS
    has_repeats = statistics["distinct"] <= statistics["count"] / 2
    is_unique = statistics["distinct"] >= 0.9 * statistics["count"]
    is_serial_date = statistics["low"].between(*SERIAL_DATE_RANGE)
    rules = [
        ("row_number", ColumnRole.ROW_NUMBER, statistics["is_whole"] & is_unique),
        ("date", ColumnRole.DATE, is_discrete | is_serial_date),
        ("visit", ColumnRole.VISIT, is_discrete),
        ("split", ColumnRole.SPLIT, is_coded),
        ("batch", ColumnRole.BATCH, is_coded & has_repeats),
        ("diagnosis", ColumnRole.LABEL_COPY, is_coded & (is_text | has_few_levels)),
        ("outcome", ColumnRole.OUTCOME, is_coded),
        ("score", ColumnRole.CLINICAL_SCORE, is_coded),
        ("group", ColumnRole.IDENTIFIER, is_discrete & ~has_few_levels),
        ("identifier", ColumnRole.IDENTIFIER, is_text | statistics["is_whole"]),
        ("free_text", ColumnRole.IDENTIFIER, is_coded),
    ]
    assignments: Assignments = {}
    for hint, role, values_agree in rules:
        reason = "a split column" if role is ColumnRole.SPLIT else ""
        for column in match_hint(hint, layouts, statistics.index[values_agree].tolist()):
            assignments.setdefault(column, RoleAssignment(role, NAME_EVIDENCE, reason))
    return assignments


def find_suspected_columns(statistics: pd.DataFrame, layouts: Sequence[Layout]) -> dict[str, str]:
    """Return the measurements whose names are unambiguously those of a score or an outcome."""
    columns = statistics.index[statistics["is_measurement"]].tolist()
    roles = {
        "continuous_outcome": ColumnRole.OUTCOME,
        "continuous_score": ColumnRole.CLINICAL_SCORE,
    }
    suspected: dict[str, str] = {}
    for hint, role in roles.items():
        suspected |= dict.fromkeys(match_hint(hint, layouts, columns), DEFAULT_REASONS[role])
    return suspected
