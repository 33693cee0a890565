"""Roles that a text column's values show, whatever its name."""

from collections.abc import Sequence

import pandas as pd

from harness.data.column_matching import normalize_column_name
from harness.data.key_columns import ColumnRole
from harness.data.parsing import coerce_to_numbers
from harness.data.schema.records import Assignments, RoleAssignment
from harness.plugin_api.layout import Layout

MAX_CATEGORY_LEVELS = 30
MAX_SAMPLED_VALUES = 5000
ACCOUNTING_NEGATIVE = r"\([\d.,]+\)|[\d.,]+-"
DATE_PATTERN = (
    r"\d{1,4}[./-](?:\d{1,2}|[a-z]{3})[./-]\d{2,4}(?:[ t].*)?"
    r"|\w{3,9} \d{1,2}, \d{4}|\d{1,2} [a-z]{3,9} \d{4}|(?:19|20)\d\d-[01]\d"
)
BATCH_PATTERN = (
    r"(run|plate|batch|lot|kit|chip|lane|scanner|site|cent(er|re)|lab)([\W_]*\d+\w?|[\W_]+\w{1,3}|\w)"
    r"|(siemens|philips|ge|toshiba|canon|prisma|skyra|trio|verio|achieva|ingenia|signa)([\W_].*)?"
    r"|(1[.,]5|3|3[.,]0|7) ?t(esla)?"
)
BATCH_CODE = r"(?i)[bp][\W_]?\d+|l[\W_]?\d{3,}"  # Subjects and assays are also named so.


def holds_numbers(values: pd.Series) -> bool:
    """Return whether a text column is a numeric column with stray words."""
    sample = values.dropna().head(MAX_SAMPLED_VALUES)
    numbers = coerce_to_numbers(sample)
    is_number = numbers.notna() | sample.str.fullmatch(ACCOUNTING_NEGATIVE)
    return bool(is_number.mean() >= 0.5 or numbers.nunique() > 10)


def infer_text_role(values: pd.Series, layouts: Sequence[Layout]) -> RoleAssignment | None:
    """Return the role that the text in `values` shows, or None for a category or numbers."""
    known_values = values.dropna()
    spellings = pd.Series(known_values.unique()[:MAX_SAMPLED_VALUES], dtype="str")
    levels = spellings.str.lower().drop_duplicates()
    if levels.str.fullmatch(DATE_PATTERN).mean() > 0.8:
        return RoleAssignment(ColumnRole.DATE, "its values are dates")
    if holds_numbers(known_values):
        return None
    if len(levels) <= len(known_values) / 2 and levels.str.fullmatch(BATCH_PATTERN).mean() > 0.8:
        return RoleAssignment(ColumnRole.BATCH, "its values name plates, runs, sites or scanners")
    if len(levels) > min(MAX_CATEGORY_LEVELS, max(len(known_values) / 2, 5)):
        return RoleAssignment(ColumnRole.IDENTIFIER, "too many distinct values for a category")
    diagnoses = {normalize_column_name(value) for layout in layouts for value in layout.spellings}
    diagnosis_count = len(diagnoses.intersection(map(normalize_column_name, levels)))
    if diagnosis_count >= max(2, len(levels) / 2):
        return RoleAssignment(ColumnRole.LABEL_COPY, "its values are diagnoses")
    return None


def assign_batch_codes(frame: pd.DataFrame, statistics: pd.DataFrame) -> Assignments:
    """Return the columns of codes such as P01 or B2. Apply it after every other rule for text."""
    assignment = RoleAssignment(ColumnRole.BATCH, "its values are codes of plates, batches or lots")
    return {
        column: assignment
        for column in statistics.index[statistics["is_text"]]
        if frame[column].dropna().drop_duplicates().str.fullmatch(BATCH_CODE).all()
    }
