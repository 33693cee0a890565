"""Statistics of each column's values, from which its role is inferred."""

import numpy as np
import pandas as pd

MIN_CONTINUOUS_LEVELS = 11
MAX_SCORE = 300  # The seconds allowed for a trail-making test.
BLOCK_CELLS = 2_000_000
MAX_HASHED_COLUMNS = 200


def compute_column_statistics(frame: pd.DataFrame) -> pd.DataFrame:
    """Return one row per column of `frame`.

    The statistics of the known values are `count`, `distinct`, `singletons` (values that occur
    once), `low` and `high`; `is_text`; `is_whole`, for numbers without fractions; `is_continuous`,
    for numbers that are finer than halves and have too many levels to be a code; and
    `is_measurement`, which adds whole numbers with too wide a range to be a score.
    """
    numbers = frame.select_dtypes(float)
    matrix = numbers.to_numpy()
    columns_per_block = max(1, BLOCK_CELLS // max(len(frame), 1))
    starts = range(0, max(matrix.shape[1], 1), columns_per_block)
    blocks = [_describe_numbers(matrix[:, start : start + columns_per_block]) for start in starts]
    number_statistics = pd.concat(map(pd.DataFrame, blocks)).set_axis(numbers.columns)

    text_columns = frame.columns.difference(numbers.columns)
    if text_columns.empty:
        return number_statistics
    text_statistics = pd.DataFrame([_describe_text(frame[name]) for name in text_columns])
    return pd.concat([number_statistics, text_statistics.set_axis(text_columns)]).loc[frame.columns]


def _describe_text(column: pd.Series) -> dict[str, object]:
    level_sizes = column.value_counts(sort=False).to_numpy()
    return {
        "count": level_sizes.sum(),
        "distinct": len(level_sizes),
        "singletons": np.count_nonzero(level_sizes == 1),
        "is_text": True,
        "is_whole": False,
        "is_continuous": False,
        "is_measurement": False,
    }


def _describe_numbers(matrix: np.ndarray) -> dict[str, np.ndarray]:
    ordered = np.sort(np.ascontiguousarray(matrix.T))  # NaN goes last, and compares as false.
    count = (~np.isnan(ordered)).sum(axis=1)
    is_tie = ordered[:, 1:] == ordered[:, :-1]
    distinct = count - is_tie.sum(axis=1)
    repeated_levels = is_tie.sum(axis=1) - (is_tie[:, 1:] & is_tie[:, :-1]).sum(axis=1)
    low = np.fmin.reduce(ordered, axis=1, initial=np.nan)
    high = np.fmax.reduce(ordered, axis=1, initial=np.nan)
    is_finer_than_halves = (2 * ordered > np.floor(2 * ordered)).any(axis=1)
    has_many_levels = distinct >= np.minimum(MIN_CONTINUOUS_LEVELS, 0.8 * count)
    is_continuous = is_finer_than_halves & has_many_levels
    is_dispersed = has_many_levels & (distinct >= np.minimum(count / 2, MAX_SCORE))
    return {
        "count": count,
        "distinct": distinct,
        "singletons": distinct - repeated_levels,
        "low": low,
        "high": high,
        "is_text": np.zeros(len(count), dtype=bool),
        "is_whole": ~(ordered > np.floor(ordered)).any(axis=1),
        "is_continuous": is_continuous,
        "is_measurement": is_continuous | (is_dispersed & (high > MAX_SCORE)),
    }


def is_continuous(values: np.ndarray) -> bool:
    """Return whether one column of numbers is continuous, as in `compute_column_statistics`."""
    return bool(_describe_numbers(values[:, None])["is_continuous"][0])


def hash_rows(frame: pd.DataFrame) -> pd.Series:
    """Hash each row, to break ties in a way that the order of rows and columns cannot change."""
    columns = sorted(frame.columns)[:MAX_HASHED_COLUMNS]
    if not columns:
        return pd.Series(0, frame.index, dtype="uint64")
    return pd.util.hash_pandas_object(frame[columns], index=False)
