"""The roles that a column can have, and the key columns that flags and layouts name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd

from harness.data.column_matching import (
    find_column,
    match_columns,
    rank_matching_columns,
    tokenize_column_name,
)
from harness.data.column_statistics import is_continuous
from harness.data.parsing import coerce_to_numbers, coerce_to_text, parse_numbers
from harness.data.readers.raw_table import RawTable
from harness.plugin_api.layout import Layout
from harness.settings import InputSettings, Settings
from harness.utils.formatting import format_flag


class ColumnRole(StrEnum):
    """What a column is for. Only a `FEATURE` reaches the classifiers."""

    FEATURE = "feature"
    SUBJECT = "subject"
    LABEL = "label"
    VISIT = "visit"
    TIME = "time"
    DATE = "date"
    SITE = "site"
    BATCH = "batch"
    GROUP = "group"
    SPLIT = "split"
    IDENTIFIER = "identifier"
    ROW_NUMBER = "row number"
    LABEL_COPY = "label copy"
    OUTCOME = "outcome"
    CLINICAL_SCORE = "clinical score"
    CONFOUND = "confound"
    UNUSED = "unused"


OBSERVATION_ROLES = (ColumnRole.SUBJECT, ColumnRole.VISIT, ColumnRole.TIME, ColumnRole.DATE)
TEXT_ROLES = (
    ColumnRole.SUBJECT,
    ColumnRole.LABEL,
    ColumnRole.VISIT,
    ColumnRole.DATE,
    ColumnRole.SITE,
    ColumnRole.BATCH,
    ColumnRole.GROUP,
    ColumnRole.SPLIT,
)
# Files may name their subjects and visits differently, but one column has each of these roles.
SINGLE_COLUMN_ROLES = (ColumnRole.LABEL, ColumnRole.SITE, ColumnRole.BATCH, ColumnRole.GROUP)
TRAITS = ("age", "sex", "education", "apoe", "mmse", "cdr")  # They describe the cohort.
DISCRETE_TRAITS = ("sex", "apoe", "cdr")
MAX_SAMPLED_LEVELS = 200
MAX_NUMBERED_SESSIONS = 6  # In subject names such as 17.1 and 17.2.
DAYS_PER_MONTH = 365.25 / 12
MONTHS_PER_UNIT = {"months": 1.0, "days": 1 / DAYS_PER_MONTH, "years": 12.0}
SERIAL_DATE_RANGE = (10_000, 80_000)  # Days since 1899, as spreadsheets count them.
COMPACT_DATE_RANGE = (19_000_101, 21_001_231)  # YYYYMMDD.


@dataclass(frozen=True)
class KeyColumns:
    """The columns that say who, when and where a row is.

    Attributes
    ----------
    by_role : dict
        The column of each role. One column may have two, such as site and split.
    declared_roles : frozenset
        The roles that a flag set.
    traits : dict
        The column of each of `TRAITS`.
    time_unit : str
        The unit of the time column.
    has_inferred_subject, has_inferred_visit : bool
        Whether the subject column, and the visit column, was found by its values.
    """

    by_role: Mapping[ColumnRole, str]
    declared_roles: frozenset[ColumnRole] = frozenset()
    traits: Mapping[str, str] = field(default_factory=dict)
    time_unit: str = "months"
    has_inferred_subject: bool = False
    has_inferred_visit: bool = False

    def get(self, role: ColumnRole) -> str | None:
        """Return the column that has `role`, or None."""
        return self.by_role.get(role)

    def get_text(self, frame: pd.DataFrame, role: ColumnRole) -> pd.Series:
        """Return as text the column of `frame` that has `role`; all missing if there is none."""
        if role not in self.by_role:
            return pd.Series(index=frame.index, dtype="str")
        return coerce_to_text(frame[self.by_role[role]])


def split_time_setting(setting: str) -> tuple[str, str]:
    """Return the column and the unit in `COL[:UNIT]`. The column's name may imply the unit."""
    column, _, unit = setting.rpartition(":")
    unit = unit.strip().lower().removesuffix("s") + "s"
    if column and unit in MONTHS_PER_UNIT:
        return column, unit
    tokens = set(tokenize_column_name(setting).split("_"))
    if tokens & {"day", "days"}:
        return setting, "days"
    if tokens & {"year", "years", "yrs", "age"}:
        return setting, "years"
    return setting, "months"


def get_declared_names(settings: Settings) -> dict[ColumnRole, list[str]]:
    """Return the column names that the flags give for each role."""
    names: dict[ColumnRole, Sequence[str | None]] = {
        ColumnRole.SUBJECT: settings.subject,
        ColumnRole.LABEL: [settings.label],
        ColumnRole.VISIT: settings.visit,
        ColumnRole.TIME: [split_time_setting(setting)[0] for setting in settings.time],
        ColumnRole.SITE: [settings.site],
        ColumnRole.BATCH: [settings.batch],
        ColumnRole.GROUP: [settings.group],
        ColumnRole.SPLIT: [settings.split_column],
    }
    return {role: list(filter(None, role_names)) for role, role_names in names.items()}


def get_role_flag(role: ColumnRole) -> str:
    """Return the flag that sets `role`."""
    return format_flag("split_column" if role is ColumnRole.SPLIT else role.value)


