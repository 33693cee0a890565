"""Reshape a long table, with one row per measurement, into one column per measurement."""

from collections.abc import Sequence

import pandas as pd

from harness.data.column_matching import find_column, match_columns, normalize_values
from harness.data.parsing import coerce_to_numbers, coerce_to_text
from harness.data.readers.raw_table import check_size
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import InputSettings, parse_key_value_pairs
from harness.utils.formatting import format_flag


def find_pivot_columns(
    header: Sequence[str], settings: InputSettings, layouts: Sequence[Layout]
) -> tuple[str, str] | None:
    """Return the name column and the value column, from `--pivot` or else from a layout."""
    for name, value in parse_key_value_pairs(settings.pivot):
        name_column = find_column(name, header)
        value_column = find_column(value, header)
        if name_column and value_column:
            return name_column, value_column
    for layout in layouts:
        if layout.pivot:
            name_columns, value_columns = (match_columns([glob], header) for glob in layout.pivot)
            if name_columns and value_columns:
                return name_columns[0], value_columns[0]
    return None


def pivot_table(
    frame: pd.DataFrame, key_columns: list[str], name_column: str, value_column: str, name: str
) -> tuple[pd.DataFrame, list[str]]:
    """Return the wide frame, and the columns that were dropped because they vary by measurement.

    `key_columns` identify an observation. Each keeps the line number of its first row.
    """
    frame = frame.dropna(subset=[key_columns[0], name_column])
    keys = frame[key_columns].apply(normalize_values)
    line_numbers = frame.index.to_series()
    first_lines = line_numbers.groupby([keys[column] for column in keys], dropna=False)
    cells = pd.DataFrame(
        {
            "line": first_lines.transform("min"),
            "name": _unify_spellings(coerce_to_text(frame[name_column])),
            "value": frame[value_column],
        }
    ).drop_duplicates()
    _check_unique_cells(cells, key_columns, name_column, name)
    check_size(name, cells["line"].nunique(), cells["name"].nunique())
    measurements = cells.pivot(index="line", columns="name", values="value")
    if frame[value_column].dtype.kind != "f":
        measurements = measurements.apply(_convert_if_numeric)

    others = frame.drop(columns=[name_column, value_column]).groupby(first_lines.transform("min"))
    is_constant = others.nunique().max() <= 1
    is_constant[key_columns] = True
    constants = others.first().loc[:, is_constant]
    measurements = measurements.rename(
        columns={column: f"{column} ({value_column})" for column in constants.columns}
    )
    wide = pd.concat([constants, measurements], axis=1).rename_axis(index=None, columns=None)
    return wide, list(is_constant.index[~is_constant])


def _unify_spellings(names: pd.Series) -> pd.Series:
    return names.groupby(normalize_values(names)).transform("min")


def _convert_if_numeric(column: pd.Series) -> pd.Series:
    numbers = coerce_to_numbers(column)
    return numbers if numbers.count() == column.count() else column


def _check_unique_cells(
    cells: pd.DataFrame, key_columns: list[str], name_column: str, name: str
) -> None:
    repeats = cells[cells.duplicated(["line", "name"], keep=False)].sort_values(["line", "name"])
    if repeats.empty:
        return
    first_line, second_line = sorted(repeats.index[:2])
    raise InputError(
        f"Rows {first_line} and {second_line} of {name} have the same {', '.join(key_columns)} and "
        f"{name_column} ({repeats['name'].iloc[0]!r}), but different values. Name the column that "
        f"separates them with --visit COL, choose rows with --where COL=VALUE, or use a unique "
        f"name column in {format_flag('pivot')} NAME_COL=VALUE_COL."
    )
