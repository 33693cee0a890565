"""Apply the cleaning steps in order."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from harness.data.cleaning import missing_codes, pivot, row_filters
from harness.data.cleaning.summary_rows import find_summary_rows
from harness.data.column_matching import match_columns
from harness.data.exclusions import ExclusionLog
from harness.data.key_columns import (
    OBSERVATION_ROLES,
    ColumnRole,
    KeyColumns,
    find_composite_subject,
    find_key_columns,
    find_text_columns,
)
from harness.data.parsing import coerce_to_numbers, parse_table
from harness.data.readers.raw_table import RawTable
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import Settings, parse_key_value_pairs
from harness.utils.formatting import format_item_list


@dataclass(frozen=True)
class CleanTable:
    """A parsed table with one row per observation.

    Attributes
    ----------
    frame : DataFrame
        Every row, excluded or not, indexed by line number.
    layouts : tuple of Layout
        Those that match, the most specific first.
    missing_codes : dict
        The codes that were read as missing in each column.
    uniform_values : dict
        The value that was kept in each column that a layout requires to be uniform.
    incomparable_columns : dict
        The reason why each is not a feature.
    subject_parts : sequence of str
        The columns of `--subject A+B`, from which the subject column was composed.
    """

    name: str
    stem: str
    frame: pd.DataFrame
    layouts: tuple[Layout, ...]
    exclusions: ExclusionLog
    notes: tuple[str, ...] = ()
    missing_codes: Mapping[str, list[float]] = field(default_factory=dict)
    uniform_values: Mapping[str, str] = field(default_factory=dict)
    incomparable_columns: Mapping[str, str] = field(default_factory=dict)
    subject_parts: Sequence[str] = ()

    def find_key_columns(self, settings: Settings) -> KeyColumns:
        """Return the key columns that the settings and the layouts name."""
        return find_key_columns(self.frame, settings, self.layouts)


def match_layouts(header: Sequence[str], layouts: Iterable[Layout]) -> tuple[Layout, ...]:
    """Return the layouts whose signature `header` has, the most specific first."""
    matching_layouts = [
        layout
        for layout in layouts
        if all(match_columns([glob], header) for glob in layout.signature)
    ]
    return tuple(sorted(matching_layouts, key=lambda layout: -len(layout.signature)))


def parse_raw_table(
    raw_table: RawTable, settings: Settings, layouts: Collection[Layout]
) -> CleanTable:
    """Type the cells and apply the layouts' missing codes. No row is left out yet."""
    matching_layouts = match_layouts(raw_table.header, layouts)
    text_columns = find_text_columns(raw_table, settings, matching_layouts)
    frame = parse_table(raw_table, text_columns, settings.missing)

    layout_codes = [code for layout in matching_layouts for code in layout.missing_codes]
    codes = missing_codes.find_layout_codes(frame.select_dtypes(float), layout_codes)
    frame = missing_codes.mask_codes(frame, codes)
    for column in text_columns if layout_codes else ():
        frame[column] = frame[column].mask(coerce_to_numbers(frame[column]).isin(layout_codes))

    subject_parts = find_composite_subject(raw_table.header, settings)
    if subject_parts:
        first_part, *other_parts = (frame[column] for column in subject_parts)
        frame["+".join(subject_parts)] = first_part.str.cat(other_parts, sep="/")
    return CleanTable(
        name=raw_table.name,
        stem=raw_table.stem,
        frame=frame,
        layouts=matching_layouts,
        exclusions=ExclusionLog(frame.index),
        notes=raw_table.notes,
        missing_codes=codes,
        subject_parts=subject_parts,
    )


def clean_table(
    table: CleanTable, settings: Settings, trained_values: Mapping[str, Sequence[str]]
) -> CleanTable:
    """Drop summary rows, filter the others, and reshape a long table.

    For a prediction table, `trained_values` has the values of the training tables' uniform columns.
    """
    keys = table.find_key_columns(settings)
    table = _drop_summary_rows(table, keys, settings)
    table = _filter_rows(table, keys.get(ColumnRole.VISIT), settings)
    table = apply_layout_rules(table)
    selection = row_filters.select_uniform_rows(
        table.frame, table.exclusions, table.layouts, table.name, trained_values
    )
    table = replace(
        table,
        exclusions=selection.exclusions,
        uniform_values=selection.kept_values,
        incomparable_columns=selection.incomparable_columns,
    )
    if table.exclusions.remaining.empty:
        reasons = format_item_list(table.exclusions.reasons)
        raise InputError(f"No row of {table.name} is left after: {reasons}. Check the values.")
    return _pivot_long_table(table, settings)


