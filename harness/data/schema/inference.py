"""Apply the rules for roles in order of their reliability."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from harness.data.cleaning.clean_table import CleanTable
from harness.data.column_matching import expand_globs
from harness.data.column_statistics import MIN_CONTINUOUS_LEVELS, compute_column_statistics
from harness.data.key_columns import (
    ColumnRole,
    KeyColumns,
    get_role_flag,
)
from harness.data.readers.raw_table import UNNAMED_PREFIX
from harness.data.schema import identifiers, name_hints, number_patterns, visit_counters
from harness.data.schema.clustering import RowSample
from harness.data.schema.identifiers import IdentifierCandidates
from harness.data.schema.long_tables import check_not_long
from harness.data.schema.records import DEFAULT_REASONS, Assignments, RoleAssignment, Schema
from harness.data.schema.session_names import SessionSplit, split_session_names
from harness.data.schema.text_patterns import assign_batch_codes, holds_numbers, infer_text_role
from harness.data.schema.visit_dates import find_visit_date_column
from harness.data.subjects import make_repeated_rows_error, normalize_subject_ids
from harness.settings import Settings
from harness.utils.formatting import format_flag

TIME_ROLES = (ColumnRole.VISIT, ColumnRole.TIME, ColumnRole.DATE)


def infer_schema(
    table: CleanTable,
    keys: KeyColumns,
    diagnoses: pd.Series,
    settings: Settings,
    trained_features: Collection[str] | None = None,
) -> Schema:
    """Return the role of each column of `table`.

    Parameters
    ----------
    table : CleanTable
    keys : KeyColumns
        Those that the flags and the layouts name.
    diagnoses : Series
        Each row's class; all missing if the table has no label.
    settings : Settings
    trained_features : collection of str, optional
        For a prediction table, the models' columns. No role is inferred for them.

    Raises
    ------
    InputError
        If the table is long, or has several rows per subject and nothing that names the subject.
    """
    frame = table.frame
    all_statistics = compute_column_statistics(frame)
    exempt_columns = {*expand_globs(settings.keep, frame.columns, None), *(trained_features or ())}
    assignments = _assign_key_roles(table, keys)
    statistics = all_statistics[~all_statistics.index.isin([*assignments, *exempt_columns])]
    assignments |= _assign_column_roles(table, statistics)

    has_many_levels = ~statistics["is_text"] & (statistics["distinct"] >= MIN_CONTINUOUS_LEVELS)
    measurement_columns = statistics.index[has_many_levels].difference(list(assignments)).tolist()
    sample = RowSample(frame, pd.factorize(diagnoses, sort=True)[0], measurement_columns)
    candidates = IdentifierCandidates.from_statistics(
        statistics, assignments, table.layouts, keys.traits.values()
    )
    keys, assignments = _infer_subject(sample, candidates, keys, assignments, settings)
    is_literal = settings.independent_rows or bool(table.subject_parts)
    split = _split_subjects(sample, keys, candidates, is_literal)
    subject_keys = normalize_subject_ids(split.subjects)
    if trained_features is None:
        # Without a subject column, any identifier may be the one that repeats for each assay.
        fallbacks = [] if keys.get(ColumnRole.SUBJECT) else candidates.known
        for names in [subject_keys, *(frame[column] for column in fallbacks)]:
            _check_long_table(table, statistics, keys, assignments, names, split.sessions)
    keys, assignments = _infer_visit(frame, statistics, keys, assignments, subject_keys)
    if keys.get(ColumnRole.DATE) is None:
        date_column = find_visit_date_column(frame, assignments, table.layouts, subject_keys)
        if date_column:
            keys = replace(keys, by_role={**keys.by_role, ColumnRole.DATE: date_column})

    # A subject's constant values repeat between visits, so one row per subject is examined.
    is_first_row = ~subject_keys.duplicated() | subject_keys.isna()
    subject_sample = sample.select(is_first_row.to_numpy())
    if subject_sample is not sample:
        statistics = compute_column_statistics(subject_sample.frame[candidates.statistics.index])
    candidates = IdentifierCandidates.from_statistics(
        statistics, assignments, table.layouts, keys.traits.values()
    )
    assignments |= identifiers.assign_unique_identifiers(subject_sample, candidates)
    assignments |= identifiers.assign_repeating_identifiers(subject_sample, candidates)
    if trained_features is None and is_first_row.all():
        _check_independent_rows(table, sample, candidates, keys, assignments, settings)

    statistics = all_statistics[~all_statistics.index.isin([*assignments, *exempt_columns])]
    assignments |= name_hints.assign_unlisted_columns(statistics, table.layouts)
    assignments |= assign_batch_codes(frame, statistics)
    return Schema(
        keys=keys,
        assignments=assignments,
        suspected=name_hints.find_suspected_columns(statistics, table.layouts),
        subjects=split.subjects,
        sessions=split.sessions,
        notes=_describe_split(table, keys, split),
        warnings=_warn_of_unique_integers(candidates, assignments),
    )


def _assign_key_roles(table: CleanTable, keys: KeyColumns) -> Assignments:
    assignments: Assignments = {}
    for role in DEFAULT_REASONS:
        column = keys.get(role)
        if column:
            evidence = get_role_flag(role) if role in keys.declared_roles else "its name"
            assignments.setdefault(column, RoleAssignment(role, evidence))
    for column in table.subject_parts:
        assignments.setdefault(column, RoleAssignment(ColumnRole.SUBJECT, "--subject"))
    return assignments


def _assign_column_roles(table: CleanTable, statistics: pd.DataFrame) -> Assignments:
    """Return the roles that a column's own name and values show."""
    columns = statistics.index.tolist()
    assignments = name_hints.assign_layout_roles(columns, table.layouts)
    for column, reason in table.incomparable_columns.items():
        if column in statistics.index:
            assignments.setdefault(column, RoleAssignment(ColumnRole.UNUSED, "its scale", reason))
    for column in statistics.index[statistics["count"] == 0]:
        assignments.setdefault(column, RoleAssignment(ColumnRole.UNUSED, "no values", "empty"))

    statistics = statistics.drop(index=list(assignments))
    text_roles = {}
    for column in statistics.index[statistics["is_text"]]:
        assignment = infer_text_role(table.frame[column], table.layouts)
        if assignment:
            text_roles[column] = assignment
    hinted_roles = name_hints.assign_hinted_roles(statistics, table.layouts)
    for column, assignment in text_roles.items():
        if assignment.role is not ColumnRole.IDENTIFIER or column not in hinted_roles:
            hinted_roles[column] = assignment
    assignments |= number_patterns.assign_counter_roles(table.frame, statistics) | hinted_roles
    for column in columns:
        if column.startswith(UNNAMED_PREFIX):
            assignments.setdefault(
                column, RoleAssignment(ColumnRole.UNUSED, "no header", "no name")
            )
    return assignments


