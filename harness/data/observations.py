"""Say for each row of a table who was measured, when, where, and with what diagnosis."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data.cleaning.clean_table import CleanTable
from harness.data.column_matching import normalize_values
from harness.data.key_columns import ColumnRole, KeyColumns
from harness.data.parsing import coerce_to_numbers, coerce_to_text
from harness.data.schema.records import Schema
from harness.data.subjects import normalize_subject_ids
from harness.data.timeline import build_timeline

NUMERIC_TRAITS = ("age", "education", "mmse", "cdr")
DESCRIPTION_COLUMNS = ["site", "split", "age", "sex", "education", "mmse", "cdr"]
MERGED_SCREENING = "a screening visit, merged into the baseline"


@dataclass(frozen=True)
class ObservedTable:
    """A table with its schema and its observations.

    Attributes
    ----------
    source : CleanTable
    schema : Schema
    observations : DataFrame
        For every row of `source.frame`: `subject` as written, its normalised `key`, the `name_key`
        from before a session was split off, `visit`, `diagnosis`, the columns of `build_timeline`,
        and `DESCRIPTION_COLUMNS`.
    """

    source: CleanTable
    schema: Schema
    observations: pd.DataFrame

    @property
    def name(self) -> str:
        """What messages call the table."""
        return self.source.name

    @property
    def roles(self) -> dict[str, str]:
        """The column of each key role and trait."""
        keys = self.schema.keys
        return {role.value: column for role, column in keys.by_role.items()} | dict(keys.traits)

    def get_text(self, role: ColumnRole) -> pd.Series:
        """Return the remaining rows of the column that has `role`, as text."""
        column = self.schema.keys.get_text(self.source.frame, role)
        return column[self.source.exclusions.remaining]

    def get_remaining_observations(self) -> pd.DataFrame:
        """Return the observations that are not excluded."""
        return self.observations.loc[self.source.exclusions.remaining]


def observe_table(table: CleanTable, schema: Schema, diagnoses: pd.Series) -> ObservedTable:
    """Return `table` with its observations, and with screening and baseline as one visit."""
    frame = table.frame
    subjects = schema.subjects
    names = schema.keys.get_text(frame, ColumnRole.SUBJECT)
    if schema.keys.get(ColumnRole.SUBJECT) is None:
        subjects = names = pd.Series(np.arange(len(frame)) + 1, frame.index).astype("str")
    subject_keys = normalize_subject_ids(subjects)
    visits = schema.keys.get_text(frame, ColumnRole.VISIT).fillna(schema.sessions)
    observations = pd.DataFrame(
        {
            "subject": _unify_spellings(subjects, subject_keys),
            "key": subject_keys,
            "name_key": subject_keys if names.equals(subjects) else normalize_subject_ids(names),
            "visit": visits,
            "diagnosis": diagnoses,
        }
    )
    timeline = build_timeline(frame, schema.keys, visits, subject_keys, table.name)
    observations = pd.concat([observations, timeline, _describe_rows(frame, schema.keys)], axis=1)
    return _merge_screening_rows(ObservedTable(table, schema, observations))


def read_categories(column: pd.Series) -> pd.Series:
    """Return a column as text, with one spelling for the values that differ only in form."""
    text = coerce_to_text(column)
    return _unify_spellings(text.str.removesuffix(".0"), normalize_values(text))


def _unify_spellings(values: pd.Series, keys: pd.Series) -> pd.Series:
    if values.nunique() == keys.nunique():
        return values
    spellings = pd.Series(values.to_numpy(), keys.to_numpy()).dropna().sort_values()
    return keys.map(spellings[~spellings.index.duplicated()]).astype("str")


def _describe_rows(frame: pd.DataFrame, keys: KeyColumns) -> pd.DataFrame:
    source_columns = {role.value: column for role, column in keys.by_role.items()} | {**keys.traits}
    descriptions = {}
    for name in DESCRIPTION_COLUMNS:
        is_numeric = name in NUMERIC_TRAITS
        if name not in source_columns:
            descriptions[name] = pd.Series(index=frame.index, dtype=float if is_numeric else "str")
        elif is_numeric:
            descriptions[name] = coerce_to_numbers(frame[source_columns[name]]).where(np.isfinite)
        else:
            descriptions[name] = read_categories(frame[source_columns[name]])
    return pd.DataFrame(descriptions)


def _merge_screening_rows(table: ObservedTable) -> ObservedTable:
    """Fill each baseline row's gaps from the subject's screening rows, and exclude those."""
    rows = table.get_remaining_observations()
    if not rows["is_screening"].any():
        return table
    rows = rows[rows["is_baseline"] & rows["key"].notna()]
    # Without a baseline row, one screening visit (such as `sc`) absorbs the others (`scmri`).
    priorities = (
        normalize_values(rows["visit"]).where(rows["is_screening"], "").rank(method="dense")
    )
    is_absorbed = priorities > priorities.groupby(rows["key"]).transform("min")
    if not is_absorbed.any():
        return table
    donor_keys = rows["key"][priorities[is_absorbed].sort_values(kind="stable").index]
    target_keys = rows["key"][~is_absorbed & rows["key"].isin(donor_keys)]

    def fill_targets(frame: pd.DataFrame) -> pd.DataFrame:
        donors = frame.loc[donor_keys.index].groupby(donor_keys).first()
        return frame.fillna(donors.loc[target_keys].set_axis(target_keys.index))

    exclusions = table.source.exclusions.exclude(MERGED_SCREENING, is_absorbed)
    source = replace(table.source, frame=fill_targets(table.source.frame), exclusions=exclusions)
    observations = fill_targets(table.observations)
    observations.loc[donor_keys.index, "months"] = np.nan  # So they leave the history.
    return ObservedTable(source, table.schema, observations)
