"""The diagnostic tasks, and the prognostic ones."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from harness import Task, hookimpl

if TYPE_CHECKING:
    import pandas as pd

STAGES = ("CN", "MCI", "AD")
BASELINE_MONTHS = 3  # Screening and baseline visits are weeks apart, and both are the baseline.
TOLERANCE_MONTHS = 1  # Visits dated by the calendar miss their planned month by a little.
NOT_AT_RISK = "not at risk"

# The tasks share no class name, because a class is a column of the cohort and prediction tables.
CONVERSION_CLASSES = ("stable", "converter")
DECLINE_CLASSES = ("non-decliner", "decliner")
CENSORING_DEFINITION = (
    f"Visits may miss that time by {TOLERANCE_MONTHS} month. The outcome is unknown if follow-up "
    "ended sooner, or if the onset may lie on either side of that time."
)
CONVERSION_DEFINITION = (
    "Among people with MCI at baseline, a converter was diagnosed with dementia within {horizon} "
    "months, whatever the later diagnoses. A stable person was seen at {horizon} months or later "
    f"with no diagnosis of dementia up to that visit. {CENSORING_DEFINITION}"
)
DECLINE_DEFINITION = (
    "Among people who were CN at baseline, a decliner was diagnosed with MCI or dementia within "
    "{horizon} months, even if they later reverted to CN. A non-decliner was seen at {horizon} "
    f"months or later with neither diagnosis up to that visit. {CENSORING_DEFINITION}"
)


def label_progression(
    people: pd.DataFrame,
    history: pd.DataFrame,
    horizon: int = 36,
    *,
    stage: str,
    classes: tuple[str, str],
) -> pd.Series:
    """Label the baseline rows at `stage` by whether a later stage is diagnosed within `horizon`.

    The event is the first such diagnosis. Requiring that it persist would make the label depend on
    the length of follow-up, and excluding reverters would remove the hardest subjects.

    Parameters
    ----------
    people, history : DataFrame
        The cohort's rows and every known visit, with `subject`, `months` and `diagnosis`.
    horizon : int
        Months since the subject's first diagnosis.
    stage : {"CN", "MCI"}
        The diagnosis of the subjects at risk.
    classes : tuple of str
        The labels without and with the event.

    Returns
    -------
    labels : Series of shape (len(people),)
        One of `classes`, or missing if the subject is censored. A baseline row at another stage
        keeps its diagnosis. Every other row is "not at risk".
    """

    def look_up(months_by_subject: pd.Series, rows: pd.DataFrame) -> pd.Series:
        return rows["subject"].map(months_by_subject).astype(float)

    later_stages = STAGES[STAGES.index(stage) + 1 :]
    onsets = history[history["diagnosis"].isin(later_stages)].groupby("subject")["months"].min()
    is_after_onset = history["months"] >= look_up(onsets, history)
    event_free = history[history["diagnosis"].isin(STAGES) & ~is_after_onset]
    start_months = look_up(history.groupby("subject")["months"].min(), people)
    onset_months = look_up(onsets, people)
    followed_months = look_up(event_free.groupby("subject")["months"].max(), people)

    is_event_free = followed_months - start_months >= horizon - TOLERANCE_MONTHS
    has_event = onset_months - start_months <= horizon + TOLERANCE_MONTHS
    is_at_stage = people["diagnosis"] == stage
    labels = people["diagnosis"].mask(is_at_stage)
    labels = labels.mask(is_at_stage & is_event_free, classes[0])
    labels = labels.mask(is_at_stage & has_event, classes[1])

    is_baseline = people["months"] - start_months <= BASELINE_MONTHS
    # An event that precedes the measurements cannot be predicted from them.
    is_prevalent = is_at_stage & (onset_months <= people["months"])
    return labels.where(is_baseline & people["diagnosis"].notna() & ~is_prevalent, NOT_AT_RISK)


label_conversion = partial(label_progression, stage="MCI", classes=CONVERSION_CLASSES)
label_decline = partial(label_progression, stage="CN", classes=DECLINE_CLASSES)


@hookimpl
def harness_tasks() -> list[Task]:
    return [
        Task("ad-hc", "AD/HC", ("CN", "AD"), unlabeled=("MCI",)),
        Task("cn-mci", "CN/MCI", ("CN", "MCI")),
        Task("mci-ad", "MCI/AD", ("MCI", "AD")),
        Task("three-class", "CN/MCI/AD", STAGES),
        # The unlabeled rows of a prognostic task are those of the adjacent stages.
        Task(
            "mci-conversion",
            "MCI conversion",
            CONVERSION_CLASSES,
            unlabeled=("CN", "AD"),
            outcome=label_conversion,
            definition=CONVERSION_DEFINITION,
        ),
        Task(
            "cn-decline",
            "CN decline",
            DECLINE_CLASSES,
            unlabeled=("MCI",),
            outcome=label_decline,
            definition=DECLINE_DEFINITION,
        ),
    ]
