"""Whole numbers that are no measurement: row numbers, identifiers and dates."""

import numpy as np
import pandas as pd

from harness.data.key_columns import COMPACT_DATE_RANGE, ColumnRole
from harness.data.schema.records import Assignments, RoleAssignment

MIN_ROWS = 20
MIN_UNTIED_ROWS = 35
MIN_UNIQUE_SHARE = 0.95
MIN_IDENTIFIER = 100
MIN_SUSPICIOUS_INTEGER = 10_000
MAX_LONE_COLUMNS = 2
NORMAL_RANGE_IN_SDS = np.sqrt(2 * np.pi * np.e)  # The uniform range with a normal's entropy.


def is_row_number(values: np.ndarray) -> bool:
    """Return whether `values` are unique whole numbers with hardly a gap."""
    if len(values) < MIN_ROWS or not (values == np.floor(values)).all():
        return False
    is_dense = values.max() - values.min() < 1.5 * len(values)
    return bool(is_dense) and len(np.unique(values)) == len(values)


def assign_counter_roles(frame: pd.DataFrame, statistics: pd.DataFrame) -> Assignments:
    """Return the columns in `statistics` that count the rows or hold dates as YYYYMMDD."""
    whole = statistics[statistics["is_whole"]]
    assignments = {}
    for column in whole.index[whole["distinct"] == len(frame)]:
        if is_row_number(frame[column].to_numpy()):
            assignments[column] = RoleAssignment(ColumnRole.ROW_NUMBER, "it counts the rows")
    is_in_range = whole[["low", "high"]].apply(pd.Series.between, args=COMPACT_DATE_RANGE)
    for column in whole.index[is_in_range.all(axis=1)]:
        values = frame[column].dropna()
        if ((values // 100 % 100).between(1, 12) & (values % 100).between(1, 31)).all():
            assignments[column] = RoleAssignment(ColumnRole.DATE, "its values are dates (YYYYMMDD)")
    return assignments


def find_unique_integer_columns(statistics: pd.DataFrame) -> list[str]:
    """Return the columns that have another large whole number in nearly every row."""
    is_unique = statistics["distinct"] >= MIN_UNIQUE_SHARE * statistics["count"]
    # So many small numbers without a tie are no measurement either.
    has_no_ties = statistics["distinct"] >= statistics["count"].clip(lower=MIN_UNTIED_ROWS)
    is_large = (statistics["high"] >= MIN_IDENTIFIER) | has_no_ties
    is_candidate = statistics["is_whole"] & is_unique & is_large & (statistics["low"] >= 0)
    return statistics.index[is_candidate & (statistics["count"] >= MIN_ROWS)].tolist()


def find_identifier_evidence(values: np.ndarray, labels: np.ndarray, is_lone: bool) -> str | None:
    """Return what shows that nearly unique whole numbers were issued rather than measured.

    Parameters
    ----------
    values : ndarray of shape (n_rows,)
    labels : ndarray of shape (n_rows,)
        Class indices, and -1 where unknown.
    is_lone : bool
        Whether the table has hardly any other such column. Otherwise more evidence is required.
    """
    is_known = np.isfinite(values)
    values, labels = values[is_known], labels[is_known]
    steps = np.diff(np.unique(values))
    if np.median(steps) <= 2 or np.mean(steps == np.median(steps)) > 0.6:
        return "unique whole numbers in a regular sequence"
    if is_lone and (np.diff(values) >= 0).all():
        return "unique whole numbers that rise with the row"
    if values.max() < MIN_SUSPICIOUS_INTEGER and len(steps) + 1 < len(values):
        return None  # Small numbers with ties are more likely a measurement, however flat.
    pooled_flatness = _compute_flatness(values)
    class_flatness = sum(_compute_flatness(values[labels == label]) for label in np.unique(labels))
    threshold = max(4, 0.06 * len(values)) if is_lone else max(10, 0.12 * len(values))
    if max(pooled_flatness, class_flatness) > threshold:
        return "unique whole numbers that are spread evenly, unlike a measurement"
    return None


def _compute_flatness(values: np.ndarray) -> float:
    """Return the log-likelihood ratio of a uniform distribution to a normal one."""
    count = len(values)
    if count < 5 or not np.ptp(values):
        return 0.0
    unbiased_range = np.ptp(values) * (count + 1) / (count - 1)
    return float(count * np.log(NORMAL_RANGE_IN_SDS * values.std(ddof=1) / unbiased_range))
