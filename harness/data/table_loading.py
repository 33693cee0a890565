"""Read, clean and join the tables of a study or of a prediction."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from harness.data import input_checks
from harness.data.cleaning.clean_table import (
    CleanTable,
    clean_table,
    mask_detected_codes,
    parse_raw_table,
)
from harness.data.cohort import Cohort
from harness.data.column_matching import expand_globs, find_column
from harness.data.key_columns import ColumnRole, KeyColumns
from harness.data.labels import EXCLUDE, check_labels, map_labels
from harness.data.merge import MergedTable, merge_tables
from harness.data.observations import ObservedTable, observe_table
from harness.data.readers.dispatch import Source, check_requested_sheets, read_tables
from harness.data.schema.identifiers import counts_rows
from harness.data.schema.inference import infer_schema
from harness.data.schema.records import Schema
from harness.data.schema.text_patterns import MAX_CATEGORY_LEVELS
from harness.data.subjects import check_distinct_subjects, check_visit_counter
from harness.plugin_api.layout import Layout
from harness.settings import Settings, parse_key_value_pairs

OUTSIDE_CLASSES_REASON = "not among --classes"


def load_merged_table(
    sources: Sequence[Source],
    settings: Settings,
    layouts: Collection[Layout],
    classes: Collection[str],
    trained: Cohort | None = None,
    optional_settings: Collection[str] = (),
) -> MergedTable:
    """Return the joined tables, without the rows that their labels exclude.

    Parameters
    ----------
    sources : sequence of str or DataFrame
    settings : Settings
    layouts : collection of Layout
    classes : collection of str
        The class names that a label may have.
    trained : Cohort, optional
        For a prediction, the cohort that the models were trained on.
    optional_settings : collection of str
        The settings whose columns or sheets the tables may lack.
    """
    if "sheet" not in optional_settings:
        check_requested_sheets(sources, settings.sheet)
    raw_tables = read_tables(sources, settings)
    input_checks.check_declared_columns(raw_tables, settings, optional_settings)
    tables = [parse_raw_table(raw_table, settings, layouts) for raw_table in raw_tables]
    tables = [clean_table(table, settings, trained.uniform if trained else {}) for table in tables]
    all_keys = [table.find_key_columns(settings) for table in tables]
    if not settings.subject:
        all_keys = _share_subject_column(tables, all_keys)
    base_index = max(range(len(tables)), key=lambda i: _rank_label_table(tables[i], all_keys[i]))
    if trained is None and all_keys[base_index].get(ColumnRole.LABEL) is None:
        raise input_checks.make_no_label_error(raw_tables, tables, layouts)

    observed_tables = []
    for index, (table, keys) in enumerate(zip(tables, all_keys)):
        labels = keys.get_text(table.frame, ColumnRole.LABEL)
        diagnoses = map_labels(labels, table.layouts, settings, classes)
        if index == base_index:
            rows = table.exclusions.remaining
            check_labels(labels[rows], diagnoses[rows], table.name, settings, classes)
        trained_features = None if trained is None else trained.features.columns.tolist()
        schema = infer_schema(table, keys, diagnoses, settings, trained_features)
        if trained is None:
            table = mask_detected_codes(table, _list_uncoded_columns(table, schema, settings))
        observed_tables.append(observe_table(table, schema, diagnoses))
    base = observed_tables.pop(base_index)
    if trained is None:
        input_checks.check_match_days(base, observed_tables, settings)
    _check_subjects(base)
    return _exclude_by_label(merge_tables(base, observed_tables, settings), settings)


def _list_uncoded_columns(table: CleanTable, schema: Schema, settings: Settings) -> set[str]:
    """Return the columns in which no missing code is sought: the kept and the unused ones."""
    columns = table.frame.columns
    divisors = [divisor for _, divisor in parse_key_value_pairs(settings.divide)]
    covariates = expand_globs([*settings.confounds, *divisors], columns, None)
    unused_columns = {*schema.assignments, *expand_globs(settings.drop, columns, None)}
    unused_columns.difference_update(covariates, schema.keys.traits.values())
    return unused_columns.union(expand_globs(settings.keep, columns, None))


def _rank_label_table(table: CleanTable, keys: KeyColumns) -> tuple[bool, bool]:
    is_known_table = any("label" in layout.roles for layout in table.layouts if layout.signature)
    return keys.get(ColumnRole.LABEL) is not None, is_known_table


def _share_subject_column(tables: list[CleanTable], all_keys: list[KeyColumns]) -> list[KeyColumns]:
    """Where files have several identifiers each, such as RID and PTID, use one that all have."""
    own_columns = [keys.get(ColumnRole.SUBJECT) for keys in all_keys]
    for name in filter(None, own_columns):
        columns = list(filter(None, (find_column(name, table.frame.columns) for table in tables)))
        if len(columns) < len(tables):
            continue
        # Two files' own row counters have nothing to do with each other.
        if not any(
            column != own_column and counts_rows(table.frame[column])
            for table, column, own_column in zip(tables, columns, own_columns)
        ):
            return [
                replace(keys, by_role={**keys.by_role, ColumnRole.SUBJECT: column})
                for keys, column in zip(all_keys, columns)
            ]
    return all_keys


def _check_subjects(table: ObservedTable) -> None:
    observations = table.get_remaining_observations().dropna(subset="key")
    if observations["key"].is_unique:
        return
    frame = table.source.frame
    if table.schema.keys.has_inferred_visit and frame[table.roles["visit"]].dtype.kind == "f":
        check_visit_counter(observations, table.roles, table.name)
    assignments = table.schema.assignments
    columns = [name for name in frame.select_dtypes(exclude=float) if name not in assignments]
    columns += [name for name, item in assignments.items() if item.role is ColumnRole.BATCH]
    columns = sorted(name for name in columns if frame[name].nunique() <= MAX_CATEGORY_LEVELS)
    if "site" in table.roles:
        columns.insert(0, table.roles["site"])
    categories = {column: frame[column] for column in columns}
    check_distinct_subjects(observations, categories, table.roles, table.name)


def _exclude_by_label(merged: MergedTable, settings: Settings) -> MergedTable:
    merged = merged.exclude("excluded by its label", merged.observations["diagnosis"] == EXCLUDE)
    if not settings.classes:
        return merged
    rows = merged.observations.loc[merged.exclusions.remaining]
    is_outside = rows["diagnosis"].notna() & ~rows["diagnosis"].isin(settings.classes)
    if settings.visits == "first":
        is_outside |= _starts_outside(rows, is_outside)
    return merged.exclude(OUTSIDE_CLASSES_REASON, is_outside)


def _starts_outside(rows: pd.DataFrame, is_outside: pd.Series) -> pd.Series:
    """As in any task, a subject who starts in another class does not enter with a later visit."""
    labeled_order = rows["order"].where(rows["diagnosis"].notna())
    is_first = rows["order"] == labeled_order.groupby(rows["key"]).transform("min")
    return rows["key"].isin(rows["key"][is_outside & is_first])