def _set_key_column(
    keys: KeyColumns, assignments: Assignments, column: str, assignment: RoleAssignment
) -> tuple[KeyColumns, Assignments]:
    new_keys = replace(keys, by_role={**keys.by_role, assignment.role: column})
    return new_keys, assignments | {column: assignment}


def _infer_subject(
    sample: RowSample,
    candidates: IdentifierCandidates,
    keys: KeyColumns,
    assignments: Assignments,
    settings: Settings,
) -> tuple[KeyColumns, Assignments]:
    known_column = keys.get(ColumnRole.SUBJECT)
    if ColumnRole.SUBJECT in keys.declared_roles:
        return keys, assignments
    if known_column and not identifiers.counts_rows(sample.frame[known_column]):
        return keys, assignments
    inferred = identifiers.find_subject_column(sample, candidates, known_column is not None)
    if inferred is None:
        return keys, assignments
    column, evidence = inferred
    if settings.independent_rows and not sample.frame[column].is_unique:
        return keys, assignments
    if known_column:
        row_number = RoleAssignment(ColumnRole.ROW_NUMBER, "it counts the rows")
        assignments = assignments | {known_column: row_number}
    keys = replace(keys, has_inferred_subject=True)
    return _set_key_column(keys, assignments, column, RoleAssignment(ColumnRole.SUBJECT, evidence))


def _split_subjects(
    sample: RowSample, keys: KeyColumns, candidates: IdentifierCandidates, is_literal: bool
) -> SessionSplit:
    names = keys.get_text(sample.frame, ColumnRole.SUBJECT)
    unsplit = SessionSplit(names, pd.Series(index=names.index, dtype="str"))
    split = None if is_literal else split_session_names(names, sample.labels)
    if split is None:
        return unsplit
    # Names such as F01_1 and F01_2 are relatives if a family column says the same as their stems.
    for column in filter(None, [keys.get(ColumnRole.GROUP), *candidates.group_named]):
        is_family = sample.frame[column].nunique() == split.subjects.nunique()
        if is_family and split.sessions.isna().all():
            return unsplit
    return split


def _describe_split(table: CleanTable, keys: KeyColumns, split: SessionSplit) -> tuple[str, ...]:
    names = keys.get_text(table.frame, ColumnRole.SUBJECT)
    if split.subjects.nunique() == names.nunique():
        return ()
    return (
        f"Column {keys.get(ColumnRole.SUBJECT)!r} of {table.name} names a person and a session: "
        f"its {names.nunique():,} values are {split.subjects.nunique():,} people "
        "(--independent-rows prevents that).",
    )


