"""Counts of subjects from `Results.participant_flow`, and the sentences on a task's outcome."""

from collections.abc import Iterator

import pandas as pd

from harness import Results
from harness_reports.queries import INTERNAL_COHORT


def select_flow(results: Results, cohort: str = INTERNAL_COHORT) -> pd.DataFrame:
    """Return the rows of `Results.participant_flow` for one cohort."""
    flow = results.participant_flow
    return flow[flow["cohort"] == cohort]


def count_subjects(
    results: Results, stage: str, task: str = "", cohort: str = INTERNAL_COHORT
) -> int:
    """Return the number of subjects at a `stage` of the flow, with `task` for a task's stage."""
    flow = select_flow(results, cohort)
    return int(flow["people"][(flow["stage"] == stage) & (flow["task"] == task)].sum())


def format_subject_count(count: int, adjective: str = "") -> str:
    """Return "1 person" or, for example, "1,200 simulated people"."""
    noun = "person" if count == 1 else "people"
    return " ".join(f"{count:,} {adjective} {noun}".split())


def describe_outcome(results: Results, task: str) -> Iterator[str]:
    """Yield the definition of a task's outcome and how many lack it; nothing for a diagnosis."""
    definition = results.tasks[task].definition
    unknown_count = count_subjects(results, "no outcome", task)
    if not definition and not unknown_count:
        return
    if definition:
        yield f"{definition.rstrip('.')}."
    eligible_count = unknown_count + count_subjects(results, "analysed", task)
    eligible = format_subject_count(eligible_count, "eligible")
    if unknown_count:
        verb = "was" if unknown_count == 1 else "were"
        yield f"Of {eligible}, {unknown_count:,} had no known outcome and {verb} not scored."
    else:
        yield f"The outcome was known for all {eligible}."