def apply_layout_rules(table: CleanTable) -> CleanTable:
    """Run each layout's `prepare` function."""
    frame = table.frame
    exclusions = table.exclusions
    for layout in table.layouts:
        if layout.prepare:
            frame, masks = layout.prepare(frame)
            for reason, mask in masks.items():
                exclusions = exclusions.exclude(reason, mask)
    return replace(table, frame=frame, exclusions=exclusions.restrict(frame.index))


def mask_detected_codes(table: CleanTable, exempt_columns: Collection[str]) -> CleanTable:
    """Read as missing the conventional codes that lie far outside their columns' values."""
    numbers = table.frame.select_dtypes(float)
    detected_codes = missing_codes.detect_codes(numbers, table.name, exempt_columns)
    if not detected_codes:
        return table
    all_codes = dict(table.missing_codes)
    descriptions = []
    for column, codes in detected_codes.items():
        all_codes[column] = [*all_codes.get(column, []), *codes]
        descriptions.append(f"{column} ({', '.join(f'{code:g}' for code in codes)})")
    note = (
        "Codes far outside their column's values were read as missing (--keep prevents that): "
        f"{format_item_list(descriptions, 6)}."
    )
    frame = missing_codes.mask_codes(table.frame, detected_codes)
    return replace(table, frame=frame, missing_codes=all_codes, notes=(*table.notes, note))


def _drop_summary_rows(table: CleanTable, keys: KeyColumns, settings: Settings) -> CleanTable:
    subjects = keys.get_text(table.frame, ColumnRole.SUBJECT)
    labels = keys.get_text(table.frame, ColumnRole.LABEL)
    mapped_values = [value for value, _ in parse_key_value_pairs(settings.map)]
    is_summary = find_summary_rows(table.frame, subjects, labels, settings.classes + mapped_values)
    if not is_summary.any():
        return table
    line_numbers = format_item_list(table.frame.index[is_summary], 6)
    note = f"Summary rows of {table.name}, such as a mean, were ignored: rows {line_numbers}."
    frame = table.frame[~is_summary]
    exclusions = table.exclusions.restrict(frame.index)
    return replace(table, frame=frame, exclusions=exclusions, notes=(*table.notes, note))


def _filter_rows(table: CleanTable, visit_column: str | None, settings: Settings) -> CleanTable:
    exclusions = row_filters.apply_where(table.frame, table.exclusions, settings)
    conditions = dict(row_filters.find_where_conditions(table.frame, settings))
    if settings.visits == "first" and visit_column and visit_column not in conditions:
        visits = table.frame[visit_column]
        exclusions = row_filters.apply_baseline_visits(visits, exclusions, table.layouts)
    return replace(table, exclusions=exclusions)


def _pivot_long_table(table: CleanTable, settings: Settings) -> CleanTable:
    pivot_columns = pivot.find_pivot_columns(table.frame.columns.tolist(), settings, table.layouts)
    if pivot_columns is None:
        return table
    keys = table.find_key_columns(settings)
    if keys.get(ColumnRole.SUBJECT) is None:
        raise InputError(
            f"{table.name} is a long table. Name its person column with --subject COL."
        )
    role_columns = [keys.get(role) for role in OBSERVATION_ROLES]
    key_columns = [column for column in role_columns if column and column not in pivot_columns]
    frame = table.frame.loc[table.exclusions.remaining]
    frame, dropped_columns = pivot.pivot_table(frame, key_columns, *pivot_columns, table.name)
    note = f"{table.name} was read as a long table, with --pivot {'='.join(pivot_columns)}."
    if dropped_columns:
        note += f" These vary by measurement and were dropped: {format_item_list(dropped_columns)}."
    notes = [*table.notes, note]
    for reason, rows in table.exclusions.entries:
        notes.append(f"{table.name}: {len(rows)} rows left out: {reason}.")
    return replace(table, frame=frame, exclusions=ExclusionLog(frame.index), notes=tuple(notes))
