"""Find the date of the visit where no flag or layout names it."""

from collections.abc import Sequence

import pandas as pd

from harness.data.key_columns import ColumnRole
from harness.data.parsing import coerce_to_text
from harness.data.schema.name_hints import match_hint
from harness.data.schema.records import Assignments
from harness.data.timeline import try_parse_dates
from harness.plugin_api.layout import Layout

MIN_VISIT_DAY = 15 * 365  # 1985, in days since 1970. Earlier dates are dates of birth.
MIN_DATED_SHARE = 0.5


def find_visit_date_column(
    frame: pd.DataFrame,
    assignments: Assignments,
    layouts: Sequence[Layout],
    subject_keys: pd.Series,
) -> str | None:
    """Return the column that can date the rows, if there is exactly one."""
    columns = [column for column, item in assignments.items() if item.role is ColumnRole.DATE]
    other_dates = match_hint("other_date", layouts, columns)
    candidates = [
        column
        for column in columns
        if column not in other_dates and _holds_visit_dates(frame[column], subject_keys)
    ]
    return candidates[0] if len(candidates) == 1 else None


def _holds_visit_dates(values: pd.Series, subject_keys: pd.Series) -> bool:
    if values.dtype.kind == "f" and values.max() < 10_000:  # Years, or parts of a date.
        return False
    days = try_parse_dates(coerce_to_text(values))
    if days.notna().mean() < MIN_DATED_SHARE or days.median() < MIN_VISIT_DAY:
        return False
    dates_by_subject = days.groupby(subject_keys)
    is_repeated = dates_by_subject.count() > 1
    is_varying = dates_by_subject.nunique()[is_repeated] > 1
    return bool(is_varying.empty or is_varying.mean() > 0.5)
