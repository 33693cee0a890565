from dataclasses import replace

import numpy as np

from harness.results.cohort_overlap import group_overlapping_cohorts, have_shared_subjects
from tests.results.synthetic_study import (
    make_cohort,
    replace_columns,
)

COHORT, _ = make_cohort(seed=0)
UNRELATED, _ = make_cohort(seed=1)
OTHER_MODALITY = replace(UNRELATED, features=UNRELATED.features.add_prefix("csf_"))


def select_rows(cohort, rows):
    people = (
        cohort.people[rows]
        .reset_index(drop=True)
        .assign(subject=lambda people: f"{rows.start}-" + people.subject)
    )
    return replace(cohort, people=people, features=cohort.features[rows].reset_index(drop=True))


def test_equal_identifiers_with_other_measurements_do_not_overlap():
    assert not have_shared_subjects(COHORT, UNRELATED)


def test_another_modality_of_the_same_subjects_overlaps():
    assert have_shared_subjects(COHORT, OTHER_MODALITY)


def test_equal_identifiers_with_other_ages_do_not_overlap():
    ages = np.linspace(50, 90, 100)
    assert not have_shared_subjects(
        replace_columns(COHORT, age=ages), replace_columns(OTHER_MODALITY, age=ages[::-1])
    )


def test_overlap_is_transitive_and_survives_new_identifiers():
    cohorts = {
        "first": select_rows(COHORT, slice(0, 40)),
        "other": UNRELATED,
        "last": select_rows(COHORT, slice(60, 100)),
        "middle": select_rows(COHORT, slice(30, 70)),
    }
    assert group_overlapping_cohorts(cohorts) == [["first", "last", "middle"], ["other"]]
