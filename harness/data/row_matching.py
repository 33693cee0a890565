"""Match the rows of another table to those of the label table."""

from typing import NamedTuple

import pandas as pd

from harness.data.column_statistics import hash_rows
from harness.data.dates import parse_dates
from harness.data.key_columns import DAYS_PER_MONTH, ColumnRole
from harness.data.observations import ObservedTable
from harness.data.timeline import try_parse_dates
from harness.exceptions import InputError
from harness.settings import InputSettings

DEFAULT_MATCH_DAYS = 180
MAX_SAME_VISIT_DAYS = 365
DISPLAY_NAMES = {"key": "subject", "name_key": "subject", "visit_key": "visit", "month": "months"}


class RowMatch(NamedTuple):
    """The other table's line for each line of the label table that has one, and the rule used."""

    lines: pd.Series
    rule: str


def match_rows(base: ObservedTable, other: ObservedTable, settings: InputSettings) -> RowMatch:
    """Match on the subject, and on the best kind of time that both tables have.

    Raises
    ------
    InputError
        If no row matches, or if a match would be ambiguous.
    """
    for table in (base, other):
        if "subject" not in table.roles:
            raise InputError(
                f"{table.name} has no known subject column to join on. Name it with --subject "
                "COL, repeated if the files call it differently."
            )
    left = _build_join_keys(base)
    right = _build_join_keys(other)
    right = right[~other.source.frame.loc[right.index].duplicated()]
    _check_shared_subjects(base, other, left, right)
    pairs, rule = _match_on_best_keys(base, other, left, right, settings)
    if pairs.empty:
        raise InputError(
            f"No row of {other.name} matches {base.name} on {rule} (columns "
            f"{other.roles['subject']!r} and {base.roles['subject']!r}). Check that both use the "
            "same visit names, or join by date with --match-days N."
        )
    return RowMatch(pairs.set_index("line_x")["line_y"], rule)


def _build_join_keys(table: ObservedTable) -> pd.DataFrame:
    rows = table.get_remaining_observations().dropna(subset="key")
    return rows.assign(
        line=rows.index,
        month=rows["stated_months"].round(),
        is_unlabeled=rows["diagnosis"].isna(),
        content=hash_rows(table.source.frame.loc[rows.index]),
    )


def _check_shared_subjects(
    base: ObservedTable, other: ObservedTable, left: pd.DataFrame, right: pd.DataFrame
) -> None:
    if right["key"].isin(left["key"]).any() or right["name_key"].isin(left["name_key"]).any():
        return
    raise InputError(
        f"No row of {other.name} matches {base.name} on the subject: column "
        f"{other.roles['subject']!r} has values such as {right['subject'].min()!r}, and column "
        f"{base.roles['subject']!r} such as {left['subject'].min()!r}. Write the identifiers "
        "alike, or name other columns with --subject COL."
    )


def _match_on_best_keys(
    base: ObservedTable,
    other: ObservedTable,
    left: pd.DataFrame,
    right: pd.DataFrame,
    settings: InputSettings,
) -> tuple[pd.DataFrame, str]:
    layouts = other.source.layouts
    max_days = DEFAULT_MATCH_DAYS if settings.match_days is None else settings.match_days
    session_names = left["name_key"][left["name_key"] != left["key"]]
    if right["name_key"].isin(session_names).any():
        return _match_exactly(left, right, ["name_key"], other.name), "subject and session"
    if any(layout.time_invariant for layout in layouts):
        right = right.sort_values(["order", "content"]).drop_duplicates("key")
        return _match_exactly(left, right, ["key"], other.name), "subject"

    has_dates = "date" in base.roles and "date" in other.roles
    has_visits = left["visit_key"].notna().any() and right["visit_key"].notna().any()
    shares_visits = right["visit_key"].dropna().isin(left["visit_key"]).any()
    prefers_dates = settings.match_days is not None or any(item.match_by_date for item in layouts)
    if has_dates and (prefers_dates or not shares_visits):
        left = left.assign(day=parse_dates(base.get_text(ColumnRole.DATE), base.name))
        right = right.assign(day=parse_dates(other.get_text(ColumnRole.DATE), other.name))
        rule = f"subject and the nearest date within {max_days} days"
        return _match_nearest(left, right, max_days), rule

    has_months = left["month"].notna().any() and right["month"].notna().any()
    has_day_codes = left["is_day_code"].any() or right["is_day_code"].any()
    counts_days = "days" in (base.schema.keys.time_unit, other.schema.keys.time_unit)
    if has_months and (has_day_codes or (counts_days and not shares_visits)):
        left = left.assign(day=left["stated_months"] * DAYS_PER_MONTH)
        right = right.assign(day=right["stated_months"] * DAYS_PER_MONTH)
        rule = f"subject and the nearest time within {max_days} days"
        return _match_nearest(left, right, max_days), rule
    if shares_visits or (has_visits and not has_months):
        return _match_visits(base, other, left, right)
    if has_months:
        return _match_exactly(left, right, ["key", "month"], other.name), "subject and months"
    return _match_subjects(base, other, left, right)


