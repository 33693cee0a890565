"""Put each subject's rows on one time axis, from visit names, a time column and dates."""

import numpy as np
import pandas as pd

from harness.data.column_matching import find_column
from harness.data.dates import parse_dates
from harness.data.key_columns import DAYS_PER_MONTH, MONTHS_PER_UNIT, ColumnRole, KeyColumns
from harness.data.parsing import coerce_to_numbers
from harness.data.visit_codes import parse_visit_numbers, parse_visits
from harness.exceptions import InputError

MAX_CODE_ERROR_MONTHS = 6  # A visit name that is further from its date is not believed.
SCREENING_OFFSET = 1e-6


def build_timeline(
    frame: pd.DataFrame, keys: KeyColumns, visits: pd.Series, subject_keys: pd.Series, name: str
) -> pd.DataFrame:
    """Return when each row of the table `name` was measured; missing where unknown.

    The columns are `months` since baseline; `order`, which also covers numbered visits;
    `stated_months`, without the help of dates; `is_baseline`; and those of `parse_visits`.
    """
    timeline = parse_visits(visits, subject_keys)
    coded_months = timeline["months"]
    column_months = _read_time_column(frame, keys)
    is_declared = ColumnRole.TIME in keys.declared_roles and column_months.notna().any()
    uses_column = is_declared or column_months.count() > coded_months.count()
    stated_months = column_months if uses_column else coded_months

    months = stated_months
    if keys.get(ColumnRole.DATE) and not uses_column and subject_keys.duplicated().any():
        dates = keys.get_text(frame, ColumnRole.DATE)
        days = parse_dates(dates, name) if months.isna().any() else try_parse_dates(dates)
        months = _reconcile_with_dates(months, days, subject_keys)
    if months.notna().any():
        months = _mask_uncertain_months(months, visits, subject_keys)
        order = months - SCREENING_OFFSET * timeline["is_screening"]
    else:
        order = parse_visit_numbers(visits)
    return timeline.assign(
        months=months,
        order=order,
        stated_months=stated_months,
        is_baseline=timeline["visit_key"] == "month 0",
    )


def try_parse_dates(dates: pd.Series) -> pd.Series:
    """Like `parse_dates`, for dates that only confirm visit names: all missing if unreadable."""
    try:
        return parse_dates(dates, "")
    except InputError:
        return pd.Series(np.nan, dates.index)


def _read_time_column(frame: pd.DataFrame, keys: KeyColumns) -> pd.Series:
    column = keys.get(ColumnRole.TIME)
    if column is None:
        return pd.Series(np.nan, frame.index)
    months = coerce_to_numbers(frame[column]) * MONTHS_PER_UNIT[keys.time_unit]
    year_column = find_column("year", frame.columns)
    is_calendar_month = keys.time_unit == "months" and months.dropna().between(1, 12).all()
    if year_column and is_calendar_month:
        return months + 12 * coerce_to_numbers(frame[year_column])
    return months


def _reconcile_with_dates(months: pd.Series, days: pd.Series, subject_keys: pd.Series) -> pd.Series:
    """Return the coded `months` where the dates agree or are missing, and else the dated ones."""
    elapsed_months = (days - days.groupby(subject_keys).transform("min")) / DAYS_PER_MONTH
    # The earliest visit that has both a code and a date ties the two axes together.
    offsets = (months - elapsed_months)[elapsed_months.sort_values(kind="stable").index]
    offsets = offsets.groupby(subject_keys).transform("first").fillna(0)
    dated_months = elapsed_months + offsets
    is_contradicted = (months - dated_months).abs() > MAX_CODE_ERROR_MONTHS
    return months.mask(is_contradicted).fillna(dated_months)


def _mask_uncertain_months(
    months: pd.Series, visits: pd.Series, subject_keys: pd.Series
) -> pd.Series:
    """A visit with an unknown name may come before every known one but the baseline."""
    has_unknown_visit = subject_keys.isin(subject_keys[visits.notna() & months.isna()])
    if not has_unknown_visit.any():
        return months
    return months.mask(has_unknown_visit & (months.groupby(subject_keys).transform("min") > 0))
