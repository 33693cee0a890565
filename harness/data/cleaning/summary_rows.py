"""Find rows that summarise the other rows, such as a mean or a total."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

SUMMARY_WORDS = (
    r"(?i)(grand |overall |group )?(totals?|sums?|means?|averages?|avg|medians?|s\.?d\.?|sem?|"
    r"std?\.? ?(dev|err)?|standard (deviation|error)|var(iance)?|min(imum)?|max(imum)?|count|n)"
    r"([\W_]+[a-z ()]*)?(\(n ?= ?\d+\))?|(25|50|75)%"
)
STATISTICS: list[Callable] = [np.mean, np.median, partial(np.std, ddof=1), np.sum, np.min, np.max]
MIN_LABELED_COLUMNS = 4  # With fewer, a real subject could match a statistic by chance.
MAX_TRAILING_ROWS = 12
MAX_COMPARED_COLUMNS = 10
MIN_MATCHING_SHARE = 0.8
MIN_BODY_ROWS = 8
MAX_TIED_SHARE = 0.15


def find_summary_rows(
    frame: pd.DataFrame, subjects: pd.Series, labels: pd.Series, class_names: list[str]
) -> pd.Series:
    """Return a mask of the summary rows, found by their names or by their values.

    Parameters
    ----------
    frame : DataFrame
    subjects, labels : Series
        The text of the subject and label columns. They are all missing without such a column.
    class_names : list of str
        Label values that the user named, and that are therefore never a summary.
    """
    is_named = subjects.str.fullmatch(SUMMARY_WORDS)
    # "Max" or "SD" could name a person, unless the other identifiers are numbered.
    if subjects.str.contains(r"\d").mean() < 0.5:
        is_named &= labels.isna()
    is_class = labels.str.casefold().isin([name.casefold() for name in class_names])
    is_named |= subjects.isna() & labels.str.fullmatch(SUMMARY_WORDS) & ~is_class
    # A row with an identifier like the others' is a subject, however average its values.
    is_candidate = ~subjects.str.contains(r"\d")
    trailing_rows = _find_trailing_statistics(frame, labels, is_candidate, ~is_named)
    return is_named | frame.index.isin(trailing_rows)


def _find_trailing_statistics(
    frame: pd.DataFrame, labels: pd.Series, is_candidate: pd.Series, is_included: pd.Series
) -> pd.Index:
    """Return the longest run of last rows that are statistics of the rows above them."""
    index = frame.index[is_included]
    max_row_count = is_candidate[index[-MAX_TRAILING_ROWS:]][::-1].cummin().sum()
    if not max_row_count:
        return index[:0]
    numbers = frame.select_dtypes(float).iloc[:, :MAX_COMPARED_COLUMNS].loc[index]
    preview = numbers.head(100)
    # In sparse counts, a subject's zeros equal the minimum and the median of most columns.
    tied_counts = (preview == preview.min()).sum()
    is_sparse = tied_counts > np.maximum(MAX_TIED_SHARE * preview.count(), 2)
    values = numbers.loc[:, (preview.nunique() >= MIN_BODY_ROWS) & ~is_sparse].to_numpy()
    values = np.where(np.isinf(values), np.nan, values)
    codes = pd.factorize(labels[index])[0]
    for row_count in range(min(max_row_count, len(values) - MIN_BODY_ROWS), 0, -1):
        body, body_codes = values[:-row_count], codes[:-row_count]
        trailing_rows = zip(values[-row_count:], codes[-row_count:])
        if all(_is_statistic(row, body, body_codes, code) for row, code in trailing_rows):
            return index[-row_count:]
    return index[:0]


def _is_statistic(row: np.ndarray, body: np.ndarray, body_codes: np.ndarray, code: int) -> bool:
    """Return whether `row` is a statistic of `body`, or of its rows with the label `code`."""
    columns = np.flatnonzero(~np.isnan(row))
    if len(columns) < (MIN_LABELED_COLUMNS if code >= 0 else 2):
        return False
    return any(
        _matches_statistic(row[columns], body, rows, columns)
        for rows in (slice(None), body_codes == code)
    )


def _matches_statistic(
    row: np.ndarray, body: np.ndarray, rows: slice | np.ndarray, columns: np.ndarray
) -> bool:
    mismatch_counts = np.zeros(len(STATISTICS))
    max_mismatches = (1 - MIN_MATCHING_SHARE) * len(columns) + 1e-9
    for value, column in zip(row, columns):
        values = body[rows, column]
        values = values[~np.isnan(values)]
        if len(values) < 2:
            return False
        # A spreadsheet shows a statistic rounded, but finer than a fiftieth of the spread.
        tolerance = np.ptp(np.percentile(values, [25, 75])) / 50
        mismatch_counts += [abs(compute(values) - value) > tolerance for compute in STATISTICS]
        if mismatch_counts.min() > max_mismatches:
            return False
    return True
