"""Join every table to the one that has the label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from harness.data.cleaning.row_filters import find_where_conditions
from harness.data.exclusions import ExclusionLog
from harness.data.key_columns import ColumnRole
from harness.data.observations import DESCRIPTION_COLUMNS, ObservedTable
from harness.data.row_matching import match_rows
from harness.data.schema.records import Assignments
from harness.exceptions import InputError
from harness.settings import InputSettings
from harness.utils.formatting import format_item_list


class ColumnOrigin(NamedTuple):
    """The index of a column's table in `MergedTable.tables`, and its name there."""

    table_index: int
    column: str


@dataclass(frozen=True)
class MergedTable:
    """The joined tables, with one row for each row of the label table.

    Attributes
    ----------
    tables : tuple of ObservedTable
        The label table first.
    frame, observations : DataFrame
        Every row, excluded or not.
    exclusions : ExclusionLog
    origins : dict
        The origin of each column of `frame`.
    roles : dict
        The column of each key role and trait.
    notes : tuple of str
    """

    tables: tuple[ObservedTable, ...]
    frame: pd.DataFrame
    observations: pd.DataFrame
    exclusions: ExclusionLog
    origins: Mapping[str, ColumnOrigin]
    roles: Mapping[str, str]
    notes: tuple[str, ...]

    def exclude(self, reason: str, mask: pd.Series) -> "MergedTable":
        """Return the table without the remaining rows where `mask` is true."""
        return replace(self, exclusions=self.exclusions.exclude(reason, mask))

    def get_assignments(self) -> Assignments:
        """Return the role of each column that its own table does not use as a feature."""
        by_table = [table.schema.assignments for table in self.tables]
        return {
            name: by_table[index][column]
            for name, (index, column) in self.origins.items()
            if column in by_table[index]
        }

    def find_columns(self, role: ColumnRole) -> list[str]:
        """Return the columns that have `role`, sorted."""
        assignments = self.get_assignments()
        return sorted(column for column in assignments if assignments[column].role is role)


def merge_tables(
    base: ObservedTable, others: list[ObservedTable], settings: InputSettings
) -> MergedTable:
    """Return `base` with the columns of `others`, from the rows that match."""
    merged = MergedTable(
        tables=(base,),
        frame=base.source.frame,
        observations=base.observations,
        exclusions=base.source.exclusions,
        origins={column: ColumnOrigin(0, column) for column in base.source.frame.columns.tolist()},
        roles=base.roles,
        notes=_describe_table(base),
    )
    merged = merged.exclude("no subject identifier", base.observations["key"].isna())
    # By name, so that the order of the files does not decide which column is called what.
    for other in sorted(others, key=lambda table: table.source.stem):
        merged = _join_table(merged, other, settings)
    return merged


def _describe_table(table: ObservedTable) -> tuple[str, ...]:
    notes = (*table.source.notes, *table.schema.notes)
    layout_names = [layout.name for layout in table.source.layouts if layout.signature]
    if not layout_names:
        return notes
    return (f"Recognised layout: {layout_names[0]} ({table.name}).", *notes)


def _join_table(merged: MergedTable, other: ObservedTable, settings: InputSettings) -> MergedTable:
    base = merged.tables[0]
    lines, rule = match_rows(base, other, settings)

    def align_rows(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.loc[lines.to_numpy()].set_axis(lines.index).reindex(merged.frame.index)

    frame, joined = _absorb_repeated_columns(merged, align_rows(other.source.frame), other)
    new_names = _name_joined_columns(merged, joined.columns.tolist(), other)
    table_index = len(merged.tables)
    origins = {new: ColumnOrigin(table_index, old) for old, new in new_names.items()}
    other_roles = {role: new_names.get(column, column) for role, column in other.roles.items()}
    exclusions = merged.exclusions
    if find_where_conditions(other.source.frame, settings):
        is_unmatched = pd.Series(~frame.index.isin(lines.index), frame.index)
        exclusions = exclusions.exclude(f"no row of {other.name} passes --where", is_unmatched)
    return MergedTable(
        tables=(*merged.tables, other),
        frame=pd.concat([frame, joined.rename(columns=new_names)], axis=1),
        observations=merged.observations.fillna(
            align_rows(other.observations[DESCRIPTION_COLUMNS])
        ),
        exclusions=exclusions,
        origins={**merged.origins, **origins},
        roles={**other_roles, **merged.roles},
        notes=(*merged.notes, *_describe_table(other), *_describe_join(base, other, lines, rule)),
    )


def _absorb_repeated_columns(
    merged: MergedTable, joined: pd.DataFrame, other: ObservedTable
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep once the columns that both frames have, unless their values are worth keeping apart."""
    frame = merged.frame.copy(deep=False)
    absorbed_columns = []
    for column in joined.columns.intersection(frame.columns):
        is_known = joined[column].notna() & frame[column].notna()
        assignment = other.schema.assignments.get(column)
        is_redundant = assignment and assignment.role not in (ColumnRole.BATCH, ColumnRole.GROUP)
        if is_redundant or joined[column][is_known].equals(frame[column][is_known]):
            absorbed_columns.append(column)
            if joined[column].dtype == frame[column].dtype:
                frame[column] = frame[column].fillna(joined[column])
    return frame, joined.drop(columns=absorbed_columns)


def _name_joined_columns(
    merged: MergedTable, columns: list[str], other: ObservedTable
) -> dict[str, str]:
    clashes = [column for column in columns if column in merged.origins]
    feature_clashes = [column for column in clashes if column not in other.schema.assignments]
    if feature_clashes and any(table.name == other.name for table in merged.tables):
        raise InputError(
            f"Two tables have different values in {format_item_list(feature_clashes)}, and no file "
            "name tells them apart. Rename the columns in one of them."
        )
    new_names = {column: f"{column} ({other.source.stem})" for column in clashes}
    return {column: new_names.get(column, column) for column in columns}


def _describe_join(
    base: ObservedTable, other: ObservedTable, lines: pd.Series, rule: str
) -> list[str]:
    notes = [
        f"{other.name}: {len(rows)} rows left out: {reason}."
        for reason, rows in other.source.exclusions.entries
    ]
    rows = other.get_remaining_observations()
    is_shared = rows["key"].isin(base.get_remaining_observations()["key"])
    unmatched_count = rows["key"][~is_shared & ~rows.index.isin(lines)].nunique()
    notes.append(
        f"{other.name} was joined on {rule} ({other.roles['subject']!r} to "
        f"{base.roles['subject']!r}): {lines.nunique()} of its {len(rows)} rows matched; "
        f"{unmatched_count} of its people have no usable row in {base.name}."
    )
    return notes
