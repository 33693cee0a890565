"""A task plugin: which classes to distinguish."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from harness.utils.signatures import select_accepted_arguments

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Task:
    """A classification problem.

    Attributes
    ----------
    name : str
        What `--tasks` calls it.
    title : str
    classes : tuple of str
        In order of severity. Of two, the last is positive.
    unlabeled : tuple of str
        Other classes whose rows serve as unlabeled data. Rows with no label always do.
    outcome : callable, optional
        For labels that are not the row's own diagnosis. `outcome(people, history)` gets the
        cohort's rows and every known visit, both with `subject`, `months` and `diagnosis`, and
        returns a label, or a missing value, for each row of `people`. A row whose label is in
        neither `classes` nor `unlabeled` is outside the task's population. If `outcome` has a
        `horizon` parameter, that gets the months of `--horizon`.
    definition : str
        How the outcome is defined, for the report. `{horizon}` stands for those months.
    """

    name: str
    title: str
    classes: tuple[str, ...]
    unlabeled: tuple[str, ...] = ()
    outcome: Callable[..., pd.Series] | None = None
    definition: str = ""

    def bind_horizon(self, months: int) -> Task:
        """Return the task with `months` as the horizon of its outcome and its definition."""
        if self.outcome is None:
            return self
        arguments = select_accepted_arguments(self.outcome, {"horizon": months})
        definition = self.definition.replace("{horizon}", str(months))
        return replace(self, outcome=partial(self.outcome, **arguments), definition=definition)
