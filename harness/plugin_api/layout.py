"""A layout plugin: what is known of a cohort's files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Layout:
    """Knowledge of one kind of table. Where several match, the longest signature has priority.

    Columns are given as globs, with `|` between alternatives. Letter case is ignored, and spaces,
    dots, dashes, underscores and camelCase boundaries are all the same separator.

    Attributes
    ----------
    name : str
    signature : globs
        A table has this layout if it has all of these. With none, every table has it.
    roles : dict
        Globs, best first, for `subject`, `label`, `visit`, `date`, `site`, `batch`, `group`; for
        the time since baseline in `days`, `months` or `years`; and for `age`, `sex`, `education`,
        `apoe`, `mmse` and `cdr`.
    leave_out : dict
        For each reason, the columns that are not features by default.
    features : globs, optional
        If given, no other column is a feature by default.
    modalities : dict
        The columns of each modality.
    spellings : dict
        The class of each label value, in any label column.
    codes : dict
        For a label column, the class of each of its codes, or "exclude". A code may be a glob.
    missing_codes : numbers
        They mean "missing", except in a column that could hold them as a measurement.
    baseline : visit names
        With `--visits first`, only these visits are used.
    uniform : globs
        Columns whose values cannot be mixed, such as a tracer. Rows with the commonest value
        stay, and new people must have the value that the models were trained on.
    match_by_date : bool
        Join this table by date even if it names its visits.
    prepare : callable, optional
        `prepare(table)` returns the table, perhaps amended, and for each reason a mask of the
        rows to leave out.
    allow_list : globs, optional
        Like `features`, but continuous columns stay too: they are measurements that the user
        merged in. The lists of all matching layouts are combined.
    common_scale : dict
        For a column that is comparable across the values of `uniform`, the columns that are not.
        If the table has it and mixes those values, every row stays and those columns go.
    name_hints : dict
        Globs that suggest a role, which a column gets only if its values agree. The keys are
        `identifier`, `free_text`, `row_number`, `date`, `visit`, `batch`, `group`, `split`,
        `diagnosis`, `outcome` and `score`; `continuous_outcome` and `continuous_score`, for
        continuous columns; `assay`, for the name column of a long table; `measurement`, for
        whole numbers that are never an identifier; and `other_date`, for dates of no visit.
    pivot : (glob, glob), optional
        The name column and the value column of a long table, as for `--pivot`.
    time_invariant : bool
        The table describes the person and not the visit, so it joins on the subject alone.
    """

    name: str
    signature: Sequence[str] = ()
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    leave_out: Mapping[str, Sequence[str]] = field(default_factory=dict)
    features: Sequence[str] | None = None
    modalities: Mapping[str, Sequence[str]] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    missing_codes: Sequence[float] = ()
    baseline: Sequence[str] = ()
    uniform: Sequence[str] = ()
    match_by_date: bool = False
    prepare: Callable[[pd.DataFrame], tuple[pd.DataFrame, Mapping[str, pd.Series]]] | None = None
    allow_list: Sequence[str] | None = None
    common_scale: Mapping[str, Sequence[str]] = field(default_factory=dict)
    name_hints: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pivot: tuple[str, str] | None = None
    time_invariant: bool = False
