"""Find numbers that stand for a missing value, such as -999."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from harness.data.column_statistics import MIN_CONTINUOUS_LEVELS
from harness.exceptions import InputError
from harness.utils.formatting import format_flag

MissingCodes = dict[str, list[float]]

# Runs of nines, eights or sevens, their neighbours such as 998, and small negative numbers.
CONVENTIONAL_CODE = re.compile(r"-?(9+[5-8]?|8+|7+)(\.[789]+)?|-[1-9]|-10{2,}|-999\.25")
NINES = re.compile(r"9{2,}(\.9+)?")
MAX_CODES_PER_END = 4
MIN_GAP_IN_RANGES = 3.0
MIN_POSITIVE_INTEGER = 5  # Whole numbers that start lower may well continue below zero.
MIN_UNCONVENTIONAL_REPEATS = 3


def is_conventional_code(value: float) -> bool:
    """Return whether `value` is written like a code for a missing value."""
    return CONVENTIONAL_CODE.fullmatch(f"{value:.12g}") is not None


def mask_codes(frame: pd.DataFrame, codes: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """Return `frame` with each column's `codes` replaced by missing values."""
    columns = [column for column in codes if column in frame.columns]
    if not columns:
        return frame
    masked = frame.copy(deep=False)
    masked[columns] = frame[columns].mask(frame[columns].isin(dict(codes)))
    return masked


def find_layout_codes(numbers: pd.DataFrame, codes: Sequence[float]) -> MissingCodes:
    """Return `codes` for the columns that could not hold them as measurements."""
    if not codes:
        return {}
    is_code = numbers.isin(codes)
    others = numbers.mask(is_code | np.isinf(numbers))
    is_non_negative = ~(others < 0).any()
    # Among fractions, a whole number that repeats exactly is no measurement.
    is_fractional = (others % 1 > 0).sum() > 0.9 * others.count()
    is_coded = is_non_negative | (is_fractional & (is_code.sum() > 1))
    return {column: list(codes) for column in numbers.columns[is_coded]}


def detect_codes(numbers: pd.DataFrame, name: str, exempt_columns: Collection[str]) -> MissingCodes:
    """Return the conventional codes that lie far outside each column's other values.

    Raises
    ------
    InputError
        If such a value repeats but is not a conventional code.
    """
    matrix = numbers.to_numpy()
    if not matrix.size:
        return {}
    is_candidate = np.zeros(matrix.shape[1], dtype=bool)
    for get_extreme in (np.fmin.reduce, np.fmax.reduce):
        extremes = get_extreme(matrix, axis=0)
        is_candidate |= (matrix == extremes).sum(axis=0) > 1
        is_candidate |= np.array([is_conventional_code(value) for value in extremes.tolist()])

    codes = {}
    for index in np.flatnonzero(is_candidate):
        column = numbers.columns[index]
        if column in exempt_columns:
            continue
        values = matrix[:, index]
        levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        column_codes = _find_extreme_codes(levels, counts)
        if column_codes:
            codes[column] = column_codes
        is_value = ~np.isin(levels, column_codes)
        _check_repeated_outlier(levels[is_value], counts[is_value], column, name)
    return codes


def find_codes_outside_range(values: np.ndarray, trained_values: np.ndarray) -> list[float]:
    """Return the conventional codes among `values` that lie far outside `trained_values`."""
    low, high = np.fmin.reduce(trained_values), np.fmax.reduce(trained_values)
    if not low < high:
        return []
    outliers = np.unique(values[(values < low) | (values > high)]).tolist()
    return [
        value
        for value in filter(is_conventional_code, outliers)
        if is_far_outside(value, low, high) or (value < 0 < low and value == round(value))
    ]


def _find_extreme_codes(levels: np.ndarray, counts: np.ndarray) -> list[float]:
    """Strip conventional codes from both ends, and keep those that a wide gap separates."""
    start = _count_leading_codes(levels)
    stop = len(levels) - _count_leading_codes(levels[::-1])
    core = levels[start:stop]
    if len(core) < 2:
        return []
    codes = []
    low, high = core[0], core[-1]
    has_many_levels = len(core) >= MIN_CONTINUOUS_LEVELS
    has_fractions = bool((core % 1 > 0).any())
    for index in [*range(start - 1, -1, -1), *range(stop, len(levels))]:
        level = levels[index]
        is_code = is_far_outside(level, low, high)
        if counts[index] == 1:
            is_code = is_code and _is_evident_code(level, low, high)
        if has_many_levels and level < 0:
            is_code = is_code or _is_negative_code(level, counts[index], low, high, has_fractions)
        if is_code:
            codes.append(float(level))
        else:
            low, high = min(low, level), max(high, level)
    return codes


def _is_evident_code(level: float, low: float, high: float) -> bool:
    """Return whether a distant `level` that occurs once is a code. A skewed count may reach 888."""
    if abs(level) < 99:
        return False
    if level < 0 or NINES.fullmatch(f"{level:.12g}"):
        return True
    return low > (high - low) / 10


def _is_negative_code(
    level: float, count: int, low: float, high: float, has_fractions: bool
) -> bool:
    """Return whether a negative `level` is a code among measurements from `low` to `high`."""
    if low > (high - low) / 2:
        return True
    if low >= 0:
        return count > 1 and (has_fractions or low >= MIN_POSITIVE_INTEGER)
    is_separated = low - level > (high - low) / 10
    return has_fractions and is_separated and level <= -9 and count >= MIN_UNCONVENTIONAL_REPEATS


def _count_leading_codes(levels: np.ndarray) -> int:
    for count, level in enumerate(levels[:MAX_CODES_PER_END]):
        if not is_conventional_code(level):
            return count
    return min(len(levels), MAX_CODES_PER_END)


def is_far_outside(code: float, low: float, high: float) -> bool:
    """Return whether a conventional `code` is too far from the range to be a measurement."""
    gap = max(low - code, code - high)
    # A long code such as 999 is unlikely by chance, so a smaller gap is evidence enough.
    min_gap_in_ranges = 1.0 if abs(code) >= 99 else MIN_GAP_IN_RANGES
    return gap > min_gap_in_ranges * (high - low) or (code <= -99 and low >= 0)


def _check_repeated_outlier(levels: np.ndarray, counts: np.ndarray, column: str, name: str) -> None:
    if len(levels) <= MIN_CONTINUOUS_LEVELS:
        return
    for index, others in [(0, levels[1:]), (-1, levels[:-1])]:
        level = levels[index]
        gap = max(others[0] - level, level - others[-1])
        is_far = gap > MIN_GAP_IN_RANGES * (others[-1] - others[0])
        if is_far and counts[index] >= MIN_UNCONVENTIONAL_REPEATS and level == round(level):
            raise InputError(
                f"Column {column!r} of {name} has {level:g} in {counts[index]} rows, far from its "
                f"other values ({others[0]:g} to {others[-1]:g}). If that means no value, add "
                f"--missing {level:g}; if it is a measurement, add {format_flag('keep', column)}."
            )
