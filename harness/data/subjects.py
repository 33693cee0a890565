"""Subject identifiers, and the errors for those that cannot be trusted."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.exceptions import InputError
from harness.utils.formatting import format_flag

KEY_WIDTH = 20
MIN_CONFLICTING_SHARE = 0.2
MIN_CONFLICTING_SUBJECTS = 3
MAX_CHANGING_SHARE = 0.3  # Of unrelated people in two equal classes, half differ.


def normalize_subject_ids(subjects: pd.Series) -> pd.Series:
    """Return one spelling for each subject, without letter case, `sub-` or leading zeros."""
    keys = pc.utf8_lower(pa.array(subjects.astype("str"), pa.string(), from_pandas=True))
    keys = pc.utf8_normalize(keys, "NFD")  # macOS and Windows encode accents differently.
    keys = pc.replace_substring_regex(pc.utf8_trim_whitespace(keys), r"[\s\x{a0}]+", " ")
    keys = pc.replace_substring_regex(keys, r"^sub-(.)|^(-?\d+)[.,]0+$", r"\1\2")
    keys = pc.if_else(pc.utf8_is_digit(keys), pc.utf8_lpad(keys, KEY_WIDTH, "0"), keys)
    return pd.Series(keys, dtype="str", name=subjects.name).set_axis(subjects.index)


def make_repeated_rows_error(table_name: str, evidence: str) -> InputError:
    """Return the error for a table with several rows per subject and no subject column."""
    return InputError(
        f"{table_name} seems to hold several rows per person: {evidence}. One person on both sides "
        "of a split would inflate every score. Name the person's column with --subject COL, or "
        "add --independent-rows if each row really is a different person."
    )


def check_distinct_subjects(
    observations: pd.DataFrame,
    categories: Mapping[str, pd.Series],
    roles: Mapping[str, str],
    table_name: str,
) -> None:
    """Raise an InputError if the subject identifiers start again at each site.

    Parameters
    ----------
    observations : DataFrame
        With `key`, `visit_key`, `diagnosis` and `sex`.
    categories : dict
        The columns that may be the site, whatever their names.
    roles : dict
        The column of each role.
    table_name : str
    """
    rows = observations[observations.duplicated(["key", "visit_key"], keep=False)]
    if rows.empty:
        return
    visit_ids = rows.groupby(["key", "visit_key"], dropna=False).ngroup()
    has_conflict = (rows[["diagnosis", "sex"]].groupby(visit_ids).nunique() > 1).any(axis=1)
    has_named_visit = rows["visit_key"].notna().groupby(visit_ids).any()
    for column, values in categories.items():
        is_split = values[rows.index].groupby(visit_ids).nunique() > 1
        if column == roles.get("site"):
            min_count = MIN_CONFLICTING_SHARE * observations["key"].nunique()
            is_restart = (is_split & has_conflict & has_named_visit).any()
            is_restart |= is_split.sum() >= max(MIN_CONFLICTING_SUBJECTS, min_count)
            is_restart |= _is_conflict_common(is_split, has_conflict)
        else:
            is_restart = _is_conflict_common(is_split, has_conflict)
        if is_restart:
            first, second = sorted(rows.index[visit_ids == is_split.idxmax()])[:2]
            flag = format_flag("subject", f"{column}+{roles['subject']}")
            raise InputError(
                f"Rows {first} and {second} of {table_name} have the same subject and no different "
                f"visit, but different values of {column!r}. If each site numbers its own people, "
                f"add {flag}. If such rows are one person, name their visits with --visit COL."
            )


def check_visit_counter(
    observations: pd.DataFrame, roles: Mapping[str, str], table_name: str
) -> None:
    """Raise an InputError if the inferred visit counter may instead be a site code."""
    by_subject = observations.groupby("key")
    has_conflict = (by_subject[["diagnosis", "sex"]].nunique() > 1).any(axis=1)
    has_conflict = has_conflict[by_subject.size() > 1]
    if has_conflict.mean() <= MAX_CHANGING_SHARE:
        return
    column = roles["visit"]
    subject_flag = format_flag("subject", f"{column}+{roles['subject']}")
    raise InputError(
        f"In {table_name}, {has_conflict.sum()} of {len(has_conflict)} subjects change their "
        f"diagnosis or sex between the values of {column!r}. If those are sites that number their "
        f"own people, add {subject_flag}. If they are visits, add {format_flag('visit', column)}."
    )


def _is_conflict_common(is_split: pd.Series, has_conflict: pd.Series) -> bool:
    conflict_count = (is_split & has_conflict).sum()
    min_count = max(MIN_CONFLICTING_SUBJECTS, MIN_CONFLICTING_SHARE * len(is_split))
    return bool(is_split.mean() >= 0.9 and conflict_count >= min_count)
