"""Check that the tables have the columns that the settings name."""

from collections.abc import Collection, Iterable, Sequence

from harness.data.cleaning.clean_table import CleanTable
from harness.data.column_matching import (
    find_column,
    match_columns,
    normalize_column_name,
    require_column,
)
from harness.data.column_statistics import compute_column_statistics
from harness.data.key_columns import find_composite_subject, split_time_setting
from harness.data.observations import ObservedTable
from harness.data.readers.raw_table import RawTable
from harness.data.schema.name_hints import MAX_DIAGNOSIS_LEVELS, match_hint
from harness.exceptions import InputError
from harness.plugin_api.layout import Layout
from harness.settings import Settings, parse_key_value_pairs
from harness.utils.formatting import format_flag, format_item_list

MAX_LABEL_CANDIDATES = 6


def check_declared_columns(
    tables: Sequence[RawTable], settings: Settings, optional_settings: Collection[str]
) -> None:
    """Raise an InputError if a setting that is not optional names a column that no table has."""
    columns = [column for table in tables for column in table.header]
    if settings.label and not find_column(settings.label, columns):
        hint = _format_transpose_hint(tables, [settings.label])
        if hint:
            raise InputError(f"There is no column {settings.label!r}. {hint}".strip())
    subjects = [
        name
        for name in settings.subject
        if not find_composite_subject(columns, settings.model_copy(update={"subject": [name]}))
    ]
    names_by_setting: dict[str, Sequence[str | None]] = {
        "label": [settings.label],
        "subject": subjects,
        "site": [settings.site],
        "batch": [settings.batch],
        "group": [settings.group],
        "split_column": [settings.split_column],
        "visit": settings.visit,
        "time": [split_time_setting(setting)[0] for setting in settings.time],
        "where": [name for name, _ in parse_key_value_pairs(settings.where)],
        "pivot": [name for pair in parse_key_value_pairs(settings.pivot) for name in pair],
    }
    for setting, names in names_by_setting.items():
        if setting not in optional_settings:
            for name in filter(None, names):
                require_column(name, columns, format_flag(setting))


def check_match_days(
    base: ObservedTable, others: Sequence[ObservedTable], settings: Settings
) -> None:
    """Raise an InputError if `--match-days` is set, but no join could use it."""
    if settings.match_days is None:
        return
    for other in others:
        has_dates = "date" in base.roles and "date" in other.roles
        if has_dates or "days" in (base.schema.keys.time_unit, other.schema.keys.time_unit):
            return
    raise InputError(
        f"--match-days needs a date column in {base.name} and in a file to join to it. Name "
        "those columns with --time COL, or drop --match-days."
    )


def make_no_label_error(
    raw_tables: Sequence[RawTable], tables: Sequence[CleanTable], layouts: Iterable[Layout]
) -> InputError:
    """Return the error for tables without a known label column, with the likeliest ones first."""
    label_globs = [glob for layout in layouts for glob in layout.roles.get("label", ())]
    hint = _format_transpose_hint(raw_tables, label_globs)
    message = f"No diagnosis column was recognised. {hint}Name it with --label COL."
    candidates = sorted(
        candidate for table in tables for candidate in _list_label_candidates(table)
    )
    if candidates:
        descriptions = [description for _, description in candidates]
        message += f" Likely columns: {format_item_list(descriptions, MAX_LABEL_CANDIDATES)}."
    columns = [column for table in tables for column in table.frame.columns]
    return InputError(f"{message} The columns are: {format_item_list(columns, 20)}.")


def _list_label_candidates(table: CleanTable) -> list[tuple[tuple[int, ...], str]]:
    """Return a sort key and a description of each column that has a few levels."""
    statistics = compute_column_statistics(table.frame)
    has_few_levels = statistics["distinct"].between(2, MAX_DIAGNOSIS_LEVELS)
    statistics = statistics[has_few_levels & ~statistics["is_continuous"]]
    spellings = {normalize_column_name(value) for item in table.layouts for value in item.spellings}
    role_globs = [glob for item in table.layouts for globs in item.roles.values() for glob in globs]
    other_roles = set(match_columns(role_globs, statistics.index))
    hinted_columns = set(match_hint("diagnosis", table.layouts, statistics.index))
    candidates: list[tuple[tuple[int, ...], str]] = []
    for column, is_text in statistics["is_text"].items():
        levels = sorted(table.frame[column].dropna().unique())
        level_names = [level if is_text else f"{level:g}" for level in levels]
        has_diagnoses = not spellings.isdisjoint(map(normalize_column_name, level_names))
        sort_key = (not has_diagnoses, column not in hinted_columns, column in other_roles)
        description = f"{column!r} ({format_item_list(level_names, 4)})"
        candidates.append(((*sort_key, not is_text, len(levels)), description))
    return candidates


def _format_transpose_hint(tables: Sequence[RawTable], label_globs: Sequence[str]) -> str:
    for table in tables:
        matches = match_columns(label_globs, map(str, table.columns[0].unique().to_pylist()))
        if matches:
            return f"{matches[0]!r} is a row of {table.name}: add --transpose. "
    return ""