def _check_long_table(
    table: CleanTable,
    statistics: pd.DataFrame,
    keys: KeyColumns,
    assignments: Assignments,
    subject_keys: pd.Series,
    sessions: pd.Series,
) -> None:
    if not subject_keys.dropna().duplicated().any():
        return
    times = [keys.get_text(table.frame, role) for role in TIME_ROLES]
    groupers = [column.rename(None) for column in (subject_keys, sessions, *times)]
    observation_ids = subject_keys.groupby(groupers, dropna=False).ngroup()
    excluded_columns = [
        column
        for column, assignment in assignments.items()
        if assignment.role not in (ColumnRole.IDENTIFIER, ColumnRole.LABEL_COPY)
    ]
    statistics = statistics.drop(index=excluded_columns, errors="ignore")
    hinted_names = name_hints.match_hint("assay", table.layouts, statistics.index.tolist())
    text_columns = statistics.index[statistics["is_text"]]
    name_candidates = [name for name in text_columns if not holds_numbers(table.frame[name])]
    has_many_levels = ~statistics["is_text"] & (statistics["distinct"] >= MIN_CONTINUOUS_LEVELS)
    rows = table.exclusions.remaining
    check_not_long(
        table.frame.loc[rows],
        observation_ids[rows],
        list({*name_candidates, *hinted_names}),
        statistics.index[has_many_levels].difference(hinted_names).tolist(),
        hinted_names,
        table.name,
    )


def _infer_visit(
    frame: pd.DataFrame,
    statistics: pd.DataFrame,
    keys: KeyColumns,
    assignments: Assignments,
    subject_keys: pd.Series,
) -> tuple[KeyColumns, Assignments]:
    usable_roles = (ColumnRole.VISIT, ColumnRole.BATCH, ColumnRole.IDENTIFIER)
    candidates = [
        column
        for column in visit_counters.find_counter_candidates(statistics)
        if column not in assignments or assignments[column].role in usable_roles
    ]
    column = visit_counters.find_visit_column(frame, candidates, subject_keys)
    if column is None:
        return keys, assignments
    assignment = RoleAssignment(ColumnRole.VISIT, "it numbers each person's rows")
    if keys.get(ColumnRole.VISIT):
        return keys, assignments | {column: assignment}
    keys = replace(keys, has_inferred_visit=True)
    return _set_key_column(keys, assignments, column, assignment)


def _check_independent_rows(
    table: CleanTable,
    sample: RowSample,
    candidates: IdentifierCandidates,
    keys: KeyColumns,
    assignments: Assignments,
    settings: Settings,
) -> None:
    """Raise an InputError if no subject repeats, although the rows look like repeat visits."""
    has_groups = any(assignment.role is ColumnRole.GROUP for assignment in assignments.values())
    if settings.independent_rows or has_groups or not keys.get(ColumnRole.LABEL):
        return
    subject_column = keys.get(ColumnRole.SUBJECT)
    is_anonymous = ColumnRole.SUBJECT not in keys.declared_roles and (
        subject_column is None
        or keys.has_inferred_subject
        or identifiers.counts_rows(table.frame[subject_column])
    )
    visits = keys.get_text(table.frame, ColumnRole.VISIT)[table.exclusions.remaining]
    if is_anonymous and visits.nunique() > 1:
        raise make_repeated_rows_error(table.name, f"column {visits.name!r} names several visits")
    counters = visit_counters.find_counter_candidates(candidates.statistics)
    counters += [name for name, item in assignments.items() if item.role is ColumnRole.VISIT]
    counter = visit_counters.find_cycling_counter(sample, counters)
    if counter:
        raise make_repeated_rows_error(table.name, f"column {counter!r} counts up and restarts")


def _warn_of_unique_integers(
    candidates: IdentifierCandidates, assignments: Assignments
) -> dict[str, str]:
    statistics = candidates.statistics.drop(index=list(assignments), errors="ignore")
    columns = number_patterns.find_unique_integer_columns(statistics)
    if len(columns) > number_patterns.MAX_LONE_COLUMNS:
        return {}
    return {
        column: f"Column {column!r} has another whole number for nearly every person. If it is an "
        f"identifier, add {format_flag('drop', column)}; {format_flag('keep', column)} confirms "
        "that it is a measurement."
        for column in columns
        if statistics.loc[column, "low"] >= number_patterns.MIN_SUSPICIOUS_INTEGER
    }
