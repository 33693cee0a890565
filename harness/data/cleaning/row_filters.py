"""Leave out rows by `--where` and by the layouts' rules."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from harness.data.column_matching import (
    find_column,
    match_columns,
    match_values,
    normalize_column_name,
)
from harness.data.exclusions import ExclusionLog
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import InputSettings, parse_key_value_pairs
from harness.utils.formatting import format_item_list


class UniformSelection(NamedTuple):
    """The log, the value kept in each uniform column, and the columns that are not comparable."""

    exclusions: ExclusionLog
    kept_values: dict[str, str]
    incomparable_columns: dict[str, str]


def find_where_conditions(frame: pd.DataFrame, settings: InputSettings) -> list[tuple[str, str]]:
    """Return each `--where` column that `frame` has, with the value asked for."""
    conditions = []
    for name, value in parse_key_value_pairs(settings.where):
        column = find_column(name, frame.columns)
        if column is not None:
            conditions.append((column, value))
    return conditions


def apply_where(
    frame: pd.DataFrame, exclusions: ExclusionLog, settings: InputSettings
) -> ExclusionLog:
    """Exclude the rows that fail a `--where` condition."""
    for column, value in find_where_conditions(frame, settings):
        is_match = match_values(frame[column], [value, *value.split(",")])
        exclusions = exclusions.exclude(f"--where {column}", ~is_match)
    return exclusions


def apply_baseline_visits(
    visits: pd.Series, exclusions: ExclusionLog, layouts: Sequence[Layout]
) -> ExclusionLog:
    """Exclude the visits that are not among a layout's `baseline` visits."""
    for layout in layouts:
        if layout.baseline:
            exclusions = exclusions.exclude("a later visit", ~match_values(visits, layout.baseline))
    return exclusions


def select_uniform_rows(
    frame: pd.DataFrame,
    exclusions: ExclusionLog,
    layouts: Sequence[Layout],
    name: str,
    trained_values: Mapping[str, Sequence[str]],
) -> UniformSelection:
    """Keep one value of each uniform column, or else only the columns on a common scale.

    For a prediction table, `trained_values` has the values that the training tables held.
    """
    kept_values = {}
    incomparable_columns: dict[str, str] = {}
    for layout in layouts:
        for column in match_columns(layout.uniform, frame.columns):
            key = normalize_column_name(column)
            values = frame.loc[exclusions.remaining, column].astype("str").str.upper()
            if values.isna().all():
                continue
            replaced_columns = _find_replaced_columns(frame, layout)
            if values.nunique() > 1 and replaced_columns and key not in trained_values:
                reason = f"not comparable between values of {column}; choose one with --where"
                incomparable_columns |= dict.fromkeys(replaced_columns, reason)
                continue
            kept_value = _choose_uniform_value(values, trained_values.get(key), name)
            kept_values[key] = kept_value
            is_other = values.notna() & (values != kept_value)
            exclusions = exclusions.exclude(f"a {key} other than {kept_value}", is_other)
    return UniformSelection(exclusions, kept_values, incomparable_columns)


def _find_replaced_columns(frame: pd.DataFrame, layout: Layout) -> list[str]:
    replaced_columns = []
    for common_glob, replaced_globs in layout.common_scale.items():
        common_columns = match_columns([common_glob], frame.columns)
        if frame[common_columns].notna().any(axis=None):
            replaced_columns += match_columns(replaced_globs, frame.columns)
    return replaced_columns


def _choose_uniform_value(values: pd.Series, allowed: Sequence[str] | None, name: str) -> str:
    if not allowed:
        return values.mode()[0]
    allowed_values = values[values.isin(allowed)]
    if allowed_values.empty:
        raise InputError(
            f"Column {values.name!r} of {name} has {format_item_list(values.dropna().unique())}, "
            f"but the models were trained on {format_item_list(allowed)}, and the two are not "
            "comparable."
        )
    return allowed_values.mode()[0]
