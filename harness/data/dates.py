"""Read a date column without guessing the order of day and month."""

import pandas as pd

from harness.data.key_columns import SERIAL_DATE_RANGE
from harness.data.parsing import coerce_to_numbers
from harness.exceptions import InputError

SERIAL_DATE_OF_EPOCH = 25_569  # 1970-01-01, as spreadsheets count days.


def parse_dates(text: pd.Series, table_name: str) -> pd.Series:
    """Return the days since 1970 of each date in `text`.

    Raises
    ------
    InputError
        If a value is no date, or if no value shows whether the day or the month comes first.
    """
    distinct_values = text.dropna().unique()
    values = pd.Series(distinct_values, index=distinct_values, dtype="str")
    location = f"Column {text.name!r} of {table_name}"
    leading = values.str.extract(r"^(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")
    first, second = leading[0].astype(float), leading[2].astype(float)
    is_day_first = bool((first > 12).any())
    is_order_relevant = first.notna() & (first != second)
    if is_day_first == (second > 12).any() and is_order_relevant.any():
        raise InputError(
            f"{location} has dates such as {is_order_relevant.idxmax()!r}, and does not show "
            "whether the day or the month comes first. Write the dates as YYYY-MM-DD."
        )
    numbers = coerce_to_numbers(values)
    days = numbers.where(numbers.between(*SERIAL_DATE_RANGE)) - SERIAL_DATE_OF_EPOCH
    days = days.fillna(_convert_to_days(values[first.notna()], "mixed", is_day_first))
    for date_format in ("ISO8601", "mixed"):
        days = days.fillna(_convert_to_days(values[days.isna() & first.isna()], date_format, False))
    if days.isna().any():
        value = days.isna().idxmax()
        raise InputError(
            f"{location} has {value!r} in row {(text == value).idxmax()}, which is not a date. "
            "Write it as YYYY-MM-DD, or leave it blank."
        )
    return text.map(days).astype(float)


def _convert_to_days(values: pd.Series, date_format: str, is_day_first: bool) -> pd.Series:
    dates = pd.to_datetime(
        values, format=date_format, dayfirst=is_day_first, errors="coerce", utc=True
    )
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
