"""Find the subject, group and batch columns that no flag or layout names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.key_columns import ColumnRole
from harness.data.parsing import coerce_to_numbers, coerce_to_text
from harness.data.schema import clustering, number_patterns
from harness.data.schema.clustering import MAX_MEAN_GROUP_SIZE, MIN_REPEATED_LEVELS, RowSample
from harness.data.schema.name_hints import NAME_EVIDENCE, match_hint
from harness.data.schema.records import Assignments, RoleAssignment
from harness.data.schema.session_names import split_session_names
from harness.plugin_api.layout import Layout

MAX_TESTED_COLUMNS = 20


@dataclass(frozen=True)
class IdentifierCandidates:
    """The columns that may identify something.

    Attributes
    ----------
    statistics : DataFrame
        Those of the candidates.
    known : list of str
        Known not to be features, by name or as text with too many levels.
    named, group_named : list of str
        Named like an identifier, and like a family.
    """

    statistics: pd.DataFrame
    known: Sequence[str]
    named: Sequence[str]
    group_named: Sequence[str]

    @classmethod
    def from_statistics(
        cls,
        statistics: pd.DataFrame,
        assignments: Assignments,
        layouts: Sequence[Layout],
        traits: Collection[str],
    ) -> "IdentifierCandidates":
        """Return the discrete columns that have no other role and no measurement's name."""
        columns = statistics.index[statistics["is_text"] | statistics["is_whole"]].tolist()
        unassigned = [column for column in columns if column not in assignments]
        measurements = {*match_hint("measurement", layouts, unassigned), *traits}
        identifiers = [
            column
            for column, assignment in assignments.items()
            if assignment.role is ColumnRole.IDENTIFIER and column in statistics.index
        ]
        known = sorted(set(identifiers) - set(match_hint("free_text", layouts, identifiers)))
        others = sorted(set(unassigned) - measurements)
        named = match_hint("identifier", layouts, known)
        return cls(
            statistics.loc[known + others], known, named, match_hint("group", layouts, known)
        )

    def find_repeating_columns(self) -> list[str]:
        """Return the likeliest few of the columns that have enough repeated values to test."""
        statistics = self.statistics
        repeated_levels = statistics["distinct"] - statistics["singletons"]
        is_known = statistics.index.isin(self.known)
        ranking = pd.DataFrame(
            {
                "is_unknown": ~is_known,
                "singletons": statistics["singletons"] / statistics["distinct"],
            }
        )
        ranking = ranking[(repeated_levels >= MIN_REPEATED_LEVELS) | is_known]
        return ranking.sort_values(list(ranking), kind="stable").index[:MAX_TESTED_COLUMNS].tolist()


def assign_unique_identifiers(sample: RowSample, candidates: IdentifierCandidates) -> Assignments:
    """Return the columns of nearly unique whole numbers that look issued rather than measured."""
    statistics = candidates.statistics.drop(index=list(candidates.known))
    columns = number_patterns.find_unique_integer_columns(statistics)
    is_lone = len(columns) <= number_patterns.MAX_LONE_COLUMNS
    assignments = {}
    for column in columns:
        values = sample.frame[column].to_numpy()
        evidence = number_patterns.find_identifier_evidence(values, sample.labels, is_lone)
        if evidence:
            assignments[column] = RoleAssignment(ColumnRole.IDENTIFIER, evidence)
    return assignments


def assign_repeating_identifiers(
    sample: RowSample, candidates: IdentifierCandidates
) -> Assignments:
    """Return the columns whose repeated values name groups or batches of the `sample`'s rows."""
    assignments = {}
    for column in candidates.find_repeating_columns():
        values = sample.frame[column]
        level_count = values.nunique()
        if not 1 < level_count < values.count():
            continue
        is_group = values.count() / level_count <= MAX_MEAN_GROUP_SIZE
        if column in candidates.named or column in candidates.group_named:
            evidence: str | None = NAME_EVIDENCE
            is_group &= level_count >= MIN_REPEATED_LEVELS
        else:
            evidence = _find_repetition_evidence(values, sample, is_group)
        if evidence:
            role = ColumnRole.GROUP if is_group else ColumnRole.BATCH
            assignments[column] = RoleAssignment(role, evidence)
    return assignments


def _find_repetition_evidence(values: pd.Series, sample: RowSample, is_group: bool) -> str | None:
    is_text = values.dtype.kind != "f"
    if is_text and not is_group and not values.dropna().str.contains(r"\d").all():
        return None  # A category with large levels may well affect the label and the features.
    evidence = clustering.find_clustering_evidence(values, sample)
    if evidence is None and is_group and clustering.has_regular_blocks(values, sample.labels):
        return "its values repeat regularly, each with one diagnosis"
    return evidence


def find_subject_column(
    sample: RowSample, candidates: IdentifierCandidates, has_row_counter: bool
) -> tuple[str, str] | None:
    """Return the column that names the subjects, and the evidence for it.

    If the table `has_row_counter` as its subject, only a column that shows repeats replaces it.
    """
    repeating = assign_repeating_identifiers(sample, candidates)
    groups = [
        column
        for column, assignment in repeating.items()
        if assignment.role is ColumnRole.GROUP
        and column not in candidates.group_named
        and sample.frame[column].notna().mean() > 0.9
    ]
    if groups:
        level_counts = candidates.statistics["distinct"]
        column = max(groups, key=lambda name: (name in candidates.known, level_counts[name]))
        return column, repeating[column].evidence

    identifiers = [*candidates.known, *assign_unique_identifiers(sample, candidates)]
    is_unique = candidates.statistics["distinct"] == len(sample.frame)
    unique_columns = [column for column in identifiers if is_unique[column]]
    for column in unique_columns:
        split = split_session_names(coerce_to_text(sample.frame[column]), sample.labels)
        if split and not split.subjects.is_unique:
            return column, "its values name a person and a session"
    unique_columns = [name for name in unique_columns if not counts_rows(sample.frame[name])]
    if len(unique_columns) == 1 and not has_row_counter:
        return unique_columns[0], "the only identifier that differs in every row"
    return None


def counts_rows(values: pd.Series) -> bool:
    """Return whether a column, as text or as numbers, only numbers the rows."""
    return number_patterns.is_row_number(np.asarray(coerce_to_numbers(values)))