def _match_visits(
    base: ObservedTable, other: ObservedTable, left: pd.DataFrame, right: pd.DataFrame
) -> tuple[pd.DataFrame, str]:
    left = left.assign(day=try_parse_dates(base.get_text(ColumnRole.DATE)))
    right = right.assign(day=try_parse_dates(other.get_text(ColumnRole.DATE)))
    columns = ["key", "visit_key"]
    if left["day"].isna().all() or right["day"].isna().all():
        return _match_exactly(left, right, columns, other.name), "subject and visit"
    pairs = left.merge(right.dropna(subset=columns), on=columns)
    pairs["gap"] = (pairs["day_x"] - pairs["day_y"]).abs()
    nearest_gaps = pairs.groupby("line_x")["gap"].transform("min")
    is_nearest = (pairs["gap"] == nearest_gaps) | nearest_gaps.isna()
    pairs = pairs[is_nearest & ~(pairs["gap"] > MAX_SAME_VISIT_DAYS)]
    _check_unique_rows(
        pairs.assign(line=pairs["line_y"]), ["line_x"], "subject and visit", other.name
    )
    return pairs, f"subject and visit, with dates at most {MAX_SAME_VISIT_DAYS} days apart"


def _match_subjects(
    base: ObservedTable, other: ObservedTable, left: pd.DataFrame, right: pd.DataFrame
) -> tuple[pd.DataFrame, str]:
    time_columns = [other.roles[role] for role in ("visit", "time", "date") if role in other.roles]
    if right["visit"].notna().any():
        time_columns.append(other.roles["subject"])
    if time_columns and left["key"].duplicated().any():
        raise InputError(
            f"{base.name} has several rows per person, and nothing that matches column "
            f"{time_columns[0]!r} of {other.name}. Give both files a visit, months or date column "
            "(--visit, --time), or keep one row per person with --where COL=VALUE."
        )
    is_later = right["order"] > right.groupby("key")["order"].transform("min")
    rule = "subject, taking each person's earliest visit" if is_later.any() else "subject"
    return _match_exactly(left, right[~is_later], ["key"], other.name), rule


def _match_exactly(
    left: pd.DataFrame, right: pd.DataFrame, columns: list[str], table_name: str
) -> pd.DataFrame:
    right = right.dropna(subset=columns)
    description = " and ".join(DISPLAY_NAMES[column] for column in columns)
    _check_unique_rows(right, columns, description, table_name)
    return left.merge(right, on=columns)


def _check_unique_rows(
    rows: pd.DataFrame, columns: list[str], description: str, table_name: str
) -> None:
    repeats = rows[rows.duplicated(columns, keep=False)].sort_values([*columns, "line"])
    if repeats.empty:
        return
    first_line, second_line = repeats["line"].iloc[:2]
    raise InputError(
        f"Rows {first_line} and {second_line} of {table_name} have the same {description} but "
        "different values, so joining would multiply people. Choose one with --where COL=VALUE, "
        "give both files a visit or a date column, or read a long table with --pivot."
    )


def _match_nearest(left: pd.DataFrame, right: pd.DataFrame, max_days: int) -> pd.DataFrame:
    """Take the closest pairs first, labelled rows before others, so that no row is used twice."""
    pairs = left.merge(right, on="key")
    pairs["gap"] = (pairs["day_x"] - pairs["day_y"]).abs()
    is_undated_match = pairs["gap"].isna() & (pairs["visit_key_x"] == pairs["visit_key_y"])
    pairs = pairs[(pairs["gap"] <= max_days) | is_undated_match]
    pairs = pairs.sort_values(["is_unlabeled_x", "gap", "day_x", "day_y", "content_x", "content_y"])
    selected_indices = []
    used_left, used_right = set(), set()
    for index, left_line, right_line in zip(pairs.index, pairs["line_x"], pairs["line_y"]):
        if left_line not in used_left and right_line not in used_right:
            selected_indices.append(index)
            used_left.add(left_line)
            used_right.add(right_line)
    return pairs.loc[selected_indices]
