"""The result of schema inference."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from harness.data.key_columns import ColumnRole, KeyColumns

DEFAULT_REASONS = {
    ColumnRole.SUBJECT: "the subject",
    ColumnRole.LABEL: "the label",
    ColumnRole.SPLIT: "the split column",
    ColumnRole.SITE: "the site",
    ColumnRole.VISIT: "the visit",
    ColumnRole.TIME: "the visit",
    ColumnRole.DATE: "a date",
    ColumnRole.BATCH: "a site or batch",
    ColumnRole.GROUP: "a group that stays in one fold",
    ColumnRole.IDENTIFIER: "an identifier or free text",
    ColumnRole.ROW_NUMBER: "a row number",
    ColumnRole.LABEL_COPY: "a second diagnosis",
    ColumnRole.OUTCOME: "known only at follow-up",
    ColumnRole.CLINICAL_SCORE: "a clinical score that defines the diagnosis",
    ColumnRole.CONFOUND: "a confound",
}


class RoleAssignment(NamedTuple):
    """A column's role, what showed it, and a reason if the role's own is too general."""

    role: ColumnRole
    evidence: str
    custom_reason: str = ""

    @property
    def reason(self) -> str:
        """Why the column is not a feature."""
        return self.custom_reason or DEFAULT_REASONS[self.role]


Assignments = dict[str, RoleAssignment]


@dataclass(frozen=True)
class Schema:
    """The roles of one table's columns.

    Attributes
    ----------
    keys : KeyColumns
        Declared, recognised and inferred.
    assignments : dict
        The role of each column that is not a feature.
    suspected : dict
        The reason to leave out each continuous feature that is named like a score or an outcome,
        should it be associated with a label.
    subjects, sessions : Series
        Each row's subject, and the session if the subject column held both. Missing if unknown.
    notes : tuple of str
    warnings : dict
        A warning for each feature that may be an identifier.
    """

    keys: KeyColumns
    assignments: Mapping[str, RoleAssignment]
    suspected: Mapping[str, str]
    subjects: pd.Series
    sessions: pd.Series
    notes: tuple[str, ...]
    warnings: Mapping[str, str]
