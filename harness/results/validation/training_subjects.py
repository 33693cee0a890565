"""Find the subjects of a new cohort who trained the models, and so cannot validate them."""

import numpy as np

from harness.data.cohort import Cohort
from harness.data.subjects import normalize_subject_ids
from harness.results.validation.repeated_measurements import find_repeated_measurements


def find_training_subjects(new: Cohort, trained: Cohort) -> tuple[np.ndarray, list[str]]:
    """Find the subjects of `new` who have a training identifier or training measurements.

    Returns
    -------
    is_training_subject : boolean ndarray of shape (n_new_rows,)
    notes : list of str
        One that counts them, if there are any.
    """
    subjects = new.people.group
    named_subjects = set()
    if has_identifiers(new) and has_identifiers(trained):
        training_ids = normalize_subject_ids(trained.people.subject)
        named_subjects = set(subjects[normalize_subject_ids(new.people.subject).isin(training_ids)])
    renamed_subjects = set(subjects[find_repeated_measurements(new, trained)]) - named_subjects
    found_subjects = named_subjects | renamed_subjects

    notes = []
    if found_subjects:
        evidence = []
        if named_subjects:
            evidence.append(f"{len(named_subjects)} by their identifiers")
        if renamed_subjects:
            evidence.append(f"{len(renamed_subjects)} by their values alone")
        notes.append(
            f"{len(found_subjects)} of these people were in the training data (recognised "
            f"{' and '.join(evidence)}). They are left out of the validation scores."
        )
    return subjects.isin(found_subjects).to_numpy(), notes


def has_identifiers(cohort: Cohort) -> bool:
    """Return whether the subjects were named by the table, and not numbered on reading."""
    return "subject" in cohort.roles or "row" in cohort.roles
