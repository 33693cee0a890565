"""The characteristics of a cohort's subjects, with a column for each class."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness import Table
from harness_reports.tables import build_table

TITLE_BY_TRAIT = {"age": "Age", "education": "Education", "mmse": "MMSE", "cdr": "CDR"}
MAX_SEX_VALUE_COUNT = 4


def build_subject_table(
    cohort: Any, rows_by_class: Mapping[str, pd.DataFrame], name: str, caption: str
) -> Table:
    """Return the number of subjects in each class, with their age, sex and other traits.

    Parameters
    ----------
    cohort : Cohort
        `Results.cohort` or `Validation.cohort`.
    rows_by_class : mapping
        The rows of `cohort.people` under each column heading. A subject is described by their
        first row there.
    name, caption : str
        As in `Table`.
    """
    people = cohort.people
    subject_groups = [rows.drop_duplicates("group") for rows in rows_by_class.values()]

    rows = [["People", *(str(len(subjects)) for subjects in subject_groups)]]
    if people["group"].duplicated().any():
        rows.append(["Rows", *(str(len(class_rows)) for class_rows in rows_by_class.values())])
    for trait, title in TITLE_BY_TRAIT.items():
        if people[trait].notna().any():
            cohort_sd = people[trait].std()
            cells = [_format_mean_sd(subjects[trait], cohort_sd) for subjects in subject_groups]
            rows.append([title, *cells])
    sex_column = cohort.roles.get("sex", "sex")
    for value in sorted(people["sex"].dropna().unique())[:MAX_SEX_VALUE_COUNT]:
        cells = [_format_share(subjects["sex"] == value) for subjects in subject_groups]
        rows.append([f"{sex_column} = {value}", *cells])
    return build_table(name, caption, ["Characteristic", *rows_by_class], rows)


def _format_share(mask: pd.Series) -> str:
    if mask.empty:
        return ""
    return f"{mask.sum()} ({mask.mean():.0%})"


def _format_mean_sd(values: pd.Series, cohort_sd: float) -> str:
    """Use enough decimals for two digits of `cohort_sd`, because ages may come rescaled."""
    if values.count() < 2:
        return ""
    decimals = 1
    if cohort_sd > 0:
        decimals = max(1, 1 - math.floor(math.log10(cohort_sd)))
    return f"{values.mean():.{decimals}f} ± {values.std():.{decimals}f}"
