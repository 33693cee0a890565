"""Group the studies whose subjects overlap, as they are not independent data sets."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from harness.data.cohort import Cohort
from harness.data.subjects import normalize_subject_ids
from harness.results.validation.repeated_measurements import find_repeated_measurements
from harness.results.validation.training_subjects import has_identifiers

MIN_OVERLAP = 0.1  # As a share of the smaller cohort.
MIN_AGREEMENT = 0.95
MAX_AGE_DIFFERENCE = 2.0


def group_overlapping_cohorts(cohorts: Mapping[str, Cohort]) -> list[list[str]]:
    """Return the names of `cohorts` in groups that share no subjects with one another."""
    names = list(cohorts)
    is_linked = np.eye(len(names), dtype=bool)
    for first, second in combinations(range(len(names)), 2):
        is_linked[first, second] = have_shared_subjects(
            cohorts[names[first]], cohorts[names[second]]
        )
    group_count, group_indices = connected_components(is_linked, directed=False)
    return [
        [name for name, index in zip(names, group_indices) if index == group_index]
        for group_index in range(group_count)
    ]


def have_shared_subjects(first: Cohort, second: Cohort) -> bool:
    """Return whether a tenth of the smaller cohort is also in the other."""
    smaller, larger = sorted([first, second], key=lambda cohort: len(cohort.people))
    if smaller.features.equals(larger.features):
        return True
    if find_repeated_measurements(smaller, larger).mean() >= MIN_OVERLAP:
        return True
    return has_identifiers(first) and has_identifiers(second) and _match_subjects(smaller, larger)


def _match_subjects(smaller: Cohort, larger: Cohort) -> bool:
    """Return whether equal identifiers name the same subjects. Unrelated tables reuse 1, 2, 3."""
    subjects, others = _index_subjects(smaller).align(_index_subjects(larger), "inner", axis=0)
    if len(subjects) < MIN_OVERLAP * smaller.people.group.nunique():
        return False
    age_differences = (subjects.age - others.age).abs().dropna()
    if len(age_differences) > len(subjects) / 2:
        return (age_differences <= MAX_AGE_DIFFERENCE).mean() >= MIN_AGREEMENT
    if len(smaller.features.columns.intersection(larger.features.columns)) > 0:
        shared_rows = [
            cohort.features.loc[table.row].reset_index(drop=True)
            for cohort, table in ((smaller, subjects), (larger, others))
        ]
        values, other_values = shared_rows[0].align(shared_rows[1], "inner", axis=1)
        return bool(_compute_agreement(values, other_values).min() >= MIN_AGREEMENT)
    diagnoses = [table[["diagnosis"]] for table in (subjects, others)]
    is_informative = subjects.diagnosis.nunique() > 1
    return is_informative and _compute_agreement(*diagnoses).min() >= MIN_AGREEMENT


def _index_subjects(cohort: Cohort) -> pd.DataFrame:
    """Return each subject's first row of `people`, by identifier, with its label in `row`."""
    people = cohort.people.assign(row=cohort.people.index)
    people = people.set_axis(pd.Index(normalize_subject_ids(people.subject)))
    return people[~people.index.duplicated()]


def _compute_agreement(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """Return each column's share of equal values, among the rows where both have one."""
    is_known = first.notna() & second.notna()
    return ((first.astype(object) == second.astype(object)) & is_known).sum() / is_known.sum()