def find_composite_subject(header: Sequence[str], settings: InputSettings) -> list[str]:
    """Return the columns of `--subject A+B`, or an empty list if `header` lacks any."""
    for name in settings.subject:
        if "+" in name and find_column(name, header) is None:
            columns = [find_column(part.strip(), header) for part in name.split("+")]
            if all(columns):
                return list(filter(None, columns))
    return []


def find_text_columns(table: RawTable, settings: Settings, layouts: Sequence[Layout]) -> set[str]:
    """Return the columns that may be keys. They are parsed as text, so "007" is not 7."""

    def get_numbers(column: str) -> np.ndarray:
        return parse_numbers(table.get_cells(column).unique()[:MAX_SAMPLED_LEVELS])

    keys = _find_key_columns(table.header, get_numbers, settings, layouts)
    columns = {column for role, column in keys.by_role.items() if role in TEXT_ROLES}
    return columns.union(find_composite_subject(table.header, settings))


def find_key_columns(
    frame: pd.DataFrame, settings: Settings, layouts: Sequence[Layout]
) -> KeyColumns:
    """Return the key columns of a parsed table: first from the flags, then from the layouts."""

    def get_numbers(column: str) -> np.ndarray:
        levels = pd.Series(frame[column].unique()[:MAX_SAMPLED_LEVELS])
        return coerce_to_numbers(levels).to_numpy()

    return _find_key_columns(frame.columns.tolist(), get_numbers, settings, layouts)


def _find_key_columns(
    header: list[str],
    get_numbers: Callable[[str], np.ndarray],
    settings: Settings,
    layouts: Sequence[Layout],
) -> KeyColumns:
    by_role, time_unit = _find_declared_columns(header, get_numbers, settings)
    declared_roles = frozenset(by_role)
    declared_names = get_declared_names(settings)
    reserved_roles = {role for role in SINGLE_COLUMN_ROLES if declared_names[role]}
    traits: dict[str, str] = {}
    for layout in layouts:
        named_columns = match_columns([g for globs in layout.roles.values() for g in globs], header)
        for role_name, globs in layout.roles.items():
            taken = [column for role, column in by_role.items() if role is not ColumnRole.SPLIT]
            candidates = rank_matching_columns(globs, set(named_columns).difference(taken))
            if role_name in TRAITS:
                candidates = _drop_other_ages(role_name, candidates, layouts)
                if role_name in DISCRETE_TRAITS:
                    candidates = [name for name in candidates if _is_discrete(get_numbers(name))]
                if candidates:
                    traits.setdefault(role_name, candidates[0])
                continue
            role = ColumnRole.TIME if role_name in MONTHS_PER_UNIT else ColumnRole(role_name)
            if role in by_role or role in reserved_roles:
                continue
            candidates = [column for column in candidates if _fits_role(role, get_numbers(column))]
            if candidates:
                by_role[role] = candidates[0]
                time_unit = role_name if role is ColumnRole.TIME else time_unit
    return KeyColumns(by_role, declared_roles, traits, time_unit)


def _find_declared_columns(
    header: list[str], get_numbers: Callable[[str], np.ndarray], settings: Settings
) -> tuple[dict[ColumnRole, str], str]:
    by_role: dict[ColumnRole, str] = {}
    for role, names in get_declared_names(settings).items():
        columns = list(filter(None, (find_column(name, header) for name in names)))
        if columns:
            by_role[role] = columns[0]
    subject_parts = find_composite_subject(header, settings)
    if subject_parts and "+".join(subject_parts) in header:
        by_role[ColumnRole.SUBJECT] = "+".join(subject_parts)
    time_column = by_role.get(ColumnRole.TIME)
    if time_column is None:
        return by_role, "months"
    if np.isnan(get_numbers(time_column)).all():
        by_role[ColumnRole.DATE] = by_role.pop(ColumnRole.TIME)
    units = [
        unit for name, unit in map(split_time_setting, settings.time) if find_column(name, header)
    ]
    return by_role, units[0]


def _drop_other_ages(trait: str, candidates: list[str], layouts: Sequence[Layout]) -> list[str]:
    """An age at onset or at death is an outcome, and must not enter the demographics."""
    if trait != "age":
        return candidates
    globs = [glob for layout in layouts for glob in layout.name_hints.get("outcome", ())]
    outcomes = match_columns(globs, candidates)
    return [column for column in candidates if column not in outcomes]


def _is_discrete(numbers: np.ndarray) -> bool:
    return not is_continuous(numbers[np.isfinite(numbers)])


def _fits_role(role: ColumnRole, numbers: np.ndarray) -> bool:
    """Return whether values can have the role that their column's name suggests."""
    known_numbers = numbers[np.isfinite(numbers)]
    if role is ColumnRole.TIME:
        return len(known_numbers) > 0
    if len(known_numbers) < len(numbers) / 2 and not is_continuous(known_numbers):
        return True
    if role is ColumnRole.SUBJECT and len(known_numbers) > 2 * MAX_NUMBERED_SESSIONS:
        fractions = np.unique((known_numbers % 1).round(6))
        if len(fractions) <= MAX_NUMBERED_SESSIONS:
            return True
    if role is ColumnRole.DATE:
        median = np.median(known_numbers)
        return any(low <= median <= high for low, high in (SERIAL_DATE_RANGE, COMPACT_DATE_RANGE))
    return not is_continuous(known_numbers)
